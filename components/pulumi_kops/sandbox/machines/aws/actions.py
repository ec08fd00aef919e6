"""What a request asks for, in the terms of a policy.

A service that has no entry is asked for its action on `*`, which only a statement about all
resources allows.
"""

import re
from collections.abc import Callable, Mapping
from typing import Any

from moto.autoscaling.models import autoscaling_backends
from moto.core.models import DEFAULT_ACCOUNT_ID
from moto.ec2.models import ec2_backends
from werkzeug import Request

from pulumi_kops.sandbox.machines.aws.identity import Signed
from pulumi_kops.sandbox.machines.aws.policy import Access

_S3_VERBS = {"GET": "Get", "HEAD": "Get", "PUT": "Put", "POST": "Put", "DELETE": "Delete"}
_S3_LISTINGS = {"location": "GetBucketLocation", "versions": "ListBucketVersions"}
_S3_PARTS = {"acl": "Acl", "policy": "Policy", "tagging": "Tagging", "versioning": "Versioning"}
_EC2_KINDS = {"i": "instance", "sg": "security-group", "vol": "volume"}


def accesses(request: Request, signed: Signed) -> list[Access]:
    """Every one must be allowed."""
    if signed.service in _BY_SERVICE:
        return _BY_SERVICE[signed.service](request, signed)
    return [Access(_action(request, signed))]


def bucket_and_key(request: Request) -> tuple[str, str]:
    bucket, _, key = request.path.removeprefix("/").partition("/")
    return bucket, key


def _action(request: Request, signed: Signed) -> str:
    target = request.headers.get("X-Amz-Target", "").rpartition(".")[2]
    return f"{signed.service}:{request.values.get('Action') or target or request.method}"


def _arn(signed: Signed, resource: str, *, regional: bool = True) -> str:
    role = signed.caller.role
    where = f"{signed.region}:{role.account_id}" if regional else ":"
    return f"arn:{role.partition}:{signed.service}:{where}:{resource}"


def _tagged(service: str, tags: Mapping[str, str]) -> dict[str, list[str]]:
    return {f"{p}:ResourceTag/{k}": [v] for p in ("aws", service) for k, v in tags.items()}


def _s3(request: Request, signed: Signed) -> list[Access]:
    (bucket, key), query, verb = bucket_and_key(request), request.args, _S3_VERBS[request.method]
    part = "".join(name for flag, name in _S3_PARTS.items() if flag in query)
    arn = _arn(signed, f"{bucket}/{key}".removesuffix("" if key else "/"), regional=False)
    if key:
        version = "Version" if "versionId" in query else ""
        return [Access(f"s3:{verb}Object{version}{part}", arn)]
    if verb != "Get" or part:
        return [Access(f"s3:{verb}Bucket{part}", arn)]
    action = next((name for flag, name in _S3_LISTINGS.items() if flag in query), "ListBucket")
    return [Access(f"s3:{action}", arn, {"s3:prefix": query.getlist("prefix")})]


def _ec2(request: Request, signed: Signed) -> list[Access]:
    action, ec2 = _action(request, signed), ec2_backends[DEFAULT_ACCOUNT_ID][signed.region]
    named = [
        Access(action, _arn(signed, f"{kind}/{value}"), _tagged("ec2", ec2.tags.get(value, {})))
        for value in request.values.values()
        if (kind := _EC2_KINDS.get(value.partition("-")[0]))
    ]
    return named if named and not action.startswith("ec2:Describe") else [Access(action)]


def _autoscaling(request: Request, signed: Signed) -> list[Access]:
    groups = autoscaling_backends[DEFAULT_ACCOUNT_ID][signed.region].autoscaling_groups
    action = _action(request, signed)
    group = groups.get(request.values.get("AutoScalingGroupName", ""))
    if not group or action.startswith("autoscaling:Describe"):
        return [Access(action)]
    tags = {tag["Key"]: tag["Value"] for tag in group.tags}
    return [Access(action, group.arn, _tagged("autoscaling", tags))]


def _logs(request: Request, signed: Signed) -> list[Access]:
    given: dict[str, Any] = request.get_json(force=True, silent=True) or {}
    stream = f"log-group:{given.get('logGroupName')}:log-stream:{given.get('logStreamName', '')}"
    return [Access(_action(request, signed), _arn(signed, stream))]


def _route53(request: Request, signed: Signed) -> list[Access]:
    zone = re.search(r"(hostedzone/\w+)/rrset", request.path)
    if not (zone and request.method == "POST"):
        return [Access(_action(request, signed))]
    action, body = "route53:ChangeResourceRecordSets", request.get_data(as_text=True)
    context = {
        f"{action}{key}": [text.rstrip(".") for text in re.findall(f"<{tag}>(.*?)</{tag}>", body)]
        for key, tag in (("Actions", "Action"), ("RecordTypes", "Type"))
    }
    names = re.findall("<Name>(.*?)</Name>", body)
    context[f"{action}NormalizedRecordNames"] = [name.lower().rstrip(".") for name in names]
    return [Access(action, _arn(signed, zone[1], regional=False), context)]


_BY_SERVICE: dict[str, Callable[[Request, Signed], list[Access]]] = {
    "autoscaling": _autoscaling,
    "ec2": _ec2,
    "logs": _logs,
    "route53": _route53,
    "s3": _s3,
}
