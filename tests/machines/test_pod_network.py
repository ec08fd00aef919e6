"""A spec whose pod network comes from a chart, and does away with kube-proxy and node ranges."""

import pytest

from pulumi_kops.sandbox.machines.standins.idle_pods import ANNOTATION
from tests.engine.harness import ROOT
from tests.machines.harness import LiveCluster, web_container

pytestmark = pytest.mark.machines


def test_the_stand_ins_make_a_working_cluster_of_it(machine_sandbox):
    spec = (ROOT / "stacks/dev.yaml").read_text().replace("minSize: 2", "minSize: 1")
    cilium = spec.replace("kubenet: {}", "cilium: {enableNodePort: true, ipam: eni}")
    cluster = LiveCluster(machine_sandbox, cilium)

    cluster.up()

    pod = {
        "metadata": {"name": "web", "labels": {"a": "b"}},
        "spec": {"containers": [web_container()]},
    }
    cluster.api.request("POST", "/api/v1/namespaces/default/pods", pod)
    cluster.kubectl("expose", "pod", "web", "--port=8080")
    fetch = ("exec", "web", "--", "wget", "-qO-", "-T3", "web.default.svc.cluster.local:8080")
    assert cluster.until(lambda: cluster.kubectl(*fetch)) == "web\n"
    system = cluster.get("pods", "--namespace=kube-system")["items"]
    assert not any(pod["metadata"]["name"].startswith("kube-proxy") for pod in system)
    [idle] = filter(None, (p["metadata"].get("annotations", {}).get(ANNOTATION) for p in system))
    assert "cloud-controller-manager" in idle
