"""The settings of fragments/settings.yaml take effect on booted machines."""

import json

import pytest

pytestmark = pytest.mark.machines


@pytest.fixture
def worker(cluster):
    return cluster.machines(group="nodes")[0]


@pytest.fixture
def server(cluster):
    return cluster.machines(group="control-plane-a")[0]


def test_a_hook_runs_before_the_kubelet(cluster, worker):
    assert cluster.on(worker, "cat /run/kubelet-at-hook").strip() == "inactive"


def test_a_file_asset_has_its_text_and_mode_on_its_roles_alone(cluster, worker):
    path = "/srv/kubernetes/assets/greeting"

    shown = cluster.on(worker, f"test ! -e /etc/audit-policy.yaml; stat -c %a {path}; cat {path}")

    assert shown.splitlines() == ["640", "costs $5, or 100% `more`"]


def test_a_sysctl_is_set(cluster, worker):
    assert cluster.on(worker, "cat /proc/sys/net/ipv4/tcp_keepalive_time").strip() == "777"


def test_a_groups_taint_is_on_its_nodes(cluster, worker):
    taint = {"key": "example.com/team", "value": "blue", "effect": "PreferNoSchedule"}

    assert taint in cluster.nodes()[worker]["spec"]["taints"]


def test_each_kubelet_runs_with_its_own_layers(cluster, worker, server):
    def running(node):
        return cluster.api.request("GET", f"/api/v1/nodes/{node}/proxy/configz")["kubeletconfig"]

    assert [running(node)["maxPods"] for node in (worker, server)] == [88, 66]
    assert running(worker)["evictionSoft"] == {"memory.available": "1Mi"}


def test_the_audit_policy_decides_what_is_logged(cluster):
    for name in ("audited", "unaudited"):
        cluster.kubectl("get", "configmap", name, "--ignore-not-found")

    def logged():
        servers = cluster.machines(role="ControlPlane")
        return "\n".join(cluster.on(each, "cat /var/log/audit/api.log") for each in servers).split(
            "\n"
        )

    lines = cluster.until(lambda: list(filter(None, logged())))
    assert {json.loads(line)["objectRef"]["name"] for line in lines} == {"audited"}


def test_the_api_server_admits_pods_as_it_was_told(cluster):
    container = {"name": "a", "image": "a", "resources": {"limits": {"example.com/card": "1"}}}
    pod = {"metadata": {"name": "admitted"}, "spec": {"containers": [container]}}

    admitted = cluster.api.request("POST", "/api/v1/namespaces/default/pods", pod, dryRun="All")

    tolerations = {each["key"]: each for each in admitted["spec"]["tolerations"]}
    assert "example.com/card" in tolerations
    assert tolerations["node.kubernetes.io/not-ready"]["tolerationSeconds"] == 123


def test_the_scheduler_leads_with_its_configuration_file(cluster, server):
    pod = cluster.get("pod", "--namespace=kube-system", f"kube-scheduler-{server}")
    lease = cluster.get("lease", "--namespace=kube-system", "kube-scheduler")

    assert "--config=/etc/kubernetes/scheduler.json" in pod["spec"]["containers"][0]["command"]
    assert lease["spec"]["holderIdentity"]


def test_kube_proxy_and_coredns_have_their_settings(cluster, worker):
    def pod(app):
        return cluster.get("pods", "--namespace=kube-system", f"--selector=k8s-app={app}")["items"][
            0
        ]

    assert pod("kube-proxy")["spec"]["containers"][0]["resources"]["requests"] == {"cpu": "7m"}
    assert pod("kube-dns")["metadata"]["annotations"]["example.com/team"] == "dns"
    assert cluster.until(lambda: f":{10777:04X} " in cluster.on(worker, "cat /proc/net/tcp"))
