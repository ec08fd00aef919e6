"""The pod networks whose charts need few values: Amazon VPC and Flannel."""

import json

from pulumi_kops import layout
from pulumi_kops.addons.model import Addon, Json
from pulumi_kops.addons.target import Target, charted, flags
from pulumi_kops.spec.addons.networking import AmazonVpc, Flannel

_AMAZON_REGISTRIES = {
    "aws": "602401143452.dkr.ecr.us-west-2.amazonaws.com",
    "aws-cn": "961992271922.dkr.ecr.cn-northwest-1.amazonaws.com.cn",
    "aws-us-gov": "013241004608.dkr.ecr.us-gov-west-1.amazonaws.com",
}


def amazonvpc(target: Target) -> Addon:
    spec, own = target.spec, target.settings.networking.amazonvpc or AmazonVpc.empty()
    registry = _AMAZON_REGISTRIES.get(spec.partition, _AMAZON_REGISTRIES["aws"])

    def image(name: str, written: str | None) -> Json:
        if written:
            return {"override": target.mirrored(written)}
        return {"overrideRepository": target.mirrored(f"{registry}/{name}")}

    given = own.variables
    tags = {
        **target.tags,
        **json.loads(given.get("ADDITIONAL_ENI_TAGS", "{}")),
        layout.CLUSTER_TAG: spec.name,
    }
    values = {
        "image": image("amazon-k8s-cni", own.image_name),
        "init": {"image": image("amazon-k8s-cni-init", own.init_image_name)},
        "nodeAgent": {
            "image": image("amazon/aws-network-policy-agent", own.network_policy_agent_image)
        },
        "env": {
            **target.proxy,
            "CLUSTER_NAME": spec.name,
            **given,
            "ADDITIONAL_ENI_TAGS": json.dumps(tags, sort_keys=True),
        },
    }
    return charted("amazonvpc", values)


def flannel(target: Target) -> Addon:
    own = target.settings.networking.flannel or Flannel.empty()
    resync = flags({"iptables-resync": own.iptables_resync_seconds})
    values = {
        "podCidr": target.spec.pod_cidr,
        "flannel": {
            "image": target.image("ghcr.io/flannel-io/flannel"),
            "flannel_cni": {"image": target.image("ghcr.io/flannel-io/flannel-cni-plugin")},
            "backend": own.backend,
            "args": ["--ip-masq", "--kube-subnet-mgr", *resync],
        },
    }
    return charted("flannel", values)
