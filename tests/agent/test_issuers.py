"""While a cluster changes its issuer, no API server signs a token that another would refuse."""

import itertools
from types import SimpleNamespace

import pytest

from pulumi_kops.agent import discovery, paths, records
from pulumi_kops.agent.config import NodeConfig
from pulumi_kops.agent.https import HttpError
from pulumi_kops.agent.kube import issuers
from pulumi_kops.agent.kube.issuers import Issuers
from pulumi_kops.node.config import Provisioned, node_config
from tests.agent.support import BUCKET, CLUSTER
from tests.spec.support import loaded

FIRST, STORE = f"https://api.internal.{CLUSTER}", "https://keys.s3.eu-west-1.amazonaws.com/a"


def config_with(issuer=None, **server):
    spec = loaded(cluster={"kubeAPIServer": server})
    text = node_config(spec, spec.group("cp"), Provisioned(BUCKET, service_account_issuer=issuer))
    return records.loads(NodeConfig, text)


def container_of(plane):
    """As kubeadm makes it."""
    flags = plane.cluster_configuration["apiServer"]["extraArgs"]
    [patch] = plane.patches.get("kube-apiserver", {}).get("spec", {}).get("containers", [{}])
    command = [f"--{each['name']}={each['value']}" for each in flags]
    return {"name": "kube-apiserver", "command": command, **patch}


class Servers:
    """The agents' own code, with the API and EC2 made of what it has decided."""

    def __init__(self, monkeypatch, folder):
        self.agents, self.planes, self.starting, self.seats = {}, {}, set(), {}
        self._monkeypatch, self._folder = monkeypatch, folder
        monkeypatch.setattr(issuers.Server, "call", lambda *_, **__: self._list())
        monkeypatch.setattr(issuers.ec2, "instances", lambda *_: map(self._listed, self.planes))
        monkeypatch.setattr(discovery, "latest", lambda _: map(self._listed, self.seats.values()))

    def boot(self, seat, name, config, *, first_release=False):
        self.seats[seat] = name
        if first_release:
            self.planes[name] = config.control_plane
            return
        self._monkeypatch.setattr(paths, "STATE", str(self._folder / name))
        known = {"api_name": f"api.internal.{CLUSTER}", "session": None, "bucket": None}
        agent = Issuers(SimpleNamespace(id=name, config=config, **known), config.control_plane)
        agent.choose()
        self.agents[name], self.planes[name] = agent, agent.applied()

    def tick(self):
        """Those that restart."""
        self.starting = set()
        for agent in self.agents.values():
            agent.move_on()
        wanted = {name: agent.applied() for name, agent in self.agents.items()}
        self.starting = {name for name, plane in wanted.items() if plane != self.planes[name]}
        self.planes |= wanted
        return self.starting

    def issuers(self):
        return [each.issuers for each in issuers.running(self._pods()).values()]

    def assert_no_token_is_refused(self):
        assert all(a[0] in b for a, b in itertools.product(self.issuers(), repeat=2))

    def _pods(self):
        return [
            {
                "metadata": {"name": f"kube-apiserver-{name}"},
                "spec": {"nodeName": name, "containers": [container_of(plane)]},
                "status": {
                    "conditions": [{"type": "Ready", "status": str(name not in self.starting)}]
                },
            }
            for name, plane in self.planes.items()
        ]

    def _list(self):
        if not self.planes:
            raise HttpError(SimpleNamespace(address="", port=0), 0, "refused")
        return {"items": self._pods()}

    def _listed(self, name):
        return SimpleNamespace(id=name, instance_id=name, private_ip="192.0.2.1")


@pytest.fixture
def servers(monkeypatch, tmp_path):
    return Servers(monkeypatch, tmp_path)


@pytest.mark.parametrize("first_release", [True, False])
@pytest.mark.parametrize("seats", ["a", "abc"])
@pytest.mark.parametrize(
    ("before", "after", "was", "wanted"),
    [
        ({}, {"issuer": STORE}, FIRST, STORE),
        ({"issuer": STORE}, {"additionalServiceAccountIssuers": [STORE]}, STORE, FIRST),
        (
            {"serviceAccountIssuer": "own"},
            {"issuer": STORE, "additionalServiceAccountIssuers": ["own"]},
            "own",
            STORE,
        ),
    ],
)
def test_a_roll_changes_the_issuer_and_no_token_is_ever_refused(
    servers, seats, first_release, before, after, was, wanted
):
    old, new = config_with(**before), config_with(**after)
    for seat in seats:
        servers.boot(seat, f"old-{seat}", old, first_release=first_release)

    for seat in seats:
        del servers.planes[f"old-{seat}"]
        servers.agents.pop(f"old-{seat}", None)
        assert not servers.tick()  # none restarts while another is away
        servers.boot(seat, f"new-{seat}", new)
        servers.assert_no_token_is_refused()
    while restarting := servers.tick():
        assert len(restarting) == 1
        servers.assert_no_token_is_refused()

    assert [(each[0], was in each) for each in servers.issuers()] == [(wanted, True)] * len(seats)


def test_a_new_cluster_signs_as_its_issuer_at_once(servers):
    for seat in "abc":
        servers.boot(seat, seat, config_with(STORE))

    assert servers.issuers() == [(STORE, FIRST)] * 3
    assert not servers.tick()


def test_a_cluster_with_the_default_issuer_boots_with_its_config_as_it_is():
    config = config_with()
    machine = SimpleNamespace(api_name=f"api.internal.{CLUSTER}")

    assert Issuers(machine, config.control_plane).applied() is config.control_plane


def test_no_server_restarts_while_another_is_not_ready():
    behind, starting = (issuers.Running((FIRST, STORE), ready) for ready in (True, False))

    assert issuers.whose_turn(STORE, {"a": behind, "b": behind}) == "a"
    assert issuers.whose_turn(STORE, {"a": behind, "b": starting}) is None
