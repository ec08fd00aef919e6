"""Adds and removes tags, in as few calls as each service allows."""

import re
from typing import Any

from botocore.exceptions import ClientError

from pulumi_kops.ops.access.account import Account, ignoring
from pulumi_kops.ops.balancers import GONE
from pulumi_kops.ops.batching import batches
from pulumi_kops.ops.retagging.resources import Service

Pairs = frozenset[tuple[str, str]]

_BATCH = 500  # EC2 takes 1,000 ids in a call, and advises fewer
_ID = re.compile(r"\b(?:i|vol|eni|snap|sg)-[0-9a-f]+")


def add(aws: Account, service: Service, ids: list[str], pairs: Pairs) -> None:
    tags = _as_tags(pairs)
    if service == "ec2":
        _in_ec2(aws.ec2.create_tags, ids, tags)
    elif service == "elb":
        _one_by_one(aws.elb.add_tags, "LoadBalancerNames", ids, Tags=tags)
    else:
        _one_by_one(aws.elbv2.add_tags, "ResourceArns", ids, Tags=tags)


def remove(aws: Account, service: Service, ids: list[str], pairs: Pairs) -> None:
    """`pairs` must not be empty, or EC2 would delete every tag."""
    keys = sorted(key for key, _ in pairs)
    if service == "ec2":
        _in_ec2(aws.ec2.delete_tags, ids, _as_tags(pairs))
    elif service == "elb":
        _one_by_one(aws.elb.remove_tags, "LoadBalancerNames", ids, Tags=[{"Key": k} for k in keys])
    else:
        _one_by_one(aws.elbv2.remove_tags, "ResourceArns", ids, TagKeys=keys)


def _as_tags(pairs: Pairs) -> list[dict[str, str]]:
    return [{"Key": key, "Value": value} for key, value in sorted(pairs)]


def _one_by_one(call: Any, argument: str, ids: list[str], **tags: Any) -> None:
    """ELB's calls have a list, but take only one resource in it."""
    for id_ in ids:
        with ignoring(*GONE):
            call(**{argument: [id_]}, **tags)


def _in_ec2(call: Any, ids: list[str], tags: list[dict[str, str]]) -> None:
    """EC2 refuses a whole call if one of its resources has just gone, and names it."""
    for left in batches(ids, _BATCH):
        while left:
            try:
                call(Resources=left, Tags=tags)
            except ClientError as error:
                gone = set(_ID.findall(str(error))).intersection(left)
                if not (gone and error.response["Error"]["Code"].endswith("NotFound")):
                    raise
                left[:] = [each for each in left if each not in gone]
            else:
                break
