"""Whether a cluster could run on a snapshot, judged from the snapshot's content."""

import base64
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import IO, Any

import yaml
from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm

from pulumi_kops import layout
from pulumi_kops.agent import generations, paths, records
from pulumi_kops.agent.config import NodeConfig
from pulumi_kops.agent.kube.certificates import encryption_configuration
from pulumi_kops.agent.protocol import Snapshot
from pulumi_kops.ops.access.connection import Connection
from pulumi_kops.ops.errors import OperationError
from pulumi_kops.ops.etcd import snapshot_file
from pulumi_kops.ops.etcd.encryption import Keyring, Unreadable

_AUTHORITY_MAPS = (
    "configmaps/kube-system/extension-apiserver-authentication",
    "configmaps/kube-system/kube-root-ca.crt",
)
_KUBEADM_MAP = "configmaps/kube-system/kubeadm-config"
_NODES = "minions/"
_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[\w+/=\s]+-----END CERTIFICATE-----")
_REBUILD = "docs/runbooks/disaster-recovery.md"


class Unfit(OperationError):
    def __init__(self, source: str, flaw: str, fix: str) -> None:
        super().__init__(f"{source} {flaw}. Nothing was changed. Fix: {fix}.")


@dataclass
class _Content:
    nodes: set[str] = field(default_factory=set)
    maps: dict[str, bytes | None] = field(default_factory=dict)
    unreadable: list[str] = field(default_factory=list)
    unchecked: int = 0


def control_plane_config(cluster: Connection) -> NodeConfig:
    group = min(cluster.settings.etcd["main"].members.values())
    stored = cluster.get_existing(layout.config_key("ControlPlane", group))
    return records.loads(NodeConfig, stored["Body"].read())


def flag(config: NodeConfig, component: str, name: str) -> str | None:
    assert config.control_plane
    given = config.control_plane.cluster_configuration[component]["extraArgs"]
    return next((str(each["value"]) for each in given if each["name"] == name), None)


def check_versions(source: str, snapshot: Snapshot, config: NodeConfig) -> None:
    """An API server is only sure to read data of its own minor, or of the one before."""
    taken, running = snapshot.kubernetes_version, config.kubernetes_version
    if _minor(taken) > _minor(running):
        flaw = f"is from a newer Kubernetes, {taken}, than the cluster's {running}"
        raise Unfit(source, flaw, "upgrade first, or choose an older snapshot")
    if _minor(taken) < _minor(running) - 1:
        flaw = f"is from Kubernetes {taken}, more than one minor before the cluster's {running}"
        fix = f"choose a newer snapshot, or rebuild a cluster of {taken} from it ({_REBUILD})"
        raise Unfit(source, flaw, fix)
    [etcd] = (each.version for each in config.downloads if each.name == "etcd")
    if _minor(snapshot.etcd_version) > _minor(etcd):
        flaw = f"is from a newer etcd, {snapshot.etcd_version}, than the cluster's {etcd}"
        raise Unfit(source, flaw, "set that version in spec.etcdClusters first")


def check_content(
    cluster: Connection, source: str, file: IO[bytes], config: NodeConfig
) -> set[str]:
    """Returns the names of the snapshot's Nodes."""
    keyring = Keyring(_encryption(cluster, config))
    try:
        content = _read(file, keyring)
    except snapshot_file.NoSnapshot:
        raise Unfit(source, "is no etcd snapshot", "choose another file") from None
    assert config.control_plane
    name = config.control_plane.cluster_configuration["clusterName"]
    _check_identity(
        source, content, name, generations.every(cluster.stored_keys, "ca.crt").values()
    )
    if content.unreadable:
        flaw = f"holds {len(content.unreadable)} objects that the cluster's keys cannot read"
        fix = "put the key that it was written with back into the cluster's encryption config"
        raise Unfit(source, f"{flaw}: {content.unreadable[0]}", fix)
    if content.unchecked:
        cluster.say(f"the key of {content.unchecked} objects is out of reach, and was not tried")
    return content.nodes


def _read(file: IO[bytes], keyring: Keyring) -> _Content:
    content = _Content()
    for path, value in snapshot_file.entries(file):
        name, plain = path.split("/", 2)[-1], None
        try:
            plain = keyring.open(path, value)
            content.unchecked += plain is None
        except Unreadable as error:
            content.unreadable.append(f"{name} {error}")
        if name.startswith(_NODES):
            content.nodes.add(name.removeprefix(_NODES))
        elif name in (*_AUTHORITY_MAPS, _KUBEADM_MAP):
            content.maps[name] = plain
    return content


def _check_identity(source: str, content: _Content, name: str, authorities: Iterable[str]) -> None:
    if content.maps.keys().isdisjoint(_AUTHORITY_MAPS):
        raise Unfit(source, "holds no Kubernetes cluster", "choose a snapshot of etcd main")
    fix = f"choose one of this cluster's, or rebuild the other with its saved keys ({_REBUILD})"
    named = re.search(rb"clusterName: ([\w.-]+)", content.maps.get(_KUBEADM_MAP) or b"")
    if named and named[1].decode() != name:
        raise Unfit(source, f"is a snapshot of another cluster, {named[1].decode()}", fix)
    # By its key, since a CA's certificate may have been renewed.
    own = [x509.load_pem_x509_certificate(each.encode()).public_key() for each in authorities]
    trusted = [
        pem
        for each in _AUTHORITY_MAPS
        for pem in _CERTIFICATE.findall(content.maps.get(each) or b"")
    ]
    if trusted and not any(_key_of(pem) in own for pem in trusted):
        raise Unfit(source, "is a snapshot of another cluster, with another CA", fix)


def _key_of(pem: bytes) -> object:
    with suppress(ValueError, UnsupportedAlgorithm, x509.InvalidVersion):
        return x509.load_pem_x509_certificate(pem).public_key()
    return None


def _encryption(cluster: Connection, config: NodeConfig) -> Any:
    """None if the file comes with the image."""
    path = flag(config, "apiServer", "encryption-provider-config")
    if path == paths.ENCRYPTION_CONFIG:
        return encryption_configuration(cluster.stored_keys, config.rotation)
    if not (file := next((each for each in config.files if each.path == path), None)):
        return None
    return yaml.safe_load(base64.b64decode(file.content) if file.base64 else file.content)


def _minor(version: str) -> int:
    """Not `parse_version`, since a snapshot's name may hold any text as its patch number."""
    return int(version.split(".")[1])
