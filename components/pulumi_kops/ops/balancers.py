"""A region's load balancers and target groups, with their tags; by default those of every VPC.

ELB has no filter for tags, so it lists them all and asks for their tags in batches.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from botocore.exceptions import ClientError

from pulumi_kops.ops.access.account import Account, tags_of
from pulumi_kops.ops.batching import batches

GONE = ("LoadBalancerNotFound", "TargetGroupNotFound")
_TAGS_AT_ONCE = 20


@dataclass(frozen=True)
class Tagged:
    id: str
    """A classic load balancer's name, or else an ARN."""
    tags: Mapping[str, str]
    described: Any


def classic_balancers(aws: Account, vpcs: Collection[str] | None = None) -> Iterator[Tagged]:
    found = aws.elb.get_paginator("describe_load_balancers").paginate().build_full_result()
    every = found.get("LoadBalancerDescriptions", [])
    named = {e["LoadBalancerName"]: e for e in every if vpcs is None or e.get("VPCId") in vpcs}
    for each in _tags(lambda names: aws.elb.describe_tags(LoadBalancerNames=names), list(named)):
        name = each["LoadBalancerName"]
        yield Tagged(name, tags_of(each), named[name])


def balancers(aws: Account, vpcs: Collection[str] | None = None) -> Iterator[Tagged]:
    """All but the classic ones."""
    pages = aws.elbv2.get_paginator("describe_load_balancers").paginate()
    return _by_arn(aws, pages.build_full_result(), "LoadBalancer", vpcs)


def target_groups(aws: Account, vpcs: Collection[str] | None = None) -> Iterator[Tagged]:
    pages = aws.elbv2.get_paginator("describe_target_groups").paginate()
    return _by_arn(aws, pages.build_full_result(), "TargetGroup", vpcs)


def target_health(aws: Account, target_group: str) -> dict[str, str]:
    """The state of each machine in it, such as `healthy`."""
    found = aws.elbv2.describe_target_health(TargetGroupArn=target_group)
    targets = found["TargetHealthDescriptions"]
    return {each["Target"]["Id"]: each["TargetHealth"]["State"] for each in targets}


def _by_arn(aws: Account, found: Any, kind: str, vpcs: Collection[str] | None) -> Iterator[Tagged]:
    every = found.get(f"{kind}s", [])
    named = {e[f"{kind}Arn"]: e for e in every if vpcs is None or e.get("VpcId") in vpcs}
    for each in _tags(lambda arns: aws.elbv2.describe_tags(ResourceArns=arns), list(named)):
        yield Tagged(each["ResourceArn"], tags_of(each), named[each["ResourceArn"]])


def _tags(
    describe: Callable[[list[str]], Any], ids: list[str], at_once: int = _TAGS_AT_ONCE
) -> Iterator[Any]:
    for some in batches(ids, at_once):
        try:
            yield from describe(some)["TagDescriptions"]
        except ClientError as error:
            if error.response["Error"]["Code"] not in GONE:
                raise
            if len(some) > 1:  # one that has just gone fails the whole call
                yield from _tags(describe, some, at_once=1)
