"""Brings back a cluster that slept, stopped halfway, or was scaled to nothing by hand.

Pulumi resizes only the groups whose declared size has changed, and only to their least.
"""

from collections.abc import Mapping, Sequence

from pulumi_kops.ops.access.connection import Connection
from pulumi_kops.ops.health.survey import Surveyor
from pulumi_kops.ops.roll.drain import put_back
from pulumi_kops.ops.sleep import journal, launchers
from pulumi_kops.ops.sleep.groups import Scaled, resize, scaled_groups, workers
from pulumi_kops.ops.sleep.journal import Journal, Size

Limits = Mapping[str, Sequence[float]]
"""The spec's `minSize` and `maxSize`, by group."""


def reason_to_wake(cluster: Connection, *, only_from_sleep: bool = False) -> str | None:
    if journal.read(cluster):
        return f"{cluster.name} will wake"
    if not only_from_sleep and (stopped := _stopped_control_planes(scaled_groups(cluster))):
        return f"{', '.join(stopped)} will start again, after being scaled to nothing"
    return None


def start_servers(cluster: Connection, limits: Limits) -> Journal | None:
    """Also starts the bastions, which may be the way to the API. None if nothing sleeps."""
    known, groups = journal.read(cluster), scaled_groups(cluster)
    if not (known or _stopped_control_planes(groups)):
        return None
    # If the control plane was scaled to nothing by hand, its empty worker groups wake with it.
    empty = {g.aws_name: g.size for g in groups if g.name and not g.size.desired}
    known = known or journal.amend(cluster, Journal(), sizes=empty)
    cluster.say(f"waking {cluster.name}")
    _restore(cluster, known, limits, [group for group in groups if group.role != "Node"])
    return known


def start_workers(cluster: Connection, limits: Limits, known: Journal) -> None:
    """Once the API answers and before the add-ons, whose update may wait for a worker."""
    put_back(cluster, [m for m in workers(Surveyor(cluster).look()) if m.cordoned])
    launchers.scale(cluster, known.launchers)
    journal.amend(cluster, known, launchers={})  # the add-ons' update may give it other replicas
    # After a whole sleep Pulumi starts the spec's groups next, from their new launch templates.
    groups = [group for group in scaled_groups(cluster) if not (group.name and known.since)]
    _restore(cluster, known, limits, groups)


def finish(cluster: Connection, limits: Limits) -> bool:
    """Gives every group the machines that it had. Returns whether anything slept."""
    if known := journal.read(cluster):
        launchers.scale(cluster, known.launchers)  # in a stack's first update, nothing else has
        _restore(cluster, known, limits, scaled_groups(cluster))
        journal.delete(cluster)
    return bool(known)


def _stopped_control_planes(groups: Sequence[Scaled]) -> list[str]:
    return sorted(
        g.name for g in groups if g.name and g.role == "ControlPlane" and not g.size.desired
    )


def _restore(cluster: Connection, known: Journal, limits: Limits, groups: Sequence[Scaled]) -> None:
    for group in groups:
        was = known.sizes.get(group.aws_name)
        if group.name and (was or group.role == "ControlPlane"):
            least, most = map(int, limits[group.name])
        elif was and group.size[:2] in (group.held_at(n)[:2] for n in (0, was.desired)):
            least, most = was.least, was.most
        else:  # we never resized it, or its own stack has done so since
            continue
        desired = max(least, group.size.desired, was.desired if was else 0)
        resize(cluster, group, Size(least, most, min(desired, most)))
