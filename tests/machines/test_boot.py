"""What one `pulumi up` leaves."""

import json

import pytest

from pulumi_kops import layout
from pulumi_kops.sandbox.cloud.model import Target
from tests.machines.harness import is_ready, web_container

pytestmark = pytest.mark.machines


@pytest.fixture(scope="module")
def pods(cluster):
    """`one` and `two`, on different workers, each with a Service of its name."""
    objects = []
    for name, node in zip(("one", "two"), cluster.machines(group="nodes"), strict=True):
        metadata = {"name": name, "labels": {"pod": name}}
        pod = {"nodeName": node, "containers": [web_container()]}
        service = {"selector": {"pod": name}, "ports": [{"port": 80, "targetPort": 8080}]}
        objects += [
            {"apiVersion": "v1", "kind": kind, "metadata": metadata, "spec": spec}
            for kind, spec in (("Pod", pod), ("Service", service))
        ]
    listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
    cluster.kubectl("create", "--validate=false", "--filename=-", given=listed)
    cluster.until(lambda: all(map(is_ready, cluster.get("pods", "one", "two")["items"])))
    yield {name: cluster.get("pod", name) for name in ("one", "two")}
    cluster.kubectl("delete", "--wait=false", "--filename=-", given=listed)


def fetch(cluster, pod, address):
    return cluster.kubectl("exec", pod, "--", "wget", "-qO-", "-T3", f"http://{address}")


def test_three_control_planes_and_two_workers_are_ready(cluster):
    control_planes, workers = cluster.machines("ControlPlane"), cluster.machines("Node")

    assert (len(control_planes), len(workers)) == (3, 2)
    assert cluster.ready_nodes() == {*control_planes, *workers}


def test_nodes_get_the_labels_that_a_kubelet_may_not_set(cluster):
    instances = cluster.instances()
    for name, node in cluster.nodes().items():
        group, labels = instances[name].tags[layout.GROUP_TAG], node["metadata"]["labels"]

        assert labels[layout.GROUP_TAG] == group
        assert (
            f"node-role.kubernetes.io/{'node' if group == 'nodes' else 'control-plane'}" in labels
        )


@pytest.mark.parametrize("etcd", ["main", "events"])
def test_etcd_has_three_healthy_members(cluster, etcd):
    machine = cluster.machines("ControlPlane")[0]
    health = json.loads(cluster.etcdctl(machine, "endpoint health --cluster -w json", etcd))

    assert [member["health"] for member in health] == [True] * 3


def test_secrets_are_encrypted_at_rest(cluster):
    cluster.kubectl("create", "secret", "generic", "at-rest", "--from-literal=key=in-plain-text")
    machine = cluster.machines("ControlPlane")[0]

    stored = cluster.etcdctl(machine, "get /registry/secrets/default/at-rest | cat -v")

    assert "k8s:enc:" in stored
    assert "in-plain-text" not in stored


def test_a_pod_reaches_one_on_another_node(cluster, pods):
    assert fetch(cluster, "one", f"{pods['two']['status']['podIP']}:8080") == "two\n"


def test_a_pod_reaches_a_service(cluster, pods):
    address = cluster.get("service", "one")["spec"]["clusterIP"]

    assert cluster.until(lambda: fetch(cluster, "two", address)) == "one\n"


def test_a_pod_finds_a_service_by_name(cluster, pods):
    assert cluster.until(lambda: fetch(cluster, "one", "two.default.svc.cluster.local")) == "two\n"


def test_kubectl_shows_a_pods_log(cluster, pods):
    assert cluster.kubectl("logs", "one") == "one\n"


def test_neither_a_worker_nor_its_pods_reach_etcd(cluster, pods):
    server = cluster.instances()[cluster.machines("ControlPlane")[0]].private_ip
    ports = (layout.JOIN_PORT, *layout.ETCD_PORTS["main"])
    probe = "for port in {}; do ({} && echo $port) & done; wait"
    from_pod = probe.format(" ".join(map(str, ports)), f"nc -w2 {server} $port </dev/null -e true")
    from_node = from_pod.replace("nc ", "busybox nc ")

    assert cluster.kubectl("exec", "one", "--", "sh", "-c", from_pod) == f"{layout.JOIN_PORT}\n"
    assert cluster.on(pods["one"]["spec"]["nodeName"], from_node) == f"{layout.JOIN_PORT}\n"


def test_machines_were_denied_nothing_that_they_asked_of_aws(cluster):
    assert "is not authorized" not in (cluster.sandbox.settings.logs / "aws.log").read_text()


def test_a_machine_cannot_change_the_hosts_kernel(cluster):
    shared = "/proc/sys/kernel/pid_max /proc/sys/vm/swappiness /sys/kernel"
    script = f"for path in {shared}; do test -e $path -a ! -w $path; done; setpriv --dump"
    machine = cluster.machines("Node")[0]

    said = cluster.on(machine, f"systemd-run --quiet --pipe sh -ec '{script.replace('$', '$$')}'")

    assert "sys_admin" in said
    assert not any(name in said for name in ("sys_boot", "sys_module", "sys_time"))


def test_the_api_is_open_to_its_user_only_through_the_load_balancer(cluster):
    direct = Target(cluster.machines("ControlPlane")[0], layout.API_PORT)

    with pytest.raises(ConnectionError, match="no rule opens port 443"):
        cluster.sandbox.fleet.connect(direct)
