"""Which stage a key may go to, and what `status` says of it."""

import base64
import itertools
import json
from datetime import timedelta

import pytest

from pulumi_kops import KopsError, layout
from pulumi_kops.agent.generations import PATHS, Stage, as_text, files_at, place
from pulumi_kops.agent.kube.certificates import encryption_configuration
from pulumi_kops.node.user_data import StoredObject, user_data
from pulumi_kops.ops.guard.keys import fingerprint
from pulumi_kops.ops.guard.refusals import refusals
from pulumi_kops.ops.guard.rotation import begin_stages
from pulumi_kops.ops.rotation import finish, journal, traces
from pulumi_kops.ops.rotation.declared import declared_stages
from pulumi_kops.ops.rotation.journal import Entry, Journal
from pulumi_kops.ops.status.rotation import rotation_status
from tests.ops.guarding import IDENTITY, aescbc, encrypting, facts, living
from tests.ops.world import World
from tests.planning import example

ORDER = ["use 1", "trust 2", "use 2", "drop 1", "trust 3", "use 3", "drop 2"]
FILES = [f"{path}.{end}" for path in PATHS.values() for end in ("key", "crt", "pub")]
STORED = {place(file, number): f"{file} {number}" for file in FILES for number in (1, 2, 3)}
FACTS = facts(example())


def text(stage, key="all"):
    return as_text(declared_stages({key: stage}))


def user_data_trusting(authorities):
    spec, stored = example(), StoredObject("key", "1", "0")
    made = user_data(spec, spec.group("nodes"), "store", stored, stored, authorities)
    return base64.b64encode(made).decode()


def world_at(stage, key="all", finished=True, age=timedelta(days=2), **settings):
    """Every machine has the stage, which began `age` before the workers did."""
    world = World(3, workers=1, settings=settings)
    for plane in world.of("control-plane"):
        plane.tags[layout.ROTATION_TAG] = text(stage, key)
    world.groups["nodes"].tags[f"{layout.ROLE_TAG_PREFIX}node"] = "1"
    world.groups["nodes"].templates[-1].data["UserData"] = user_data_trusting("trusted")
    entries = {
        name: Entry(
            step=each.step,
            came_from=each.step - 1 if each.step else None,
            furthest=each.step,
            finished=finished,
            since=world.at(0) - age,
        )
        for name, each in declared_stages({key: stage}).items()
    }
    journal.write(world.connect(), Journal(entries=entries, authorities=fingerprint("trusted")))
    return world


def seen(world):
    found = living(world)
    found.cluster = world.connect()
    return found


def refused(world, was, wanted, key="all", confirmed=(), new=FACTS):
    before = FACTS.model_copy(update={"rotation": text(was, key)})
    after = new.model_copy(update={"rotation": text(wanted, key)})
    return refusals(before, after, seen(world), confirmed)


def add_old_pod(world, node=None):
    pod = world.kubernetes.add_pod("old", node or world.of("nodes")[0].id)
    pod["spec"]["volumes"] = [{"projected": {"sources": [{"serviceAccountToken": {}}]}}]
    pod["status"]["startTime"] = (world.at(0) - timedelta(days=9)).isoformat()


@pytest.fixture(autouse=True)
def no_token_secrets(monkeypatch):
    monkeypatch.setattr(traces, "token_secrets", lambda *_: [])


def test_stages_are_read_as_they_are_written():
    assert [str(Stage(step)) for step in range(7)] == ORDER
    assert [Stage.parse(each.upper()).step for each in ORDER] == list(range(7))


@pytest.mark.parametrize(
    ("rotation", "complaint"),
    [
        ("trust 2", "must name keys and their stages"),
        ({"etcd": "trust 2"}, "no key 'etcd'"),
        ({"ca": 2}, "must be a plain text"),
        *(({"ca": each}, "is no stage") for each in ("trust", "trust 1", "drop 0", "use 100")),
    ],
)
def test_a_stage_that_does_not_exist_is_named(rotation, complaint):
    with pytest.raises(KopsError, match=complaint):
        declared_stages(rotation)


@pytest.mark.parametrize("pair", list(itertools.pairwise(ORDER)), ids=" and ".join)
def test_machines_at_neighbouring_stages_accept_what_each_other_signs_and_stores(pair):
    def encryption_keys(stage):
        [rule] = encryption_configuration(STORED, text(stage))["resources"]
        return rule["providers"][0]["secretbox"]["keys"]

    for signing, checking in itertools.permutations(pair):
        own, theirs = (files_at(STORED, text(each)) for each in (signing, checking))
        for public in ("ca.crt", "front-proxy-ca.crt", "etcd/ca.crt", "sa.pub"):
            signer = f"{public} {own[f'{public[:-4]}.key'][-1]}"
            assert own[public].startswith(signer)
            assert signer in theirs[public]
        assert encryption_keys(signing)[0] in encryption_keys(checking)


def test_a_dropped_key_is_trusted_no_more_and_only_reads_old_backups():
    [rule] = encryption_configuration(STORED, text("drop 2"))["resources"]

    assert files_at(STORED, text("drop 2"))["ca.crt"] == "ca.crt 3\n"
    assert [key["name"] for key in rule["providers"][0]["secretbox"]["keys"]] == ["3", "2", "1"]


