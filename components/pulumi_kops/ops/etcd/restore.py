"""Puts etcd back to a snapshot. The control planes do the work, and keep the data they replace."""

import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import IO

from pulumi_kops import layout
from pulumi_kops.agent import protocol, records
from pulumi_kops.agent.protocol import RESTORE_KEY, RestoreRequest
from pulumi_kops.ops.access.account import ignoring
from pulumi_kops.ops.access.connection import Connection
from pulumi_kops.ops.access.waiting import wait_until_none
from pulumi_kops.ops.errors import OperationError
from pulumi_kops.ops.etcd import fitness, newcomers, sources
from pulumi_kops.ops.etcd.backups import Shelf
from pulumi_kops.ops.health import reports
from pulumi_kops.ops.health.agents import complaints, forced_roll
from pulumi_kops.ops.health.survey import Machine, Surveyor
from pulumi_kops.ops.health.wait import wait_for_servers
from pulumi_kops.ops.rotation.finish import after_restore
from pulumi_kops.ops.sleep.journal import refuse_while_asleep

# Where a file from elsewhere lies while the control planes need it
_HANDOVER_PREFIX = f"{layout.BACKUPS_PREFIX}restoring/"


@dataclass(frozen=True)
class RestorePlan:
    source: sources.SnapshotSource
    file: IO[bytes]
    others: dict[str, str | None]
    """The other etcd clusters' snapshots. With None, that one starts empty."""
    nodes: set[str] | None
    """Those that the snapshot knows; None if it does not matter, as nodes have no pod ranges."""

    @property
    def taken(self) -> datetime:
        return datetime.fromtimestamp(self.source.snapshot.taken, UTC)

    def to_replace(self, cluster: Connection, surveyor: Surveyor) -> list[Machine]:
        if self.nodes is None:
            return []
        return newcomers.find(cluster, surveyor.look(kubernetes=False), self.nodes)


@contextmanager
def prepared(cluster: Connection, name: str) -> Iterator[RestorePlan]:
    """Find the snapshots and check them, changing nothing."""
    refuse_while_asleep(cluster)
    if (move := cluster.settings.takeover) and move.next:
        raise OperationError(
            f"{cluster.name} is moving from kOps, and a restore would end the way back. Fix: go "
            'back to the stage "imported", and restore one of kOps\' backups with etcd-manager.'
        )
    source, config = sources.find(cluster, name), fitness.control_plane_config(cluster)
    with tempfile.TemporaryFile() as file:
        sources.fetch(cluster, source.place, file)
        nodes = fitness.check_content(cluster, source.place, file, config)
        fitness.check_versions(source.place, source.snapshot, config)
        others = {
            etcd: _companion(cluster, etcd, source.snapshot)
            for etcd in cluster.settings.etcd
            if etcd != "main"
        }
        if (cluster.read_json(RESTORE_KEY) or {}).get("state") in ("requested", "accepted"):
            cluster.say("an earlier restore has not finished; this one would take its place")
        yield RestorePlan(source, file, others, nodes if newcomers.has_pod_ranges(config) else None)


def restore(cluster: Connection, plan: RestorePlan) -> None:
    surveyor, handover = Surveyor(cluster), _HANDOVER_PREFIX + plan.source.snapshot.name
    planes = [each for each in plan.to_replace(cluster, surveyor) if each.role == "ControlPlane"]
    url = plan.source.place
    if not plan.source.in_store:
        plan.file.seek(0)
        cluster.aws.s3.put_object(**cluster.bucket, Key=handover, Body=plan.file)
        url = f"s3://{cluster.handle.bucket}/{handover}"
    request = RestoreRequest(secrets.token_hex(8), {"main": url, **plan.others})
    reports.send(cluster, RESTORE_KEY, request)
    begun = False
    try:
        try:
            reports.wake(cluster)
            _await_founding(cluster, surveyor, request)
        finally:
            # Also when interrupted, since an accepted restore goes on without us.
            begun = _withdraw_unless_accepted(cluster, request)
            if begun and plan.nodes is not None:
                newcomers.replace_workers(cluster, surveyor, plan.nodes)
            if not plan.source.in_store and _read(cluster)[0].state in ("refused", "done"):
                cluster.aws.s3.delete_object(**cluster.bucket, Key=handover)
        _await_members(cluster, surveyor, request)
        wait_for_servers(cluster, settle=True)
        while planes:
            newcomers.replace_control_plane(cluster, surveyor, planes.pop(0))
        after_restore(cluster)
    finally:
        if begun and planes:
            cluster.say(f"to finish the restore, run {forced_roll(planes)}")


def _await_founding(cluster: Connection, surveyor: Surveyor, request: RestoreRequest) -> None:
    def obstacles() -> list[str]:
        answer, _ = _read(cluster)
        if answer.id != request.id:
            raise OperationError("another restore has taken the place of this one")
        if answer.state == "refused":
            raise OperationError(f"the restore was refused, and nothing changed: {answer.reason}")
        if answer.state == "done":
            return []
        return [f"the restore is {answer.state}", *complaints(surveyor)]

    wait_until_none(cluster, "the restore", obstacles, cluster.settings.health_timeout)


def _await_members(cluster: Connection, surveyor: Surveyor, request: RestoreRequest) -> None:
    def obstacles() -> list[str]:
        return [
            f"{machine} does not serve the restored data yet"
            for machine in surveyor.look(kubernetes=False).machines("ControlPlane")
            if not machine.report
            or any(each.restore != request.id for each in machine.report.says.etcd.values())
        ]

    wait_until_none(cluster, "the restore", obstacles, cluster.settings.health_timeout)


def _withdraw_unless_accepted(cluster: Connection, request: RestoreRequest) -> bool:
    """Returns whether it was accepted. If not withdrawn, it could be carried out much later."""
    stored, etag = _read(cluster)
    if stored == request:
        with ignoring("PreconditionFailed", "ConditionalRequestConflict"):
            withdrawn = records.dumps(replace(request, state="refused", reason="withdrawn"))
            cluster.aws.s3.put_object(
                **cluster.bucket, Key=RESTORE_KEY, Body=withdrawn, IfMatch=etag
            )
            cluster.say("no control plane took the restore up, so it is withdrawn")
        stored, _ = _read(cluster)
    return stored.id == request.id and stored.state in ("accepted", "done")


def _read(cluster: Connection) -> tuple[RestoreRequest, str]:
    stored = cluster.get_existing(RESTORE_KEY)
    return records.loads(RestoreRequest, stored["Body"].read()), stored["ETag"]


def _companion(cluster: Connection, etcd: str, main: protocol.Snapshot) -> str | None:
    if etcd in protocol.SHORT_LIVED:
        return None
    shelf = Shelf(cluster, etcd)
    nearest = shelf.nearest(main.taken)
    for line in shelf.passed_over:
        cluster.say(f"{line}, and is passed over")
    return nearest.url if nearest else None
