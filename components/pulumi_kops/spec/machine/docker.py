"""What becomes of the `docker` block, now that containerd is the only runtime."""

from typing import Any, ClassVar

from pulumi_kops.spec.base import Model
from pulumi_kops.spec.problems import Edit, Migration
from pulumi_kops.spec.states import Retired, States, each, move_to

NO_DOCKER = "Kubernetes no longer runs on Docker"

_MIRRORS = "spec.containerd.registryMirrors"
_SIZE_UNITS = {"k": "Ki", "m": "Mi", "g": "Gi"}


def _listed(value: Any) -> list[str]:
    return [str(item) for item in (value if isinstance(value, list) else [value]) if item]


def _add_mirrors(edit: Edit, mirrors: dict[str, list[str]]) -> None:
    present = edit.get(_MIRRORS)
    if mirrors:
        edit.put(_MIRRORS, mirrors | (present if isinstance(present, dict) else {}))
    edit.remove()


def _mirror_docker_hub(edit: Edit) -> None:
    urls = _listed(edit.value)
    _add_mirrors(edit, {"docker.io": urls} if urls else {})


def _use_plain_http(edit: Edit) -> None:
    hosts = (host.removeprefix("http://").rstrip("/") for host in _listed(edit.value))
    # containerd has no counterpart of a whole range of registries.
    _add_mirrors(edit, {host: [f"http://{host}"] for host in hosts if "/" not in host})


def _rotate_by_kubelet(edit: Edit) -> None:
    options = dict(option.partition("=")[::2] for option in _listed(edit.value))
    size, files = options.get("max-size", "").lower().removesuffix("b"), options.get("max-file", "")
    carried = {
        "containerLogMaxSize": size and size[:-1] + _SIZE_UNITS.get(size[-1], size[-1]),
        "containerLogMaxFiles": files.isdecimal() and max(int(files), 2),
    }
    for key, value in carried.items():
        if value and edit.get(f"spec.kubelet.{key}") is None:
            edit.put(f"spec.kubelet.{key}", value)
    edit.remove()


def _now(key: str, migration: Migration | None = None) -> Retired:
    return Retired(NO_DOCKER, f"use {key}", migration=migration or move_to(f"spec.{key}"))


class Docker(Model):
    states: ClassVar[States] = {
        "dataRoot": _now("containerd.root"),
        "execRoot": _now("containerd.state"),
        "logLevel": _now("containerd.logLevel"),
        "selinuxEnabled": _now("containerd.selinuxEnabled"),
        "maxConcurrentDownloads": Retired(NO_DOCKER, "use containerd.configAdditions"),
        "registryMirrors": _now("containerd.registryMirrors", _mirror_docker_hub),
        **each(
            "insecureRegistry insecureRegistries",
            _now("containerd.registryMirrors", _use_plain_http),
        ),
        "logOpt": _now("kubelet.containerLogMaxSize and containerLogMaxFiles", _rotate_by_kubelet),
        "authorizationPlugins": Retired(NO_DOCKER, "enforce the same with an admission policy"),
        "userNamespaceRemap": Retired(NO_DOCKER, "give pods hostUsers: false"),
        "mtu": Retired(NO_DOCKER, "set the pod network's MTU"),
        **each(
            "bridge bridgeIP defaultRuntime defaultUlimit dns execOpt experimental healthCheck "
            "hosts ipMasq ipTables liveRestore logDriver maxConcurrentUploads maxDownloadAttempts "
            "metricsAddress packages runtimes skipInstall storage storageOpts version",
            Retired(NO_DOCKER),
        ),
    }
