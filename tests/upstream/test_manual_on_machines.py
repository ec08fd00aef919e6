"""The manual's examples that need booted machines, typed as they are written.

The tests share one small cluster, and run in the order written.
"""

import subprocess
import sys

import pytest

from pulumi_kops import layout
from pulumi_kops.sandbox.processes import free_ports
from tests.docs.reader import Reader, with_examples
from tests.engine.harness import ROOT
from tests.machines.harness import LiveCluster
from tests.upstream.session_manager import READY, session_manager

pytestmark = pytest.mark.upstream

PASSPHRASE = "kept in another place"


@pytest.fixture(scope="module")
def live(upstream_sandbox, tmp_path_factory):
    spec = (ROOT / "stacks/dev.yaml").read_text().replace("minSize: 2", "minSize: 1")
    project = with_examples(tmp_path_factory.mktemp("reader"))
    made = LiveCluster(upstream_sandbox, spec, {"protectData": "false"}, project=project)
    made.stack.pulumi("config", "set", "--path", "operations.settle_time", "2s")
    return made


@pytest.fixture(scope="module")
def reader(live, tmp_path_factory):
    """Has AWS's own command too."""
    tools, uv = tmp_path_factory.mktemp("tools"), [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "pip", "install", f"--target={tools}", "awscli<2"], check=True)
    (tools / "aws").write_text(f'#!/bin/sh\nPYTHONPATH={tools} exec python -m awscli "$@"\n')
    (tools / "aws").chmod(0o755)
    own = {
        "PATH": f"{tools}:{live.sandbox.environment['PATH']}",
        "AWS_DEFAULT_REGION": "us-east-1",
        "PULUMI_KOPS_KEYS_PASSPHRASE": PASSPHRASE,
    }
    return Reader(live.stack.project, live.sandbox.environment | own)


@pytest.fixture
def sessions(reader, tmp_path):
    """A terminal for sessions alone, since the stand-in has none of the mock's parameters."""
    path = {"PATH": f"{tmp_path}:{reader.environment['PATH']}"}
    with session_manager(tmp_path) as endpoint:
        yield Reader(reader.folder, reader.environment | path | endpoint)


def secrets(live):
    return [each["metadata"]["name"] for each in live.get("secrets")["items"]]


def test_a_service_gets_a_balancer_from_the_real_controller(live, reader):
    said = reader.types("docs/sandbox-machines.md", 1, after="-- bash")

    live.connect()
    assert "Successfully initialized node" in said
    assert live.until(lambda: live.get("service", "web")["status"]["loadBalancer"].get("ingress"))


def test_a_second_update_finds_nothing_to_change(reader):
    assert reader.types("docs/real-aws.md", 0).count(" unchanged") >= 2


def test_the_daily_commands_show_the_machines_and_a_new_snapshot(live, reader):
    status = reader.types("docs/operations.md", 0)
    listed = reader.types("docs/operations.md", 1).partition("TAKEN")[2]

    assert [machine in status for machine in live.machines()] == [True] * 2
    assert "_manual" in listed


def test_a_machines_log_is_followed(live, reader):
    [worker] = live.machines("Node")

    assert reader.follows("docs/machines.md", 0, {"i-0123456789abcdef0": worker}, "DONE boot")
    assert reader.follows("docs/runbooks/machine-wont-join.md", 0, {"INSTANCE-ID": worker}, "DONE")


def test_a_session_shows_the_kubelets_journal(live, sessions):
    [worker] = live.machines("Node")
    inside = "sudo journalctl -u kubelet\n"

    values = {"i-0123456789abcdef0": worker, inside: ""}
    said = sessions.types("docs/troubleshooting.md", 1, values, answers=inside)

    assert "Successfully registered node" in said


def test_a_session_with_a_worker_reaches_the_api(live, reader, sessions):
    [worker], [port] = live.machines("Node"), free_ports(1)

    values = {"i-0123456789abcdef0": worker, "localPortNumber=7443": f"localPortNumber={port}"}
    with sessions.leaves_running("docs/troubleshooting.md", 2, values, READY) as is_open:
        assert is_open
        said = reader.types("docs/troubleshooting.md", 3, {":7443": f":{port}"})

    assert [machine in said for machine in live.machines()] == [True] * 2


