"""What the agent makes of a volume and of keys that come from kOps."""

import json
from types import SimpleNamespace

import pytest

from pulumi_kops import layout
from pulumi_kops.agent.errors import Fatal
from pulumi_kops.agent.etcd.client import Endpoint, Listed
from pulumi_kops.agent.etcd.server import EtcdServer
from pulumi_kops.agent.etcd.volumes import Seat
from pulumi_kops.agent.kube.certificates import encryption_configuration
from pulumi_kops.agent.protocol import Founding
from pulumi_kops.agent.takeover import members
from pulumi_kops.agent.takeover.state import ManagerState, read_state
from pulumi_kops.takeover.keys import split_off_secrets
from tests.ops.guarding import IDENTITY, aescbc
from tests.takeover.manager_state import manager_state

WHOLE = manager_state("to-ken_1", "3.6.5")


def test_the_state_is_read_as_protobuf_writes_it(tmp_path):
    (tmp_path / "state").write_bytes(
        manager_state("a", "3.5.9", quarantined=True, new_cluster=True)
    )

    assert read_state(tmp_path) == ManagerState("a", "3.5.9", quarantined=True)


def test_a_state_that_is_cut_short_or_leads_elsewhere_is_refused(tmp_path):
    for content in [*(WHOLE[:n] for n in range(len(WHOLE))), manager_state("../up", "3.6.5")]:
        (tmp_path / "state").write_bytes(content)
        with pytest.raises(Fatal, match="not as etcd-manager writes it"):
            read_state(tmp_path)


@pytest.mark.parametrize(
    ("state", "has_data", "recorded", "complaint"),
    [
        (None, False, None, "is missing"),
        (WHOLE, False, None, "has no data in data/to-ken_1"),
        (manager_state("to-ken_1", "3.6.5", quarantined=True), True, None, "amid a restore"),
        (manager_state("to-ken_1", "3.5.9"), True, None, "holds data of etcd 3.5.9"),
        (WHOLE, True, "data/other", "the other members data/other"),
    ],
)
def test_etcd_starts_only_on_the_data_that_kops_has_left(
    tmp_path, monkeypatch, state, has_data, recorded, complaint
):
    if state:
        (tmp_path / "state").write_bytes(state)
    if has_data:
        (tmp_path / "data/to-ken_1/member/wal").mkdir(parents=True)
        (tmp_path / "data/to-ken_1/member/wal/0.wal").touch()
    monkeypatch.setattr(members, "run", lambda *_: "etcd Version: 3.6.12\n")
    monkeypatch.setattr(EtcdServer, "run", lambda *_: pytest.fail("etcd was started"))
    record = recorded and SimpleNamespace(value=Founding(recorded, "b", "1"))
    server = EtcdServer(Seat("main", "a", "vol-1", tmp_path), {})
    member = members.InheritedMember(server, SimpleNamespace(read=lambda *_: record), list, None)

    with pytest.raises(Fatal, match=complaint):
        member.converge()


def test_members_are_listed_under_our_urls_whichever_they_have(monkeypatch):
    ours = [Endpoint("events", name, "").peer_url for name in ("us-east-1a", "b")]
    urls = ["https://etcd-events-us-east-1a.internal.c.example:2381", ours[1]]
    listed = [Listed("1", "name", url, False) for url in urls]
    monkeypatch.setattr(Endpoint, "members", lambda *_, **__: listed)

    seen = members.MixedEndpoint("events", "b", "127.0.0.1", "c.example").members()

    assert [each.peer_url for each in seen] == ours


def entries(kops, *, moving):
    stored = {"encryption.key": "KEY"}
    stored |= {layout.KOPS_ENCRYPTION: json.dumps(split_off_secrets(kops))} if kops else {}
    resources = encryption_configuration(stored, None, as_kops=moving)["resources"]
    return [(each["resources"], [next(iter(p)) for p in each["providers"]]) for each in resources]


def test_secrets_are_written_as_kops_reads_them_until_the_move_ends():
    shared = [{"resources": ["secrets", "configmaps"], "providers": [aescbc("k"), IDENTITY]}]
    other = (["configmaps"], ["aescbc", "identity"])

    assert entries([], moving=True) == [(["secrets"], ["identity", "secretbox"])]
    assert entries([], moving=False) == [(["secrets"], ["secretbox", "identity"])]
    assert entries(shared, moving=True) == [(["secrets"], [*other[1], "secretbox"]), other]
    assert entries(shared, moving=False) == [(["secrets"], ["secretbox", *other[1]]), other]


def test_a_wildcard_of_kops_covers_secrets_and_stays_for_the_rest():
    everything = [{"resources": ["*.*"], "providers": [aescbc("k")]}]

    assert entries(everything, moving=True) == [
        (["secrets"], ["aescbc", "secretbox", "identity"]),
        (["*.*"], ["aescbc"]),
    ]
