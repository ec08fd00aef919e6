"""What machines and operators tell each other through the bucket.

Each record is read and written with `records.loads` and `records.dumps`. These are stored formats:
fields may be added, with a default, and are never renamed.
"""

import calendar
import hashlib
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import IO, Literal
from urllib.parse import urlsplit

from pulumi_kops import layout

WAKE_KEY = f"{layout.STATE_PREFIX}wake.json"
BACKUP_KEY = f"{layout.STATE_PREFIX}backup.json"
RESTORE_KEY = f"{layout.STATE_PREFIX}restore.json"
REPORTS_PREFIX = f"{layout.STATE_PREFIX}reports/"

SCHEDULED = "scheduled"
BACKUP_REQUEST_SECONDS = 600

_STAMP = "%Y%m%dT%H%M%SZ"
_SNAPSHOT = re.compile(r"(?:.*/)?(\d{8}T\d{6}Z)_([a-z0-9-]+)_k8s-([^_/]+)_etcd-([^_/]+)\.db")


def address_key(group: str) -> str:
    return f"{layout.DISCOVERY_PREFIX}{group}.json"


def report_key(group: str) -> str:
    return f"{REPORTS_PREFIX}{group}.json"


def founding_key(etcd: str) -> str:
    return f"{layout.STATE_PREFIX}etcd/{etcd}.json"


@dataclass(frozen=True)
class Address:
    """Where a group's control plane is. Written by the machine that holds the group's volumes."""

    instance_id: str
    address: str
    kubernetes_version: str
    members: Mapping[str, str]
    """Its member's name in each etcd cluster."""
    private_ip: str | None = None
    public_ip: str | None = None
    restore: str | None = None
    """The last restore. Kubelets restart when they hear of a new one."""


@dataclass(frozen=True)
class Founding:
    """The record that an etcd cluster exists. It changes only by conditional writes."""

    generation: str
    """Names the data folder on every member's volume. A restore starts a new generation."""
    founder: str
    cluster_id: str | None = None
    """None until the founder's etcd runs. No other member joins before."""
    restore: str | None = None
    snapshot: str | None = None


@dataclass(frozen=True)
class Wake:
    """A new id makes every control plane read its requests and write a report, within seconds."""

    id: str


@dataclass(frozen=True)
class BackupRequest:
    """Each etcd cluster's leader answers with a snapshot whose label is `id`."""

    id: str
    """Lower-case letters, digits and hyphens."""


@dataclass(frozen=True)
class RestoreRequest:
    id: str
    snapshots: Mapping[str, str | None]
    """An `s3://` address by etcd cluster. With None it starts empty; one left out is untouched."""
    state: Literal["requested", "refused", "accepted", "done"] = "requested"
    """Nothing has changed until it is accepted. From then on it is finished whatever happens."""
    reason: str | None = None


@dataclass(frozen=True)
class MemberHealth:
    name: str
    healthy: bool
    learner: bool = False
    leader: bool = False


@dataclass(frozen=True)
class EtcdReport:
    member: str
    volume_id: str
    members: tuple[MemberHealth, ...]
    """As probed from the reporting machine; empty while its own member does not answer."""
    restore: str | None = None
    """The restore that its own member's data comes from."""


@dataclass(frozen=True)
class Report:
    """A control plane's view. Written when it changes, when woken, and at least every minute."""

    instance_id: str
    kubernetes_version: str
    api_server_ready: bool
    etcd: Mapping[str, EtcdReport]
    certificates: Mapping[str, int] = field(default_factory=dict)
    """When each expires, in seconds since the epoch."""
    problems: Mapping[str, str] = field(default_factory=dict)
    """By step, what it is waiting for or failing at."""
    wake: str | None = None
    """The last `Wake` that it had seen before it probed."""


@dataclass(frozen=True, order=True)
class Snapshot:
    """A file as `etcdctl snapshot save` writes it. Its name says all this."""

    taken: int
    label: str
    kubernetes_version: str
    etcd_version: str

    @property
    def name(self) -> str:
        stamp = time.strftime(_STAMP, time.gmtime(self.taken))
        return f"{stamp}_{self.label}_k8s-{self.kubernetes_version}_etcd-{self.etcd_version}.db"

    @classmethod
    def parse(cls, key: str) -> "Snapshot | None":
        match = _SNAPSHOT.fullmatch(key)
        if not match:
            return None
        return cls(calendar.timegm(time.strptime(match[1], _STAMP)), match[2], match[3], match[4])


def split_url(url: str) -> tuple[str, str]:
    """The bucket and the key of an `s3://` address."""
    parts = urlsplit(url)
    return parts.netloc, parts.path.lstrip("/")


def backup_folder(bucket: str, etcd: str, store: str | None) -> tuple[str, str]:
    """The bucket and the key prefix of an etcd cluster's snapshots."""
    if not store:
        return bucket, f"{layout.BACKUPS_PREFIX}{etcd}/"
    return split_url(f"{store.rstrip('/')}/")


def is_intact(snapshot: IO[bytes]) -> bool:
    """etcd ends a snapshot with the SHA-256 of all that comes before."""
    digest, tail, size = hashlib.sha256(), b"", 0
    while block := snapshot.read(1 << 20):
        size += len(block)
        block = tail + block
        digest.update(block[:-32])
        tail = block[-32:]
    return size > 32 and digest.digest() == tail
