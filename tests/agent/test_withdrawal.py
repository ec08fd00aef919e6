"""A control plane leaves when a roll asks, and is back whatever becomes of the roll."""

from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest

from pulumi_kops.agent import disk, paths
from pulumi_kops.agent.aws.s3 import Stored
from pulumi_kops.agent.aws.session import AwsError
from pulumi_kops.agent.errors import AgentError, Waiting
from pulumi_kops.agent.leaving import api_server, withdrawal
from pulumi_kops.agent.leaving.withdrawal import Withdrawal
from pulumi_kops.agent.protocol import EtcdReport, MemberHealth, WithdrawalRequest
from tests.agent.support import Clock, config_of

REQUEST = WithdrawalRequest("1", "i-a", ("arn:api",), notice_seconds=10)
LEFT = ["API server ended", "handed over", "etcd stopped", "out"]


class Peer:
    def __init__(self):
        self.up = True

    def healthy(self):
        return self.up


class Plane:
    """The machine of member a. `once_out` runs when it says that it has left."""

    def __init__(self, monkeypatch):
        self.clock, self.request, self.did = Clock(), REQUEST, []
        self.once_out, self.s3_works, self.peers = lambda: None, True, {"b": Peer(), "c": Peer()}
        self.manifest = Path(paths.MANIFESTS, "kube-apiserver.yaml")
        disk.write(self.manifest, "")
        self._requests_left = 3
        fakes = {
            "time": self.clock,
            "hand_over": lambda _: self.did.append("handed over"),
            "etcd_report": self._report,
            "api": lambda *_: SimpleNamespace(passes=lambda _: True),
            "elb": SimpleNamespace(register=lambda _, arn, id_: self.did.append(f"joined {arn}")),
        }
        for name, fake in fakes.items():
            monkeypatch.setattr(withdrawal, name, fake)
        monkeypatch.setattr(api_server, "processes", self._processes)
        config, bucket = config_of("cp"), SimpleNamespace(read=self._read)
        server = SimpleNamespace(endpoint="a", stop=lambda: self.did.append("etcd stopped"))
        member = SimpleNamespace(server=server, peers=self.peers.values)
        machine = SimpleNamespace(id="i-a", config=config, bucket=bucket, session=None)
        self.agent = Withdrawal(machine, dict.fromkeys(config.etcd, member), self._answered)

    def run(self):
        for _ in range(3):
            with suppress(AgentError):
                self.agent.keep()

    def may_start(self):
        """Whether each of the steps that start etcd and the pods gets through."""
        passed = set()
        for gate in (self.agent.pods, *self.agent.etcd.values()):
            try:
                with gate.passing():
                    passed.add(True)
            except Waiting:
                passed.add(False)
        return passed

    def _read(self, *_):
        if not self.s3_works:
            raise AwsError("s3:GetObject", 0, "cannot reach S3", "")
        return Stored(self.request, "", 0)

    def _processes(self):
        assert not self.manifest.exists()
        self._requests_left -= 1
        self.did += ["API server ended"] * (not self._requests_left)
        return [1] * self._requests_left

    def _report(self, _):
        peers = (MemberHealth(name, peer.up) for name, peer in self.peers.items())
        return EtcdReport("a", "vol", (MemberHealth("a", True), *peers))

    def _answered(self):
        refusal = self.agent.answer.refusal
        assert self.may_start() == {bool(refusal)}
        self.did.append("in service" if refusal else "out")
        if not refusal:
            self.once_out()


@pytest.fixture
def plane(monkeypatch):
    return Plane(monkeypatch)


def test_it_comes_back_once_and_joins_its_balancer_if_the_roll_was_killed(plane):
    plane.run()

    assert plane.did == [*LEFT, "in service", "joined arn:api"]
    assert REQUEST.seconds < plane.clock.now < REQUEST.seconds + 5
    assert api_server.last_removal() == REQUEST.id


def test_it_comes_back_though_s3_is_out(plane):
    plane.once_out = lambda: setattr(plane, "s3_works", False)

    plane.run()

    assert plane.did == [*LEFT, "in service"]
    assert plane.clock.now > REQUEST.seconds


def test_it_comes_back_at_once_when_the_request_is_taken_back(plane):
    plane.once_out = lambda: setattr(plane, "request", WithdrawalRequest("", ""))

    plane.run()

    assert plane.did == [*LEFT, "in service"]
    assert plane.clock.now < 20


def test_it_comes_back_at_once_when_the_others_lose_their_quorum(plane):
    plane.once_out = lambda: [setattr(peer, "up", False) for peer in plane.peers.values()]

    plane.run()

    assert "has no quorum" in plane.agent.answer.refusal
    assert plane.clock.now < 20


def test_it_stops_nothing_if_etcd_cannot_spare_it(plane):
    plane.peers["c"].up = False

    plane.run()

    assert plane.did == ["in service", "joined arn:api"]
    assert plane.manifest.exists()


def test_an_agent_that_starts_long_after_the_request_only_joins_the_balancer(plane):
    plane.clock.now = 3600

    plane.run()

    assert plane.did == ["in service", "joined arn:api"]
    assert plane.manifest.exists()


def test_another_machines_request_is_none_of_its_business(plane):
    plane.request = WithdrawalRequest("1", "i-b")

    plane.run()

    assert (plane.did, plane.agent.answer) == ([], None)
