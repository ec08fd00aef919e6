"""A group's node config: computed by `pulumi_kops.node`, and merely applied on the machine.

A change under any top-level key replaces the group's machines, and the key is given as the reason.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

FORMAT = 1

PODS_BY_INTERFACES = "interfaces"
"""As the kubelet's `maxPods`: as many as the instance type's network interfaces have addresses."""

Document = Mapping[str, Any]


@dataclass(frozen=True)
class Cluster:
    name: str
    region: str
    bucket: str
    api_port: int
    ipv6: bool


@dataclass(frozen=True)
class Download:
    """A release file. `install` maps a pattern for an archive's members to their folder; for a
    file that is no archive, its one key is empty and the value is the file's path."""

    name: str
    version: str
    url: str
    install: Mapping[str, str]
    sha256: str | None = None
    checksum_url: str | None = None


@dataclass(frozen=True)
class File:
    path: str
    content: str
    mode: int = 0o644
    base64: bool = False


@dataclass(frozen=True)
class Unit:
    """A systemd unit, started before the kubelet on every boot. Without `content` it is one of
    the image's own. Drop-ins are files."""

    name: str
    content: str | None = None
    start: bool = True


@dataclass(frozen=True)
class Mount:
    """A volume of the launch template, formatted if it is blank."""

    device: str
    path: str
    filesystem: str = "ext4"
    format_options: tuple[str, ...] = ()
    mount_options: tuple[str, ...] = ()


@dataclass(frozen=True)
class Kubelet:
    config: Document
    flags: tuple[str, ...]


@dataclass(frozen=True)
class Backups:
    interval_seconds: int = 15 * 60
    retention_days: int = 90
    store: str | None = None
    """An `s3://bucket/folder` to use in place of the cluster's bucket."""


@dataclass(frozen=True)
class Etcd:
    environment: Mapping[str, str] = field(default_factory=dict)
    backups: Backups = Backups()


@dataclass(frozen=True)
class KopsEtcd:
    """How a member and those of kOps trust each other. Both are certificates in PEM."""

    peers_ca: str
    bridge: str
    """etcd's CA, as certified by `peers_ca`."""


@dataclass(frozen=True)
class ControlPlane:
    """What kubeadm makes the static pods from."""

    cluster_configuration: Document
    components: tuple[str, ...]
    patches: Mapping[str, Document]
    """A strategic merge patch for a component's pod."""


@dataclass(frozen=True)
class Addons:
    """The cluster-wide objects that the control planes apply."""

    from_kubeadm: tuple[str, ...]
    kube_proxy: Document
    objects: tuple[Document, ...]
    patches: tuple[Document, ...]


@dataclass(frozen=True)
class ApiRecord:
    """The DNS record that the control planes keep when there is no load balancer."""

    hosted_zone_id: str
    name: str
    public: bool


@dataclass(frozen=True)
class WarmPool:
    lifecycle_hook: str | None


@dataclass(frozen=True)
class NodeConfig:
    format: int
    cluster: Cluster
    group: str
    role: str
    kubernetes_version: str
    downloads: tuple[Download, ...]
    images: tuple[str, ...]
    packages: tuple[str, ...]
    kernel_modules: tuple[str, ...]
    sysctls: Mapping[str, str]
    environment: Mapping[str, str]
    mounts: tuple[Mount, ...]
    files: tuple[File, ...]
    units: tuple[Unit, ...]
    scripts: tuple[str, ...]
    """The scripts that did not fit into user data. Each runs once."""
    containerd: str
    kubelet: Kubelet
    warm_pool: WarmPool | None = None
    control_plane: ControlPlane | None = None
    etcd: Mapping[str, Etcd] = field(default_factory=dict)
    addons: Addons | None = None
    joining_roles: tuple[str, ...] = ()
    api_record: ApiRecord | None = None
    rotation: str | None = None
    """The stages of the keys that have been rotated, for a machine with an API server."""
    kops_etcd: Mapping[str, KopsEtcd] = field(default_factory=dict)
    """By etcd cluster, while the control plane moves from kOps."""
    hosts: tuple[str, ...] = ()
    """Lines for /etc/hosts."""


@dataclass(frozen=True)
class LiveObjects:
    """Applied over the config's objects, but stored apart, so that a change rolls nothing."""

    objects: tuple[Document, ...] = ()
    patches: tuple[Document, ...] = ()
    """All in kube-system."""
    digest: str = ""
    """Empty if there are none. The receipt quotes it as `live`."""