@pytest.mark.parametrize("was", ORDER[:5])
def test_only_a_neighbouring_stage_is_allowed(was):
    world = world_at(was)
    for wanted in ORDER:
        skips = abs(ORDER.index(was) - ORDER.index(wanted)) > 1
        assert ["skips a stage" in each for each in refused(world, was, wanted)] == [True] * skips


def test_an_update_that_failed_halfway_can_only_be_finished_or_taken_back():
    world = world_at("use 1")
    begin_stages("", text("trust 2"), seen(world))
    world.of("control-plane")[0].tags[layout.ROTATION_TAG] = text("trust 2")

    [said] = refused(world, "trust 2", "use 2")

    assert "skips a stage for i-00001 (control-plane-b), i-00002" in said
    assert refused(world, "trust 2", "use 1") == []
    assert "has a stage to finish" in finish.left_to_do(world.connect())[0]
    with pytest.raises(KopsError, match="still at the stage before"):
        finish.finish(world.connect(), None)


def test_a_stage_whose_last_steps_have_not_run_is_not_left():
    [said] = refused(world_at("use 2", finished=False), "use 2", "drop 1")

    assert 'the update to "use 2" has not finished' in said


def test_a_worker_with_the_earlier_certificates_holds_the_ca_up_and_no_other_key():
    world = world_at("trust 2")
    world.groups["nodes"].templates[-1].data["UserData"] = user_data_trusting("earlier")

    [said] = refused(world, "trust 2", "use 2", confirmed=["use 2 without waiting"])

    assert said.startswith("rotation of ca: ")
    assert "has not reached i-00003 (nodes), group nodes" in said


def test_an_ailing_etcd_holds_every_key_up():
    world = world_at("use 1")
    world.cut_off(world.of("control-plane")[0])
    world.settle()

    [said] = refused(world, "use 1", "trust 2")

    assert "etcd is not healthy" in said


@pytest.mark.parametrize(
    ("key", "was", "wanted", "settings", "harm"),
    [
        ("ca", "trust 2", "use 2", {}, "started before the new CA was trusted"),
        ("service-account", "trust 2", "use 2", {"discovery_store": "s3://keys"}, "AWS may not"),
        ("service-account", "use 2", "drop 1", {}, "may still hold tokens"),
    ],
)
def test_a_wait_can_be_skipped_by_confirming_it(key, was, wanted, settings, harm):
    world = world_at(was, key, age=timedelta(minutes=5), **settings)
    add_old_pod(world)

    [said] = refused(world, was, wanted, key)

    assert harm in said
    assert refused(world, was, wanted, key, [f"{wanted} without waiting"]) == []


def test_a_pod_that_is_still_listed_after_its_machine_has_gone_holds_nothing_up():
    world = world_at("trust 2", "ca")
    add_old_pod(world, "i-terminated")

    assert refused(world, "trust 2", "use 2", "ca") == []


def test_after_a_day_old_pods_have_new_tokens():
    world = world_at("use 2", "service-account", age=timedelta(hours=25))
    add_old_pod(world)

    assert refused(world, "use 2", "drop 1", "service-account") == []


def test_a_key_that_has_encrypted_is_deleted_only_if_that_is_confirmed():
    world = world_at("use 2", "secrets")
    known = journal.read(world.connect()).moved_to(declared_stages({"secrets": "trust 2"}))
    known.entries["secrets"] = known.entries["secrets"].model_copy(update={"finished": True})
    journal.write(world.connect(), known)
    for plane in world.of("control-plane"):
        plane.tags[layout.ROTATION_TAG] = text("trust 2", "secrets")

    [said] = refused(world, "trust 2", "use 1", "secrets")

    assert 'add "backups without key 2"' in said


def test_the_users_own_encryption_is_not_rotated():
    own = facts(example(**encrypting(aescbc("mine"), IDENTITY)))

    found = refused(world_at("use 1"), "use 1", "trust 2", new=own)

    assert any('add "secrets": "use 1"' in each for each in found)


def test_status_says_what_comes_next_without_the_keys():
    world = world_at("trust 2", "service-account", age=timedelta(0), discovery_store="s3://keys")
    assert layout.KEYS_KEY not in world.aws.objects

    found = {each.key: each for each in rotation_status(world.connect())}

    assert (found["ca"].stage, found["ca"].next) == ("use 1", None)
    assert (found["service-account"].stage, found["service-account"].next) == ("trust 2", "use 2")
    assert "wait until" in found["service-account"].waits_for[0]
    assert rotation_status(World(1).connect()) == []


def test_an_interrupted_restore_is_cleaned_up_after_before_the_next_stage():
    world = world_at("use 2")
    world.aws.objects["state/restore.json"] = json.dumps({"id": "1", "state": "done"}).encode()

    [said] = refused(world, "use 2", "drop 1")

    assert "the last restore" in said
    assert "the last restore" in finish.left_to_do(world.connect())[0]
