import base64
import json
import random

import pytest
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from pulumi_kops import layout
from pulumi_kops.agent import protocol, records
from pulumi_kops.ops.errors import OperationError
from pulumi_kops.ops.etcd import backups
from pulumi_kops.ops.etcd.restore import prepared, restore
from tests.ops.authority import authority, certificate, with_keys
from tests.ops.snapshots import AUTHORITY_MAP, config_text, sealed, secret, snapshot_bytes
from tests.ops.world import World

WHOLE = snapshot_bytes()
OTHER_KEY = base64.b64encode(b"x" * 32).decode()
CONFIG = layout.config_key("ControlPlane", "control-plane-a")


@pytest.fixture
def world():
    return with_keys(World())


def restored(world, name):
    cluster = world.connect()
    with prepared(cluster, name) as plan:
        restore(cluster, plan)
    return world.aws.restored.snapshots


def test_a_backup_returns_its_own_snapshots_not_older_ones(world):
    world.aws.store_snapshot(label="manual-000000", age=60)

    taken = backups.take(world.connect(), "manual")

    assert [(each.etcd, each.snapshot.label) for each in taken] == [
        (etcd, world.done("back up")[0]) for etcd in ("main", "events")
    ]


@pytest.mark.parametrize("spell", ["{}", "{}.db", "s3://store/backups/main/{}.db"])
def test_a_restore_takes_the_named_snapshot_and_starts_events_empty(world, spell):
    older = world.aws.store_snapshot(age=3600, version="1.32.9")
    world.aws.store_snapshot()

    assert restored(world, spell.format(older)) == {
        "main": f"s3://store/backups/main/{older}.db",
        "events": None,
    }
    assert world.done("terminate") == []


@pytest.mark.parametrize("place", ["s3://other/backups/main/", "", "./"])
def test_a_file_elsewhere_is_not_taken_for_its_namesake_in_the_store(
    world, tmp_path, monkeypatch, place
):
    name = f"{world.aws.store_snapshot()}.db"
    theirs = snapshot_bytes({"configmaps/default/mark": b"k8s\0"}, world.instances)
    world.aws.elsewhere[f"backups/main/{name}"] = theirs
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_bytes(theirs)

    url = restored(world, place + name)["main"]

    assert world.aws.handed_over == {url.removeprefix("s3://store/"): theirs}


def test_a_file_that_the_machines_refuse_does_not_stay_in_the_bucket(world):
    name = f"{world.aws.store_snapshot()}.db"
    world.aws.elsewhere[name], world.aws.restore_answer = WHOLE, "refused"

    with pytest.raises(OperationError, match="refused"):
        restored(world, f"s3://other/{name}")

    assert list(world.aws.handed_over.values()) == [WHOLE]


@pytest.mark.parametrize("place", ["s3://other/backups/main/", "backups/main/"])
def test_a_file_that_is_not_where_it_was_said_to_be_is_not_looked_for(world, place):
    name = world.aws.store_snapshot()

    with pytest.raises(OperationError, match=f"cannot (read|copy) {place}"):
        restored(world, f"{place}{name}.db")


@pytest.mark.parametrize(
    ("flawed", "said"),
    [
        ({"age": -86400}, "is dated in the future"),
        ({"body": b"x"}, "is empty"),
        ({"body": WHOLE[:-1] + bytes(4096)}, "is damaged"),
        ({"body": b"x" + WHOLE[1:], "origin": "test.example.com/main"}, "is damaged"),
        ({"origin": "other.example.com/main"}, "belongs to other.example.com/main"),
    ],
)
def test_latest_is_the_newest_that_is_good(world, flawed, said):
    good = world.aws.store_snapshot(age=60)
    world.aws.store_snapshot(age=3600)
    bad = world.aws.store_snapshot(**flawed)

    assert good in restored(world, "latest")["main"]
    assert f"{bad}.db {said}" in world.said[0]


def holding(name, value):
    return {"body": snapshot_bytes({name: value})}


@pytest.mark.parametrize(
    ("snapshot", "complaint"),
    [
        ({"body": WHOLE[:-1]}, "is damaged"),
        ({"body": b"X" + WHOLE[1:]}, "is damaged"),
        ({"body": sealed(bytes(1 << 16))}, "is no etcd snapshot"),
        ({"version": "1.34.0"}, "newer Kubernetes"),
        ({"version": "1.31.9"}, "more than one minor before"),
        ({"of_etcd": "3.6.1"}, "newer etcd"),
        (holding(AUTHORITY_MAP, None), "holds no Kubernetes cluster"),
        (holding(AUTHORITY_MAP, certificate("other")[0].encode()), "with another CA"),
        (holding("configmaps/kube-system/kubeadm-config", b"clusterName: b.c\n"), "cluster, b.c"),
        (holding("secrets/a/b", secret(OTHER_KEY)), "cannot read: secrets/a/b is encrypted with"),
        (holding("secrets/a/b", b"k8s:enc:kms:v2:vault:x"), r"another key \(kms:v2:vault\)"),
        ({"etcd": "events"}, "did you mean latest"),
    ],
)
def test_an_unusable_snapshot_is_refused_before_anything_is_asked(world, snapshot, complaint):
    name = world.aws.store_snapshot(**snapshot)

    with pytest.raises(OperationError, match=complaint):
        restored(world, name)

    assert (world.calls["PutObject"], world.changes) == (0, [])


