"""What a row of `spec/versions.py` needs elsewhere, and the script that supplies it."""

import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest
import requests

from pulumi_kops.ccm import PROVIDERS
from pulumi_kops.node.downloads import ARCHITECTURES, PINS_FILE, pins
from pulumi_kops.spec.machine.features import GATES_FILE, listed_gates
from pulumi_kops.spec.versions import RELEASES, SUPPORTED
from tests.releases.renew import needed_pins, renew_checksums, renew_gates
from tests.settings import binaries

ROOT = Path(__file__).parents[2]
RENEW = "python -m tests.releases.renew"


def _still_needed():
    if missing := sorted(needed_pins() - {(name, version) for name, version, _ in pins()}):
        yield f"checksums of {', '.join(map(' '.join, missing))}: run `{RENEW} checksums upstream`"
    for minor in RELEASES:
        if len(listed_gates().get(minor, ())) < 100:
            yield f"the feature gates of 1.{minor}: run `{RENEW} gates FOLDER`"
            yield f"in the row of 1.{minor}, the admission plugins and APIs that came or went"
            yield f"the APIs that 1.{minor} no longer serves, in spec/addons/removed_apis.py"
        if clouds := [name for name, cloud in PROVIDERS.items() if f"1.{minor}" not in cloud.tags]:
            yield f"an image for 1.{minor} in ccm/providers, for {', '.join(clouds)}"
    for page in ("README.md", "docs/spec.md"):
        if SUPPORTED not in (ROOT / page).read_text("utf-8"):
            yield f"the words '{SUPPORTED}' in {page}"


def test_every_minor_in_the_table_has_all_else_that_it_needs():
    needed = [f"- {each}" for each in _still_needed()]

    assert not needed, "\n".join(["still needed:", *needed])


def test_no_two_release_files_have_one_checksum():
    assert len(set(pins().values())) == len(pins())


@pytest.fixture
def repository(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("tests.releases.renew.RELEASES", {34: RELEASES[34]})
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def _without(original, copy, *starts):
    lines = original.read_text().splitlines(keepends=True)
    copy.write_text("".join(line for line in lines if not line.startswith(starts)))
    return copy


def _publish(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.write(text)


def test_missing_checksums_come_from_the_files_published_beside_the_programs(tmp_path, repository):
    etcd = RELEASES[34].etcd
    file = _without(PINS_FILE, tmp_path / "pins", "kubelet 1.34.2 ", f"etcd {etcd} ")
    for arch in ARCHITECTURES:
        _publish(
            tmp_path / f"release/v1.34.2/bin/linux/{arch}/kubelet.sha256",
            pins()["kubelet", "1.34.2", arch],
        )
        _publish(
            tmp_path / f"etcd-io/etcd/releases/download/v{etcd}/SHA256SUMS",
            f"{pins()['etcd', etcd, arch]}  etcd-v{etcd}-linux-{arch}.tar.gz\n",
        )

    renew_checksums(repository, file)

    assert file.read_text() == PINS_FILE.read_text()


def test_a_checksum_that_is_not_published_leaves_the_list_as_it_was(tmp_path, repository):
    file = _without(PINS_FILE, tmp_path / "pins", "kubelet 1.34.2 ")
    before = file.read_text()

    with pytest.raises(requests.HTTPError, match="404"):
        renew_checksums(repository, file)

    assert file.read_text() == before


@pytest.mark.engine
def test_the_real_programs_give_their_column_of_gates(tmp_path, monkeypatch):
    others = {minor: gates for minor, gates in listed_gates().items() if minor != 34}
    monkeypatch.setattr("pulumi_kops.spec.machine.features.listed_gates", lambda: others)
    file = _without(GATES_FILE, tmp_path / "gates", *"-01FT")

    renew_gates(binaries.programs("1.34.3"), file)

    assert file.read_text() == GATES_FILE.read_text()
