"""Follows the manual's page on taking over a kOps cluster."""

import json
import shlex
import subprocess

from pulumi_kops import layout
from pulumi_kops.ops.access.account import tags_of
from tests.engine.harness import ROOT, Stack
from tests.manual import blocks
from tests.upstream.kops import REGION, STATE

PAGE = "docs/take-over.md"
BUCKET = STATE.removeprefix("s3://")


class Move:
    """The stack to which a cluster moves, in a project of its own."""

    def __init__(self, sandbox, name, folder):
        self.sandbox, self.name = sandbox, name
        folder.mkdir(exist_ok=True)
        self.stack = Stack.of_program(sandbox, folder, ROOT / "stacks/__main__.py")
        self.spec_file = folder / f"{name}.yaml"

    def example(self, beginning):
        """The words of the page's command that begins so, for this cluster."""
        lines = (line for block in blocks(PAGE, "sh") for line in block.splitlines())
        line = next(each for each in lines if each.startswith(beginning))
        for theirs, ours in [
            ("prod.example.com", self.name),
            ("eu-west-1", REGION),
            ("s3://example-kops-state", STATE),
        ]:
            line = line.replace(theirs, ours)
        return shlex.split(line, comments=True)

    def check(self):
        """The exit code, and what it has printed."""
        words = self.example("pulumi-kops adopt --check")
        options = {"env": self.sandbox.environment, "cwd": self.stack.project, "text": True}
        done = subprocess.run(words, capture_output=True, **options)
        assert "Traceback" not in done.stderr, done.stderr
        return done.returncode, done.stdout + done.stderr

    def adopt(self, **config):
        self.stack.configure(**{"aws:region": REGION, "spec": self.spec_file, **config})
        return self.stack.run([*self.example("pulumi-kops adopt --cluster"), "--yes"])

    def set_stage(self, stage):
        *words, _ = self.example("pulumi config set kops:stage")
        self.stack.pulumi(*words[1:], stage)

    def move_addons(self, names):
        *words, _ = self.example("pulumi config set kops:moved-addons")
        self.stack.pulumi(*words[1:], names)

    def refusal(self, stage):
        self.set_stage(stage)
        return " ".join(self.stack.pulumi("preview", fails=True).split())


def write_as_etcd_manager(sandbox, name):
    """Its marker that each etcd cluster exists, and a backup's description."""
    s3 = sandbox.cloud.client("s3", REGION)
    for etcd in ("main", "events"):
        folder = f"{name}/backups/etcd/{etcd}"
        told = s3.get_object(Bucket=BUCKET, Key=f"{folder}/control/etcd-cluster-spec")["Body"]
        meta = json.dumps({"etcdVersion": json.load(told)["etcdVersion"]})
        s3.put_object(Bucket=BUCKET, Key=f"{folder}/control/etcd-cluster-created", Body="{}")
        backup = f"{folder}/2026-01-01T00:00:00Z-000001"
        s3.put_object(Bucket=BUCKET, Key=f"{backup}/_etcd_backup.meta", Body=meta)


def attach_as_etcd_manager(sandbox, name):
    """Each volume to the control plane in its zone, where no machine boots to do it."""
    ec2 = sandbox.cloud.client("ec2", REGION)
    own = [
        {"Name": f"tag:{layout.CLUSTER_TAG}", "Values": [name]},
        {"Name": f"tag:{layout.role_tag('ControlPlane')}", "Values": ["1"]},
    ]
    launches = ec2.describe_instances(Filters=own)["Reservations"]
    machines = {i["Placement"]["AvailabilityZone"]: i for r in launches for i in r["Instances"]}
    for volume in ec2.describe_volumes(Filters=own)["Volumes"]:
        if not volume["Attachments"]:
            device = "/dev/xvdu" if "k8s.io/etcd/main" in tags_of(volume) else "/dev/xvdv"
            holder = machines[volume["AvailabilityZone"]]["InstanceId"]
            ec2.attach_volume(VolumeId=volume["VolumeId"], InstanceId=holder, Device=device)
