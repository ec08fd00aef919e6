import copy
import functools
import json
from types import SimpleNamespace

import botocore.session
import pulumi
import pulumi_aws as aws
import pytest
import yaml

from pulumi_kops import Cluster, KopsError, layout
from pulumi_kops.addons import Provisioned, addons_of
from pulumi_kops.lifecycle import step
from pulumi_kops.lifecycle.tags import RunningTagsProvider
from pulumi_kops.ops.retagging import Labels, retag
from pulumi_kops.testing import run
from tests.manual import blocks
from tests.planning import example

NAME = "test.example.com"
OWNED = {layout.CLUSTER_TAG: NAME, layout.OWNERSHIP_TAG_PREFIX + NAME: "owned"}
HANDLE = {"name": NAME, "region": "us-east-1", "account_id": "1", "bucket": "store", "settings": {}}
DRIVERS = {**OWNED, "ebs.csi.aws.com/cluster": "true"}


@functools.cache
def clients():
    session = botocore.session.Session()
    return {
        name: session.create_client(name, "us-east-1")
        for name in ("ec2", "autoscaling", "elb", "elbv2")
    }


@pytest.fixture
def cluster(ec2, monkeypatch):
    made = SimpleNamespace(name=NAME, aws=SimpleNamespace(**clients()), say=lambda line: None)
    monkeypatch.setattr(step, "Connection", lambda handle, say: made)
    return made


def launch(ec2, group="nodes", **labels):
    """A machine, its disk and its interface."""
    ids = [f"{kind}-{len(ec2.tags):08x}" for kind in ("i", "vol", "eni")]
    ec2.tags |= {id_: {**OWNED, layout.GROUP_TAG: group, **labels} for id_ in ids}
    return ids


def labels_of(ec2, ids):
    return [{k: v for k, v in ec2.tags[id_].items() if k.isalpha() and k.islower()} for id_ in ids]


def nodes(**labels):
    return Labels(groups={"nodes": labels})


def test_a_new_a_changed_and_a_removed_label_follow_and_others_tags_stay(ec2, cluster):
    ids = launch(ec2, team="web", stage="beta", backup="daily")

    retag(cluster, nodes(team="shop", payer=""), before=nodes(team="web", stage="beta"))

    assert labels_of(ec2, ids) == [{"team": "shop", "payer": "", "backup": "daily"}] * 3


def test_a_removed_label_stays_where_somebody_gave_it_another_value(ec2, cluster):
    ids = launch(ec2, stage="theirs")

    retag(cluster, nodes(), before=nodes(stage="beta"))

    assert labels_of(ec2, ids) == [{"stage": "theirs"}] * 3


def test_a_label_that_no_update_recorded_goes_if_it_came_from_an_earlier_template(ec2, cluster):
    ours = {layout.VERSION_TAG: "1.34.3", layout.NODE_LABEL_TAG_PREFIX + "disk": "ssd"}
    ec2.templates["lt"] = [{"stage": "beta", "transform": "x", **ours}, {"transform": "x"}]
    ec2.groups["nodes"] = {
        "Tags": [{"Key": layout.GROUP_TAG, "Value": "nodes"}],
        "LaunchTemplate": {"LaunchTemplateId": "lt", "Version": "2"},
    }
    ids = launch(ec2, **ec2.templates["lt"][0])
    ec2.tags[ids[0]] |= {"aws:ec2launchtemplate:id": "lt", "aws:ec2launchtemplate:version": "1"}

    retag(cluster, nodes(), before=Labels())

    assert labels_of(ec2, ids) == [{"transform": "x"}] * 3
    assert ours.items() <= ec2.tags[ids[0]].items()


def test_what_controllers_made_gets_the_clusters_labels_and_nothing_else_is_touched(ec2, cluster):
    made = {
        "vol-a": {**DRIVERS, "stage": "beta"},
        "snap-a": {**DRIVERS, "CSIVolumeSnapshotName": "s"},
        "eni-a": {layout.CLUSTER_TAG: NAME},
    }
    launch(ec2, "another-stacks")
    ec2.tags |= {
        "vol-b": {layout.CLUSTER_TAG: NAME},  # made by hand, to be mounted
        "vol-c": {**OWNED, layout.GROUP_TAG: "nodes", layout.ETCD_TAG_PREFIX + "main": "a/a"},
        "snap-b": dict(DRIVERS),  # a backup tool's
        "i-b": {layout.GROUP_TAG: "nodes", layout.CLUSTER_TAG: "other.example.com"},
    }
    others = copy.deepcopy(ec2.tags)
    ec2.tags |= made
    wanted = Labels(groups={"nodes": {"team": "web"}}, controllers={"team": "all"})

    retag(cluster, wanted, before=Labels(controllers={"stage": "beta"}))

    assert labels_of(ec2, made) == [{"team": "all"}] * 3
    assert {id_: ec2.tags[id_] for id_ in others} == others


