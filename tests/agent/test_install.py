import hashlib
import io
import tarfile
from pathlib import Path

import pytest

from pulumi_kops.agent import paths
from pulumi_kops.agent.aws.session import Session
from pulumi_kops.agent.config import Download
from pulumi_kops.agent.errors import AgentError, Fatal
from pulumi_kops.agent.install import install
from tests.agent.support import BUCKET

SUM = hashlib.sha256(b"program").hexdigest()


@pytest.fixture
def repository(serve):
    files = {"/tool": (200, b"program")}
    return serve(lambda request: files.get(request.path, (404, ""))), files


def tool(url, sha256=SUM, checksum_url=None):
    return Download("tool", "1", f"{url}/tool", {"": f"{paths.BIN}/tool"}, sha256, checksum_url)


def test_a_file_is_installed_once(repository):
    url, files = repository
    install(tool(url), Session())
    files.clear()
    install(tool(url), Session())

    assert Path(paths.BIN, "tool").read_bytes() == b"program"
    assert Path(paths.BIN, "tool").stat().st_mode & 0o777 == 0o755


def test_a_file_with_a_wrong_checksum_is_never_installed(repository):
    with pytest.raises(Fatal, match=f"wrong checksum: .*/tool has SHA-256 {SUM}, not 0000"):
        install(tool(repository[0], "0" * 64), Session())

    assert list(Path(paths.BIN).iterdir()) == []


@pytest.mark.parametrize("reply", [(200, b"prog", {"Content-Length": 7}), (503, "")])
def test_a_download_that_fails_is_not_taken_for_a_wrong_checksum(repository, reply):
    url, files = repository
    files["/tool"] = reply

    with pytest.raises(AgentError, match="cannot download") as caught:
        install(tool(url), Session())
    assert not isinstance(caught.value, Fatal)


def test_a_file_that_the_site_lacks_fails_the_boot_at_once(repository):
    url, files = repository
    files.clear()

    with pytest.raises(Fatal, match=r"cannot download .*404"):
        install(tool(url), Session())


@pytest.mark.parametrize(
    "published",
    [SUM, f"{SUM}  tool\n", f"-----BEGIN PGP\n\n{'1' * 64}  tool.arm64\n{SUM} *tool\r\n-----END"],
)
def test_a_file_newer_than_the_table_is_checked_against_the_checksum_beside_it(
    repository, published
):
    url, files = repository
    files["/SUMS"] = 200, published

    install(tool(url, None, f"{url}/SUMS"), Session())

    assert Path(paths.BIN, "tool").exists()


def test_only_the_named_members_of_an_archive_are_installed_and_only_in_their_folder(repository):
    url, files = repository
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name in ("v1/etcd", "../../etcdctl", "v1/README.md"):
            archive.addfile(tarfile.TarInfo(name), io.BytesIO())
    files["/etcd"] = 200, buffer.getvalue()
    sha256 = hashlib.sha256(buffer.getvalue()).hexdigest()

    install(Download("etcd", "1", f"{url}/etcd", {"etcd*": paths.BIN}, sha256), Session())
    with pytest.raises(Fatal, match="holds no ctr"):
        install(Download("other", "1", f"{url}/etcd", {"ctr": paths.BIN}, sha256), Session())

    assert sorted(path.name for path in Path(paths.BIN).iterdir()) == ["etcd", "etcdctl"]


def test_a_repository_may_be_a_bucket(moto):
    moto("s3").put_object(Bucket=BUCKET, Key="files/tool", Body=b"program")

    install(tool(f"s3://{BUCKET}/files"), Session())

    assert Path(paths.BIN, "tool").read_bytes() == b"program"
