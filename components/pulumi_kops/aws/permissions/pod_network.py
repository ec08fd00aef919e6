"""What pod networks need. They run on the host's network, so they have their machine's role."""

from collections.abc import Iterator

from pulumi_kops import layout
from pulumi_kops.aws.permissions.shared import PULL_IMAGES
from pulumi_kops.aws.permissions.statement import Scope, Statement, allow

_READ = """
    DescribeInstanceTypes DescribeInstances DescribeNetworkInterfaces DescribeSecurityGroups
    DescribeSubnets DescribeTags
"""
_CHANGE = """
    AssignPrivateIpAddresses AttachNetworkInterface DeleteNetworkInterface DetachNetworkInterface
    ModifyNetworkInterfaceAttribute UnassignPrivateIpAddresses
"""
# With these, a node turns off the check that would drop its pods' packets.
_SOURCE_CHECK = {
    "calico": "ModifyNetworkInterfaceAttribute",
    "kindnet": "ModifyInstanceAttribute",
    "kuberouter": "ModifyInstanceAttribute",
}


def pod_network_statements(scope: Scope, role: str) -> Iterator[Statement]:
    spec = scope.spec
    if role == "Bastion":
        return
    # A machine may change machines of its own role only: never a worker a control plane.
    own_role = {f"aws:ResourceTag/{layout.ROLE_TAG_PREFIX}{layout.ROLE_SLUGS[role]}": "1"}
    own_kind = {"StringEquals": scope.tagged["StringEquals"] | own_role}
    peers = scope.tagged if role == "ControlPlane" else own_kind
    if spec.is_ipv6:
        yield allow("ec2", "AssignIpv6Addresses", condition=peers)
    if action := _SOURCE_CHECK.get(spec.pod_network):
        yield allow("ec2", action, condition=peers)
    if spec.cluster.spec.networking.uses_vpc_addresses:
        yield allow("ec2", "DescribeInstanceTypes")  # for the kubelet's limit of pods
        if spec.pod_network == "amazonvpc":
            yield PULL_IMAGES
            yield from _interfaces(scope)
            if role != "ControlPlane":
                yield _not_the_control_planes()
        elif role == "ControlPlane":
            yield allow("ec2", "DescribeRouteTables DescribeVpcs")
            yield from _interfaces(scope)


def _interfaces(scope: Scope) -> Iterator[Statement]:
    yield allow("ec2", f"{_READ} CreateNetworkInterface")
    yield allow("ec2", _CHANGE, condition=scope.tagged)
    yield allow("ec2", "CreateTags", condition=scope.tagging_on("ec2", "CreateNetworkInterface"))
    yield allow("ec2", "CreateTags", [scope.arn("ec2", "network-interface/*")], scope.tagged)


def _not_the_control_planes() -> Statement:
    """The interfaces that the pod network makes have no role's tag to allow by."""
    tag = f"aws:ResourceTag/{layout.ROLE_TAG_PREFIX}{layout.ROLE_SLUGS['ControlPlane']}"
    statement = allow("ec2", f"{_CHANGE} CreateTags", condition={"StringEquals": {tag: "1"}})
    return {**statement, "Effect": "Deny"}
