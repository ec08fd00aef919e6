"""What the plugin in plugins/greeter does to real machines."""

import pytest

pytestmark = pytest.mark.machines


def test_a_plugins_file_is_rendered_onto_its_role_alone(cluster):
    worker, plane = cluster.machines(group="nodes")[0], cluster.machines("ControlPlane")[0]

    seen = cluster.on(worker, "stat -c %a /etc/greeter/greeting; cat /etc/greeter/greeting")

    assert seen == "640\nhello from nodes"
    assert "greeter" not in cluster.on(plane, "ls /etc").split()


def test_a_plugins_unit_runs(cluster):
    worker = cluster.machines(group="nodes")[0]

    assert cluster.on(worker, "systemctl is-active greeter.service") == "active\n"


def test_a_plugins_label_is_on_the_workers(cluster):
    labelled = cluster.get("nodes", "--selector=example.com/greeter=present")["items"]

    assert sorted(node["metadata"]["name"] for node in labelled) == cluster.machines("Node")


def test_a_plugins_flag_reaches_every_running_api_server(cluster):
    for plane in cluster.machines("ControlPlane"):
        command = cluster.on(plane, "cat /proc/$(pidof -s kube-apiserver)/cmdline")

        assert "--livez-grace-period=7s" in command.split("\0")


def test_a_plugins_manifest_is_applied(cluster):
    assert cluster.get("configmap", "greeter")["data"] == {"cluster": "five.example.com"}
