"""Objects, releases and their patches, on the real engine and a real API server."""

import json
from dataclasses import asdict, replace
from pathlib import Path

import pytest

from pulumi_kops.addons import Addon, Chart, HelmRelease
from pulumi_kops.sandbox.fleet.apiserver import api_server
from tests.addons.support import EVERYTHING, GPU_NODES, installed
from tests.engine.harness import Stack

pytestmark = pytest.mark.engine

LABELS = {"app": "web"}
DEPLOYMENT = {
    "apiVersion": "apps/v1",
    "kind": "Deployment",
    "metadata": {"name": "web"},
    "spec": {
        "selector": {"matchLabels": LABELS},
        "template": {
            "metadata": {"labels": LABELS},
            "spec": {"containers": [{"name": "web", "image": "web:{{ .Values.tag }}"}]},
        },
    },
}
SCHEMA = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
OWN = [
    {
        "apiVersion": "addons.example.com/v1",
        "kind": "Widget",
        "metadata": {"name": "first", "namespace": "own"},
        "snake_case": {"stays_as_written": 1},
    },
    {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": "first", "namespace": "own"},
        "stringData": {"password": "not-in-the-state"},
    },
    {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "widgets.addons.example.com"},
        "spec": {
            "group": "addons.example.com",
            "scope": "Namespaced",
            "names": {"kind": "Widget", "plural": "widgets"},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": SCHEMA}],
        },
    },
    {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "own"}},
]


def write_addons(folder, tag, own):
    chartless = {
        addon.name: replace(addon, releases=[])
        for network in ("kindnet", "kuberouter")
        for addon in installed(
            cluster=EVERYTHING | {"networking": {network: {}}}, nodes=GPU_NODES
        ).values()
        if addon.objects
    }
    patches = {"web": {"hostNetwork": True}}
    release = HelmRelease("web", Chart("./chart"), {"tag": tag}, "charted", pod_patches=patches)
    addons = [
        *chartless.values(),
        Addon("web", releases=[release]),
        Addon("own", objects=own, wait=False),
    ]
    (folder / "addons.json").write_text(json.dumps([asdict(addon) for addon in addons]))


@pytest.fixture
def server(sandbox):
    """Of its own, since a namespace never finishes going where no controller runs."""
    with api_server(sandbox.settings, name="addons") as started:
        yield started


def test_addons_are_installed_and_later_changed_in_place(sandbox, server, tmp_path):
    (tmp_path / "chart/templates").mkdir(parents=True)
    (tmp_path / "chart/Chart.yaml").write_text("{apiVersion: v2, name: web, version: 1.0.0}")
    (tmp_path / "chart/templates/web.yaml").write_text(json.dumps(DEPLOYMENT))
    kubeconfig = json.dumps(server.kubeconfig)
    program = Path(__file__).with_name("program.py")
    stack = Stack.of_program(sandbox, tmp_path, program, {"kubeconfig": kubeconfig})

    def get(path):
        return server.client.request("GET", path)

    write_addons(tmp_path, "1", OWN)
    stack.up()
    daemons = get("/apis/apps/v1/namespaces/kube-system/daemonsets")["items"]
    widget = get("/apis/addons.example.com/v1/namespaces/own/widgets/first")
    assert {"kindnet", "kube-router", "node-local-dns"} <= {d["metadata"]["name"] for d in daemons}
    assert widget["snake_case"] == {"stays_as_written": 1}
    assert "not-in-the-state" not in stack.pulumi("stack", "export")

    write_addons(tmp_path, "2", OWN[::-1])
    changes = stack.up()
    pod = get("/apis/apps/v1/namespaces/charted/deployments/web")["spec"]["template"]["spec"]
    assert {op: len(names) for op, names in changes.items()} == {"update": 1}
    assert (pod["containers"][0]["image"], pod["hostNetwork"]) == ("web:2", True)

    stack.destroy()
