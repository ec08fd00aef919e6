"""A copy of kOps' policy beside each role's own, for its machines and add-ons that still run.

Ours takes the inline policy's name. The copies are managed policies, since IAM limits the sum of a
role's inline ones.
"""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from pulumi_kops.ops.access.account import Account, ignoring

_LARGEST = 6144  # characters of a managed policy


def copies_pattern(cluster: str) -> str:
    return f"arn:*:policy{_path(cluster)}*"


def copy_rights(aws: Account, cluster: str, roles: Iterable[str]) -> None:
    """A copy that exists stays, since the inline policy may be ours by now."""
    iam, known = aws.iam, _copies(aws, cluster)
    for role in roles:
        with ignoring("NoSuchEntity"):  # a role with managed policies alone
            inline = iam.get_role_policy(RoleName=role, PolicyName=role)["PolicyDocument"]
            for number, text in enumerate(_parts(inline["Statement"]), 1):
                name = f"kops-{number}.{role}"
                if name not in known:
                    new = {"Path": _path(cluster), "PolicyName": name, "PolicyDocument": text}
                    known[name] = iam.create_policy(**new)["Policy"]["Arn"]
                iam.attach_role_policy(RoleName=role, PolicyArn=known[name])


def drop_rights(aws: Account, cluster: str) -> None:
    for arn in _copies(aws, cluster).values():
        for role in aws.iam.list_entities_for_policy(PolicyArn=arn)["PolicyRoles"]:
            aws.iam.detach_role_policy(RoleName=role["RoleName"], PolicyArn=arn)
        aws.iam.delete_policy(PolicyArn=arn)


def _path(cluster: str) -> str:
    return f"/pulumi-kops/{cluster}/"


def _copies(aws: Account, cluster: str) -> dict[str, str]:
    """Their ARNs, by name."""
    pages = aws.iam.get_paginator("list_policies").paginate(
        Scope="Local", PathPrefix=_path(cluster)
    )
    return {each["PolicyName"]: each["Arn"] for page in pages for each in page["Policies"]}


def _parts(statements: list[Any]) -> Iterator[str]:
    def text(some: list[Any]) -> str:
        return json.dumps({"Version": "2012-10-17", "Statement": some}, separators=(",", ":"))

    part: list[Any] = []
    for statement in statements:
        if part and len(text([*part, statement])) > _LARGEST:
            yield text(part)
            part = []
        part.append(statement)
    if part:
        yield text(part)