def test_a_file_that_is_garbled_under_a_right_checksum_ends_in_a_message(world):
    dice, refusals = random.Random(0), 0
    telling = [place for place, byte in enumerate(WHOLE[:-32]) if byte]
    for _ in range(150):
        garbled = bytearray(WHOLE[:-32])
        for place in dice.sample(telling, 3):
            garbled[place] = dice.randrange(256)
        name = world.aws.store_snapshot(body=sealed(bytes(garbled)))
        try:
            with prepared(world.connect(), name):
                pass
        except OperationError:
            refusals += 1

    assert refusals > 50


def test_a_ca_whose_certificate_was_renewed_is_the_same(world):
    earlier, _ = certificate("earlier", key=load_pem_private_key(authority()[1].encode(), None))
    name = world.aws.store_snapshot(
        body=snapshot_bytes({AUTHORITY_MAP: earlier.encode()}, world.instances)
    )

    assert name in restored(world, name)["main"]


@pytest.mark.parametrize(
    ("stored", "complaint"),
    [(secret(OTHER_KEY), None), (secret(), "another key"), (b"k8s\0", "not encrypted")],
    ids=["its", "ours", "plain"],
)
def test_secrets_are_tried_with_the_users_own_encryption_config(world, stored, complaint):
    providers = [{"secretbox": {"keys": [{"name": "1", "secret": OTHER_KEY}]}}]
    content = {
        "apiVersion": "apiserver.config.k8s.io/v1",
        "kind": "EncryptionConfiguration",
        "resources": [{"resources": ["secrets"], "providers": providers}],
    }
    path = "/srv/kubernetes/encryption.yaml"
    world.aws.objects[CONFIG] = config_text(
        fileAssets=[
            {"name": "own", "path": path, "roles": ["ControlPlane"], "content": json.dumps(content)}
        ],
        kubeAPIServer={"encryptionProviderConfig": path},
    )
    name = world.aws.store_snapshot(
        body=snapshot_bytes({"secrets/default/precious": stored}, world.instances)
    )

    if complaint:
        with pytest.raises(OperationError, match=complaint):
            restored(world, name)
    else:
        assert name in restored(world, name)["main"]


def snapshot_without(world, *machines):
    known = world.instances.keys() - {each.id for each in machines}
    return world.aws.store_snapshot(body=snapshot_bytes(nodes=known))


def test_machines_that_the_snapshot_does_not_know_go_workers_first_and_keep_the_quorum(world):
    late = [*world.of("nodes")[:2], *world.of("control-plane")]
    late[-1].served = False

    restored(world, snapshot_without(world, *late))

    assert world.done("terminate") == [each.id for each in late[:-1]]
    assert world.lows["control planes"] == 2
    assert [each.works for each in world.of("control-plane")] == [True] * 3


def test_a_node_groups_machine_that_the_snapshot_does_not_know_goes_too(world):
    world.add_group("batch", "Node", 2)
    world.groups["batch"].declared_by = "acme/data/prod"
    world.settle()
    late = world.of("batch")[0]

    restored(world, snapshot_without(world, late))

    assert world.done("terminate") == [late.id]


def test_no_machine_goes_where_pods_have_addresses_of_the_vpc(world):
    world.aws.objects[CONFIG] = config_text(networking={"amazonvpc": {}})

    restored(world, snapshot_without(world, *world.instances.values()))

    assert world.done("terminate") == []


def test_no_restore_begins_if_a_machine_that_must_go_would_have_no_successor(world):
    world.groups["nodes"].extra = {"SuspendedProcesses": [{"ProcessName": "Launch"}]}

    with pytest.raises(OperationError, match="Launch"):
        restored(world, snapshot_without(world, *world.of("nodes")))

    assert not world.aws.restored


def test_a_refusal_by_the_machines_ends_the_wait_at_once_and_costs_no_machine(world):
    name = snapshot_without(world, *world.instances.values())
    world.aws.restore_answer, before = "refused", world.now

    with pytest.raises(OperationError, match="refused, and nothing changed"):
        restored(world, name)

    assert (world.now, world.changes) == (before, [])


@pytest.mark.parametrize(("answer", "left"), [(None, "refused"), ("accepted", "accepted")])
def test_a_restore_that_times_out_is_withdrawn_unless_it_has_begun(world, answer, left):
    worker, plane = world.of("nodes")[0], world.of("control-plane-b")[0]
    name = snapshot_without(world, worker, plane)
    world.aws.restore_answer = answer

    with pytest.raises(OperationError, match="gave up waiting for the restore"):
        restored(world, name)

    stored = records.loads(protocol.RestoreRequest, world.aws.objects[protocol.RESTORE_KEY])
    assert stored.state == left
    assert world.done("terminate") == ([worker.id] if answer else [])
    assert ("--force --group control-plane-b" in world.said[-1]) == bool(answer)
