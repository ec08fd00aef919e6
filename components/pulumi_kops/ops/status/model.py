"""The status report. As JSON its keys are in camel case."""

from datetime import date, datetime
from typing import Literal

from pydantic import Field

from pulumi_kops.ops.access.handle import Stored


class Condition(Stored):
    type: str
    status: Literal["True", "False", "Unknown"]
    reason: str
    message: str
    last_probe_time: datetime
    last_transition_time: datetime
    """When a report first found this status."""
    ever_true: bool


class GroupStatus(Stored):
    name: str
    role: str
    size: int
    ready: int
    up_to_date: int
    labels: dict[str, str]
    declared_by: str | None = None
    """The stack that holds its `NodeGroup`; None for a group of the spec."""


class ImageStatus(Stored):
    """An image that a group launches or still runs. Of one that EC2 does not list, only the id."""

    group: str
    id: str
    machines: int
    name: str | None
    owner: str | None
    built: date | None
    age_days: int | None
    is_newest: bool | None
    """None if its name has no date, by which its successors would be known."""
    newer_id: str | None
    newer_name: str | None


class MachineStatus(Stored):
    id: str
    group: str
    role: str
    state: str
    """EC2's."""
    zone: str
    private_ip: str | None
    public_ip: str | None
    private_dns: str | None
    public_dns: str | None
    ready: bool | None
    """None for a bastion, and when the API does not answer."""
    kubelet_version: str | None
    up_to_date: bool
    in_load_balancer: bool | None
    """None unless it is an API server behind one."""


class EtcdMemberStatus(Stored):
    name: str
    volume_id: str | None
    healthy: bool
    size_bytes: int | None
    """Its database's file, which counts against the quota. None if it is not reported."""
    in_use_bytes: int | None
    quota_bytes: int | None

    @property
    def percent_of_quota(self) -> int | None:
        if self.size_bytes is None or not self.quota_bytes:
            return None
        return 100 * self.size_bytes // self.quota_bytes


class EtcdClusterStatus(Stored):
    name: str
    etcd_members: list[EtcdMemberStatus]
    alarms: list[str]
    """etcd's own, such as `NOSPACE`."""
    last_backup: datetime | None


class ApiIngress(Stored):
    hostname: str | None = None
    ip: str | None = None


class CertificateStatus(Stored):
    name: str
    expires: datetime


class KeyStatus(Stored):
    key: str
    stage: str
    finished: bool
    """The stage has reached every machine, and its update has done all that follows from it."""
    since: datetime | None
    next: str | None
    """None unless the key is amid a rotation."""
    waits_for: list[str]
    advice: str | None


class TakeoverStatus(Stored):
    stage: str
    reached: bool
    """Every control plane is of the kind that the stage wants."""
    next: str | None
    kops_machines: list[str]
    kept_addons: list[str]
    """Those that are still as kOps installed them."""
    advice: str


class ClusterStatus(Stored):
    name: str
    healthy: bool
    """Every condition is true, except perhaps `UpToDate`, `Schedulable` and an unknown
    `AccessDeclared`."""
    asleep: bool = False
    """It was put to sleep, and has no machines. It is then not healthy."""
    kubernetes_version: str
    endpoint: str
    conditions: list[Condition]
    problems: list[str]
    groups: list[GroupStatus]
    images: list[ImageStatus]
    machines: list[MachineStatus]
    etcd_clusters: list[EtcdClusterStatus]
    api_ingress: list[ApiIngress]
    certificates: list[CertificateStatus]
    """The first to expire comes first."""
    rotation: list[KeyStatus] = Field(default_factory=list)
    """Empty until a key is rotated."""
    takeover: TakeoverStatus | None = None
    """Set while anything of kOps is left in a cluster that has come from it."""
    upgrade_advice: list[str]
