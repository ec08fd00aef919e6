"""A file repository: the sandbox's builds, at the paths and in the layouts of the release files."""

import hashlib
import os
import tarfile
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path

from pulumi_kops.node.downloads import PROGRAMS, pins, repository_path
from pulumi_kops.sandbox.machines.image.debian import Debian

CHECKSUMS = "SHA256SUMS"

# By program: the folder in its archive, and the files of the Debian root that go there
_ARCHIVES = {
    "containerd": ("bin", "usr/bin/containerd usr/bin/containerd-shim-runc-v2 usr/bin/ctr"),
    "cni-plugins": (".", "usr/lib/cni/*"),
    "etcd": ("etcd", "usr/bin/etcd usr/bin/etcdctl usr/bin/etcdutl"),
}
_RUNC = "usr/sbin/runc"
_NO_REGISTRY = "#!/bin/sh\necho 'the sandbox has no ECR' >&2\nexit 1\n"


def taken_from(debian: Debian) -> Iterator[Path]:
    """What machines must not have until their agent has installed it."""
    for patterns in (_RUNC, *(patterns for _, patterns in _ARCHIVES.values())):
        yield from _matching(debian, patterns)


def paths(kubernetes: Mapping[str, Path]) -> dict[str, str | Path]:
    """By path in the repository: the name of one of Debian's programs, or a Kubernetes program."""
    found: dict[str, str | Path] = {}
    for name, version, architecture in pins():
        path = repository_path(PROGRAMS[name].url.format(v=version, arch=architecture))
        if not name.startswith("kube"):
            found[path] = name
        elif version in kubernetes:
            found[path] = kubernetes[version] / name
    return found


def publish(debian: Debian, files: Mapping[str, str | Path], folder: Path) -> None:
    own = folder / "builds"
    own.mkdir(parents=True)
    os.link(debian.root / _RUNC, own / "runc")
    (own / "ecr-credential-provider").write_text(_NO_REGISTRY)
    for name, (inner, patterns) in _ARCHIVES.items():
        with tarfile.open(own / name, "w") as archive:  # not compressed, which spares CPU
            for file in _matching(debian, patterns):
                archive.add(file, f"{inner}/{file.name}")

    @cache
    def checksum(file: Path) -> str:
        with file.open("rb") as content:
            return hashlib.file_digest(content, "sha256").hexdigest()

    for path, source in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        os.link(own / source, folder / path)
    lines = (f"{checksum(own / source)}  {path}\n" for path, source in files.items())
    (folder / CHECKSUMS).write_text("".join(lines))


def _matching(debian: Debian, patterns: str) -> list[Path]:
    return [file for pattern in patterns.split() for file in sorted(debian.root.glob(pattern))]