def test_a_forced_roll_replaces_one_groups_machines(live, reader):
    before = set(live.machines())

    said = reader.types("docs/rolls.md", 0)

    assert said.count("Every machine is up to date.") == 2
    assert before & set(live.machines()) == set(live.machines("ControlPlane"))


def test_a_snapshot_of_a_volume_is_given_the_drivers_tags(live, reader):
    volume = live.ec2.create_volume(AvailabilityZone="us-east-1a", Size=1)["VolumeId"]
    snapshot = live.ec2.create_snapshot(VolumeId=volume)["SnapshotId"]

    reader.types("docs/add-ons.md", 0, {"snap-0123456789abcdef0": snapshot})

    [found] = live.ec2.describe_snapshots(SnapshotIds=[snapshot])["Snapshots"]
    assert {tag["Key"] for tag in found["Tags"]} == {layout.CLUSTER_TAG, "ebs.csi.aws.com/cluster"}


def test_the_runbook_for_a_full_etcd(live, reader):
    [old] = live.machines("ControlPlane")

    assert "OF QUOTA" in reader.types("docs/runbooks/full-etcd.md", 0)
    # An API server counts its objects only every minute or two.
    live.until(lambda: "clusterroles" in reader.types("docs/runbooks/full-etcd.md", 1))
    reader.types("docs/runbooks/full-etcd.md", 2, {" ID": f" {old}"})

    live.until(lambda: set(live.machines("ControlPlane")) - {old})
    assert live.etcd_health() == [[True]] * 2


def test_the_runbook_restores_etcd_after_its_volumes_were_deleted(live, reader):
    live.kubectl("create", "secret", "generic", "precious", "--from-literal=key=value")
    snapshot = live.command("etcd", "backup").strip()
    volumes = live.sandbox.cloud.inventory().volumes
    of_etcd = [v.id for v in volumes if any(t.startswith(layout.ETCD_TAG_PREFIX) for t in v.tags)]
    [group] = live.autoscaling.describe_auto_scaling_groups(
        Filters=[{"Name": f"tag:{layout.GROUP_TAG}", "Values": ["control-plane-a"]}]
    )["AutoScalingGroups"]
    name = {"AutoScalingGroupName": group["AutoScalingGroupName"]}
    live.autoscaling.update_auto_scaling_group(**name, MinSize=0, DesiredCapacity=0)
    for volume in of_etcd:
        live.ec2.delete_volume(VolumeId=volume)
    live.autoscaling.update_auto_scaling_group(**name, MinSize=1, DesiredCapacity=1)

    reader.types("docs/runbooks/restore.md", 1)
    live.await_line(live.machines("ControlPlane")[0], "the volume is blank")
    reader.types("docs/runbooks/restore.md", 0, {"NAME": snapshot}, answers="y\n")

    assert live.etcd_health() == [[True]] * 2
    assert "precious" in secrets(live)


def test_the_runbook_rebuilds_the_cluster_from_its_keys_and_a_snapshot(live, reader):
    live.kubectl("create", "secret", "generic", "heirloom", "--from-literal=key=value")
    reader.types("docs/runbooks/disaster-recovery.md", 0)
    file = live.command("etcd", "backup").strip() + ".db"
    where = {"Bucket": live.stack.outputs()["bucket"], "Key": f"backups/main/{file}"}
    stored = live.sandbox.cloud.client("s3").get_object(**where)
    (reader.folder / file).write_bytes(stored["Body"].read())
    live.stack.destroy()
    live.stack.configure(keys=reader.folder / "keys.json")

    reader.types("docs/runbooks/disaster-recovery.md", 1, answers=PASSPHRASE)
    live.connect()
    assert "heirloom" not in secrets(live)
    example = "20270115T080000Z_scheduled_k8s-1.34.3_etcd-3.6.12.db"
    reader.types("docs/runbooks/disaster-recovery.md", 2, {example: file}, answers="y\n")
    reader.types("docs/runbooks/disaster-recovery.md", 3)

    assert "heirloom" in secrets(live)
