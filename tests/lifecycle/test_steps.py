"""When each dynamic resource acts, judged on the inputs that Cluster gives it."""

import threading

import pulumi
import pulumi_aws as aws
import pytest

from pulumi_kops import Cluster, KopsError, layout
from pulumi_kops.cluster import machines
from pulumi_kops.lifecycle import step
from pulumi_kops.lifecycle.api_ready import ApiReadyProvider
from pulumi_kops.lifecycle.rolls import ControlPlaneRollProvider, WorkerRollProvider, announcements
from pulumi_kops.lifecycle.sweep import SweepProvider
from pulumi_kops.ops.access.handle import ClusterHandle
from pulumi_kops.ops.roll import updates
from pulumi_kops.plan import recorder
from tests.ops.conftest import no_real_account  # noqa: F401
from tests.ops.world import World
from tests.planning import declared_by, example

PROVIDERS = {
    "ApiReady": ApiReadyProvider(),
    "ControlPlaneRoll": ControlPlaneRollProvider(),
    "WorkerRoll": WorkerRollProvider(),
    "Sweep": SweepProvider(),
}


def declared(operations=None, provider=None, **changes):
    def program():
        providers = [aws.Provider("own", region="us-east-1", **provider)] if provider else []
        options = pulumi.ResourceOptions(providers=providers)
        Cluster("dev", example(**changes), options, operations=operations)

    plain = recorder._plain
    with pytest.MonkeyPatch.context() as patch:  # providers are given secrets in the clear
        patch.setattr(recorder, "_plain", lambda value, reveal: plain(value, reveal=True))
        return declared_by(program)


@pytest.fixture(autouse=True)
def world(monkeypatch):
    """The cluster that a step finds when it looks."""
    made = World(1)
    monkeypatch.setattr(step, "Connection", lambda handle, say: made.connect())
    return made


@pytest.fixture(scope="module")
def before():
    return declared()


def steps_that_run(old, new):
    diffs = {kind: each.diff("", old.one(kind), new.one(kind)) for kind, each in PROVIDERS.items()}
    assert not any(diff.replaces for diff in diffs.values())
    return {kind for kind, diff in diffs.items() if diff.changes}


def announced(old, new):
    rolls = ("ControlPlaneRoll", "WorkerRoll")
    return [
        line
        for kind in rolls
        for line in announcements(*(d.one(kind)["groups"] for d in (old, new)))
    ]


def revisions(resources):
    kinds = (each["tagSpecifications"][0] for each in resources.inputs("LaunchTemplate"))
    return [kind["tags"][layout.REVISION_TAG] for kind in kinds]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"machineType": "m7i.large"}, "machineType t3.medium -> m7i.large"),
        ({"rootVolumeSize": 200}, "rootVolume"),
        ({"nodeLabels": {"node-role.kubernetes.io/web": ""}}, "nodeLabels"),
        ({"maxPrice": "0.05"}, "maxPrice none -> 0.05"),
        ({"instanceMetadata": {"httpPutResponseHopLimit": 2}}, "instanceMetadata"),
        ({"instanceMetadata": {"httpTokens": "optional"}}, "instanceMetadata"),
        ({"taints": ["gpu:NoSchedule"]}, "taints, config.kubelet"),
    ],
)
def test_the_preview_names_the_group_that_will_roll_and_why(before, change, reason):
    after = declared(groups={"nodes": change})

    assert announced(before, after) == [f"nodes will roll: {reason}"]
    assert steps_that_run(before, after) == {"WorkerRoll"}
    assert [a == b for a, b in zip(revisions(before), revisions(after), strict=True)] == [
        True,
        False,
    ]


def test_sizes_tags_and_a_new_agent_replace_no_machine(before, monkeypatch):
    monkeypatch.setattr(machines, "agent_archive", lambda: b"a newer agent")

    after = declared(cloudLabels={"team": "web"}, groups={"nodes": {"minSize": 3, "maxSize": 9}})

    assert (
        after.inputs("LaunchTemplate")[0]["userData"]
        != before.inputs("LaunchTemplate")[0]["userData"]
    )
    assert revisions(after) == revisions(before)
    assert announced(before, after) == []


def test_a_new_template_version_reruns_a_roll_so_that_a_reverted_spec_heals(before):
    old = before.one("WorkerRoll")
    new = old | {"groups": {"nodes": old["groups"]["nodes"] | {"template_version": "3"}}}

    assert PROVIDERS["WorkerRoll"].diff("", old, new).changes


@pytest.mark.parametrize("kind", PROVIDERS)
def test_no_step_is_replaced_when_any_one_input_is_unknown(before, kind):
    old = before.one(kind)

    for key in old:
        assert not PROVIDERS[kind].diff("", old, old | {key: pulumi.UNKNOWN}).replaces


def test_without_auto_roll_the_preview_says_that_nothing_rolls(before):
    after = declared({"auto_roll": False}, groups={"nodes": {"rootVolumeSize": 200}})

    assert announced(before, after) == ["nodes will be out of date, and is not rolled: rootVolume"]


