"""What a `Cluster` declares at each stage, once kOps' resources have been imported."""

import functools
import json

import pytest

from pulumi_kops import Cluster, KopsError, layout
from pulumi_kops.addons import controllers_of
from pulumi_kops.adoption.ticket import Ticket, config_key
from pulumi_kops.takeover.addons import CLOUD_CONTROLLER, CORE_DNS
from pulumi_kops.takeover.stages import addons_key, stage_key
from pulumi_kops.testing import run
from tests.cluster.test_saved_keys import FILES
from tests.planning import example
from tests.takeover.support import legacy_of

SPEC = example("prod")
SEATS = [each.name for each in SPEC.groups("ControlPlane")]
OTHERS = [name for name in SPEC.groups_by_name if name not in SEATS]
CHARTS = [each.name for each in controllers_of(SPEC) if each.is_installed()]
ADDONS = sorted({*CHARTS, CLOUD_CONTROLLER, CORE_DNS})


@functools.cache
def declared(stage, *moved, installed=tuple(ADDONS)):
    legacy = legacy_of(SEATS, OTHERS, addons=list(installed)).model_dump(mode="json")
    ticket = Ticket(id="ticket", former_owner="", keys=FILES, key_pairs=[], kops=legacy)
    config = {
        "aws:region": SPEC.region,
        config_key(SPEC.name): ticket.model_dump_json(),
        stage_key(SPEC.name): stage,
        addons_key(SPEC.name): ",".join(moved),
    }
    every_mark = {"getObjects": lambda question: {"keys": [question["prefix"]]}}
    return run(lambda: Cluster("c", SPEC), config=config, lookups=every_mark)


def launching_kops(resources):
    def template(group):
        mixed = group.get("mixedInstancesPolicy")
        return mixed["launchTemplate"] if mixed else group["launchTemplate"]

    return {
        tag["value"]
        for group in resources.inputs("autoscaling/group:Group")
        for tag in group["tags"]
        if tag["key"] == layout.GROUP_TAG and f'"lt-{tag["value"]}"' in json.dumps(template(group))
    }


def revisions(resources):
    tags = (each["tagSpecifications"][0]["tags"] for each in resources.inputs("LaunchTemplate"))
    return {each[layout.GROUP_TAG]: each[layout.REVISION_TAG] for each in tags}


def in_cluster(resources):
    return {each.name for each in resources if each.type.startswith("kubernetes:")}


def test_a_group_launches_kops_machines_until_its_stage():
    assert launching_kops(declared("imported")) == {*SEATS, *OTHERS}
    assert launching_kops(declared("control-plane 1")) == {*SEATS[1:], *OTHERS}
    assert launching_kops(declared("control-plane 3")) == set()


def test_a_machine_that_has_moved_is_replaced_again_only_if_it_is_a_control_plane():
    first, last, finished = (
        revisions(declared(each)) for each in ("control-plane 1", "control-plane 3", "finished")
    )

    assert first == last
    assert {name for name in last if last[name] != finished[name]} == {*SEATS}


def test_moving_an_addon_replaces_no_worker():
    before, after = (revisions(declared("finished", *moved)) for moved in ((), ADDONS))

    assert [after[name] for name in OTHERS] == [before[name] for name in OTHERS]
    assert revisions(declared("finished", CLOUD_CONTROLLER)) == before


def test_an_addon_is_declared_only_once_it_has_moved_and_after_kops_own_has_made_way():
    moved = declared("finished", CLOUD_CONTROLLER)

    assert in_cluster(declared("control-plane 3")) == set()
    assert not declared("finished").of("Deployment")
    assert not moved.of("Release")
    assert moved.waits_for(moved.resource("Deployment"), moved.resource("AddonHandover"))
    assert declared("finished", *ADDONS).of("Release")


def test_an_addon_neither_moves_nor_comes_before_the_last_stage():
    with pytest.raises(KopsError, match='moves only at the stage "finished"'):
        declared("control-plane 3", CORE_DNS)
    with pytest.raises(KopsError, match=f"{CHARTS[-1]} cannot be installed while"):
        declared("imported", installed=tuple(each for each in ADDONS if each != CHARTS[-1]))
