"""What a NodeGroup declares, beside its cluster and in another stack."""

import base64
import json
import shutil
from functools import cache

import pulumi
import pytest

from pulumi_kops import Cluster, KopsError, NodeGroup, layout, load
from pulumi_kops.node.config import Provisioned, node_config
from pulumi_kops.node.user_data import StoredObject, user_data
from pulumi_kops.plan import record
from pulumi_kops.plan.answers import Account
from pulumi_kops.spec import Cluster as ClusterDocument
from pulumi_kops.spec import InstanceGroupSpec, Spec
from pulumi_kops.spec.workers import worker_problems, workers_part
from pulumi_kops.testing import run
from tests.manual import blocks
from tests.planning import STACKS, Declared, declared_by, example
from tests.releases.test_revisions import SPECS

EXPORTING, TEAMS, BESIDE = blocks("docs/node-groups.md", "python")
SECRETS = [
    {"name": role, "path": f"/etc/{role}", "roles": [role], "content": f"{role}'s secret"}
    for role in ("ControlPlane", "Node")
]
WHERE = {"name": "dev.example.com", "region": "us-east-1", "stack": "acme/platform/prod"}


def as_stored(cluster):
    stated = cluster.model_dump(mode="json", by_alias=True, exclude_unset=True, exclude_none=True)
    return ClusterDocument.model_validate(stated)


@pytest.mark.parametrize("path", [*SPECS.values(), *STACKS.glob("[a-z]*.yaml")], ids=str)
def test_the_workers_part_makes_the_same_machines_as_the_whole_spec(path):
    whole = load(path)
    part, stored = as_stored(workers_part(whole)), StoredObject("key", "1", "0")

    for group in whole.groups("Node"):
        alone = Spec(part, [group])
        told = [
            (
                node_config(spec, group, Provisioned("store")),
                user_data(spec, group, "store", stored, stored, "CA"),
                spec.subnets_of(group),
                spec.rolling_update_of(group),
            )
            for spec in (alone, whole)
        ]
        assert told[0] == told[1]
        assert [str(each) for each in worker_problems(alone) if not each.warning] == []


@cache
def offer():
    """The text that a cluster stores."""
    texts = []

    def program():
        handler = {"enabled": True, "enableSQSTerminationDraining": True}
        spec = example(fileAssets=SECRETS, kubelet={"maxPods": 60}, nodeTerminationHandler=handler)
        Cluster("dev", spec)._hosting.offer.text().apply(texts.append)

    declared_by(program)
    return texts[0]


def in_another_stack(stored=None, config=None, **where):
    body = base64.b64encode((stored or offer()).encode()).decode()
    exported = WHERE | {"account_id": "000000000000"} | where
    return run(
        lambda: exec(TEAMS, {}),
        config=config,
        lookups={"getObject": {"bodyBase64": body}},
        outputs={"acme/platform/prod": {"forNodeGroups": exported}},
    )


def test_the_export_is_no_secret_and_the_offer_has_nothing_of_the_control_plane(
    tmp_path, monkeypatch
):
    shutil.copy(STACKS / "dev.yaml", tmp_path / "prod.yaml")
    monkeypatch.chdir(tmp_path)

    declared = declared_by(lambda: exec(EXPORTING, {}))

    assert set(declared.exports["forNodeGroups"]) == {"name", "region", "account_id", "stack"}
    stored, last = declared.resource("BucketObjectv2", "prod-offer"), declared.of("NodeGroupsGone")
    assert declared.waits_for(stored, declared.resource("ControlPlaneRoll"))
    [last] = last.values()
    made = [each for each in declared if each.id and each != last]
    assert [each.name for each in made if not declared.waits_for(last, each)] == []
    assert "Node's secret" in offer()
    assert "ControlPlane's secret" not in offer()
    assert "privateKey" not in offer()


