"""What lies over the Debian root: all the settings that only a machine in the sandbox needs."""

import json
import os
import resource
import stat
from pathlib import Path

from pulumi_kops.agent import paths
from pulumi_kops.sandbox.machines.image.containers import GUEST
from pulumi_kops.sandbox.machines.image.debian import Debian
from pulumi_kops.sandbox.machines.image.releases import taken_from
from pulumi_kops.sandbox.machines.network import ENDPOINTS, GATEWAY

# They would touch the shared kernel, its devices or its clock, or call out.
_MASKED = """
    apt-daily.timer apt-daily-upgrade.timer cloud-init-hotplugd.socket console-getty.service
    dev-hugepages.mount e2scrub_all.timer e2scrub_reap.service fstrim.timer getty.target
    kmod-static-nodes.service ldconfig.service modprobe@.service networking.service
    proc-sys-fs-binfmt_misc.automount proc-sys-fs-binfmt_misc.mount sys-fs-fuse-connections.mount
    sys-kernel-config.mount sys-kernel-debug.mount sys-kernel-tracing.mount systemd-binfmt.service
    systemd-firstboot.service systemd-journald-audit.socket systemd-logind.service
    systemd-modules-load.service systemd-networkd.service systemd-networkd.socket
    systemd-networkd-wait-online.service systemd-pstore.service systemd-random-seed.service
    systemd-remount-fs.service systemd-sysctl.service systemd-timesyncd.service
    systemd-udev-trigger.service systemd-udevd.service systemd-udevd-control.socket
    systemd-udevd-kernel.socket
"""
_REMOVED = (
    "etc/containerd/config.toml",
    "etc/init.d/etcd",
    "etc/systemd/system/etcd2.service",
    "etc/systemd/system/multi-user.target.wants/containerd.service",
    "etc/systemd/system/multi-user.target.wants/etcd.service",
    "usr/lib/systemd/system/containerd.service",
    "usr/lib/systemd/system/etcd.service",
)
_CLOUD_INIT = {
    "datasource_list": ["NoCloud"],
    "network": {"config": "disabled"},
    "users": [],
    "cloud_init_modules": [
        "bootcmd",
        "write_files",
        "set_hostname",
        "update_etc_hosts",
        "ca_certs",
    ],
    "cloud_config_modules": ["runcmd"],
    "cloud_final_modules": ["write_files_deferred", "scripts_user", "final_message"],
}
_BRIDGE = {
    "type": "bridge",
    "bridge": "cni0",
    "isDefaultGateway": True,
    "hairpinMode": True,
    "ipam": {"type": "host-local", "ranges": [[{"subnet": "{{.PodCIDR}}"}]]},
}
_PORTS = {"type": "portmap", "capabilities": {"portMappings": True}}


def write_layer(folder: Path, debian: Debian) -> None:
    for name, text in _files().items():
        _place(folder, name).write_text(text)
    for unit in _MASKED.split():
        _place(folder, f"{paths.UNITS}/{unit}").symlink_to(os.devnull)
    for name in (*_REMOVED, *(str(file.relative_to(debian.root)) for file in taken_from(debian))):
        os.mknod(_place(folder, name), stat.S_IFCHR, 0)  # a whiteout


def _files() -> dict[str, str]:
    kubelet = {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        # A host may forbid a lower score or a higher limit.
        "oomScoreAdj": 0,
        "maxOpenFiles": min(1_000_000, resource.getrlimit(resource.RLIMIT_NOFILE)[1]),
        # The swap and the disk are the host's, and an image could not be pulled again.
        "failSwapOn": False,
        "imageGCHighThresholdPercent": 100,
        "evictionHard": {"nodefs.available": "0%", "imagefs.available": "0%"},
    }
    environment = " ".join(f"{name}={value}" for name, value in ENDPOINTS.items())
    return {
        "etc/apt/sources.list": "",
        "etc/cloud/cloud.cfg.d/99-sandbox.cfg": "".join(  # a shell script reads it, line by line
            f"{key}: {json.dumps(value)}\n" for key, value in _CLOUD_INIT.items()
        ),
        "etc/hostname": "localhost\n",
        "etc/hosts": "127.0.0.1 localhost\n",
        "etc/machine-id": "",
        "etc/resolv.conf": f"nameserver {GATEWAY}\n",
        "etc/sandbox/bridge.template": json.dumps(
            {"cniVersion": "1.0.0", "name": "sandbox", "plugins": [_BRIDGE, _PORTS]}
        ),
        "etc/sandbox/containerd_settings.py": (GUEST / "containerd_settings.py").read_text(),
        "etc/systemd/journald.conf.d/sandbox.conf": (
            "[Journal]\nStorage=persistent\nReadKMsg=no\nAudit=\n"
        ),
        "etc/systemd/system.conf.d/sandbox.conf": f"[Manager]\nDefaultEnvironment={environment}\n",
        f"{paths.UNITS}/containerd.service.d/sandbox.conf": (
            "[Service]\nExecStartPre=/usr/bin/python3 -IS /etc/sandbox/containerd_settings.py\n"
        ),
        # Without logind the kubelet stops no pods at shutdown, so systemd is left to.
        f"{paths.UNITS}/cri-containerd-.scope.d/sandbox.conf": "[Scope]\nTimeoutStopSec=5\n",
        f"{paths.KUBELET_CONFIG_DIR}/00-sandbox.conf": json.dumps(kubelet),
    }


def _place(folder: Path, name: str) -> Path:
    path = folder / name.lstrip("/")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