def test_the_providers_settings_reach_every_step_and_new_keys_only_refresh_the_sweep():
    settings = {
        "access_key": "key",
        "assume_roles": [aws.ProviderAssumeRoleArgs(role_arn="first"), {"role_arn": "second"}],
        "endpoints": [{"ec2": "http://127.0.0.1:9"}],
    }
    old, new = (declared(provider=settings | {"secret_key": key}) for key in ("old", "new"))

    for kind in PROVIDERS:
        access = ClusterHandle(**new.one(kind)["handle"]).access
        assert [role.role_arn for role in access.assume_roles] == ["first", "second"]
        assert (access.secret_key, access.endpoints) == ("new", settings["endpoints"])
    assert steps_that_run(old, new) == {"Sweep"}


def test_the_steps_and_the_machines_wait_for_each_other_in_order(before):
    def needs(kind, name):
        return {urn.rpartition("::")[2] for urn in before.of(kind)[name].dependencies}

    assert "dev-api-balancer" not in needs("Sweep", "dev-sweep")
    assert "dev-sweep" in needs("Group", "dev-control-plane-a-group")
    assert "dev-sweep" in needs("Group", "dev-nodes-group")
    assert "dev-sweep" not in needs("LaunchTemplate", "dev-control-plane-a-template")
    assert "dev-control-plane-a-group" in needs("ControlPlaneRoll", "dev-control-plane-roll")
    assert "dev-control-plane-roll" in needs("InstanceGroup", "dev-nodes")
    assert "dev-control-plane-roll" in needs("ApiReady", "dev-api-ready")
    assert {"dev-nodes-group", "dev-api-ready"} <= needs("WorkerRoll", "dev-worker-roll")


def test_everything_waits_for_the_guard(before):
    [cluster], [guard] = before.of("Cluster").values(), before.of("ChangeGuard").values()
    children = [each for each in before if each.parent == cluster.urn and each is not guard]

    assert children
    assert [each.name for each in children if guard.urn not in each.dependencies] == []


@pytest.mark.parametrize(
    ("operations", "complaint"),
    [
        ({"health_timeout": 15}, "no duration"),
        ({"autoRoll": False}, "did you mean 'auto_roll'"),
        ({"delete_volumes": "false"}, "must be true or false"),
        ({"groups_at_once": 0}, "whole number of 1 or more"),
        ({"groups_at_once": True}, "whole number of 1 or more"),
    ],
)
def test_a_bad_option_is_refused_by_name(operations, complaint):
    with pytest.raises(KopsError, match=complaint):
        declared(operations)


def test_with_an_unchanged_spec_what_is_stale_or_dead_runs_the_last_step(before, world, capsys):
    assert steps_that_run(before, before) == set()

    world.update("nodes")
    assert steps_that_run(before, before) == {"WorkerRoll"}
    assert "nodes will roll: its group has changed" in capsys.readouterr().err

    for each in list(world.instances):
        world.terminate(each)
    assert steps_that_run(before, before) == {"WorkerRoll"}
    assert "is down" in capsys.readouterr().err


def diff_after_check(kind, declaration, **told):
    provider, inputs = type(PROVIDERS[kind])(), declaration.one(kind)
    checked = provider.check(inputs, inputs | told).inputs
    assert "preview" not in checked
    return provider.diff("", inputs, checked)


def test_a_preview_searches_once_and_while_the_engine_goes_on(before, monkeypatch, capsys):
    begun, may_end = threading.Semaphore(0), threading.Event()

    def search(_cluster, automatic):
        begun.release()
        return ["found"] if may_end.wait(60) else []

    monkeypatch.setattr(updates, "unfinished", search)

    assert not diff_after_check("ControlPlaneRoll", before, preview=True).changes
    assert begun.acquire(timeout=60)
    may_end.set()
    assert diff_after_check("WorkerRoll", before).changes
    assert capsys.readouterr().err == "found\n"
    assert not begun.acquire(blocking=False)


def test_an_update_sees_what_became_stale_after_the_control_planes_roll(before, world, monkeypatch):
    monkeypatch.setattr("pulumi_kops.lifecycle.rolls.begin_search", pytest.fail)

    assert not diff_after_check("ControlPlaneRoll", before, preview=None).changes
    world.update("nodes")

    assert diff_after_check("WorkerRoll", before).changes


def test_a_dead_cluster_gets_through_the_update_that_ends_its_protection(before, world):
    provider, old = PROVIDERS["WorkerRoll"], before.one("WorkerRoll")
    world.reachable = False

    unlocking = provider.check(old, old | {"protected": False}).inputs
    later = provider.check(unlocking, old | {"protected": False}).inputs

    assert not provider.diff("", old, unlocking).changes
    assert provider.diff("", old, later).changes


def test_the_preview_says_what_a_renamed_group_drains(before, world, capsys, monkeypatch):
    old = before.one("WorkerRoll")
    world.add_group("web", "Node", 1)
    cluster = world.connect()
    del cluster.settings.groups["nodes"]
    monkeypatch.setattr(step, "Connection", lambda handle, say: cluster)

    PROVIDERS["WorkerRoll"].diff("", old, old | {"groups": {"web": old["groups"]["nodes"]}})

    assert "nodes is removed: its 3 machines will be drained" in capsys.readouterr().err
