"""Outputs for the program's own resources. They are well formed, since a spec may take them."""

import functools
import hashlib
import re
import uuid

import pulumi
from pydantic.alias_generators import to_camel

from pulumi_kops.plan.answers import ACCOUNT_ID, Properties, computed_outputs
from pulumi_kops.spec.regions import partition_of

_ID_PREFIXES = {
    "ec2:Ami": "ami-",
    "ec2:AmiCopy": "ami-",
    "ec2:EgressOnlyInternetGateway": "eigw-",
    "ec2:Eip": "eipalloc-",
    "ec2:Instance": "i-",
    "ec2:InternetGateway": "igw-",
    "ec2:ManagedPrefixList": "pl-",
    "ec2:NatGateway": "nat-",
    "ec2:RouteTable": "rtb-",
    "ec2:SecurityGroup": "sg-",
    "ec2:Subnet": "subnet-",
    "ec2:Vpc": "vpc-",
    "ec2:VpcPeeringConnection": "pcx-",
    "ec2transitgateway:TransitGateway": "tgw-",
}
# After `arn:PARTITION:`, where it is not `SERVICE:REGION:ACCOUNT:KIND/ID`.
_ARNS = {
    "iam": "iam::{account}:{kind}/{name}",
    "lb": "elasticloadbalancing:{region}:{account}:{word}/{name}/{digest}",
    "s3": "s3:::{name}",
    "sns": "sns:{region}:{account}:{name}",
    "sqs": "sqs:{region}:{account}:{name}",
}


def sample_outputs(
    type_: str, name: str, inputs: Properties, class_: type | None, region: str
) -> Properties:
    """The id, and each text that the resource always has and that is not among its inputs."""
    package, module, kind = type_.split(":", 2)
    texts = {key: f"<{key} of {kind} {name}>" for key in _text_outputs(class_)} if class_ else {}
    outputs = texts | computed_outputs(type_, name)
    if package == "aws":
        known = _of_aws(module.partition("/")[0], kind, name, inputs, region)
        outputs |= {key: value for key, value in known.items() if key in outputs}
    outputs = {key: value for key, value in outputs.items() if key not in inputs}
    if package == "kubernetes" and "kind" in inputs:
        outputs["metadata"] = {"name": name} | inputs.get("metadata", {})
    return outputs


def _of_aws(service: str, kind: str, name: str, inputs: Properties, region: str) -> Properties:
    digest = hashlib.sha256(f"{service}:{kind}:{name}".encode()).hexdigest()
    stated = inputs.get("name") or inputs.get("bucket") or inputs.get("keyName")
    title = stated if isinstance(stated, str) else name
    special = {"kms:Key": str(uuid.UUID(digest[:32])), "route53:Zone": f"Z{digest[:13].upper()}"}
    prefix = _ID_PREFIXES.get(f"{service}:{kind}")
    id_ = prefix + digest[:17] if prefix else special.get(f"{service}:{kind}", title)
    arn = _ARNS.get(service, "{service}:{region}:{account}:{kind}/{id}").format(
        service=service,
        region=region,
        account=ACCOUNT_ID,
        kind=re.sub("(?<=.)(?=[A-Z])", "-", kind).lower(),
        word=kind.lower(),
        name=title,
        id=id_,
        digest=digest[:16],
    )
    return {
        **dict.fromkeys(("id", "allocationId", "keyId"), id_),
        **dict.fromkeys(("name", "bucket", "keyName"), title),
        **({"zoneId": id_} if service == "route53" else {}),
        "arn": f"arn:{partition_of(region)}:{arn}",
        "publicIp": f"203.0.113.{int(digest[:2], 16)}",  # reserved for documentation
        "region": region,
    }


@functools.cache
def _text_outputs(class_: type) -> list[str]:
    return [
        to_camel(name)
        for name, member in vars(class_).items()
        if isinstance(member, property)
        and member.fget.__annotations__.get("return") == pulumi.Output[str]
    ]
