"""Moves of the control plane, and what the guard and `status` say of them."""

import pytest

from pulumi_kops import KopsError, layout
from pulumi_kops.agent import protocol
from pulumi_kops.agent.takeover.records import ENDING_KEY
from pulumi_kops.ops.etcd.restore import prepared
from pulumi_kops.ops.health.survey import Surveyor
from pulumi_kops.ops.health.symptoms import symptoms_of
from pulumi_kops.ops.roll.rolling import Roll
from pulumi_kops.ops.status.takeover import takeover_status
from pulumi_kops.takeover import refusals
from pulumi_kops.takeover.legacy import DnsRecord, Leftovers, settled
from pulumi_kops.takeover.seats import Seats
from pulumi_kops.takeover.stages import Stage, moved_addons
from tests.ops.conftest import no_real_account
from tests.ops.guarding import facts
from tests.ops.world import NAME
from tests.planning import example
from tests.takeover.support import SEATS, MovingWorld, legacy_of, stage

__all__ = ["no_real_account"]

FORWARD = ["control-plane 1", "control-plane 2", "control-plane 3"]


@pytest.fixture
def world():
    return MovingWorld()


def go_to(world, *stages, legacy=None, **template):
    for each in stages:
        world.declare(each, **template)
        Seats(world.connect(), legacy or legacy_of(), world.stage).move(stale_too=True)


def refused(world, wanted):
    return " ".join(refusals.of_stage(world.stage, stage(wanted), world.connect()))


def advice(world):
    cluster = world.connect()
    return takeover_status(cluster.settings.takeover, Surveyor(cluster).look()).advice


@pytest.mark.parametrize("text", ["control-plane 2", " Control Plane 2\n", "control-plane-2"])
def test_a_stage_is_read_however_it_is_typed(text):
    assert str(stage(text)) == "control-plane 2"


@pytest.mark.parametrize("text", [None, "", "control-plane 4", "control-plane 0", "done"])
def test_what_is_no_stage_is_answered_with_those_that_are(text):
    with pytest.raises(KopsError, match=r'"imported", "control-plane 1", .* "finished"'):
        Stage.parse(text, SEATS, NAME)


def test_only_addons_that_kops_has_installed_can_move():
    assert moved_addons("CoreDNS,\n cilium ", ["cilium", "coredns"], NAME) == ["cilium", "coredns"]
    with pytest.raises(KopsError, match=r"names calico, which .* choose from cilium"):
        moved_addons("calico", ["cilium"], NAME)


def test_each_stage_replaces_one_control_plane_and_no_worker(world):
    workers, seen = {each.id for each in world.of("nodes")}, []

    for each in [*FORWARD, *reversed(FORWARD[:-1]), "imported"]:
        go_to(world, each)
        seen.append(world.kinds())

    there = ["kops kops ours", "kops ours ours", "ours ours ours"]
    assert seen == [*there, *reversed(there[:-1]), "kops kops kops"]
    assert (len(world.done("terminate")), world.lows["control planes"]) == (6, 2)
    assert {each.id for each in world.of("nodes")} == workers


def test_kops_machines_need_no_reports_to_count_as_healthy(world):
    for each in ("imported", "control-plane 1"):
        go_to(world, each)
        cluster = world.connect()
        assert symptoms_of(Surveyor(cluster).look(), cluster.settings) == []


def test_no_seat_moves_while_another_does_not_write_to_etcd(world):
    world.not_writing = {world.of("control-plane-a")[0].id}

    with pytest.raises(KopsError, match="only 2 of 3 API servers are seen to write"):
        go_to(world, "control-plane 1")
    assert world.changes == []


def test_no_seat_moves_while_the_workers_could_not_find_the_others(world):
    record = DnsRecord(name=layout.internal_api_name(NAME), type="A")
    legacy = legacy_of(hosted_zone_id="Z1", leftovers=Leftovers(records=[record]))
    world.aws.recorded = ["203.0.113.123"]

    with pytest.raises(KopsError, match="dns-controller has not put"):
        go_to(world, "control-plane 1", legacy=legacy)
    assert world.changes == []
    world.aws.recorded = None
    go_to(world, "control-plane 1", legacy=legacy)
    assert world.kinds() == "kops kops ours"