def test_another_stack_declares_its_own_group_and_nothing_of_the_cluster():
    declared = in_another_stack()

    kinds = sorted(each.type.split(":")[-1] for each in declared if each.type.startswith("aws:"))
    assert kinds == ["BucketObjectv2", "Group", "LaunchTemplate", "LifecycleHook"]
    group = declared.one("Group")
    tags = {each["key"]: each["value"] for each in group["tags"]}
    assert (group["name"], group["maxSize"]) == ("batch.dev.example.com", 10)
    assert tags[layout.NODE_GROUP_TAG].endswith("/project/test")
    assert tags[layout.AUTOSCALED_TAG] == "dev.example.com"
    assert declared.one("BucketObjectv2")["key"] == "config/node/batch.json"
    assert declared.one("BucketObjectv2")["contentBase64"] == "[secret]"
    assert declared.one("NodeGroup")["machineType"] == "m7i.large"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"config": {"aws:region": "eu-west-1"}}, "is in us-east-1, but the AWS provider"),
        ({"account_id": "210987654321"}, "is in AWS account 210987654321"),
        ({"name": None}, "is not what for_node_groups"),
        ({"stored": '{"format": 2}'}, "newer release"),
        ({"stored": '{"format": 1, "cluster": {"spec": {"new": "hush"}}}'}, "newer release"),
    ],
)
def test_a_wrong_export_or_provider_is_refused(changes, message):
    with pytest.raises(KopsError, match=message) as caught:
        in_another_stack(**changes)

    assert "hush" not in str(caught.value)


def test_beside_its_cluster_it_is_like_a_group_of_the_spec_and_waits_for_the_control_plane():
    own = {"role": "Node", "subnets": ["us-east-1a"], "taints": ["team=data:NoSchedule"]}
    settings = {"kubelet": {"maxPods": 60}, "fileAssets": SECRETS}

    def program():
        names = {"cluster": Cluster("dev", example(**settings)), "batch": InstanceGroupSpec(**own)}
        exec(BESIDE, names | {"NodeGroup": NodeGroup})

    outside = declared_by(program)
    inside = declared_by(lambda: Cluster("dev", example(groups={"batch": own}, **settings)))

    roll = outside.resource("NodeGroupRoll")
    expected = inside.one("WorkerRoll")["groups"]["batch"]["revision"]
    assert roll.inputs["groups"]["batch"]["revision"] == expected
    template = outside.resource("LaunchTemplate", "batch-template")
    assert outside.waits_for(template, outside.resource("ControlPlaneRoll"))
    assert not outside.waits_for(template, outside.resource("ApiReady"))
    assert outside.waits_for(roll, outside.resource("WorkerRoll"))
    assert not outside.of("NodeGroupsGone")


def beside(name="batch", cluster=None, **own):
    spec = InstanceGroupSpec.model_validate({"role": "Node", "subnets": ["us-east-1a"], **own})
    NodeGroup(name, {"cluster": Cluster("dev", cluster or example()), "spec": spec})


def test_a_first_preview_lists_it_though_its_ids_are_unknown():
    def program():
        beside(additionalSecurityGroups=[pulumi.Output.from_input(pulumi.UNKNOWN)])

    declared = Declared(record(program, Account("us-east-1"), for_policies=True))

    assert {"batch-group", "batch-template", "batch-roll"} <= {each.name for each in declared}


def test_what_only_the_cluster_could_honour_is_refused_all_at_once():
    own = {
        "iam": {"profile": "arn:aws:iam::123456789012:instance-profile/own"},
        "securityGroupOverride": "sg-1",
        "autoscalePriority": 3,
        "warmPool": {"enableLifecycleHook": True},
        "subnets": ["elsewhere"],
    }

    with pytest.raises(KopsError) as caught:
        declared_by(lambda: beside("nodes", **own))

    said = str(caught.value)
    assert [key for key in own if f"NodeGroup nodes: spec.{key}" not in said] == []
    assert "the cluster's spec has a group of this name" in said


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"role": "ControlPlane"}, "holds workers"),
        ({"manager": "Karpenter"}, "is an Auto Scaling group"),
        ({"name": "two words"}, "must suit a Node's label"),
        (
            {"cluster": example(groups={"nodes": {"securityGroupOverride": "sg-1"}})},
            "add a group of role Node without",
        ),
    ],
)
def test_a_group_that_could_not_join_is_refused(arguments, message):
    with pytest.raises(KopsError, match=message):
        declared_by(lambda: beside(**arguments))


def test_the_manuals_policy_names_the_objects_that_a_group_uses():
    [policy] = blocks("docs/node-groups.md", "json")
    named = json.dumps([each["Resource"] for each in json.loads(policy)["Statement"]])

    assert f"BUCKET/{layout.OFFER_KEY}" in named
    assert f"BUCKET/{layout.config_key('Node', 'GROUP')}" in named
    assert layout.SECRETS_PREFIX not in policy
