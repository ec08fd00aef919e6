"""All five keys of three control planes are rotated, while clients write and a pod calls.

The tests share the cluster, and run in the order written.
"""

import base64
import copy
import json
import re
import shlex
import time
from types import SimpleNamespace

import pytest

from pulumi_kops import layout
from pulumi_kops.agent import paths, protocol, records
from pulumi_kops.sandbox.kubeclient import ApiError, Client, active_entry
from tests.machines import traffic
from tests.machines.harness import LiveCluster
from tests.machines.specs import small_spec
from tests.machines.traffic import SECRETS, kubeconfig
from tests.manual import blocks

pytestmark = [pytest.mark.machines, pytest.mark.rotation]

PUBLIC_FILES = ("ca.crt", "front-proxy-ca.crt", "etcd/ca.crt", "sa.pub")


@pytest.fixture(scope="module")
def live(machine_sandbox):
    spec = small_spec(members="abc", nodes={"minSize": 1, "maxSize": 1})
    made = LiveCluster(machine_sandbox, spec)
    made.stack.pulumi("config", "set", "--path", "operations.settle_time", "2s")
    made.stack.pulumi("config", "set", "--path", "operations.health_timeout", "6m")
    made.up()
    traffic.start_the_pod(made)
    return made


@pytest.fixture(scope="module")
def old(live):
    """What there was before the rotation."""
    live.kubectl("create", "secret", "generic", "precious", "--from-literal=key=value")
    metadata = {"name": "lasting", "annotations": {"kubernetes.io/service-account.name": "default"}}
    lasting = {"metadata": metadata, "type": "kubernetes.io/service-account-token"}
    live.api.request("POST", SECRETS, lasting)
    return SimpleNamespace(
        admin=active_entry(kubeconfig(live), "user"),
        tokens=[
            live.kubectl("create", "token", "default", "--duration=24h").strip(),
            live.until(lambda: lasting_token(live)),
        ],
        public={file: public_file(live, file) for file in PUBLIC_FILES},
        backup=live.command("etcd", "backup").strip(),
    )


@pytest.fixture(scope="module")
def answers():
    """For each stage, each client's count."""
    return []


def lasting_token(live):
    data = live.api.request("GET", f"{SECRETS}/lasting").get("data", {})
    return base64.b64decode(data.get("token", "")).decode()


def public_file(live, file):
    return live.on(live.machines("ControlPlane")[0], f"cat {paths.PKI}/{file}").strip()


def trusted(live):
    """All that machines, pods and aggregated API servers go by."""
    files = " ".join(PUBLIC_FILES)
    texts = [live.on(id_, f"cd {paths.PKI}; cat {files}") for id_ in live.machines("ControlPlane")]
    texts += [live.on(id_, f"cat {paths.CA}") for id_ in live.machines("Node")]
    maps = live.api.request("GET", "/api/v1/configmaps")["items"]
    return "\n".join([*texts, *(text for each in maps for text in each.get("data", {}).values())])


def answer_to(live, user):
    config = copy.deepcopy(kubeconfig(live))
    config["users"][0]["user"] = user
    try:
        return Client(config, live.sandbox.settings).request("GET", SECRETS)["kind"]
    except ApiError as error:
        return str(error)


def keys_of_stored_secrets(live):
    arguments = "get --prefix /registry/secrets/ --write-out=json"
    stored = json.loads(live.etcdctl(live.machines("ControlPlane")[0], arguments))["kvs"]
    return {base64.b64decode(each["value"])[:23] for each in stored}


def declare(live, stage):
    """With the manual's own command."""
    lines = "\n".join(blocks("docs/rotation.md", "sh")).splitlines()
    [command] = (line for line in lines if f'rotation.all "{stage}"' in line)
    live.stack.pulumi(*shlex.split(command)[1:])


def go_to(live, answers, stage, then):
    declare(live, stage)
    print(f'going to "{stage}"')
    began, before = time.monotonic(), set(live.machines())

    with traffic.calling(live) as tallies:
        live.up()
        print(f'"{stage}" took {time.monotonic() - began:.0f} s')
        status = json.loads(live.command("status", "--json", "--wait"))

    answers.append(tallies)
    assert before.isdisjoint(live.machines())
    found = [(k["stage"], k["finished"], k["next"], k["waitsFor"]) for k in status["rotation"]]
    assert found == [(stage, True, then, [])] * 5


