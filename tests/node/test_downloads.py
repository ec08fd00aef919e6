import pytest

from pulumi_kops.errors import KopsError
from pulumi_kops.node.downloads import CHECKSUMS_VARIABLE
from pulumi_kops.node.repository import REPOSITORY_VARIABLE
from tests.agent.support import config_of

KUBELET = "release/v1.34.3/bin/linux/amd64/kubelet"
SUM = "ab" * 32


def kubelet(**changes):
    return next(each for each in config_of(**changes).downloads if each.name == "kubelet")


@pytest.fixture
def checksums(tmp_path, monkeypatch):
    monkeypatch.setenv(CHECKSUMS_VARIABLE, str(tmp_path / "SUMS"))
    return tmp_path / "SUMS"


def test_an_arm_group_gets_arm_files():
    downloads = config_of(nodes={"machineType": "c7gd.large"}).downloads

    assert all("arm64" in each.url and "amd64" not in each.url for each in downloads)


def test_a_newer_file_is_checked_against_the_checksum_beside_it():
    found = kubelet(cluster={"kubernetesVersion": "1.34.99"})

    assert (found.sha256, found.checksum_url) == (None, f"{found.url}.sha256")


def test_a_repository_keeps_the_pins_and_the_specs_wins_over_the_variable(monkeypatch):
    pinned = kubelet().sha256
    monkeypatch.setenv(REPOSITORY_VARIABLE, "https://variable.example.com/")
    own = kubelet(cluster={"assets": {"fileRepository": "https://spec.example.com/a"}})

    assert kubelet().url == f"https://variable.example.com/{KUBELET}"
    assert (own.url, own.sha256) == (f"https://spec.example.com/a/{KUBELET}", pinned)


@pytest.mark.parametrize(
    "text",
    [
        f"{SUM}  {KUBELET}",
        f"\ufeff# mine\r\n\r\n{SUM.upper()} *./{KUBELET}\r\n",
        f"{SUM}\t/{KUBELET} ",
    ],
)
def test_own_checksums_replace_the_pins(checksums, text):
    checksums.write_bytes(text.encode())

    assert kubelet().sha256 == SUM


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (None, "SUMS: No such file"),
        (b"\n", "SUMS: holds no checksum"),
        (b"\xff\xfe", "SUMS: not UTF-8"),
        (b"\nabc  file", "SUMS:2: not a SHA-256"),
        (f"{SUM}  a\n{'0' * 64}  a".encode(), "SUMS:2: a second checksum for a"),
    ],
)
def test_a_bad_checksum_file_is_refused(checksums, content, reason):
    if content:
        checksums.write_bytes(content)

    with pytest.raises(KopsError, match=reason):
        kubelet()