def test_a_machine_that_cannot_boot_is_taken_back_and_forgotten(world):
    with pytest.raises(KopsError, match="cannot boot"):
        go_to(world, "control-plane 1", fault="fatal")
    stale = [protocol.address_key(SEATS[0]), protocol.founding_key("main")]
    world.aws.objects |= dict.fromkeys(stale, b"{}")

    go_to(world, "imported")

    assert (world.kinds(), world.lows["control planes"]) == ("kops kops kops", 2)
    assert world.aws.objects.keys().isdisjoint(stale)


def test_a_roll_by_hand_moves_no_control_plane_beside_kops_own(world):
    world.declare("control-plane 1")

    with pytest.raises(KopsError, match="no new report came from"):
        Roll(world.connect()).run()
    assert world.done("terminate") == []


def test_only_a_neighbour_of_a_stage_that_is_reached_is_let_through(world):
    assert refused(world, "control-plane 1") == ""
    assert 'skips a stage. Fix: go to "control-plane 1"' in refused(world, "control-plane 2")
    world.declare("control-plane 1")  # by an update that then fails
    assert '"control-plane 1" has not reached' in refused(world, "control-plane 2")
    assert (refused(world, "imported"), advice(world)) == ("", "run `pulumi up` again")


def test_the_workers_move_by_a_roll_and_only_then_can_the_move_end(world):
    go_to(world, *FORWARD)
    assert "still launched by kOps" in refused(world, "finished")
    assert "pulumi-kops roll" in advice(world)

    Roll(world.connect()).run()

    assert (world.kinds("nodes"), refused(world, "finished")) == ("ours ours ours", "")
    assert 'set the stage to "finished"' in advice(world)


def test_our_workers_go_back_before_our_last_control_plane(world):
    go_to(world, *FORWARD)
    Roll(world.connect()).run()
    go_to(world, *reversed(FORWARD[:-1]))
    assert "would lose the API" in refused(world, "imported")

    Roll(world.connect()).run()

    assert (world.kinds("nodes"), refused(world, "imported")) == ("kops kops kops", "")


def test_there_is_no_way_back_once_the_last_update_has_begun(world):
    go_to(world, *FORWARD)
    world.aws.objects[ENDING_KEY] = b"{}"

    assert "cannot go back" in refused(world, "control-plane 3")


def test_no_restore_is_made_amid_the_move(world):
    with pytest.raises(KopsError, match="would end the way back"), prepared(world.connect(), ""):
        pass


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"kubernetesVersion": "1.36.1"}, "spec.kubernetesVersion"),
        ({"clusterDNSDomain": "other.local"}, "spec.clusterDNSDomain"),
        ({"groups": {"more": {"role": "Node", "subnets": ["eu-west-1a"]}}}, "the instance groups"),
        ({"kubeAPIServer": {"serviceAccountIssuer": "https://other.example"}}, "the issuer"),
    ],
)
def test_what_kops_machines_could_not_serve_beside_stays_as_it_is(change, named):
    legacy = legacy_of(settled=settled(facts(example())))

    [refusal] = refusals.of_settings(legacy, facts(example(**change)))

    assert refusal.startswith(named)
    assert list(refusals.of_settings(legacy, facts(example(sshAccess=["10.0.0.0/8"])))) == []


def test_an_addon_does_not_move_back_and_the_pod_network_only_if_confirmed():
    def said(were, wanted, *confirmed):
        return " ".join(refusals.of_addons(were, wanted, "cilium", confirmed))

    assert "coredns cannot move back" in said(["coredns"], [])
    assert 'add "moving cilium" to `confirmed`' in said([], ["cilium"])
    assert said([], ["cilium"], "moving cilium") == said(["cilium"], ["cilium", "coredns"]) == ""
