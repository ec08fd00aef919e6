"""Stand-ins for what only AWS and the providers know. They are written `<like this>`."""

import base64
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from pulumi_kops.spec import Spec
from pulumi_kops.spec.addons.manifests import NOT_FETCHED
from pulumi_kops.spec.images import ImageId, ImageParameter, image_architecture, parse_image

Properties = dict[str, Any]

ACCOUNT_ID = "000000000000"
_IPV6_BLOCK = "2001:db8::/56"  # reserved for documentation
_PUBLIC_KEY = (
    rsa.RSAPublicNumbers(65537, 2**2047 + 1)
    .public_key()
    .public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo)
    .decode()
)
# Outputs that components read, by the last word of the resource's type.
_PLACEHOLDERS = {
    "BucketObjectv2": ["versionId"],
    "CertRequest": ["certRequestPem"],
    "LoadBalancer": ["dnsName", "zoneId"],
    "LocallySignedCert": ["certPem"],
    "NatGateway": ["publicIp"],
    "PrivateKey": ["privateKeyPem"],
    "Queue": ["url"],
    "SelfSignedCert": ["certPem"],
    "ApiReady": ["endpoint"],
}
# These are computed with, so they must be well formed.
_SAMPLES: dict[str, Properties] = {
    "LaunchTemplate": {"latestVersion": 1},
    "PrivateKey": {"publicKeyPem": _PUBLIC_KEY},
    "Vpc": {"ipv6CidrBlock": _IPV6_BLOCK},
}


def computed_outputs(type_: str, name: str) -> Properties:
    """A resource's id, and the outputs that are not simply its inputs."""
    kind = type_.rpartition(":")[2]
    keys = ["id", *(["arn"] if type_.startswith("aws:") else []), *_PLACEHOLDERS.get(kind, ())]
    return {key: f"<{key} of {kind} {name}>" for key in keys} | _SAMPLES.get(kind, {})


@dataclass(frozen=True)
class Account:
    """An AWS account in which everything that is looked up exists."""

    region: str
    subnets: Mapping[str, Properties] = field(default_factory=dict)
    arm_images: frozenset[str] = frozenset()
    """Ids of images whose name cannot tell their architecture."""

    @classmethod
    def assumed_by(cls, spec: Spec) -> Self:
        vpc_id = spec.cluster.spec.network_id
        subnets = {
            each.id: {"vpcId": vpc_id, "availabilityZone": each.zone, "cidrBlock": each.cidr}
            for each in spec.subnets
            if each.id
        }
        arm_groups = (group for group in spec.groups() if group.spec.architecture == "arm64")
        arm_images = frozenset(_image_filter(spec.image_of(group)) for group in arm_groups)
        return cls(spec.region, subnets, arm_images)

    def answer(self, token: str, question: Properties) -> Properties:
        function = token.rpartition(":")[2]
        answers: dict[str, Callable[[], Properties]] = {
            "getAmi": lambda: self._image(question["filters"][0]["values"][0]),
            "getCallerIdentity": lambda: {"accountId": ACCOUNT_ID},
            "getDefaultTags": dict,
            "getElasticIp": lambda: {"id": f"<allocation of {question['publicIp']}>"},
            "getInstance": lambda: {
                "networkInterfaceId": f"<interface of {question['instanceId']}>"
            },
            "getInstanceProfile": lambda: {"roleName": f"<role of {question['name']}>"},
            # Only EC2 knows machine types, so these get no answer and nothing is concluded.
            **dict.fromkeys(
                ("getInstanceType", "getInstanceTypeOfferings", "getInstanceTypes"), dict
            ),
            "getInstances": dict,  # a plan is of a new cluster
            "getInternetGateway": lambda: {"id": "<the VPC's internet gateway>"},
            "getObject": lambda: {"bodyBase64": base64.b64encode(NOT_FETCHED).decode()},
            "getParameter": lambda: {"value": _parameter_value(question["name"])},
            "getPublicKey": lambda: {"publicKeyPem": _PUBLIC_KEY},
            "getRegion": lambda: {"region": self.region},
            "getSubnet": lambda: question | self.subnets[question["id"]],
            "getVpc": lambda: {"ipv6CidrBlock": _IPV6_BLOCK},
            "getZone": lambda: {"zoneId": f"<hosted zone {question['name']}>"},
        }
        return answers[function]()

    def _image(self, wanted: str) -> Properties:
        arm = wanted in self.arm_images or image_architecture(wanted) == "arm64"
        return {
            "id": wanted if wanted.startswith(("ami-", "<")) else f"<image {wanted}>",
            "name": wanted,
            "architecture": "arm64" if arm else "x86_64",
            "rootDeviceName": "/dev/sda1",
        }


def _parameter_value(name: str) -> str:
    return f"<value of {name}>"


def _image_filter(reference: str) -> str:
    match image := parse_image(reference):
        case ImageId():
            return image.id
        case ImageParameter():
            return _parameter_value(image.parameter)
        case _:
            return image.name
