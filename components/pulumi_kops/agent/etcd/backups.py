"""Snapshots, on a schedule and on request. Each etcd cluster's leader takes them."""

import re
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from pulumi_kops import layout
from pulumi_kops.agent import paths, protocol
from pulumi_kops.agent.aws.s3 import Bucket
from pulumi_kops.agent.errors import AgentError
from pulumi_kops.agent.etcd.client import Endpoint
from pulumi_kops.agent.log import say
from pulumi_kops.agent.machine import Machine
from pulumi_kops.agent.process import run
from pulumi_kops.agent.protocol import SCHEDULED, BackupRequest, Snapshot

_HOUR, _DAY = 3600, 86400
# From this age on, one scheduled snapshot is kept for each period.
_THINNING = ((7 * _DAY, _DAY), (_DAY, _HOUR), (0, 1))


def expired(snapshots: Iterable[Snapshot], now: float, retention_days: int) -> Iterator[Snapshot]:
    """The newest never is, however old."""
    periods = set()
    for snapshot in sorted(snapshots)[:-1]:
        age = max(0, now - snapshot.taken)
        length = next(length for start, length in _THINNING if age >= start)
        period = length, snapshot.taken // length
        if age > retention_days * _DAY or (snapshot.label == SCHEDULED and period in periods):
            yield snapshot
        elif snapshot.label == SCHEDULED:
            periods.add(period)


class Backups:
    def __init__(self, machine: Machine, member: Endpoint) -> None:
        self._machine = machine
        self._member = member
        self._settings = machine.config.etcd[member.etcd].backups
        own_bucket = machine.config.cluster.bucket
        bucket, self._prefix = protocol.backup_folder(own_bucket, member.etcd, self._settings.store)
        self._store = Bucket(machine.session, bucket)
        self._next_due = 0.0
        self._answered: str | None = None

    def keep(self, *, scheduled: bool) -> None:
        status = self._member.status()
        if not status or status.leader_id != status.member_id:
            return
        label = self._requested()
        if not label and not (scheduled and time.time() >= self._next_due):
            return
        stored = self._stored()
        if label and all(each.label != label for each in stored):
            stored.append(self._take(label, status.version))
        self._answered = label or self._answered
        newest = max((each.taken for each in stored), default=0)
        if scheduled and time.time() >= newest + self._settings.interval_seconds:
            stored.append(self._take(SCHEDULED, status.version))
        self._next_due = max((s.taken for s in stored), default=0) + self._settings.interval_seconds
        for each in expired(stored, time.time(), self._settings.retention_days):
            self._store.delete(self._prefix + each.name)

    def _requested(self) -> str | None:
        request = self._machine.bucket.read(BackupRequest, protocol.BACKUP_KEY)
        if not request or time.time() - request.written > protocol.BACKUP_REQUEST_SECONDS:
            return None
        label = request.value.id
        return label if label != self._answered and re.fullmatch(r"[a-z0-9-]+", label) else None

    def _stored(self) -> list[Snapshot]:
        names = (key.removeprefix(self._prefix) for key, _ in self._store.list(self._prefix))
        return list(filter(None, (Snapshot.parse(name) for name in names if "/" not in name)))

    def _take(self, label: str, etcd_version: str) -> Snapshot:
        version = self._machine.config.kubernetes_version
        snapshot = Snapshot(int(time.time()), label, version, etcd_version)
        path = Path(paths.STATE, f"backup-{self._member.etcd}.db")
        try:
            run(
                f"{paths.BIN}/etcdctl",
                *("snapshot", "save", path),
                f"--endpoints=https://127.0.0.1:{layout.ETCD_PORTS[self._member.etcd][0]}",
                f"--cacert={paths.ETCD_CA}",
                f"--cert={paths.ETCD_CLIENT}",
                f"--key={paths.ETCD_CLIENT}",
                timeout=600,
            )
            with path.open("rb") as file:
                if not protocol.is_intact(file):
                    raise AgentError("etcd gave a damaged snapshot")
            self._store.upload(self._prefix + snapshot.name, path)
        finally:
            path.unlink(missing_ok=True)
        say("INFO", f"backup/{self._member.etcd}", f"saved {snapshot.name}")
        return snapshot
