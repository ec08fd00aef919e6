"""What `Cluster` declares for its add-ons."""

import json
import re

import pytest

from pulumi_kops.plan import plan
from tests.addons.support import EVERYTHING, GPU_NODES
from tests.addons.test_permissions import LONG_NAME
from tests.planning import Declared
from tests.spec.support import loaded

WEBHOOK = "https://hooks.example.com/secret"
OWN = {
    "apiVersion": "v1",
    "kind": "Secret",
    "metadata": {"name": "a"},
    "stringData": {"k": WEBHOOK},
}


@pytest.fixture(scope="module")
def everything():
    handler = {"webhookURL": WEBHOOK, "enableRebalanceDraining": True}
    cluster = EVERYTHING | {"nodeTerminationHandler": handler}
    return Declared(plan(loaded(cluster=cluster, nodes=GPU_NODES, name=LONG_NAME, more=[OWN])))


def release(declared, name):
    [found] = (each for each in declared.of("Release").values() if each.inputs["name"] == name)
    return found


def test_names_in_the_state_stay_as_they_are(everything):
    prefix = re.escape(next(iter(everything.of("Cluster"))))
    inside = (each for each in everything if "ClusterAddon$" in each.urn)

    assert {re.sub(f"^{prefix}-", "", each.name) for each in inside} == {
        "aws-ebs-csi-driver-release",
        "aws-ebs-csi-driver-release-ebs-csi-controller",
        "aws-load-balancer-controller-release",
        "aws-node-termination-handler-release",
        "aws-node-termination-handler-release-aws-node-termination-handler",
        "cert-manager-release",
        "cilium-release",
        "cluster-autoscaler-release",
        "dcgm-exporter-release",
        "external-dns-release",
        "external-dns-release-external-dns",
        "metrics-server-release",
        "node-local-dns-kube-system/node-local-dns",
        "node-problem-detector-release",
        "nvidia-device-plugin-nvidia",
        "nvidia-device-plugin-release",
        "objects-a",
        "pod-identity-webhook-release",
        "snapshot-controller-release",
        "storage-class-kops-csi-1-21",
    }


def test_workers_boot_without_waiting_for_an_addon(everything):
    addons = {each.urn for each in everything if "ClusterAddon" in each.urn}

    for group in everything.of("InstanceGroup").values():
        assert not addons & set(group.dependencies)


def test_a_release_whose_pods_need_a_patch_is_awaited_by_the_patch(everything):
    volumes = release(everything, "aws-ebs-csi-driver")
    [patch] = (
        p for p in everything.of("DeploymentPatch").values() if volumes.urn in p.dependencies
    )

    assert volumes.inputs["skipAwait"]
    assert patch.inputs["spec"] == {"template": {"spec": {"hostNetwork": True}}}
    assert "pulumi.com/skipAwait" not in patch.inputs["metadata"]["annotations"]
    assert not release(everything, "cilium").inputs["skipAwait"]


def test_secrets_are_masked(everything):
    assert WEBHOOK not in json.dumps([each.inputs for each in everything])


def test_only_the_clusters_rules_write_to_the_handlers_queue(everything):
    [queue] = everything.of("Queue").values()
    [statement] = json.loads(queue.inputs["policy"])["Statement"]
    rules = {rule["name"] for rule in everything.inputs("EventRule")}
    handler = release(everything, "aws-node-termination-handler")

    assert len(rules) == 5
    assert rules == {
        arn.rpartition("/")[2] for arn in statement["Condition"]["ArnEquals"]["aws:SourceArn"]
    }
    assert {target["arn"] for target in everything.inputs("EventTarget")} == {queue.outputs["arn"]}
    assert queue.urn in handler.dependencies


def test_the_queue_and_its_rules_fit_their_limits_under_a_long_name(everything):
    assert re.fullmatch(r"[\w-]{1,80}", everything.one("Queue")["name"])
    assert all(len(rule["name"]) <= 64 for rule in everything.inputs("EventRule"))


def test_only_workers_wait_for_their_drain(everything):
    assert everything.one("LifecycleHook")["autoscalingGroupName"] == f"nodes.{LONG_NAME}"


def test_the_autoscaler_names_the_groups_as_aws_does(everything):
    [scaled] = release(everything, "cluster-autoscaler").inputs["values"]["autoscalingGroups"]

    assert scaled["name"] in {
        group["name"] for group in everything.inputs("autoscaling/group:Group")
    }


def test_a_handler_on_every_node_needs_nothing_on_aws():
    cluster = {"nodeTerminationHandler": {"enableSQSTerminationDraining": False}}
    declared = Declared(plan(loaded(cluster=cluster)))

    assert release(declared, "aws-node-termination-handler")
    assert not any(map(declared.of, ("Queue", "EventRule", "LifecycleHook")))
