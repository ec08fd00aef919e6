"""Hooks, as systemd units."""

import re
from collections.abc import Iterator

from pulumi_kops.agent import paths
from pulumi_kops.agent.config import Unit
from pulumi_kops.agent.systemd import quoted, service
from pulumi_kops.spec import InstanceGroup, Spec
from pulumi_kops.spec.machine.host import ExecContainer, Hook
from pulumi_kops.spec.machine.layers import hooks_of

_MOUNTS = (
    "src=/,dst=/rootfs,options=rbind:rslave",
    "src=/var/run/dbus,dst=/var/run/dbus,options=rbind:rprivate",
    "src=/run/systemd,dst=/run/systemd,options=rbind:rprivate",
)


def units(spec: Spec, group: InstanceGroup) -> Iterator[Unit]:
    hooks = hooks_of(spec, group)
    for name, hook in hooks.items():
        if not hook.disabled:
            yield Unit(name, hook.manifest if hook.use_raw_manifest else _unit(spec, name, hook))
    if disabled := [name for name, hook in hooks.items() if hook.disabled]:
        command = ["/bin/systemctl", "mask", "--now", "--", *disabled]
        yield Unit("kops-disabled-hooks.service", service("Disabled hooks", command, once=True))


def _unit(spec: Spec, name: str, hook: Hook) -> str:
    container = hook.exec_container
    lines = [
        "[Unit]",
        f"Description=Hook {name}",
        *(f"Requires={unit}" for unit in hook.requires),
        *(f"Before={unit}" for unit in hook.before),
        *(["Requires=containerd.service", "After=containerd.service"] if container else []),
        "[Service]",
        f"EnvironmentFile=-{paths.ENVIRONMENT}",
        *(_run(spec, name, container) if container else [hook.manifest or ""]),
    ]
    return "\n".join(lines) + "\n"


def _run(spec: Spec, unit: str, container: ExecContainer) -> list[str]:
    image = _in_full(spec.cluster.spec.assets.mirrored(container.image))
    name = re.sub(r"[^A-Za-z0-9]+", "-", unit)[-76:].strip("-")
    run = [
        *("run", "--rm", "--net-host", "--privileged"),
        *(f"--mount=type=bind,{mount}" for mount in _MOUNTS),
        *(f"--env={key}={value}" for key, value in sorted(container.environment.items())),
        *(image, name, *container.command),
    ]

    def ctr(*words: str) -> str:
        return " ".join(map(quoted, (f"{paths.BIN}/ctr", "--namespace=k8s.io", *words)))

    return [
        "Type=oneshot",
        # Both may fail: the image can be there already, and the container only after a power cut.
        f"ExecStartPre=-{ctr('images', 'pull', f'--hosts-dir={paths.REGISTRY_HOSTS}', image)}",
        f"ExecStartPre=-{ctr('containers', 'delete', name)}",
        f"ExecStart={ctr(*run)}",
    ]


def _in_full(image: str) -> str:
    """`ctr` knows none of Docker's short forms."""
    if "/" not in image:
        image = f"docker.io/library/{image}"
    elif not re.match(r"(localhost|[^/]*[.:][^/]*)/", image):
        image = f"docker.io/{image}"
    return image if ":" in image.rpartition("/")[2] else f"{image}:latest"
