"""The status report for a terminal."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from pulumi_kops.ops.status.model import ClusterStatus, EtcdMemberStatus, ImageStatus, KeyStatus

_WORDS = {True: "yes", False: "no", None: "-"}


def tables(status: ClusterStatus) -> Iterator[RenderableType]:
    verdict = ("healthy", "green") if status.healthy else ("not healthy", "red")
    verdict = ("asleep", "blue") if status.asleep else verdict
    yield Text.assemble(
        (status.name, "bold"), f", Kubernetes {status.kubernetes_version}: ", verdict
    )
    yield Text(f"API: {status.endpoint}")
    yield table(
        ["Condition", "Status", "Since", "Reason", "Message"],
        (
            [c.type, c.status, c.last_transition_time, c.reason, c.message]
            for c in status.conditions
        ),
    )
    yield table(
        ["Machine", "Group", "State", "Addresses", "Ready", "Kubelet", "Up to date"],
        (
            [
                each.id,
                each.group,
                each.state,
                " ".join(filter(None, [each.private_ip, each.public_ip])),
                each.ready,
                each.kubelet_version,
                each.up_to_date,
            ]
            for each in status.machines
        ),
    )
    if node_groups := [each for each in status.groups if each.declared_by]:
        yield table(
            ["Node group", "Declared by", "Size", "Ready", "Up to date"],
            ([g.name, g.declared_by, g.size, g.ready, g.up_to_date] for g in node_groups),
        )
    yield table(
        ["Group", "Image", "Name", "Machines", "Age in days", "Newer image"],
        ([i.group, i.id, i.name, i.machines, i.age_days, _newer(i)] for i in status.images),
    )
    yield table(
        ["etcd", "Member", "Volume", "Healthy", "Size", "Alarms", "Last backup"],
        (
            [
                etcd.name,
                member.name,
                member.volume_id,
                member.healthy,
                _size(member),
                " ".join(etcd.alarms) or None,
                etcd.last_backup,
            ]
            for etcd in status.etcd_clusters
            for member in etcd.etcd_members
        ),
    )
    if status.rotation:
        yield from _rotation(status.rotation)
    if move := status.takeover:
        kept = " ".join(move.kept_addons) or None
        yield table(
            ["Move from kOps", "Reached", "kOps' machines", "kOps' add-ons"],
            [[move.stage, move.reached, len(move.kops_machines), kept]],
        )
        yield Text(f"Next: {move.advice}")
    first = status.certificates[0]
    yield Text(f"First certificate to expire: {first.name}, on {first.expires:%Y-%m-%d}")
    yield from (Text(f"Advice: {line}") for line in status.upgrade_advice)
    yield from (Text(f"Problem: {line}", "red") for line in status.problems)


def _rotation(keys: Sequence[KeyStatus]) -> Iterator[RenderableType]:
    yield table(
        ["Key", "Stage", "Finished", "Since", "Next"],
        ([each.key, each.stage, each.finished, each.since, each.next] for each in keys),
    )
    for line in dict.fromkeys(line for each in keys for line in each.waits_for):
        yield Text(f"The rotation waits: {line}", "yellow")
    yield from (Text(f"Advice for {each.key}: {each.advice}") for each in keys if each.advice)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    made = Table(box=None, pad_edge=False, padding=(0, 1))
    for heading in headings:
        made.add_column(heading.upper(), overflow="fold")
    for row in rows:
        made.add_row(*(Text(_cell(value)) for value in row))  # Text, so that `[x]` is no markup
    return made


def mebibytes(size: int) -> str:
    return f"{size / 2**20:.1f} MiB"


def _newer(image: ImageStatus) -> str:
    return image.newer_name or ("none" if image.is_newest else "unknown")


def _size(member: EtcdMemberStatus) -> str | None:
    if member.size_bytes is None:
        return None
    share = f", {member.percent_of_quota}% of quota" if member.quota_bytes else ""
    return mebibytes(member.size_bytes) + share


def _cell(value: object) -> str:
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%MZ}"
    return _WORDS[value] if isinstance(value, bool | None) else str(value)
