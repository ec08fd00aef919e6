"""What a cluster declares for Karpenter's groups.

An API server with the definitions of Karpenter 1.14.1 has accepted the objects in `golden`. When
they change, apply them to one again. A change in `template`, or in a node class, also has Karpenter
replace every user's machines.
"""

import json
import re
from functools import cache
from pathlib import Path

import pytest
import yaml

from pulumi_kops import layout
from pulumi_kops.cluster import machines
from pulumi_kops.lifecycle.held import HeldProvider
from pulumi_kops.node.config import Provisioned, node_config
from pulumi_kops.node.user_data import StoredObject, user_data
from pulumi_kops.plan import plan
from tests.addons.support import IPV6, ON, OWN_ROLES, installed
from tests.golden import assert_golden_folder
from tests.karpenter.support import KARPENTER, pool, with_pool
from tests.manual import blocks
from tests.planning import Declared, planned
from tests.policy import support as policy
from tests.spec.support import document, loaded

GOLDEN = Path(__file__).with_name("golden")
KINDS = ("EC2NodeClass", "NodePool")
IDS = {"image": "ami-1", "InstanceProfile": "nodes", "SecurityGroup": "sg-1", "Subnet": "subnet-1"}
STAND_IN = rf"<(?:\w+ of )?({'|'.join(IDS)}) [^>]+>"
SSH_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIA"
BY_SIZE = {
    "cpu": {"min": 2, "max": 16},
    "memory": {"min": "4Gi"},
    "excludedInstanceTypes": ["t3.*", "*.metal", "m5.large"],
}
CLUSTERS = {
    "plain": ({"networking": {"amazonvpc": {}}, "clusterAutoscaler": ON}, [pool()]),
    "varied": (
        {"networking": {"cilium": {}}, "containerd": {"nvidiaGPU": ON}, "cloudLabels": {"a": "b"}},
        [
            pool(
                "spot",
                maxSize=20,
                autoscalePriority=10,
                maxInstanceLifetime="168h",
                mixedInstancesPolicy={"onDemandAboveBase": 0, "instanceRequirements": BY_SIZE},
                nodeLabels={"node-role.kubernetes.io/batch": "", "example.com/team": "a"},
                taints=["dedicated=batch:NoSchedule"],
                rollingUpdate={"maxSurge": "25%"},
            ),
            pool(
                "fixed",
                minSize=3,
                maxSize=3,
                machineType="m8g.large",
                tenancy="dedicated",
                instanceProtection=True,
                detailedInstanceMonitoring=True,
                additionalSecurityGroups=["sg-0123abcd"],
                rootVolumeEncryptionKey="alias/disks",
                volumes=[{"device": "/dev/xvdd", "size": 200, "type": "io2", "iops": 4000}],
                volumeMounts=[{"device": "/dev/xvdd", "path": "/var/lib/kubelet"}],
                kubelet={"maxPods": 50, "kubeReserved": {"memory": "1Gi"}},
                rollingUpdate={"drainAndTerminate": False},
            ),
            pool(
                "gpu",
                machineType="g6.xlarge",
                mixedInstancesPolicy={"instanceRequirements": {"cpu": {"min": 4}}},
                nodeLabels={"karpenter.sh/capacity-type": "spot"},
                iam={"profile": "arn:aws:iam::123456789012:instance-profile/team/gpu"},
            ),
        ],
    ),
    "ipv6": (
        IPV6 | {"networking": {"calico": {}}, "nodeTerminationHandler": {"enabled": False}},
        [pool("ipv6")],
    ),
}


@cache
def declared(case="plain"):
    cluster, groups = CLUSTERS[case]
    return Declared(plan(loaded(cluster=KARPENTER | cluster, more=groups)))


def held(**changes):
    return Declared(plan(with_pool(CLUSTERS["plain"][0] | changes))).one("Held")


def test_the_objects_are_those_of_the_golden_files():
    """Bar what changes with every release, and reaches a node class only with a new revision."""
    texts = {}
    for case in CLUSTERS:
        text = json.dumps([each for kind in KINDS for each in declared(case).inputs(kind)])
        objects = json.loads(re.sub(STAND_IN, lambda m: IDS[m[1]], text))
        for spec in (each["spec"] for each in objects if "userData" in each["spec"]):
            spec["userData"], spec["tags"][layout.REVISION_TAG] = "#cloud-config", "0"
        texts[f"{case}.yaml"] = yaml.safe_dump_all(objects)

    assert_golden_folder(GOLDEN, texts)


