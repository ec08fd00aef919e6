"""The Debian root file system that all machines share."""

import re
import shutil
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from pulumi_kops.errors import KopsError
from pulumi_kops.sandbox.machines.commands import SYSTEM_PATH, run, run_contained
from pulumi_kops.sandbox.machines.image.cache import built
from pulumi_kops.sandbox.tools import Progress

_SUITE = "trixie"
_PACKAGES = (
    # What a cloud image has
    *("systemd", "systemd-sysv", "dbus", "cloud-init", "python3", "curl", "openssl"),
    *("iptables", "nftables", "iproute2", "procps", "e2fsprogs", "sudo"),
    # What the release files and the container images are made of
    *("containerd", "runc", "containernetworking-plugins", "etcd-server", "etcd-client"),
    *("busybox-static", "catatonit"),
)
_UNWANTED = ("/usr/share/doc/*", "/usr/share/locale/*", "/usr/share/man/*")


@dataclass(frozen=True)
class Debian:
    root: Path

    @cached_property
    def libraries(self) -> Path:
        return next(self.root.glob("usr/lib/*/libc.so.6")).parent

    @cached_property
    def loader(self) -> Path:
        return next(self.libraries.glob("ld-linux*"))

    def run(self, program: str, *arguments: str, given: str = "") -> str:
        """Run one of its programs on the host, which so needs neither `ip` nor `nft`."""
        return run(*self._loading, self.root / program, *arguments, given=given)

    def needed_by(self, program: Path) -> set[Path]:
        """The shared libraries."""
        listed = run(*self._loading, "--list", program)
        return {Path(path) for path in re.findall(r"=> (/.*) \(", listed)}

    @property
    def _loading(self) -> tuple[str | Path, ...]:
        return self.loader, "--inhibit-cache", "--library-path", self.libraries


def debian(progress: Progress) -> Debian:
    return Debian(built("debian", (_SUITE, _PACKAGES), partial(_bootstrap, progress)))


def _bootstrap(progress: Progress, root: Path) -> None:
    progress("Building the machines' Debian root; this happens once, and takes a minute or two")
    if not shutil.which("apt-get"):
        raise KopsError("--machines needs a Debian host. Fix: run it in a Debian virtual machine.")
    if not (shutil.which("mmdebstrap", path=SYSTEM_PATH) and _mirror()):
        apt = ("apt-get", "--yes", "--quiet", "-oDPkg::Lock::Timeout=120")
        run(*apt, "update")
        run(*apt, "install", "--no-install-recommends", "mmdebstrap", "debian-archive-keyring")
    if not (mirror := _mirror()):
        raise KopsError("apt knows no Debian mirror. Fix: add one to apt's sources.")
    run_contained(
        *("mmdebstrap", "--mode=root", "--variant=apt", f"--include={','.join(_PACKAGES)}"),
        *(f"--dpkgopt=path-exclude={pattern}" for pattern in _UNWANTED),
        "--dpkgopt=force-unsafe-io",
        *(_SUITE, root, mirror),
    )


def _mirror() -> str | None:
    query = ("indextargets", "--format=$(REPO_URI)", "Origin: Debian", "Label: Debian")
    return min(run("apt-get", *query).split(), default=None)
