"""The rights on AWS that more than one controller needs."""

from collections.abc import Iterator, Sequence

from pulumi_kops import layout
from pulumi_kops.iam import ELB, Scope, Statement, allow, deny
from pulumi_kops.spec.labels import Role

_INTERFACE_READS = """
    DescribeInstanceTypes DescribeInstances DescribeNetworkInterfaces DescribeSecurityGroups
    DescribeSubnets DescribeTags
"""
INTERFACE_CHANGES = """
    AssignPrivateIpAddresses AttachNetworkInterface DeleteNetworkInterface DetachNetworkInterface
    ModifyNetworkInterfaceAttribute UnassignPrivateIpAddresses
"""
_NEW_IN_ELB = ("CreateListener", "CreateLoadBalancer", "CreateRule", "CreateTargetGroup")
_NEW_IN_EC2 = "CopyVolumes CreateNetworkInterface CreateSecurityGroup CreateSnapshot CreateVolume"
# Only while creating, never on what exists. The right to create says what, and with which tags.
TAG_NEW_IN_EC2 = allow(
    "ec2", "CreateTags", condition={"StringEquals": {"ec2:CreateAction": _NEW_IN_EC2.split()}}
)


def balancer_creation(scope: Scope) -> Iterator[Statement]:
    """To make load balancers and their security groups, all with the cluster's tag."""
    for_balancers = {"StringEquals": {"iam:AWSServiceName": f"{ELB}.amazonaws.com"}}
    yield allow("iam", "CreateServiceLinkedRole", condition=for_balancers)
    yield allow(ELB, "CreateLoadBalancer CreateTargetGroup", condition=scope.tagging)
    # These are authorised against the balancer or the listener to which they add.
    yield allow(ELB, "CreateListener CreateRule", condition=scope.tagged)
    yield allow(ELB, "AddTags", condition={"StringEquals": {f"{ELB}:CreateAction": _NEW_IN_ELB}})
    yield allow("ec2", "CreateSecurityGroup", condition=scope.tagging)
    yield TAG_NEW_IN_EC2
    # The call is authorised against the VPC too, where the request's tags do not count.
    yield allow("ec2", "CreateSecurityGroup", scope.any_ec2("vpc"))


def interfaces(scope: Scope) -> Iterator[Statement]:
    create = "CreateNetworkInterface"
    yield allow("ec2", _INTERFACE_READS)
    yield allow("ec2", INTERFACE_CHANGES, condition=scope.tagged)
    yield allow("ec2", "CreateTags", scope.any_ec2("network-interface"), scope.tagged)
    yield allow("ec2", create, condition=scope.tagging)
    yield TAG_NEW_IN_EC2
    yield from attaching(scope, create)


def attaching(scope: Scope, actions: str) -> Iterator[Statement]:
    """Subnets may be anyone's, and security groups the user's, but not another cluster's."""
    yield allow("ec2", actions, scope.any_ec2("subnet"))
    ours_if_any = {"StringEqualsIfExists": scope.tagged["StringEquals"]}
    yield allow("ec2", actions, scope.any_ec2("security-group"), ours_if_any)


def kept_from_etcds_groups(scope: Scope, actions: str) -> Iterator[Statement]:
    """An interface in a security group of the API servers reaches etcd."""
    spec = scope.spec

    def overrides(*roles: Role) -> set[str]:
        return set(filter(None, (g.spec.security_group_override for g in spec.groups(*roles))))

    named = {"StringEquals": {"aws:ResourceTag/Name": f"masters.{spec.name}"}}
    yield deny("ec2", actions, resources=scope.any_ec2("security-group"), condition=named)
    if ids := sorted(overrides(*layout.SERVER_ROLES) - overrides("Node")):
        arns = [f"arn:{spec.partition}:ec2:*:*:security-group/{each}" for each in ids]
        yield deny("ec2", actions, resources=arns)


def dns_records(scope: Scope, ids: Sequence[str], only: str | None = None) -> Iterator[Statement]:
    zones = [scope.global_arn("route53", f"hostedzone/{zone}") for zone in ids]
    types = {"ForAllValues:StringEquals": {"route53:ChangeResourceRecordSetsRecordTypes": [only]}}
    yield allow("route53", "ChangeResourceRecordSets", zones, types if only else None)
    yield allow("route53", "ListResourceRecordSets", zones)
    yield allow("route53", "GetChange ListHostedZones ListHostedZonesByName ListTagsForResources")
