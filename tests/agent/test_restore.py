"""Unpacking a snapshot. What members do with it is in test_members.py."""

import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from pulumi_kops.agent import paths
from pulumi_kops.agent.aws.session import Session
from pulumi_kops.agent.errors import AgentError
from pulumi_kops.agent.etcd import restore
from pulumi_kops.agent.etcd.server import EtcdServer
from pulumi_kops.agent.etcd.volumes import Seat
from tests.agent.support import sealed


@pytest.fixture
def volume(tmp_path):
    (tmp_path / "volume").mkdir()
    return tmp_path / "volume"


@pytest.fixture
def unpack(aws, volume, monkeypatch):
    """A snapshot's content is its key. `meanwhile` runs when etcdutl has written its folder."""
    Path(paths.STATE).mkdir(parents=True)
    aws(lambda request: (200, sealed(request.path.rpartition("/")[2].encode())))
    server = EtcdServer(Seat("main", "a", "vol-a", volume), {})

    def etcdutl(_program, _snapshot, verb, snapshot, flag, *_, **__):
        if verb == "restore":
            folder = Path(flag.removeprefix("--data-dir="))
            folder.mkdir()
            (folder / "db").write_bytes(snapshot.read_bytes())
            one.meanwhile()
        return '{"revision": 1}'

    def one(name):
        restore.unpack(Session(), f"s3://bucket/{name}", server, name)

    monkeypatch.setattr(restore, "run", etcdutl)
    return one


def test_a_snapshot_that_does_not_fit_leaves_nothing_on_the_members_volume(unpack, volume):
    def fill():
        raise AgentError("no space left on device")

    unpack.meanwhile = fill

    with pytest.raises(restore.Unusable, match="no space"):
        unpack("large")
    assert [*volume.iterdir(), *Path(paths.STATE).iterdir()] == []


def test_two_snapshots_that_are_unpacked_at_once_do_not_mix(unpack, volume):
    both = threading.Barrier(2)

    def await_the_other():
        with pytest.raises(threading.BrokenBarrierError):
            both.wait(0.1)

    unpack.meanwhile = await_the_other

    with ThreadPoolExecutor() as pool:
        list(pool.map(unpack, ["old", "new"]))

    assert {path.parent.name: path.read_bytes() for path in volume.glob("*/db")} == {
        "old": sealed(b"old"),
        "new": sealed(b"new"),
    }
