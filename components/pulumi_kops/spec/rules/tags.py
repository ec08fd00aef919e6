"""AWS' limits on tags."""

import re
from collections.abc import Mapping

from pulumi_kops import layout
from pulumi_kops.quotas import MOST_TAGS
from pulumi_kops.spec.bundle import Spec
from pulumi_kops.spec.documents import InstanceGroup
from pulumi_kops.spec.group import InstanceGroupSpec
from pulumi_kops.spec.machine.layers import taints_of
from pulumi_kops.spec.problems import Problem, shown
from pulumi_kops.spec.rules.registry import (
    Problems,
    group_in_cluster_rule,
    group_rule,
    repeats,
    rule,
)
from pulumi_kops.spec.states import remove

LONGEST_KEY, LONGEST_VALUE = 128, 256
# On a machine: Name, two for the cluster, the group, two for the role, the termination handler.
_OUR_TAGS = 7
_KARPENTERS_TAGS = 4  # the pool, the class, the claim and the cluster


def _tag_problems(tags: Mapping[str, str]) -> Problems:
    for key, value in tags.items():
        path = f"spec.cloudLabels.{key}"
        if key in layout.RESERVED_TAGS:
            reason = f"the tag {shown(key)} is set for you"
            yield Problem(path, reason, "delete it", migration=remove)
        elif prefix := next(filter(key.startswith, layout.RESERVED_PREFIXES), None):
            reason = f"the tags under {prefix} that the cluster needs are set for you, and others"
            yield Problem(path, f"{reason} mislead its controllers", "delete it", migration=remove)
        elif key.lower().startswith("aws:"):
            yield Problem(path, "AWS keeps the prefix aws: for itself", "rename the tag")
        elif not 0 < len(key) <= LONGEST_KEY or len(value) > LONGEST_VALUE:
            reason = f"the tag's key has {len(key)} characters and its value {len(value)}"
            yield Problem(path, reason, f"use 1 to {LONGEST_KEY}, and {LONGEST_VALUE} at most")


@rule()
def cluster_tags_fit_every_service(spec: Spec) -> Problems:
    tags = spec.cluster.spec.cloud_labels
    yield from _tag_problems(tags)
    for key, value in tags.items():
        if match := re.search(r"[^\w .:/=+@-]", key + value):
            reason = f"IAM takes no {match[0]!r} in a tag, as in {shown(f'{key}: {value}')}"
            yield Problem(f"spec.cloudLabels.{key}", reason, "use letters, digits and _.:/=+-@")
    keys = list(tags)
    for index, _ in repeats(key.lower() for key in keys):
        reason = f"to IAM, {shown(keys[index])} is the same tag as an earlier one"
        yield Problem(f"spec.cloudLabels.{keys[index]}", reason, "keep one of them")


@group_rule()
def group_tags_fit(group: InstanceGroupSpec) -> Problems:
    yield from _tag_problems(group.cloud_labels)
    keys = {f"spec.nodeLabels.{key}": key for key in group.node_labels}
    keys |= {f"spec.taints[{index}]": taint.key for index, taint in enumerate(group.own_taints)}
    room = LONGEST_KEY - len(layout.NODE_LABEL_TAG_PREFIX)
    for path, key in keys.items():
        if len(key) > room:
            reason = f"the key has {len(key)} characters, too many for the autoscaler's tag"
            yield Problem(path, reason, f"use {room} at most")


@group_in_cluster_rule()
def machines_have_room_for_their_tags(spec: Spec, group: InstanceGroup) -> Problems:
    own, shared = group.spec.cloud_labels, spec.cluster.spec.cloud_labels
    labels = len(shared) + sum(key not in shared for key in own)
    ours = _OUR_TAGS + len(spec.node_labels(group)) + len(taints_of(spec, group))
    ours += _KARPENTERS_TAGS if group.spec.by_karpenter else 0
    if labels + ours > MOST_TAGS:
        yield Problem(
            "spec.cloudLabels",
            f"the cluster's and the group's {labels} cloudLabels, with {ours} tags for the "
            f"group, its nodeLabels and its taints, are more than AWS' {MOST_TAGS}",
            f"drop {labels + ours - MOST_TAGS} of them",
        )
