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
DEFRAG_KEY = f"{layout.STATE_PREFIX}defrag.json"
WITHDRAWAL_KEY = f"{layout.STATE_PREFIX}withdrawal.json"
OBJECTS_KEY = f"{layout.STATE_PREFIX}objects.json"
RECEIPTS = "/api/v1/namespaces/kube-system/configmaps"
RECEIPT = "pulumi-kops"
"""The ConfigMap that says which cluster-wide objects have been applied."""
REPORTS_PREFIX = f"{layout.STATE_PREFIX}reports/"

SCHEDULED = "scheduled"
SHORT_LIVED = ("events", "leases")
"""The etcd clusters whose content has expired by the time of any restore."""
BACKUP_REQUEST_SECONDS = 600
ORIGIN = "origin"
"""The metadata in which a snapshot names its cluster. Those of release 0.1.0 have none."""
DEFRAG = "defrag"
"""The ability to answer a `DefragRequest`."""
CREDENTIALS = "credentials"
"""The ability to publish `Credentials`."""
OBJECTS = "objects"
"""The ability to apply `LiveObjects`."""
WITHDRAWAL = "withdrawal"
"""The ability to answer a `WithdrawalRequest`."""
ABILITIES = (DEFRAG, CREDENTIALS, OBJECTS, WITHDRAWAL)
NO_SPACE = "NOSPACE"
DEFAULT_QUOTA = 2 << 30
NEARLY_FULL_PERCENT = 80

_STAMP = "%Y%m%dT%H%M%SZ"
_VERSION = r"(\d{1,4}\.\d{1,4}\.[^_/]+)"
_SNAPSHOT = re.compile(rf"(\d{{8}}T\d{{6}}Z)_([a-z0-9-]+)_k8s-{_VERSION}_etcd-{_VERSION}\.db")
_CLOCK_SLACK_SECONDS = 300
_SMALLEST_DATABASE = 4 * 4096

Caller = Literal["viewer", "drainer"]
"""Those who use the API with published `Credentials`."""


def credentials_key(caller: Caller) -> str:
    return f"{layout.CREDENTIALS_PREFIX}{caller}.json"


def address_key(group: str) -> str:
    return f"{layout.DISCOVERY_PREFIX}{group}.json"


def report_key(group: str) -> str:
    return f"{REPORTS_PREFIX}{group}.json"


def founding_key(etcd: str) -> str:
    return f"{layout.STATE_PREFIX}etcd/{etcd}.json"


def defragged_key(etcd: str) -> str:
    return f"{layout.STATE_PREFIX}defragged/{etcd}.json"


def origin(cluster: str, etcd: str) -> str:
    return f"{cluster}/{etcd}"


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
class Credentials:
    """A client's way into the API, all in PEM."""

    ca_certificate: str
    """Every CA that the cluster trusts."""
    client_certificate: str
    client_key: str = field(repr=False)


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
class Space:
    """A member's database, in bytes."""

    size: int
    in_use: int
    """What would be left after defragmenting."""
    quota: int | None
    """None if it has been turned off."""

    @property
    def percent(self) -> int:
        return 100 * self.size // self.quota if self.quota else 0


@dataclass(frozen=True)
class DefragRequest:
    """Each etcd cluster's leader drops the history, defragments, and answers with `Defragged`."""

    id: str
    """Empty once it is withdrawn."""


@dataclass(frozen=True)
class Defragged:
    id: str
    before: Mapping[str, Space]
    after: Mapping[str, Space]
    """By member, of those that answered."""
    alarms: tuple[str, ...]
    """Those that are still raised."""


@dataclass(frozen=True)
class WithdrawalRequest:
    """A control plane stops its API server and its members, and answers in its `Report`."""

    id: str
    instance_id: str
    """Both are empty once it is taken back."""
    target_groups: tuple[str, ...] = ()
    """Those that the machine has been taken out of, and joins again if it comes back by itself."""
    notice_seconds: float = 0
    """How long it first serves on, for the load balancers to turn away."""
    seconds: float = 300
    """A machine that is still running this long after the request comes back."""


@dataclass(frozen=True)
class WithdrawalAnswer:
    id: str
    refusal: str | None = None
    """Why the machine stays or has come back. With None it is out, and etcd works without it."""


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
    space: Space | None = None
    alarms: tuple[str, ...] = ()
    volume_bytes: int | None = None
    """How much of its volume the file system has been grown to fill."""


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
    abilities: tuple[str, ...] = ()
    """What its agent can do that the one of release 0.1.0 could not."""
    withdrawal: WithdrawalAnswer | None = None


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
        """None for a name that no agent gives."""
        if not (match := _SNAPSHOT.fullmatch(key.rpartition("/")[2])):
            return None
        try:
            taken = calendar.timegm(time.strptime(match[1], _STAMP))
        except ValueError:
            return None
        snapshot = cls(taken, match[2], match[3], match[4])
        return snapshot if snapshot.name == match[0] else None  # strptime takes a second 61

    def flaw(self, size: int, written: float, now: float) -> str | None:
        """What a listing shows to be wrong with its file. Both times are by the store's clock."""
        if size < _SMALLEST_DATABASE:
            return "is empty"
        if size % 512 != hashlib.sha256().digest_size:  # whole pages, and their checksum
            return "is damaged: it is cut short"
        # Against when it was written too, or a wrong name would come true one day.
        if self.taken > min(written, now) + _CLOCK_SLACK_SECONDS:
            return "is dated in the future"
        return None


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
