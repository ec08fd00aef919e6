"""Status, rolls and upkeep of Karpenter's groups, in a simulated cluster."""

import pytest

from pulumi_kops import layout
from pulumi_kops.addons.node_pools import node_pool
from pulumi_kops.ops import bucket
from pulumi_kops.ops.errors import OperationError
from pulumi_kops.ops.etcd.restore import prepared, restore
from pulumi_kops.ops.health import node_pools
from pulumi_kops.ops.health.survey import NEEDS_UPDATE, Surveyor
from pulumi_kops.ops.roll.rolling import Roll
from pulumi_kops.ops.roll.room import Room
from pulumi_kops.ops.status.gather import observe
from tests.karpenter.support import with_pool
from tests.ops.authority import with_keys
from tests.ops.fake_kubernetes import FakeKubernetes, answer
from tests.ops.snapshots import snapshot_bytes
from tests.ops.world import World

SPEC = with_pool(name="plain")


def condition(kind, status, **more):
    return {"conditions": [{"type": kind, "status": str(status), **more}]}


class WithKarpenter(FakeKubernetes):
    """It replaces one drifted machine at a time, each once the group is whole."""

    def __init__(self, world):
        super().__init__(world)
        self.pool = node_pool(SPEC, SPEC.group("plain"), auto_roll=True) | {
            "status": condition("Ready", True)
        }
        self.class_status, self.drifted, self.refusal, self.is_blocked = {}, set(), None, False

    def reconcile(self):
        super().reconcile()
        machines = self.world.of("plain")
        for each in machines:
            each.tags[layout.NODE_POOL_TAG] = "plain"
        newest = self.world.groups["plain"].templates[-1]
        old = [m for m in machines if m.template != newest or m.id in self.drifted]
        budget = self.pool["spec"]["disruption"]["budgets"][0]["nodes"]
        if old and budget != "0" and not self.is_blocked and all(m.works for m in machines):
            self.world.terminate(old[0].id)

    def _send(self, method, path, body, query):
        if not path.startswith("/apis/karpenter"):
            return super()._send(method, path, body, query)
        if self.refusal:
            return answer({}, self.refusal)
        return self._page(self._objects(path), query)

    def _objects(self, path):
        if path == node_pools.NODE_POOLS:
            return [self.pool]
        if path == node_pools.NODE_CLASSES:
            tags = self.world.aws._template_tags(self.world.groups["plain"].templates[-1])
            spec = {"amiSelectorTerms": [{"id": "ami-gone"}], "tags": tags, "userData": "v-held"}
            metadata = {"name": "plain", "generation": 1}
            return [{"metadata": metadata, "spec": spec, "status": self.class_status}]
        return [
            {
                "metadata": {"labels": each.tags},
                "status": condition("Drifted", each.id in self.drifted, reason="SubnetDrift")
                | {"providerID": f"aws:///us-east-1a/{each.id}"},
            }
            for each in self.world.of("plain")
        ]

    def set(self, **spec):
        self.pool["spec"] = self.pool["spec"] | spec


@pytest.fixture
def world():
    made = World(1, workers=2)
    nodes = made.kubernetes.nodes
    made.kubernetes = WithKarpenter(made)
    made.kubernetes.nodes = nodes
    made.add_group("plain", "Node", 3, launched_by="Karpenter")
    made.settle()
    return with_keys(made)


def ids(machines):
    return {each.id for each in machines}


def group_status(world):
    [group] = (each for each in observe(world.connect()).groups if each.name == "plain")
    return group.size, group.ready, group.up_to_date


def test_its_machines_count_in_the_status(world):
    assert group_status(world) == (3, 3, 3)
    assert observe(world.connect()).healthy
    world.kubernetes.drifted.add(world.of("plain")[0].id)
    assert group_status(world) == (3, 3, 2)
    world.update("plain")
    assert group_status(world) == (3, 3, 0)


def test_the_status_says_why_a_group_lacks_machines(world):
    api = world.kubernetes

    api.set(replicas=4)
    assert observe(world.connect()).problems == ["plain has 3 of 4 machines running"]
    api.class_status = condition("Ready", False, message="SubnetsReady=False")
    assert observe(world.connect()).problems == ["plain cannot launch: SubnetsReady=False"]
    api.refusal = 404
    assert observe(world.connect()).problems == ["plain has no NodePool, or no EC2NodeClass"]
    api.refusal = 403
    assert observe(world.connect()).problems == []


def test_a_roll_waits_for_karpenter_and_touches_none_of_its_machines(world):
    world.groups["plain"].size = 40  # which takes longer than any one wait may
    world.settle()
    world.update("plain")

    Roll(world.connect()).run()

    assert set(world.revisions("plain")) == {"second"}
    assert world.changes == []


def test_a_roll_gives_up_on_a_karpenter_that_is_held_up(world):
    world.update("plain")
    world.kubernetes.is_blocked = True

    with pytest.raises(OperationError, match=r"(?s)gave up waiting for Karpenter.*do-not-disrupt"):
        Roll(world.connect()).run()


def test_a_roll_stops_at_a_machine_that_cannot_boot(world):
    world.update("plain", fault="fatal")

    with pytest.raises(OperationError, match=r"\(plain\) cannot boot"):
        Roll(world.connect()).run()

    assert world.revisions("plain")["first"] == 2


@pytest.mark.parametrize("why", ["forced", "annotated", "no auto_roll"])
def test_a_roll_retires_what_karpenter_would_leave(world, why):
    old = ids(world.of("plain"))
    if why == "annotated":
        for id_ in old:
            world.kubernetes.edit(id_, {"metadata": {"annotations": {NEEDS_UPDATE: ""}}})
    elif why == "no auto_roll":
        world.kubernetes.set(disruption={"budgets": [{"reasons": ["Drifted"], "nodes": "0"}]})
        world.update("plain")

    Roll(world.connect(), ["plain"], force=why == "forced").run()

    assert set(world.done("cordon")) == set(world.done("terminate")) == old
    assert world.lows["workers"] == 4
    assert world.calls["TerminateInstanceInAutoScalingGroup"] == 0


def test_pods_have_room_where_karpenter_would_launch_a_machine(world):
    def homeless():
        cluster = world.connect()
        survey = Surveyor(cluster).look()
        return Room(cluster, survey).lacking_for(survey.machines())

    assert not homeless()
    world.kubernetes.set(limits={"nodes": "3"})
    assert homeless()
    world.kubernetes.set(limits={}, replicas=3)
    assert homeless()


def test_the_agent_that_a_node_class_holds_never_expires(world, monkeypatch):
    old = [{"Key": "agent.pyz", "VersionId": v, "IsLatest": False} for v in ("v-held", "v-unused")]
    marked = []
    monkeypatch.setattr(bucket, "_user_data_in_use", lambda cluster: [])
    world.aws.list_object_versions = lambda Prefix, **_: {"Versions": old * (Prefix == "agent.pyz")}
    world.aws.delete_object_tagging = lambda **_: None
    world.aws.put_object_tagging = lambda VersionId, **_: marked.append(VersionId)

    bucket.expire_unused_versions(world.connect())
    world.kubernetes.refusal = 403
    bucket.expire_unused_versions(world.connect())

    assert marked == ["v-unused"]


def test_a_restore_replaces_its_machines_that_the_snapshot_does_not_know(world):
    cluster, late = world.connect(), world.of("plain")[0]
    name = world.aws.store_snapshot(body=snapshot_bytes(nodes=world.instances.keys() - {late.id}))

    with prepared(cluster, name) as plan:
        restore(cluster, plan)

    assert world.done("terminate") == [late.id]
