"""The cgroups in which machines run, on hosts with version 1 or 2."""

import contextlib
import os
import time
from collections.abc import Iterable
from pathlib import Path

_REMOVAL_SECONDS = 10
_USUAL_WEIGHTS = {"cpu.shares": 1024, "cpu.weight": 100}  # versions 1 and 2


def parents(membership: str, mounts: str) -> list[Path]:
    """Where to make cgroups, given /proc/self/cgroup and /proc/self/mounts.

    With version 1 that is below the caller's own, so that its limits hold. With version 2 a
    cgroup that has processes hands no controller down, so it is the root.
    """
    mounted = [line.split()[1:4] for line in mounts.splitlines()]
    found = [Path(point) for point, kind, _ in mounted if kind == "cgroup2"][:1]
    for line in membership.splitlines():
        _, controllers, own = line.split(":", 2)
        found += [
            Path(point + own)
            for point, kind, options in mounted
            if kind == "cgroup" and set(controllers.split(",")) <= set(options.split(","))
        ][:1]
    return found


def create(cgroup: Path) -> None:
    """A cgroup with all that its parent has."""
    parent = cgroup.parent
    if (parent / "cgroup.controllers").exists():
        for controller in (parent / "cgroup.controllers").read_text().split():
            with contextlib.suppress(OSError):  # the kubelet names any that it misses
                (parent / "cgroup.subtree_control").write_text(f"+{controller}")
    cgroup.mkdir()
    if (cgroup / "cgroup.clone_children").exists() and (cgroup / "cpuset.cpus").exists():
        for name in ("cpuset.cpus", "cpuset.mems"):  # an empty cpuset refuses processes
            (cgroup / name).write_text((parent / name).read_text())
        (cgroup / "cgroup.clone_children").write_text("1")


def weigh(cgroup: Path, factor: int) -> None:
    for name, usual in _USUAL_WEIGHTS.items():
        if (cgroup / name).exists():
            (cgroup / name).write_text(str(usual * factor))


def thaw(cgroup: Path) -> None:
    """With all below it. runc freezes for a moment, and in version 1 the frozen cannot die."""
    for folder, _, files in os.walk(cgroup):
        if "freezer.state" in files:
            with contextlib.suppress(OSError):  # it has just gone
                Path(folder, "freezer.state").write_text("THAWED")


def remove(cgroups: Iterable[Path]) -> None:
    """With all below them. Processes that have just been killed may take a moment to leave."""
    deadline = time.monotonic() + _REMOVAL_SECONDS
    for cgroup in cgroups:
        while cgroup.exists():
            try:
                for folder, _, _ in os.walk(cgroup, topdown=False):
                    Path(folder).rmdir()
            except OSError:
                if time.monotonic() > deadline:
                    raise
                thaw(cgroup)
                time.sleep(0.05)