def test_a_volume_keeps_the_value_that_its_storage_class_gave_it(ec2, cluster):
    ec2.tags |= {"vol-a": {**DRIVERS, "team": "db"}, "vol-b": {**DRIVERS, "team": "all"}}
    wanted = Labels(controllers={"team": "web", "payer": "shop"})

    retag(cluster, wanted, before=Labels(controllers={"team": "all"}))

    assert labels_of(ec2, ec2.tags) == [{"team": team, "payer": "shop"} for team in ("db", "web")]


def serve(ec2, **labels):
    """What the cloud controller makes for a Service of each kind."""
    balancers = ["classic-a", "nlb-a", "tg-a"]
    ec2.tags |= {id_: {**OWNED, "kubernetes.io/service-name": "a/b", **labels} for id_ in balancers}
    ec2.tags["sg-a"], ec2.names["sg-a"] = {**OWNED, **labels}, "k8s-elb-a"
    return [*balancers, "sg-a"]


def test_the_cloud_controllers_load_balancers_get_the_clusters_labels_and_no_others_do(
    ec2, cluster
):
    launch(ec2)
    theirs = {layout.OWNERSHIP_TAG_PREFIX + "other": "owned", "kubernetes.io/service-name": "a/b"}
    ec2.tags |= {
        "classic-b": theirs,
        "nlb-b": {**OWNED, layout.LOAD_BALANCER_TAG: "api"},
        "nlb-c": {layout.CLUSTER_TAG: NAME, "elbv2.k8s.aws/cluster": NAME},
        "sg-b": dict(OWNED),
    }
    ec2.names["sg-b"] = f"nodes.{NAME}"
    others = copy.deepcopy(ec2.tags)
    made = serve(ec2, stage="beta", team="annotated")

    retag(
        cluster,
        Labels(controllers={"team": "all", "payer": "shop"}),
        Labels(controllers={"stage": "beta"}),
    )

    assert labels_of(ec2, made) == [{"team": "annotated", "payer": "shop"}] * 4
    assert {id_: ec2.tags[id_] for id_ in others} == others


def test_a_load_balancer_that_has_just_gone_holds_up_no_other(ec2, cluster):
    launch(ec2)
    made = serve(ec2)
    ec2.tags["nlb-gone"], ec2.vanishing = dict(ec2.tags["nlb-a"]), {"nlb-gone"}

    retag(cluster, Labels(controllers={"team": "all"}), before=Labels())

    assert labels_of(ec2, made) == [{"team": "all"}] * 4


@pytest.mark.usefixtures("cluster")
def test_after_a_refresh_an_update_tags_the_load_balancers_of_new_services(ec2):
    provider, tags = RunningTagsProvider(), {"team": "web"}
    inputs = {"handle": HANDLE, "labels": {"groups": {"nodes": tags}, "controllers": tags}}
    launch(ec2, **tags)
    made = serve(ec2)

    refreshed = provider.read("", inputs).outs
    assert provider.diff("", refreshed, inputs).changes
    updated = provider.update("", refreshed, inputs).outs

    assert labels_of(ec2, made) == [tags] * 4
    assert provider.read("", updated).outs == inputs


def test_calls_are_batched_and_a_second_run_changes_nothing(ec2, cluster):
    for _ in range(2000):
        launch(ec2, stage="beta")

    for _ in range(2):
        retag(cluster, nodes(team="web"), before=nodes(stage="beta"))

    assert labels_of(ec2, ec2.tags) == [{"team": "web"}] * 6000
    assert (ec2.calls["CreateTags"], ec2.calls["DeleteTags"]) == (12, 12)
    assert ec2.calls.total() == 24 + 2 * 10


def test_a_disk_that_has_just_gone_holds_up_no_other(ec2, cluster):
    first, second = launch(ec2), launch(ec2)
    ec2.vanishing = {first.pop(1)}

    retag(cluster, nodes(team="web"), before=Labels())

    assert labels_of(ec2, [*first, *second]) == [{"team": "web"}] * 5


