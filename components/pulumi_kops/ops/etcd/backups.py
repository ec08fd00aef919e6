"""etcd's snapshots. The control planes take them; we ask through the bucket."""

import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import IO, cast

from pulumi_kops.agent import protocol
from pulumi_kops.ops.access.account import ignoring
from pulumi_kops.ops.access.connection import Connection
from pulumi_kops.ops.access.waiting import wait_until_none
from pulumi_kops.ops.health import reports
from pulumi_kops.ops.health.agents import complaints
from pulumi_kops.ops.health.survey import Surveyor

DAMAGED = "is damaged: its checksum does not match"


@dataclass(frozen=True)
class Backup:
    etcd: str
    bucket: str
    key: str
    size: int
    snapshot: protocol.Snapshot

    @property
    def name(self) -> str:
        return self.snapshot.name.removesuffix(".db")

    @property
    def taken(self) -> datetime:
        return datetime.fromtimestamp(self.snapshot.taken, UTC)

    @property
    def url(self) -> str:
        return f"s3://{self.bucket}/{self.key}"


class Shelf:
    """What lies in an etcd cluster's backup folder."""

    now: datetime
    """By the store's clock."""

    def __init__(self, cluster: Connection, etcd: str) -> None:
        self._cluster, self._origin = cluster, protocol.origin(cluster.name, etcd)
        self.named: list[Backup] = []
        """Every file that is named like a snapshot."""
        self.sound: list[Backup] = []
        """Those that the listing shows nothing wrong with, oldest first."""
        self.passed_over: list[str] = []
        """Why each unusable file is unusable. `newest` and `nearest` add what they find."""
        store = cluster.settings.etcd[etcd].backup_store
        bucket, prefix = protocol.backup_folder(cluster.handle.bucket, etcd, store)
        pages = cluster.aws.s3.get_paginator("list_objects_v2")
        for page in pages.paginate(Bucket=bucket, Prefix=prefix, Delimiter="/"):
            self.now = parsedate_to_datetime(page["ResponseMetadata"]["HTTPHeaders"]["date"])
            for each in page.get("Contents", []):
                if snapshot := protocol.Snapshot.parse(each["Key"]):
                    backup = Backup(etcd, bucket, each["Key"], each["Size"], snapshot)
                    self._add(backup, each["LastModified"])
                elif each["Key"] != prefix:
                    self.passed_over.append(
                        f"s3://{bucket}/{each['Key']} is not named as a snapshot"
                    )
        self.sound.sort(key=lambda backup: backup.snapshot)

    def newest(self, *, thorough: bool = False) -> Backup | None:
        """With `thorough`, it also verifies the checksum of a file that an agent has uploaded."""
        return self._first_good(reversed(self.sound), thorough)

    def nearest(self, when: float) -> Backup | None:
        ordered = sorted(self.sound, key=lambda backup: abs(backup.snapshot.taken - when))
        return self._first_good(ordered, thorough=True)

    def _first_good(self, backups: Iterable[Backup], thorough: bool) -> Backup | None:
        for backup in backups:
            if not (flaw := self._hidden_flaw(backup, thorough)):
                return backup
            self.passed_over.append(f"{backup.url} {flaw}")
        return None

    def _add(self, backup: Backup, written: datetime) -> None:
        self.named.append(backup)
        if flaw := backup.snapshot.flaw(backup.size, written.timestamp(), self.now.timestamp()):
            self.passed_over.append(f"{backup.url} {flaw}")
        else:
            self.sound.append(backup)

    def _hidden_flaw(self, backup: Backup, thorough: bool) -> str | None:
        s3 = self._cluster.aws.s3
        with ignoring("403", "AccessDenied"):  # a role that may only list still gets its report
            metadata = s3.head_object(Bucket=backup.bucket, Key=backup.key)["Metadata"]
            origin = metadata.get(protocol.ORIGIN)
            if origin not in (None, self._origin):
                return f"belongs to {origin}"
            if thorough or not origin:
                body = s3.get_object(Bucket=backup.bucket, Key=backup.key)["Body"]
                return None if protocol.is_intact(cast(IO[bytes], body)) else DAMAGED
        return None


def take(cluster: Connection, purpose: str) -> list[Backup]:
    """A new snapshot of every etcd cluster. `purpose` becomes a part of their names."""
    label = f"{purpose}-{secrets.token_hex(3)}"
    reports.send(cluster, protocol.BACKUP_KEY, protocol.BackupRequest(label))
    reports.wake(cluster)
    taken: dict[str, Backup] = {}
    surveyor = Surveyor(cluster)

    def obstacles() -> list[str]:
        for etcd in cluster.settings.etcd.keys() - taken.keys():
            sound = Shelf(cluster, etcd).sound
            taken.update({each.etcd: each for each in sound if each.snapshot.label == label})
        missing = [
            f"etcd {e} has saved no snapshot" for e in cluster.settings.etcd if e not in taken
        ]
        return missing and [*missing, *complaints(surveyor)]

    timeout = min(cluster.settings.health_timeout, protocol.BACKUP_REQUEST_SECONDS)
    wait_until_none(cluster, "the backup", obstacles, timeout)
    return [taken[etcd] for etcd in cluster.settings.etcd]