def assert_the_old_keys_open_nothing(live, old):
    users = [old.admin, *({"token": token} for token in old.tokens)]
    assert [answer_to(live, user) for user in users] == ["Unauthorized"] * 3
    assert answer_to(live, {"token": live.until(lambda: lasting_token(live))}) == "SecretList"
    assert keys_of_stored_secrets(live) == {b"k8s:enc:secretbox:v1:2:"}
    everything = live.until(lambda: trusted(live))
    assert [file for file, text in old.public.items() if text in everything] == []


def leader_of_etcd(live):
    def leads(machine):
        [found] = json.loads(live.etcdctl(machine, "endpoint status --write-out=json"))
        return found["Status"]["leader"] == found["Status"]["header"]["member_id"]

    return next(filter(leads, live.machines("ControlPlane")))


def test_a_control_plane_that_a_killed_roll_took_out_of_service_comes_back_by_itself(live):
    def targets():
        found = elb.describe_target_health(TargetGroupArn=arn)["TargetHealthDescriptions"]
        return {each["Target"]["Id"] for each in found}

    elb, s3 = map(live.sandbox.cloud.client, ("elbv2", "s3"))
    [arn] = (each["TargetGroupArn"] for each in elb.describe_target_groups()["TargetGroups"])
    machine, bucket = leader_of_etcd(live), live.stack.outputs()["bucket"]
    request = protocol.WithdrawalRequest("abandoned", machine, (arn,), seconds=35)
    ports = f"{layout.API_PORT:04X}|{layout.ETCD_PORTS['main'][0]:04X}"
    listening = f"grep -Ec '0:({ports}) 0+:0000 0A' /proc/net/tcp /proc/net/tcp6 -h || true"

    with traffic.calling(live) as tallies:
        elb.deregister_targets(TargetGroupArn=arn, Targets=[{"Id": machine}])
        s3.put_object(Bucket=bucket, Key=protocol.WITHDRAWAL_KEY, Body=records.dumps(request))
        s3.put_object(Bucket=bucket, Key=protocol.WAKE_KEY, Body=records.dumps(protocol.Wake("1")))
        live.await_line(machine, "withdrawal: is out of service")
        assert set(live.on(machine, listening).split()) == {"0"}
        live.until(lambda: machine in targets())

    traffic.assert_none_failed(tallies)
    assert set(live.on(machine, listening).split()) != {"0"}
    assert any("etcd/main: has passed the lead" in line for line in live.log(machine))
    assert live.etcd_health() == [[True] * 3] * 2


def test_the_new_keys_are_trusted(live, old, answers):
    go_to(live, answers, "trust 2", then="use 2")

    assert keys_of_stored_secrets(live) == {b"k8s:enc:secretbox:v1:1:"}
    assert all(public_file(live, file).count("-BEGIN") == 2 for file in PUBLIC_FILES)


def test_the_new_keys_are_used_and_the_old_still_work(live, old, answers):
    go_to(live, answers, "use 2", then="drop 1")

    users = [old.admin, *({"token": token} for token in old.tokens)]
    assert [answer_to(live, user) for user in users] == ["SecretList"] * 3
    assert keys_of_stored_secrets(live) == {b"k8s:enc:secretbox:v1:2:"}
    assert active_entry(kubeconfig(live), "user")["client-key-data"] != old.admin["client-key-data"]


def test_a_token_that_never_expires_holds_the_drop_up_and_nothing_else_does(live, old):
    declare(live, "drop 1")

    said = live.stack.pulumi("preview", fails=True)

    refusals = set(re.findall(r"rotation of [\w, -]+: \w+ \w+ \S+", said))
    assert refusals == {"rotation of service-account: the Secrets default/lasting"}


def test_the_old_keys_are_dropped(live, old, answers):
    confirm = ("--path", "operations.confirmed[0]", "drop 1 without waiting")
    live.stack.pulumi("config", "set", *confirm)

    go_to(live, answers, "drop 1", then=None)

    assert_the_old_keys_open_nothing(live, old)


def test_a_backup_from_before_restores_and_brings_no_old_key_back(live, old):
    live.kubectl("delete", "secret", "precious")

    live.command("etcd", "restore", old.backup, "--yes")

    assert live.get("secret", "precious")["data"] == {"key": "dmFsdWU="}
    assert_the_old_keys_open_nothing(live, old)


def test_no_request_failed_at_any_stage(answers):
    assert len(answers) == 3
    for tallies in answers:
        traffic.assert_none_failed(tallies)