def test_a_resource_with_no_room_is_named_after_the_others_are_tagged(ec2, cluster):
    machine, *rest = launch(ec2)
    ec2.tags[machine] |= {f"theirs-{n}": "" for n in range(47)}

    with pytest.raises(KopsError, match=f"{machine} would have 51"):
        retag(cluster, nodes(team="web"), before=Labels())

    assert labels_of(ec2, rest) == [{"team": "web"}] * 2


@pytest.mark.usefixtures("cluster")
def test_after_a_refresh_an_update_puts_back_a_tag_that_was_removed_by_hand(ec2):
    provider, ids = RunningTagsProvider(), launch(ec2, team="web")
    inputs = {"handle": HANDLE, "labels": {"groups": {"nodes": {"team": "web"}}}}
    assert provider.read("", inputs).outs == inputs
    del ec2.tags[ids[1]]["team"]

    refreshed = provider.read("", inputs).outs
    assert provider.diff("", refreshed, inputs).changes
    updated = provider.update("", refreshed, inputs).outs

    assert labels_of(ec2, ids) == [{"team": "web"}] * 3
    assert not provider.diff("", updated, inputs).changes


def test_the_manuals_tags_reach_templates_groups_and_running_machines_by_rank():
    config, cluster, group = map(yaml.safe_load, blocks("docs/tags.md", "yaml")[:3])
    spec = example(groups={"nodes": group["spec"]}, **cluster["spec"])
    shared = {"cost-center": "4711", "owner": "platform", "environment": "production"}
    wanted = shared | {"owner": "shop"}

    declared = run(lambda: Cluster("dev", spec), config=config["config"])

    kinds = declared.one("LaunchTemplate", "dev-nodes-template")["tagSpecifications"]
    scaled = {
        each["key"]: each["value"] for each in declared.one("Group", "dev-nodes-group")["tags"]
    }
    assert [wanted.items() <= each["tags"].items() for each in kinds] == [True] * 3
    assert wanted.items() <= scaled.items()
    assert declared.one("RunningTags")["labels"] == {
        "groups": {"control-plane-a": shared, "nodes": wanted},
        "controllers": shared,
    }


def under_provider(tags):
    def program():
        provider = aws.Provider("own", region="us-east-1", default_tags={"tags": tags})
        Cluster("dev", example(), pulumi.ResourceOptions(providers=[provider]))

    return run(program)


def test_a_providers_tags_reach_the_ebs_driver_but_never_take_the_place_of_ours():
    declared = under_provider({"payer": "shop", "Name": "x", "k8s.io/role/master": "1"})

    assert declared.one("RunningTags")["labels"]["groups"]["nodes"] == {"payer": "shop"}
    assert '"payer": "shop"' in json.dumps(declared.inputs("Release"))


def test_more_default_tags_than_a_machine_can_have_are_refused():
    with pytest.raises(KopsError, match=r"defaultTags its machines would have 5\d tags"):
        under_provider({f"key{n}": "" for n in range(42)})


@pytest.mark.parametrize("network", [{"amazonvpc": {}}, {"cilium": {"ipam": "eni"}}])
def test_default_tags_go_to_each_controller_unless_it_would_not_start_with_them(network):
    on = {"enabled": True}
    spec = example(networking=network, awsLoadBalancerController=on, certManager=on)
    fatal = {"CSIVolumeName": "x", "ingress.k8s.aws/stack": "x"}

    addons = addons_of(spec, Provisioned(default_tags={"payer": "shop", **fatal}))

    values = {each.name: str(each.releases[0].values) for each in addons if each.releases}
    with_flags = {"aws-ebs-csi-driver", "aws-load-balancer-controller"}
    assert {name for name in values if "payer" in values[name]} == {*with_flags, *network}
    assert [key for key in fatal for name in with_flags if key in values[name]] == []


@pytest.mark.parametrize(("value", "warned"), [("shop: web", True), ("shop:web", False)])
def test_a_tag_that_a_controller_cannot_be_given_is_warned_of(monkeypatch, value, warned):
    said = []
    monkeypatch.setattr(pulumi.log, "warn", lambda text, **_: said.append(text))

    run(lambda: Cluster("dev", example(cloudLabels={"owner": value})))

    assert any("aws-ebs-csi-driver" in text and "'owner'" in text for text in said) == warned
