"""What a part of the spec, or a plugin, adds to a group's machines."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pulumi_kops.agent.config import Backups, Document, Download, File, KopsEtcd, Mount, Unit
from pulumi_kops.node.documents import patched

Flags = Mapping[str, str | Sequence[str] | None]
"""Names without dashes. A list repeats the flag; None takes back an earlier contribution."""


@dataclass(frozen=True)
class ProgramBuild:
    """Another build of a program that machines download."""

    version: str | None = None
    url: str | None = None
    sha256: str | None = None


@dataclass(frozen=True)
class HostPath:
    """A file or folder of the machine that a component, such as `kube-apiserver`, can see."""

    component: str
    path: str
    type: str = "DirectoryOrCreate"
    read_only: bool = True
    mount_path: str | None = None


@dataclass(frozen=True)
class Contributions:
    """Later contributions win: mappings merge at every depth, where None removes a key, and the
    tuples below are joined. Lists inside a mapping are replaced."""

    # Every machine
    files: tuple[File, ...] = ()
    units: tuple[Unit, ...] = ()
    mounts: tuple[Mount, ...] = ()
    hosts: tuple[str, ...] = ()
    packages: tuple[str, ...] = ()
    kernel_modules: tuple[str, ...] = ()
    sysctls: Mapping[str, str | None] = field(default_factory=dict)
    environment: Mapping[str, str] = field(default_factory=dict)
    """For the agent, containerd, the kubelet and the control plane's pods."""
    containerd_config: Document = field(default_factory=dict)
    containerd_config_override: str | None = None
    containerd_flags: Flags = field(default_factory=dict)
    kubelet_config: Document = field(default_factory=dict)
    kubelet_flags: Flags = field(default_factory=dict)
    node_labels: Mapping[str, str] = field(default_factory=dict)
    """The kubelet sets those that it may. The others arrive only by the instance's tags."""

    # What is downloaded, and from where
    sources: Mapping[str, ProgramBuild] = field(default_factory=dict)
    """By the names in `downloads.PROGRAMS`."""
    downloads: tuple[Download, ...] = ()
    file_repository: str | None = None
    image_repository: str | None = None

    # Machines with an API server. Workers ignore these.
    api_server_flags: Flags = field(default_factory=dict)
    controller_manager_flags: Flags = field(default_factory=dict)
    scheduler_flags: Flags = field(default_factory=dict)
    host_paths: tuple[HostPath, ...] = ()
    pod_patches: Mapping[str, Document] = field(default_factory=dict)
    """A strategic merge patch by component, such as `kube-apiserver`."""
    cluster_configuration: Document = field(default_factory=dict)
    authentication: Document = field(default_factory=dict)
    """The API server's AuthenticationConfiguration."""
    etcd_environment: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    etcd_backups: Mapping[str, Backups] = field(default_factory=dict)
    kops_etcd: Mapping[str, KopsEtcd] = field(default_factory=dict)

    # Cluster-wide objects; these must be the same for every control-plane group.
    kubeadm_addons: Mapping[str, bool] = field(default_factory=dict)
    """`coredns` and `kube-proxy`."""
    kube_proxy_config: Document = field(default_factory=dict)
    objects: tuple[Document, ...] = ()
    object_patches: tuple[Document, ...] = ()
    """Strategic merge patches, each naming its object by apiVersion, kind and metadata."""


def combined(*parts: Contributions) -> Contributions:
    values: dict[str, Any] = {}
    for part in parts:
        for name, later in vars(part).items():
            if not later:  # as most are
                continue
            if isinstance(later, tuple):
                values[name] = (*values.get(name, ()), *later)
            elif isinstance(later, Mapping):
                values[name] = patched(values.get(name, {}), later)
            else:
                values[name] = later
    return Contributions(**values)


def flag_pairs(flags: Flags) -> list[tuple[str, str]]:
    return [
        (name, value)
        for name, values in sorted(flags.items())
        for value in ([values] if isinstance(values, str) else values or ())
    ]


def command_line(flags: Flags) -> tuple[str, ...]:
    return tuple(f"--{name}={value}" for name, value in flag_pairs(flags))
