"""Stopping the API server gently."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pulumi_kops.agent import disk, paths
from pulumi_kops.agent.config import ControlPlane

# Together within the ten seconds that the kubelet gives critical pods when the machine shuts down.
_FLAGS = {
    # It serves on, while the forwarders and kube-proxy see that it is leaving.
    "shutdown-delay-duration": "6s",
    # It then finishes what it has begun, and tells the rest to ask again on a new connection.
    "shutdown-send-retry-after": "true",
    "shutdown-watch-termination-grace-period": "2s",
}


def stopping_gently(plane: ControlPlane) -> ControlPlane:
    """The agent adds these flags, since in the config they would replace every older machine."""
    server = plane.cluster_configuration["apiServer"]
    given = {each["name"] for each in server["extraArgs"]}
    more = [{"name": name, "value": value} for name, value in _FLAGS.items() if name not in given]
    server = {**server, "extraArgs": [*server["extraArgs"], *more]}
    return replace(
        plane, cluster_configuration={**plane.cluster_configuration, "apiServer": server}
    )


def processes() -> list[int]:
    own, found = f"--etcd-certfile={paths.ETCD_CLIENT}".encode(), []
    for path in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # it has just ended
            if own in (path / "cmdline").read_bytes().split(b"\0"):
                found.append(int(path.name))
    return found


def remove_pods(plane: ControlPlane, occasion: str) -> None:
    """The kubelet stops them. With another `last_removal` as input, kubeadm writes them anew."""
    disk.write(_removal(), occasion)
    for name in plane.components:
        Path(paths.MANIFESTS, f"{name}.yaml").unlink(missing_ok=True)


def last_removal() -> str:
    return _removal().read_text() if _removal().exists() else ""


def _removal() -> Path:
    return Path(paths.STATE, "pods-removed")
