"""The tags that say which cluster a resource belongs to."""

from collections.abc import Mapping
from typing import NotRequired, TypedDict

import pulumi

from pulumi_kops import layout

Tags = dict[str, pulumi.Input[str]]


class OwnedArgs(TypedDict):
    """The arguments that every AWS component takes."""

    cluster_name: str
    tags: NotRequired[Mapping[str, pulumi.Input[str]]]
    """Put on everything that the component makes."""


def owned(args: OwnedArgs, name: str) -> Tags:
    cluster = args["cluster_name"]
    return {
        **args.get("tags", {}),
        "Name": name,
        layout.CLUSTER_TAG: cluster,
        layout.OWNERSHIP_TAG_PREFIX + cluster: "owned",
    }


def shared(cluster: str) -> dict[str, str]:
    return {layout.OWNERSHIP_TAG_PREFIX + cluster: "shared"}


def role_tags(role: str) -> dict[str, str]:
    slugs = [layout.ROLE_SLUGS[role], *(["master"] if role == "ControlPlane" else [])]
    return {layout.ROLE_TAG_PREFIX + slug: "1" for slug in slugs}
