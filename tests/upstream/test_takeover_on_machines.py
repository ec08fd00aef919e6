"""A cluster moves from kOps, stage by stage, while a client writes.

The tests share it and run in the order written.
"""

import json

import pytest

from pulumi_kops import layout
from tests.machines.harness import is_ready, web_container
from tests.upstream.kops_machines.cluster import NAME, kops_cluster

pytestmark = pytest.mark.upstream


@pytest.fixture(scope="module")
def live(upstream_sandbox, tmp_path_factory):
    with kops_cluster(upstream_sandbox, tmp_path_factory.mktemp("moving")) as cluster:
        prepare(cluster)
        yield cluster


def prepare(live):
    live.until(lambda: live.kubectl("create", "token", "default"))
    live.token = live.kubectl("create", "token", "default", "--duration=24h").strip()
    live.kubectl("create", "secret", "generic", "from-kops", "--from-literal=a=b")
    start_pod(live, "on-kops")
    live.move.adopt(protectData="false", operations=json.dumps({"settle_time": "2s"}))


def start_pod(live, name):
    """It has no owner, so nothing would bring it back."""
    pod = {"metadata": {"name": name}, "spec": {"containers": [web_container()]}}
    live.api.request("POST", "/api/v1/namespaces/default/pods", pod)
    live.until(lambda: is_ready(live.get("pod", name)))
    live.pod = name, life_of(live, name)


def life_of(live, name):
    pod = live.get("pod", name)
    [container] = pod["status"]["containerStatuses"]
    return pod["metadata"]["uid"], container["containerID"], container["restartCount"]


def go_to(live, stage):
    live.move.set_stage(stage)
    with live.losing_no_write():
        steps = live.up()
    assert_all_still_works(live)
    return steps


def assert_all_still_works(live):
    """With the kubeconfig that kOps gave out, as every request here."""
    name, life = live.pod
    review = {"spec": {"token": live.token}}
    path = "/apis/authentication.k8s.io/v1/tokenreviews"
    for _ in range(6):  # each time on a connection of its own, to any of the API servers
        answer = live.kubectl("create", f"--raw={path}", "--filename=-", given=json.dumps(review))
        assert json.loads(answer)["status"]["authenticated"]
        secrets = live.get("secrets", "--all-namespaces")["items"]
        assert {"a": "Yg=="} in (each["data"] for each in secrets)
    assert life_of(live, name) == life
    assert live.kubectl("logs", name).strip() == name


def ours(live, role):
    return [each for each in live.machines(role) if live.is_ours(each)]


def members(live):
    listed = json.loads(live.etcdctl(ours(live, "ControlPlane")[0], "member list -w json"))
    return {each["ID"]: each["peerURLs"][0] for each in listed["members"]}


def status(live):
    return json.loads(live.command("status", "--json", "--wait"))["takeover"]


def system_pods(live, app):
    pods = live.get("pods", "--namespace=kube-system", f"--selector=k8s-app={app}")["items"]
    return [each for each in pods if each["spec"].get("nodeName") in live.machines()]


def test_the_import_changes_no_machine(live):
    before = live.machines()

    steps = go_to(live, "imported")

    assert (steps.keys(), live.machines()) == ({"create", "import", "update"}, before)
    assert status(live)["next"] == "control-plane 1"


def test_the_first_control_plane_serves_beside_kops_own(live):
    go_to(live, "control-plane 1")

    [first], live.members = ours(live, "ControlPlane"), members(live)
    assert sorted(live.members.values()) == [
        f"https://etcd-{m}.internal.{NAME}:2380" for m in "abc"
    ]
    assert first not in (pod["spec"]["nodeName"] for pod in system_pods(live, "kops-controller"))
    proxies = system_pods(live, "kube-proxy")
    assert sorted(pod["spec"]["nodeName"] for pod in proxies) == live.machines()
    assert len(status(live)["kopsMachines"]) == 4
    live.on(first, f"kubectl --kubeconfig=/etc/kubernetes/agent.kubeconfig {NEW_SECRET}")


NEW_SECRET = "create secret generic from-ours --from-literal=c=d"


def test_the_move_is_taken_back(live):
    go_to(live, "imported")

    assert ours(live, "ControlPlane") == []
    assert live.get("secret", "from-ours")["data"] == {"c": "ZA=="}


def test_each_control_plane_moves_as_the_same_member_and_the_workers_stay(live):
    workers = live.machines("Node")
    for count in (1, 2, 3):
        go_to(live, f"control-plane {count}")
        assert len(ours(live, "ControlPlane")) == count

    assert (members(live), live.machines("Node")) == (live.members, workers)
    assert "still launched by kOps" in live.move.refusal("finished")
    assert "pulumi-kops roll" in status(live)["advice"]


def test_the_user_moves_the_workers(live):
    live.stack.run([*live.move.example("pulumi-kops roll"), "--yes"])

    assert len(ours(live, "Node")) == len(live.machines("Node")) == 2
    start_pod(live, "on-ours")


def test_once_it_is_finished_kops_cannot_find_it(live):
    live.move.move_addons("coredns, aws-cloud-controller-manager")
    workers = live.machines("Node")

    go_to(live, "finished")

    assert (members(live).keys(), live.machines("Node")) == (live.members.keys(), workers)
    assert all(url.endswith(".main.etcd.internal:2380") for url in members(live).values())
    stored = live.etcdctl(live.machines("ControlPlane")[0], f"get -w json {STORED_SECRET}")
    assert json.loads(stored)["kvs"][0]["value"].startswith("azhzOmVuYzpzZWNyZXRib3g6")  # secretbox
    assert "not found" in live.kops.run("delete", "cluster", NAME, fails=True)
    assert system_pods(live, "kops-controller") == []
    live.move.move_addons("")
    assert "cannot go back" in live.move.refusal("control-plane 3")


STORED_SECRET = "/registry/secrets/default/from-kops"


def test_the_other_addons_move_and_nothing_of_kops_is_left(live):
    classes = live.get("storageclasses")["items"]
    live.move.set_stage("finished")
    moved = ["coredns", "aws-cloud-controller-manager", *status(live)["keptAddons"]]
    live.move.move_addons(",".join(moved))

    live.up()

    assert_all_still_works(live)
    uids = {each["metadata"]["uid"] for each in live.get("storageclasses")["items"]}
    assert {each["metadata"]["uid"] for each in classes} <= uids
    assert status(live) is None  # and it is healthy, with no rule or policy of kOps' reported
    assert live.stack.preview("--refresh", "--expect-no-changes").keys() <= {"refresh"}


def test_it_is_destroyed_like_any_other(live):
    live.stack.destroy()

    own = [{"Name": f"tag:{layout.CLUSTER_TAG}", "Values": [NAME]}]
    assert live.ec2.describe_vpcs(Filters=own)["Vpcs"] == []
    assert live.sandbox.cloud.client("elbv2").describe_target_groups()["TargetGroups"] == []
    assert live.sandbox.cloud.client("iam").list_policies(Scope="Local")["Policies"] == []
