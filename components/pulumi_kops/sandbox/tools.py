"""Installs the sandbox's programs from conda-forge into the user's cache folder."""

import asyncio
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import platformdirs
from filelock import FileLock

from pulumi_kops.errors import KopsError

Progress = Callable[[str], None]

TOOLS = (
    "pulumi-core ==3.125.0",
    "pulumi-sdk-python ==3.125.0",  # the language host and the policy launcher
    "terraform-provider-aws ==6.46.0",
    "terraform-provider-tls ==4.3.0",
    "terraform-provider-random ==3.9.0",
    "kubernetes-server ==1.34.3",
    "kubernetes-client ==1.34.3",
    "etcd ==3.4.16",
    "kubernetes-helm ==4.2.0",
)


def cache_folder() -> Path:
    return platformdirs.user_cache_path("pulumi-kops")


def install(specs: Sequence[str], progress: Progress) -> Path:
    """Return a prefix that holds these packages, installing them on first use.

    Each list has a prefix of its own, so an upgrade never disturbs a sandbox that is running.
    """
    prefix = cache_folder() / f"tools-{hashlib.sha256(repr(specs).encode()).hexdigest()[:12]}"
    complete = prefix / ".complete"
    if complete.exists():
        return prefix
    progress(f"Installing the sandbox's programs into {prefix}; this happens once")
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(prefix.with_suffix(".lock")):
        if not complete.exists():
            shutil.rmtree(prefix, ignore_errors=True)  # what an interrupted install left
            _download_in_child(specs, prefix, progress)
            complete.touch()
    return prefix


def _download_in_child(specs: Sequence[str], prefix: Path, progress: Progress) -> None:
    """rattler's threads can crash the interpreter as it exits, so they get one of their own."""
    command = [sys.executable, "-P", "-u", "-m", __name__, str(prefix), *specs]
    with tempfile.TemporaryFile("w+") as errors:
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True) as child:
            for line in child.stdout or ():
                progress(line.rstrip())
        if child.returncode:
            errors.seek(0)
            raise KopsError(
                f"cannot install the sandbox's programs from conda-forge: {errors.read()}"
                "Check the network and the free disk space, then run the command again."
            )


async def _download(specs: Sequence[str], prefix: Path, progress: Progress) -> None:
    import rattler

    downloads = cache_folder() / "downloads"
    solution = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=downloads),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    # The programs are self-contained, so their dependencies (a second Python, say) are left out.
    names = {spec.split()[0] for spec in specs}
    records = [record for record in solution if record.name.normalized in names]
    for count, record in enumerate(records, start=1):
        megabytes = (record.size or 0) / 1e6
        title = f"{record.name.normalized} {record.version}"
        progress(f"  [{count}/{len(records)}] {title} ({megabytes:.0f} MB)")
        await rattler.install(records[:count], prefix, cache_dir=downloads, show_progress=False)


if __name__ == "__main__":
    try:
        asyncio.run(_download(sys.argv[2:], Path(sys.argv[1]), print))
    except Exception as error:  # rattler's errors have no common base
        print(error, file=sys.stderr)
        os._exit(1)
    os._exit(0)
