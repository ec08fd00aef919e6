"""Process 1 of a machine, in its new namespaces: assembles the root, and becomes systemd.

The kernel is the host's, so whatever would change it is read-only or absent. This file is run by
its path, with the standard library alone: `init.py FOLDER LOWER CONSOLE CGROUP...`.
"""

import ctypes
import os
import sys
from pathlib import Path

_RDONLY, _REMOUNT, _BIND, _REC, _SHARED = 0x1, 0x20, 0x1000, 0x4000, 0x100000
_MNT_DETACH = 2
_CLONE_NEWCGROUP = 0x02000000
_PR_CAPBSET_DROP = 24
_DROPPED_CAPABILITIES = {
    "sys_module": 16,
    "sys_rawio": 17,
    "sys_boot": 22,
    "sys_time": 25,
    "audit_control": 30,
    "mac_admin": 33,
    "syslog": 34,
    "wake_alarm": 35,
}
# The kubelet exits unless it reads these values or can write them.
_SHADOWED_SYSCTLS = {
    "kernel/keys/root_maxbytes": "25000000",
    "kernel/keys/root_maxkeys": "1000000",
    "kernel/panic": "10",
    "kernel/panic_on_oops": "1",
    "vm/overcommit_memory": "1",
    "vm/panic_on_oom": "0",
}
_libc = ctypes.CDLL(None, use_errno=True)


def _call(function: str, *arguments: str | Path | int) -> None:
    converted = [ctypes.c_ulong(a) if isinstance(a, int) else os.fsencode(a) for a in arguments]
    if getattr(_libc, function)(*converted):
        raise OSError(f"{function}{arguments}: {os.strerror(ctypes.get_errno())}")


def _mount(kind: str, target: str | Path, options: str = "", flags: int = 0) -> None:
    Path(target).mkdir(parents=True, exist_ok=True)
    _call("mount", kind, target, kind, flags, options)


def _bind(source: str | Path, target: str | Path, flags: int = 0) -> None:
    """`flags` take the place of the source's."""
    _call("mount", source, target, "", _BIND | _REC, "")
    _call("mount", "", target, "", _BIND | _REMOUNT | flags, "")


def _mount_root(folder: Path, lower: str) -> None:
    # Volatile: nothing needs to reach the host's disk, so nothing waits for it.
    layers = f"lowerdir={lower},upperdir={folder}/upper,workdir={folder}/work,volatile"
    _mount("overlay", folder / "root", layers)
    os.chdir(folder / "root")
    for name in ("containerd", "kubelet"):  # an overlay cannot hold the upper layer of another
        Path("var/lib", name).mkdir(exist_ok=True)
        _bind(folder / name, f"var/lib/{name}")
    _mount("tmpfs", "run", "mode=755")


def _mount_dev(folder: Path, console: str) -> None:
    _bind(folder / "dev", "dev")
    _mount("devpts", "dev/pts", "newinstance,ptmxmode=0666,mode=620,gid=5")
    Path("dev/console").touch()
    _bind(console, "dev/console")


def _mount_proc() -> None:
    _mount("proc", "proc")
    _bind("proc/sys/net", "proc/sys/net")  # the machine's own
    for name in ("sys", "sysrq-trigger", "irq", "bus", "fs"):
        if (path := Path("proc", name)).exists():
            _bind(path, path, _RDONLY)
    boot_id = Path("proc/sys/kernel/random/uuid").read_text().strip()
    for name, value in {**_SHADOWED_SYSCTLS, "kernel/random/boot_id": boot_id}.items():
        shadow = Path("run", f".{name.replace('/', '.')}")
        shadow.write_text(f"{value}\n")
        _bind(shadow, f"proc/sys/{name}")


def _mount_sys(folder: Path) -> None:
    _mount("sysfs", "sys", flags=_RDONLY)
    _bind(folder / "block", "sys/block", _RDONLY)
    lines = Path("proc/self/cgroup").read_text().splitlines()
    hierarchies = [controllers for line in lines if (controllers := line.split(":")[1])]
    if not any("memory" in each.split(",") for each in hierarchies):
        _mount("cgroup2", "sys/fs/cgroup")
        return
    _mount("tmpfs", "sys/fs/cgroup", "mode=755")
    for controllers in hierarchies:
        name = controllers.removeprefix("name=")
        options = controllers if name == controllers else f"none,{controllers}"
        _mount("cgroup", f"sys/fs/cgroup/{name}", options)
    # With version 1, systemd removes these while the kubelet makes a pod's cgroup in them, which
    # holds the pod up for 15 seconds. It cannot remove a mount point.
    for quality in ("burstable", "besteffort"):
        _mount("tmpfs", f"sys/fs/cgroup/devices/kubepods.slice/kubepods-{quality}.slice/keep")


def main(folder: Path, lower: str, console: str, cgroups: list[str]) -> None:
    if os.getpid() != 1:
        sys.exit("this is for the first process of a new namespace only")
    for cgroup in cgroups:
        Path(cgroup, "cgroup.procs").write_text("0")
    _call("unshare", _CLONE_NEWCGROUP)
    os.umask(0o022)
    _mount_root(folder, lower)
    _mount_dev(folder, console)
    _mount_proc()
    _mount_sys(folder)
    _call("pivot_root", ".", ".")
    _call("umount2", ".", _MNT_DETACH)  # the host's root, which now lies on top
    os.chdir("/")
    _call("mount", "", "/", "", _REC | _SHARED, "")
    for capability in _DROPPED_CAPABILITIES.values():
        _call("prctl", _PR_CAPBSET_DROP, capability, 0, 0, 0)
    environment = {"container": "pulumi-kops", "TERM": "dumb"}
    os.execve("/usr/lib/systemd/systemd", ["systemd", "--show-status=error"], environment)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], sys.argv[3], sys.argv[4:])
