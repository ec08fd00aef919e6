"""The machine itself: files, sysctls, packages, mounts, time, upgrades and the proxy."""

import base64
from collections.abc import Iterator

from pulumi_kops.agent.config import File, Mount, Unit
from pulumi_kops.agent.systemd import service
from pulumi_kops.node.contributions import Contributions
from pulumi_kops.node.settings import hooks
from pulumi_kops.spec import InstanceGroup, Spec
from pulumi_kops.spec.machine.host import FileAsset
from pulumi_kops.spec.machine.layers import files_of
from pulumi_kops.spec.machine.proxy import proxy_environment

_UPGRADES = "/etc/apt/apt.conf.d/99pulumi-kops-upgrades"
_PERIODIC = ("Enable", "Update-Package-Lists", "Unattended-Upgrade")


def contributions(spec: Spec, group: InstanceGroup) -> Iterator[Contributions]:
    cluster, own = spec.cluster.spec, group.spec
    if policy := own.update_policy or cluster.update_policy:
        yield _upgrades(automatic=policy == "automatic")
    if cluster.ntp.managed:
        yield _time(spec)
    if environment := proxy_environment(spec):
        yield Contributions(environment=environment, files=(_apt_proxy(environment["http_proxy"]),))
    sysctls = (each.partition("=") for each in (*own.sysctl_parameters, *cluster.sysctl_parameters))
    yield Contributions(
        files=tuple(map(_file, files_of(spec, group).values())),
        units=tuple(hooks.units(spec, group)),
        sysctls={name.strip(): value.strip() for name, _, value in sysctls},
        packages=(*cluster.packages, *own.packages),
        mounts=tuple(
            Mount(m.device, m.path, m.filesystem, tuple(m.format_options), tuple(m.mount_options))
            # A mount would hide an earlier one below it.
            for m in sorted(own.volume_mounts, key=lambda mount: mount.path)
        ),
    )


def _file(asset: FileAsset) -> File:
    content = base64.b64encode(asset.data).decode() if asset.is_base64 else asset.content
    return File(asset.location, content, int(asset.mode, 8), asset.is_base64)


def _upgrades(*, automatic: bool) -> Contributions:
    lines = "".join(f'APT::Periodic::{name} "{int(automatic)}";\n' for name in _PERIODIC)
    return Contributions(
        files=(File(_UPGRADES, lines),), packages=("unattended-upgrades",) if automatic else ()
    )


def _time(spec: Spec) -> Contributions:
    server = "fd00:ec2::123" if spec.is_ipv6 else "169.254.169.123"
    reload = ["/usr/bin/chronyc", "reload", "sources"]
    unit = service("Amazon's time service", reload, after=["chrony.service"], once=True)
    return Contributions(
        packages=("chrony",),
        files=(File("/etc/chrony/sources.d/amazon.sources", f"server {server} prefer iburst\n"),),
        units=(Unit("amazon-time.service", unit),),
    )


def _apt_proxy(url: str) -> File:
    """For unattended upgrades, which do not run in the agent's environment."""
    lines = "".join(f'Acquire::{scheme}::Proxy "{url}";\n' for scheme in ("http", "https"))
    return File("/etc/apt/apt.conf.d/99pulumi-kops-proxy", lines)
