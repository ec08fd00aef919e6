import ast
import io
import json
import subprocess
import sys
import tomllib
import zipfile

import pytest

from pulumi_kops.agent import records
from pulumi_kops.node.archive import agent_archive
from pulumi_kops.node.config import Provisioned, node_config
from pulumi_kops.node.contributions import Contributions, combined
from pulumi_kops.node.defaults import CRI
from tests.agent.support import config_of
from tests.spec.support import PUBLIC_A, document, loaded

PROVISIONED = Provisioned("bucket", "Z1", ("nodes",), "https://issuer.example.com")


def configs(**changes):
    spec = loaded(**changes)
    return {name: node_config(spec, spec.group(name), PROVISIONED) for name in ("cp", "nodes")}


def test_growth_changes_no_existing_groups_config():
    members = [
        {"name": n, "instanceGroup": g} for n, g in zip("abc", ("cp", "b", "c"), strict=True)
    ]
    cluster = {
        "subnets": [
            PUBLIC_A,
            *({"name": n, "zone": f"eu-west-1{n}", "type": "Public"} for n in "bc"),
        ],
        "etcdClusters": [{"name": "main", "etcdMembers": members}],
    }
    more = [document("InstanceGroup", n, {"role": "Master", "subnets": [n]}) for n in "bc"]
    more.append(document("InstanceGroup", "more", {"role": "Node", "subnets": ["c"]}))
    nodes = {"minSize": 7, "maxSize": 9, "subnets": ["a", "b"]}

    assert configs(cluster=cluster, nodes=nodes, more=more) == configs()


def test_a_setting_of_the_control_plane_changes_no_workers_config():
    before, after = configs(), configs(cluster={"additionalSans": ["k8s.example.com"]})

    assert before["nodes"] == after["nodes"]
    old, new = json.loads(before["cp"]), json.loads(after["cp"])
    assert [key for key in old if old[key] != new[key]] == ["controlPlane"]


def test_a_worker_is_told_nothing_of_the_control_plane():
    worker = json.loads(configs()["nodes"])

    assert not any(worker[key] for key in ("controlPlane", "etcd", "joiningRoles", "apiRecord"))
    assert not {"etcd", "kubeadm", "kubectl"} & {each["name"] for each in worker["downloads"]}


def test_the_agent_reads_back_what_was_written_and_skips_what_it_does_not_know():
    config = config_of("cp")
    newer = json.dumps(json.loads(records.dumps(config)) | {"future": 1})

    assert records.loads(type(config), newer) == config


def test_the_kubelet_is_never_asked_to_set_a_reserved_label():
    own = ("team", "node.kubernetes.io/pool", "notk8s.io/x", "a.kubelet.kubernetes.io/x")
    reserved = ("node-role.kubernetes.io/worker", "kubernetes.io/role", "kops.k8s.io/instancegroup")

    flags = config_of(nodes={"nodeLabels": dict.fromkeys(own + reserved, "a")}).kubelet.flags

    assert f"--node-labels={','.join(f'{key}=a' for key in sorted(own))}" in flags


def test_a_node_registers_with_its_taints():
    kubelet = config_of("cp", control_plane={"taints": ["a=b:NoExecute"]}).kubelet

    assert kubelet.config["registerWithTaints"] == [
        {"key": "node-role.kubernetes.io/control-plane", "value": "", "effect": "NoSchedule"},
        {"key": "a", "value": "b", "effect": "NoExecute"},
    ]


@pytest.mark.parametrize(("network", "bridged"), [("kubenet", True), ("cni", False)])
def test_only_kubenet_brings_a_bridge(network, bridged):
    config = config_of(cluster={"networking": {network: {}}})

    template = tomllib.loads(config.containerd)["plugins"][CRI].get("cni", {}).get("conf_template")
    assert (template in {file.path for file in config.files}) == bridged


def test_later_contributions_merge_into_earlier_ones():
    earlier = Contributions(packages=("a",), kubelet_config={"x": {"a": 1, "b": 1}, "y": [1]})
    later = Contributions(packages=("b",), kubelet_config={"x": {"b": None, "c": 2}, "y": [2]})

    assert combined(earlier, later) == Contributions(
        packages=("a", "b"), kubelet_config={"x": {"a": 1, "c": 2}, "y": [2]}
    )


def test_the_archive_holds_nothing_of_the_machine_that_built_it():
    entries = zipfile.ZipFile(io.BytesIO(agent_archive())).infolist()

    assert [each.filename for each in entries] == sorted(each.filename for each in entries)
    assert {(e.date_time, e.create_system, e.compress_type, e.extra) for e in entries} == {
        ((1980, 1, 1, 0, 0, 0), 3, zipfile.ZIP_STORED, b"")
    }


def test_the_agent_needs_only_the_standard_library_and_the_syntax_of_python_3_10(tmp_path):
    path = tmp_path / "agent.pyz"
    path.write_bytes(agent_archive())
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
        for name in names:
            ast.parse(archive.read(name), feature_version=(3, 10))
    modules = [name[:-3].replace("/", ".") for name in names if "__" not in name]
    script = f"import sys; sys.path.insert(0, {str(path)!r}); import {', '.join(modules)}"

    subprocess.run([sys.executable, "-I", "-S", "-c", script], check=True)
