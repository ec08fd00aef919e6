"""The builds of Kubernetes that machines can run."""

from collections.abc import Iterator
from pathlib import Path

from pulumi_kops.sandbox import tools
from pulumi_kops.spec.versions import release_of

BUILDS = ("1.33.4", "1.34.3")
_COREDNS = "1.8.4"


def programs(progress: tools.Progress) -> dict[str, Path]:
    """By version, the folder of its programs. A build also stands for its recommended patch."""
    return {
        version: folder
        for build, folder in _installed(progress)
        for version in (build, release_of(build).kubernetes)
    }


def coredns(progress: tools.Progress) -> Path:
    return tools.install([f"coredns =={_COREDNS}"], progress) / "bin/coredns"


def _installed(progress: tools.Progress) -> Iterator[tuple[str, Path]]:
    for build in BUILDS:
        packages = [f"kubernetes-{part} =={build}" for part in ("server", "node", "client")]
        yield build, tools.install(packages, progress) / "bin"
