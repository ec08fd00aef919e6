"""Amazon's pod network, in which pods have addresses of the VPC."""

import json
from collections.abc import Iterator

from pulumi_kops import layout
from pulumi_kops.addons.controller import ClusterController
from pulumi_kops.addons.model import Chart
from pulumi_kops.addons.permissions import INTERFACE_CHANGES, interfaces, kept_from_etcds_groups
from pulumi_kops.iam import PULL_IMAGES, Scope, Statement, deny, role_tag
from pulumi_kops.kube_objects import Json, literals
from pulumi_kops.spec.addons.networking import AmazonVpc

_REGISTRIES = {
    "aws": "602401143452.dkr.ecr.us-west-2.amazonaws.com",
    "aws-cn": "961992271922.dkr.ecr.cn-northwest-1.amazonaws.com.cn",
    "aws-us-gov": "013241004608.dkr.ecr.us-gov-west-1.amazonaws.com",
}
_OUT_OF_REACH = {"Node": ("ControlPlane", "APIServer", "Bastion"), "APIServer": ("ControlPlane",)}
_MACHINE_TAG = "aws:ResourceTag/node.k8s.amazonaws.com/instance_id"


class AmazonVpcNetwork(ClusterController):
    name = "amazonvpc"
    chart = Chart("aws-vpc-cni", "1.22.4", "https://aws.github.io/eks-charts")
    is_network = True

    def values(self) -> Json:
        spec, own = self.spec, self.settings.networking.amazonvpc or AmazonVpc.empty()
        registry = _REGISTRIES.get(spec.partition, _REGISTRIES["aws"])

        def image(name: str, written: str | None) -> Json:
            if written:
                return {"override": self.mirrored(written)}
            return {"overrideRepository": self.mirrored(f"{registry}/{name}")}

        given = own.variables
        tags = {
            **self.tags,
            **json.loads(given.get("ADDITIONAL_ENI_TAGS", "{}")),
            layout.CLUSTER_TAG: spec.name,
        }
        env = {**self.proxy, "CLUSTER_NAME": spec.name, **given}
        return {
            "image": image("amazon-k8s-cni", own.image_name),
            "init": {"image": image("amazon-k8s-cni-init", own.init_image_name)},
            "nodeAgent": {
                "image": image("amazon/aws-network-policy-agent", own.network_policy_agent_image)
            },
            "env": literals(env | {"ADDITIONAL_ENI_TAGS": json.dumps(tags, sort_keys=True)}),
        }

    def machine_permissions(self, scope: Scope, role: str) -> Iterator[Statement]:
        yield PULL_IMAGES
        yield from interfaces(scope)
        # These are denials, since the interfaces that it makes have no role's tag to allow by.
        for other in _OUT_OF_REACH.get(role, ()):
            theirs = {"StringEquals": role_tag(other)}
            yield deny("ec2", f"{INTERFACE_CHANGES} CreateTags", condition=theirs)
        if role in _OUT_OF_REACH:
            yield _kept_from_other_machines_interfaces(scope)
        if role == "Node":
            joining = "CreateNetworkInterface ModifyNetworkInterfaceAttribute"
            yield from kept_from_etcds_groups(scope, joining)


def _kept_from_other_machines_interfaces(scope: Scope) -> Statement:
    """The plugin tags each interface with its machine's id, and a machine's user id ends in that.

    Deleting stays allowed, since every machine clears away what ended ones have left behind.
    """
    changes = [each for each in INTERFACE_CHANGES.split() if each != "DeleteNetworkInterface"]
    of_another = {
        "Null": {_MACHINE_TAG: "false"},
        "StringNotLike": {"aws:userid": f"*:${{{_MACHINE_TAG}}}"},
    }
    return deny(
        "ec2",
        " ".join([*changes, "CreateTags"]),
        resources=scope.any_ec2("network-interface"),
        condition=of_another,
    )
