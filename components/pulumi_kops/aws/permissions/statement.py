"""IAM statements, and the documents made of them."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pulumi_kops import layout
from pulumi_kops.spec import Spec

Statement = Mapping[str, Any]


@dataclass(frozen=True)
class Scope:
    """What a cluster's statements are confined to."""

    spec: Spec
    account_id: str
    bucket: str
    hosted_zone_id: str | None

    def arn(self, service: str, resource: str) -> str:
        return (
            f"arn:{self.spec.partition}:{service}:{self.spec.region}:{self.account_id}:{resource}"
        )

    def global_arn(self, service: str, resource: str) -> str:
        return f"arn:{self.spec.partition}:{service}:::{resource}"

    def objects(self, *patterns: str) -> list[str]:
        return [self.global_arn("s3", f"{self.bucket}/{pattern}") for pattern in patterns]

    @property
    def tagged(self) -> dict[str, Any]:
        """The condition that the resource belongs to this cluster."""
        return {"StringEquals": {f"aws:ResourceTag/{layout.CLUSTER_TAG}": self.spec.name}}

    @property
    def tagging(self) -> dict[str, Any]:
        """The condition that the new resource is going to belong to this cluster."""
        return {"StringEquals": {f"aws:RequestTag/{layout.CLUSTER_TAG}": self.spec.name}}

    def tagging_on(self, service: str, actions: str) -> dict[str, Any]:
        """The condition that tags are only put on what `actions` create, never on what exists."""
        creating = {f"{service}:CreateAction": actions.split()}
        return {"StringEquals": self.tagging["StringEquals"] | creating}


def allow(
    service: str,
    actions: str,
    resources: Sequence[str] = ("*",),
    condition: Mapping[str, Any] | None = None,
) -> Statement:
    """`actions` are separated by white space."""
    statement = {
        "Effect": "Allow",
        "Action": [f"{service}:{action}" for action in actions.split()],
        "Resource": list(resources),
    }
    return statement | {"Condition": condition} if condition else statement


def merged(statements: Iterable[Statement]) -> list[Statement]:
    """Join the statements that differ only in their actions: a role's policies must be small."""
    actions: dict[str, set[str]] = {}
    for statement in statements:
        rest = json.dumps({k: v for k, v in statement.items() if k != "Action"}, sort_keys=True)
        actions.setdefault(rest, set()).update(statement["Action"])
    return [json.loads(rest) | {"Action": sorted(names)} for rest, names in actions.items()]


def document(statements: Sequence[Statement]) -> str:
    return json.dumps({"Version": "2012-10-17", "Statement": statements}, separators=(",", ":"))
