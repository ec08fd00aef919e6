"""The release files that machines download, and their checksums."""

import os
import re
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urljoin, urlsplit

from pulumi_kops.agent import paths
from pulumi_kops.agent.config import Download
from pulumi_kops.errors import KopsError
from pulumi_kops.node.contributions import Contributions, ProgramBuild
from pulumi_kops.node.repository import file_repository
from pulumi_kops.spec import Spec
from pulumi_kops.spec.versions import Minor

CHECKSUMS_VARIABLE = "PULUMI_KOPS_FILE_CHECKSUMS"
PINS_FILE = Path(__file__).with_name("checksums.txt")
ARCHITECTURES = ("amd64", "arm64")

_CHECKSUMS_LIMIT = 10_000_000
_CHECKSUM_LINE = re.compile(r"([0-9a-fA-F]{64})[ \t]+\*?(?:\.?/)?(\S+)")
_ECR_PROVIDER_VERSION = "1.31.7"
_KUBERNETES = "https://dl.k8s.io/release/v{v}/bin/linux/{arch}/"
_GITHUB = "https://github.com/%s/releases/download/v{v}/"
_EVERY = ("ControlPlane", "APIServer", "Node")


class Program(NamedTuple):
    url: str
    checksum_file: str
    """Published beside the file."""
    install: Mapping[str, str]
    roles: tuple[str, ...] = _EVERY

    def checksum_url(self, url: str) -> str:
        return urljoin(url, self.checksum_file.format(file=url.rpartition("/")[2]))


def _kubernetes(name: str, *roles: str) -> Program:
    return Program(_KUBERNETES + name, "{file}.sha256", {"": f"{paths.BIN}/{name}"}, roles)


PROGRAMS = {
    "containerd": Program(
        _GITHUB % "containerd/containerd" + "containerd-{v}-linux-{arch}.tar.gz",
        "{file}.sha256sum",
        dict.fromkeys(("containerd", "containerd-shim-*", "ctr"), paths.BIN),
    ),
    "runc": Program(
        _GITHUB % "opencontainers/runc" + "runc.{arch}", "runc.sha256sum", {"": f"{paths.BIN}/runc"}
    ),
    "cni-plugins": Program(
        _GITHUB % "containernetworking/plugins" + "cni-plugins-linux-{arch}-v{v}.tgz",
        "{file}.sha256",
        {"[a-z]*": paths.CNI_BIN},
    ),
    "etcd": Program(
        _GITHUB % "etcd-io/etcd" + "etcd-v{v}-linux-{arch}.tar.gz",
        "SHA256SUMS",
        dict.fromkeys(("etcd", "etcdctl", "etcdutl"), paths.BIN),
        ("ControlPlane",),
    ),
    "kubelet": _kubernetes("kubelet", *_EVERY),
    "kubeadm": _kubernetes("kubeadm", "ControlPlane", "APIServer"),
    "kubectl": _kubernetes("kubectl", "ControlPlane"),
    "ecr-credential-provider": Program(
        "https://artifacts.k8s.io/binaries/cloud-provider-aws/v{v}/linux/{arch}/"
        "ecr-credential-provider-linux-{arch}",
        "{file}.sha256",
        {"": f"{paths.CREDENTIAL_PROVIDERS}/ecr-credential-provider"},
    ),
}


def repository_path(url: str) -> str:
    """Where a file repository keeps the file, as kOps lays one out."""
    return urlsplit(url).path.lstrip("/")


def program_versions(release: Minor, kubernetes: str) -> dict[str, str]:
    return dict.fromkeys(PROGRAMS, kubernetes) | {
        "containerd": release.containerd,
        "runc": release.runc,
        "cni-plugins": release.cni_plugins,
        "etcd": release.etcd,
        "ecr-credential-provider": _ECR_PROVIDER_VERSION,
    }


def originals(spec: Spec, role: str, architecture: str, given: Contributions) -> Iterator[Download]:
    """The files, where their makers publish them."""
    versions = program_versions(spec.release, str(spec.kubernetes_version))
    for name, program in PROGRAMS.items():
        if role not in program.roles:
            continue
        source = given.sources.get(name, ProgramBuild())
        version = source.version or versions[name]
        url = source.url or program.url.format(v=version, arch=architecture)
        sha256 = source.sha256 or (
            None if source.url else pins().get((name, version, architecture))
        )
        beside = program.checksum_url(url)
        yield Download(name, version, url, program.install, sha256, None if sha256 else beside)
    yield from given.downloads


def downloads(spec: Spec, role: str, architecture: str, given: Contributions) -> Iterator[Download]:
    """The files, where machines get them."""
    repository = file_repository(given.file_repository)
    own = _own_checksums(Path(path)) if (path := os.environ.get(CHECKSUMS_VARIABLE)) else {}

    def located(url: str) -> str:
        return f"{repository.rstrip('/')}/{repository_path(url)}" if repository else url

    for each in originals(spec, role, architecture, given):
        sha256 = own.get(repository_path(each.url), each.sha256)
        beside = None if sha256 or not each.checksum_url else located(each.checksum_url)
        yield Download(each.name, each.version, located(each.url), each.install, sha256, beside)


@cache
def pins() -> dict[tuple[str, str, str], str]:
    _, *lines = PINS_FILE.read_text(encoding="utf-8").splitlines()
    return {
        (name, version, architecture): sha256
        for name, version, *sums in map(str.split, lines)
        for architecture, sha256 in zip(ARCHITECTURES, sums, strict=True)
    }


def _own_checksums(path: Path) -> dict[str, str]:
    fix = f"Fix: let {CHECKSUMS_VARIABLE} name what `sha256sum` prints in the repository's root."
    try:
        if path.stat().st_size > _CHECKSUMS_LIMIT:
            raise KopsError(f"{path}: larger than {_CHECKSUMS_LIMIT:,} bytes. {fix}")
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except OSError as error:
        raise KopsError(f"{path}: {error.strerror}. {fix}") from None
    except UnicodeError:
        raise KopsError(f"{path}: not UTF-8 text. {fix}") from None
    sums: dict[str, str] = {}
    for number, line in enumerate(map(str.strip, lines), 1):
        if not line or line.startswith("#"):
            continue
        if not (match := _CHECKSUM_LINE.fullmatch(line)):
            raise KopsError(f"{path}:{number}: not a SHA-256 followed by a path. {fix}")
        if sums.setdefault(match[2], match[1].lower()) != match[1].lower():
            raise KopsError(f"{path}:{number}: a second checksum for {match[2]}. Fix: keep one.")
    if not sums:
        raise KopsError(f"{path}: holds no checksum. {fix}")
    return sums
