import json
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace

import pytest

from pulumi_kops import layout
from pulumi_kops.agent import disk, paths
from pulumi_kops.agent.aws.s3 import Stored
from pulumi_kops.agent.aws.session import Session
from pulumi_kops.agent.config import LiveObjects
from pulumi_kops.agent.errors import Waiting
from pulumi_kops.agent.kube import addons, labels
from pulumi_kops.agent.protocol import Address
from tests.agent.support import CLUSTER, config_of

BOTH = ("coredns", "kube-proxy")


class Api:
    def __init__(self, events=()):
        self.events, self.written, self.receipt = events, [], None

    def find(self, _):
        return self.receipt

    def call(self, method, path, body):
        self.written.append((path, body))
        self.receipt = body

    @contextmanager
    def open(self, *_, **__):
        yield map(json.dumps, self.events)


@pytest.fixture
def apply(monkeypatch):
    """A control plane's turn at the cluster-wide objects; gives the kubectl commands it ran."""
    server, ran = Api(), []
    disk.write(paths.BOOT, json.dumps({"config": {"key": "", "version": ""}}))
    monkeypatch.setattr(addons, "api", lambda *_: server)
    monkeypatch.setattr(addons, "_kubectl", lambda *words: ran.append(words[0]))

    def turn(version, written, peers=(), from_kubeadm=BOTH, leads=True, live=None):
        config = config_of("cp", cluster={"kubernetesVersion": version})
        stored = live and Stored(LiveObjects(digest=live), "", 0)
        bucket = SimpleNamespace(get=lambda *_: Stored(b"", "", written), read=lambda *_: stored)
        kubeadm = SimpleNamespace(addon=lambda _: "", phase=lambda *_: "")
        own = replace(config.addons, from_kubeadm=from_kubeadm)
        keeper = addons.AddonKeeper(SimpleNamespace(config=config, bucket=bucket), own, kubeadm)
        ran.clear()
        keeper.keep([Address("i", "", each, {}) for each in peers], leads=leads)
        return list(ran)

    return turn


def test_objects_are_applied_once_for_each_config(apply):
    assert [apply("1.33.4", 1), apply("1.33.4", 2), apply("1.33.5", 3)] == [
        ["apply"],
        [],
        ["apply"],
    ]


def test_only_a_new_cluster_leaves_the_first_turn_to_one_control_plane(apply, monkeypatch):
    with pytest.raises(Waiting):
        apply("1.33.4", 1, leads=False)
    with monkeypatch.context() as later:
        later.setattr(addons, "_FIRST_TURN_SECONDS", -1)
        assert apply("1.33.4", 1, leads=False) == ["apply"]

    assert apply("1.33.5", 2, leads=False) == ["apply"]


def test_an_upgrade_waits_for_the_last_api_server_and_an_old_machine_never_undoes_it(apply):
    apply("1.33.4", 1)

    assert apply("1.34.3", 2, peers=["1.34.3", "1.33.4"]) == []
    assert apply("1.34.3", 2, peers=["1.34.3", "1.34.3"]) == ["apply"]
    assert apply("1.33.4", 1) == []


def test_live_objects_are_applied_once_for_each_change_and_never_by_an_old_machine(apply):
    apply("1.34.3", 2)

    assert [apply("1.34.3", 2, live=each) for each in "aab"] == [["apply"], [], ["apply"]]
    assert apply("1.34.2", 1, live="c") == []


def test_an_addon_that_is_turned_off_is_removed(apply):
    apply("1.34.3", 1)

    assert apply("1.34.3", 2, from_kubeadm=("coredns",)) == ["apply", "delete"]


def test_a_node_gets_the_labels_of_its_instance_and_a_stranger_none(moto):
    def launch(cluster):
        own = {layout.CLUSTER_TAG: cluster, layout.GROUP_TAG: "nodes"}
        own[f"{layout.NODE_LABEL_TAG_PREFIX}node-role.kubernetes.io/node"] = ""
        tags = [
            {"ResourceType": "instance", "Tags": [{"Key": k, "Value": v} for k, v in own.items()]}
        ]
        made = moto("ec2").run_instances(
            ImageId="ami-1", MinCount=1, MaxCount=1, TagSpecifications=tags
        )
        return made["Instances"][0]["InstanceId"]

    names = ["virtual-node", launch("other.example.com"), launch(CLUSTER)]
    server = Api({"type": "ADDED", "object": {"metadata": {"name": name}}} for name in names)

    labels.label_new_nodes(server, Session(), CLUSTER)

    expected = {layout.GROUP_TAG: "nodes", "node-role.kubernetes.io/node": ""}
    assert server.written == [(f"/api/v1/nodes/{names[2]}", {"metadata": {"labels": expected}})]
