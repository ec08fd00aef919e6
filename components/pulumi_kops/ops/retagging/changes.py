"""Compares the tags that the user has asked for with those on what runs, and changes them.

It costs a call for each page of resources, two for each group, and one for each batch of changes.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator

from pydantic import BaseModel

from pulumi_kops import layout
from pulumi_kops.ops.access import inventory
from pulumi_kops.ops.access.account import tags_of
from pulumi_kops.ops.access.connection import Connection
from pulumi_kops.ops.access.waiting import listed
from pulumi_kops.ops.errors import OperationError
from pulumi_kops.ops.health.templates import Templates
from pulumi_kops.ops.retagging import resources, writing
from pulumi_kops.ops.retagging.resources import Resource, Service
from pulumi_kops.ops.retagging.writing import Pairs
from pulumi_kops.quotas import MOST_TAGS

_Changes = dict[tuple[Service, Pairs], list[str]]
"""The ids of the resources that get the same change."""


class Labels(BaseModel):
    """The tags that the user has asked for."""

    groups: dict[str, dict[str, str]] = {}
    """For each group's machines, with their disks and interfaces."""
    controllers: dict[str, str] | None = None
    """For volumes, snapshots, pods' interfaces and load balancers. None leaves those alone."""


def retag(cluster: Connection, wanted: Labels, before: Labels) -> None:
    """A tag is removed only while it has a value that we gave it, so others' tags stay."""
    machines = list(resources.machines(cluster))
    given = _given_at_launch(cluster, [each for each in machines if each.group in wanted.groups])
    for group, labels in [*before.groups.items(), (None, before.controllers or {})]:
        given[group].update(labels.items())

    removals: _Changes = defaultdict(list)
    additions: _Changes = defaultdict(list)
    changed, full = 0, []
    found = [*machines, *resources.disks(cluster), *resources.interfaces(cluster)]
    found += resources.snapshots(cluster)
    found += _of_services(cluster, machines) if wanted.controllers or before.controllers else ()
    for each in found:
        want = wanted.controllers if each.group is None else wanted.groups.get(each.group)
        if want is None:
            continue
        if each.group is None:  # a value that a StorageClass or a Service gave it wins over ours
            theirs = {key for key, _ in each.tags.items() - given[None]}
            want = {key: value for key, value in want.items() if key not in theirs}
        old = frozenset(p for p in each.tags.items() & given[each.group] if p[0] not in want)
        new = frozenset(want.items() - each.tags.items())
        counted = sum(not key.startswith("aws:") for key in {*each.tags, *want})
        if counted - len(old) > MOST_TAGS:
            full.append(f"{each.id} would have {counted - len(old)}")
        elif old or new:
            removals[each.service, old].append(each.id)
            additions[each.service, new].append(each.id)
            changed += 1

    _send(cluster, writing.remove, removals)  # first, since it makes room
    _send(cluster, writing.add, additions)
    if changed:
        cluster.say(f"changed the tags of {changed} resources")
    if full:
        raise OperationError(
            f"AWS takes {MOST_TAGS} tags on a resource, so these keep their old ones:"
            f"{listed(full)}\nFix: remove some of their tags, or some cloudLabels."
        )


def lacking_tags(cluster: Connection, wanted: Labels) -> int:
    """How many machines and their disks lack a tag's value, and how many load balancers a tag."""
    machines = list(resources.machines(cluster))
    lacking = sum(
        not wanted.groups[each.group].items() <= each.tags.items()
        for each in (*machines, *resources.disks(cluster))
        if each.group is not None and each.group in wanted.groups
    )
    if shared := wanted.controllers:
        lacking += sum(not shared.keys() <= e.tags.keys() for e in _of_services(cluster, machines))
    return lacking


def _send(cluster: Connection, write: Callable[..., None], changes: _Changes) -> None:
    for (service, pairs), ids in changes.items():
        if pairs:
            write(cluster.aws, service, ids, pairs)


def _of_services(cluster: Connection, machines: list[Resource]) -> Iterator[Resource]:
    return resources.of_services(cluster, {each.vpc for each in machines if each.vpc})


def _given_at_launch(
    cluster: Connection, machines: list[Resource]
) -> dict[str | None, set[tuple[str, str]]]:
    """By group, the labels that its machines were launched with and its template has lost.

    They are missing from `before` if the update that added them failed.
    """
    templates = Templates(cluster.aws)
    described = {
        tags_of(each).get(layout.GROUP_TAG): each
        for each in inventory.autoscaling_groups(cluster.aws, cluster.name)
    }
    given: dict[str | None, set[tuple[str, str]]] = defaultdict(set)
    for each in machines:
        if each.group not in described:
            continue
        used, current = templates.of_machine(each.tags), templates.of_group(described[each.group])
        if used and current:
            dropped = (key for key in used.tags.keys() - current.tags.keys() if _is_label(key))
            given[each.group].update((key, used.tags[key]) for key in dropped)
    return given


def _is_label(key: str) -> bool:
    of_nodes = (layout.NODE_LABEL_TAG_PREFIX, layout.NODE_TAINT_TAG_PREFIX)
    return not (key in layout.RESERVED_TAGS or key.startswith(layout.RESERVED_PREFIXES + of_nodes))
