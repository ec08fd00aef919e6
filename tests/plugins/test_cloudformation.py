import json

import pytest

from tests.planning import example
from tests.plugins.support import TWO_POOLS, error, extended, planned, plugin, stack


def topic(**properties):
    return {"Topic": {"Type": "AWS::SNS::Topic", "Properties": properties}}


def template(**parts):
    [made] = extended(plugin(**stack(**parts))).plugins[0].stacks
    return json.loads(made.body.outline)


@pytest.mark.parametrize(
    ("written", "resolved", "parameters"),
    [
        ({"Ref": "VPC"}, None, ["VPC"]),
        ({"Ref": "AWS::Region"}, None, []),
        ({"Fn::GetAtt": ["Topic", "TopicName"]}, None, []),
        ({"Fn::GetAtt": ["IAMRoleEtcd", "Arn"]}, {"Ref": "IAMRoleEtcdArn"}, ["IAMRoleEtcdArn"]),
        ({"Fn::GetAtt": "SecurityGroupEtcd.GroupId"}, {"Ref": "SecurityGroupEtcd"}, None),
        ({"Fn::Sub": "${IAMRoleEtcd.Arn} ${!x}"}, {"Fn::Sub": "${IAMRoleEtcdArn} ${!x}"}, None),
        ({"Fn::Sub": ["${x}", {"x": {"Ref": "Subnet0"}}]}, None, ["Subnet0"]),
    ],
)
def test_references_to_the_cluster_become_parameters(written, resolved, parameters):
    body = template(resources=topic(), outputs={"Out": {"Value": written}})

    assert body["Outputs"]["Out"]["Value"] == (resolved or written)
    assert parameters in (None, list(body.get("Parameters", {})))


def test_depending_on_the_cluster_moves_from_the_resource_to_its_stack():
    resources = {"Topic": {"Type": "AWS::SNS::Topic", "DependsOn": "IAMRoleWorker"}}

    body = template(resources=resources)

    assert body["Resources"] == {"Topic": {"Type": "AWS::SNS::Topic"}}
    assert list(body["Parameters"]) == ["IAMRoleWorker"]


@pytest.mark.parametrize(
    ("resources", "words"),
    [
        (topic(Name={"Ref": "IAMRoleWorkers"}), "did you mean IAMRoleWorker?"),
        (topic(Name={"Ref": "PrivateSubnets"}), "neither in this stack"),
        (topic(Name={"Fn::GetAtt": ["VPC", "CidrBlock"]}), "no attribute 'CidrBlock'"),
        (topic(Name="x" * 51_200), "takes 51,200"),
        (topic(Name="{{ quote 1 }}"), "not JSON"),
        ({"Topic": {}}, "has no Type"),
        ({"my-topic": {"Type": "AWS::SNS::Topic"}}, "logical id"),
    ],
)
def test_a_stack_that_cloudformation_would_refuse_is_refused_first(resources, words):
    assert words in str(error(plugin(**stack(resources=resources))))


def test_a_private_key_stays_out_of_stacks():
    keys = {"keypairs": [{"name": "k", "duration": "24h"}]}
    resources = topic(Name="{{ readFile `credentials/k-key.pem` | b64enc }}")

    assert "private key" in error(plugin(pki=keys, **stack(resources=resources))).reason


@pytest.fixture(scope="module")
def resources():
    stacks = {
        kind: {"resources": {"content": json.dumps(topic(Name={"Ref": name}))}}
        for kind, name in {
            "root": "GroupNodes",
            "network": "Subnets",
            "etcd": "SecurityGroupEtcd",
            "controlPlane": "IAMRoleController",
            "nodePool": "IAMInstanceProfileWorker",
        }.items()
    }
    return planned(plugin(cloudformation={"stacks": stacks}), spec=TWO_POOLS)


def test_there_is_a_stack_of_each_kind_and_one_for_each_pool(resources):
    assert {name.removeprefix("dev-plugin-demo-") for name in resources.of("Stack")} == {
        *("root", "network", "etcd", "controlPlane"),
        *("nodePool-nodes", "nodePool-batch"),
    }


def test_a_stack_gets_no_tag_without_a_value():
    spec = example(cloudLabels={"team": "web", "empty": ""})

    declared = planned(plugin(**stack(resources={"Q": {"Type": "AWS::SQS::Queue"}})), spec=spec)

    assert declared.one("Stack")["tags"].keys() & {"team", "empty"} == {"team"}


def test_parameters_hold_the_clusters_resources(resources):
    given = {k: v for each in resources.inputs("Stack") for k, v in each["parameters"].items()}

    assert given["IAMRoleController"] == "masters.dev.example.com"
    assert given["GroupNodes"] == "nodes.dev.example.com"
    assert given["Subnets"] == resources.one("Group", "dev-nodes-group")["vpcZoneIdentifiers"][0]


def test_a_group_waits_for_its_stacks_except_those_that_wait_for_a_group(resources):
    needed = resources.of("InstanceGroup")["dev-nodes"].dependencies

    assert {urn.partition("::dev-plugin-demo-")[2] for urn in needed} - {""} == {
        "network",
        "etcd",
        "controlPlane",
        "nodePool-nodes",
    }