def test_the_group_has_no_auto_scaling_group_and_no_part_in_what_serves_those():
    resources = declared()
    scaled = resources.one("Release", "test-cluster-autoscaler-release")["values"]

    assert [r.name for r in resources if r.type.startswith("aws:") and "flex" in r.name] == [
        "test-flex-config"
    ]
    assert [each["name"] for each in scaled["autoscalingGroups"]] == ["nodes.test.example.com"]


def test_the_objects_follow_the_control_plane_and_karpenter_and_no_addon_that_needs_a_worker():
    resources = declared("varied")
    node_class, node_pool = (resources.resource(kind, "test-spot-spot") for kind in KINDS)
    releases = resources.of("Release")

    assert resources.waits_for(node_class, resources.resource("ControlPlaneRoll"))
    assert resources.waits_for(node_pool, node_class)
    assert resources.waits_for(resources.resource("WorkerRoll"), node_pool)
    assert [name for name, each in releases.items() if resources.waits_for(node_pool, each)] == [
        "test-karpenter-karpenter-crd",
        "test-karpenter-release",
    ]


def test_a_node_registers_with_the_taint_that_karpenter_takes_away():
    spec = with_pool()

    def taints(group):
        config = json.loads(node_config(spec, spec.group(group), Provisioned("bucket")))
        return [each["key"] for each in config["kubelet"]["config"]["registerWithTaints"]]

    assert (taints("flex"), taints("nodes")) == (["karpenter.sh/unregistered"], [])


def test_the_ssh_key_comes_by_user_data():
    key = document("SSHCredential", "admin", {"publicKey": f"{SSH_KEY} me@home"})
    spec, stored = loaded(cluster=KARPENTER, more=[pool(), key]), StoredObject("a", "1", "0")

    def keys(group):
        made = user_data(spec, spec.group(group), "bucket", stored, stored, "CA")
        return yaml.safe_load(made).get("ssh_authorized_keys")

    assert (keys("flex"), keys("nodes")) == ([SSH_KEY], None)


def test_only_a_change_that_rolls_other_groups_reaches_the_node_class(monkeypatch):
    def reaches(after):
        assert after["value"] != before["value"]
        return HeldProvider().diff("held", before, after).changes

    before = declared().one("Held")
    monkeypatch.setattr(machines, "agent_archive", lambda: b"the next release")

    assert not reaches(held(cloudLabels={"team": "a"}))
    assert reaches(held(kubernetesVersion="1.34.4"))


@pytest.mark.parametrize(("case", "handler"), [("plain", True), ("ipv6", False)])
def test_one_controller_reads_the_interruption_queue(case, handler):
    resources = declared(case)
    settings = resources.one("Release", "test-karpenter-release")["values"]["settings"]

    assert settings.get("interruptionQueue") == (
        None if handler else resources.one("Queue")["name"]
    )
    assert len(resources.of("LifecycleHook")) == handler


def test_with_a_role_of_its_own_karpenter_leaves_the_machines_network():
    def values(cluster):
        return installed(with_pool(cluster))["karpenter"].releases[1].values

    assert (values({})["hostNetwork"], values(OWN_ROLES)["hostNetwork"]) == (True, False)


def test_policies_judge_a_node_class():
    lax = {
        "instanceMetadata": {"httpTokens": "optional", "httpPutResponseHopLimit": 3},
        "rootVolumeEncryption": False,
    }
    groups = {"nodes": {"manager": "Karpenter", "machineType": "t3.medium"}}
    groups["lax"] = {"role": "Node", "manager": "Karpenter", "zones": ["us-east-1a"], **lax}
    resources = policy.cluster(karpenter=ON, groups=groups)

    for rule in ("imds-v1", "imds-hop-limit", "unencrypted-disk"):
        assert policy.found(rule, resources) == ["dev-lax-lax"], rule
    assert policy.found("allowed-instance-types", resources, allowed=["t3.*"]) == ["dev-lax-lax"]


def test_the_manuals_example_gives_two_node_pools():
    cluster, *groups = yaml.safe_load_all("\n---\n".join(blocks("docs/karpenter.md", "yaml")))
    specs = {each["metadata"]["name"]: each["spec"] for each in groups}

    pools = planned(groups=specs, **cluster["spec"]).inputs("NodePool")

    assert {each["metadata"]["name"] for each in pools} == {"flexible", "spot"}
