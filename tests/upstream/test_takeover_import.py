"""The real kOps builds clusters in the mock, where nothing boots, and a stack imports each."""

import contextlib
import json
import os
import re
from unittest import mock

import pytest
import yaml
from typer.testing import CliRunner

from pulumi_kops import layout
from pulumi_kops.cli import app
from pulumi_kops.sandbox.session import open_sandbox
from tests.engine.survey import survey
from tests.upstream.kops import REGION, kops_in
from tests.upstream.taking_over import (
    BUCKET,
    Move,
    attach_as_etcd_manager,
    write_as_etcd_manager,
)

pytestmark = pytest.mark.upstream

SSH_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f"
DISCOVERY = "kops-discovery"
# A private zone, since kOps would look the name servers of a public one up in the real DNS.
SHAPES = {
    "public": ("--dns=none", "--networking=cilium"),
    "private": ("--dns=private", "--topology=private", "--bastion", "--networking=calico"),
    "roles": ("--dns=none", "--networking=kubenet", f"--discovery-store=s3://{DISCOVERY}"),
}


@pytest.fixture(scope="module")
def kops(programs):
    with open_sandbox(programs=programs) as sandbox, kops_in(sandbox) as running:
        zone = {"name": "example.com", "private_zone": True}
        sandbox.cloud.provide("data.aws_route53_zone", zone, REGION)
        sandbox.cloud.client("s3", REGION).create_bucket(Bucket=DISCOVERY)
        yield running


def built(kops, name, *flags):
    key = kops.sandbox.settings.temporary / "key.pub"
    key.write_text(SSH_KEY)
    kops.build(name, kops.describe(name, f"--ssh-public-key={key}", *flags))
    write_as_etcd_manager(kops.sandbox, name)
    attach_as_etcd_manager(kops.sandbox, name)


def stored(kops, name):
    s3 = kops.sandbox.cloud.client("s3", REGION)
    keys = (each["Key"] for each in s3.list_objects_v2(Bucket=BUCKET, Prefix=name)["Contents"])
    return {key: s3.get_object(Bucket=BUCKET, Key=key)["Body"].read() for key in keys}


def launches(sandbox):
    """By Auto Scaling group, the user data of its next machine, and its machines."""
    ec2, scaling = (sandbox.cloud.client(each, REGION) for each in ("ec2", "autoscaling"))
    found = {}
    for group in scaling.describe_auto_scaling_groups()["AutoScalingGroups"]:
        used = group["LaunchTemplate"]
        [version] = ec2.describe_launch_template_versions(
            LaunchTemplateId=used["LaunchTemplateId"], Versions=[used["Version"]]
        )["LaunchTemplateVersions"]
        found[group["AutoScalingGroupName"]] = (
            version["LaunchTemplateData"].get("UserData"),
            sorted(each["InstanceId"] for each in group["Instances"]),
            sorted(group["TargetGroupARNs"]),
        )
    return found


def counts(sandbox):
    return {kind: len(found) for kind, found in survey(sandbox, REGION).items()}


def publish_by_policy(sandbox):
    statement = {"Effect": "Allow", "Principal": "*", "Action": "s3:GetObject"}
    statement["Resource"] = f"arn:aws:s3:::{DISCOVERY}/*"
    policy = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
    sandbox.cloud.client("s3", REGION).put_bucket_policy(Bucket=DISCOVERY, Policy=policy)


@pytest.mark.parametrize("shape", SHAPES)
def test_it_is_imported_with_nothing_replaced_or_deleted(kops, shape, tmp_path):
    name, sandbox = f"{shape}.example.com", kops.sandbox
    built(kops, name, *SHAPES[shape])
    move = Move(sandbox, name, tmp_path / shape)
    if shape == "roles":
        assert "only their ACLs make the documents" in move.check()[1]
        publish_by_policy(sandbox)
    store, before, resources = stored(kops, name), launches(sandbox), counts(sandbox)

    code, report = move.check()
    assert (code, counts(sandbox), move.spec_file.exists()) == (0, resources, False), report
    move.adopt(protectData="false")
    steps = move.stack.up()

    assert steps.keys() == {"create", "import", "update"}
    created = {each.partition("::")[0].rpartition(":")[2] for each in steps["create"]}
    assert created.isdisjoint(
        {"Vpc", "Subnet", "RouteTable", "Route", "NatGateway", "Eip", "SecurityGroup", "Volume"}
        | {"LoadBalancer", "TargetGroup", "Listener", "Record", "Role", "InstanceProfile"}
        | {"Group", "LaunchTemplate", "Queue", "OpenIdConnectProvider", "ZoneAssociation"}
    )
    assert (stored(kops, name), launches(sandbox)) == (store, before)
    assert move.stack.preview("--refresh", "--expect-no-changes").keys() <= {"refresh"}
    assert "PRIVATE KEY" not in move.stack.pulumi("stack", "export") + move.spec_file.read_text()

    if shape == "public":
        assert "skips a stage" in move.refusal("control-plane 2")
        resources = counts(sandbox)
        move.stack.destroy()
        assert (counts(sandbox), launches(sandbox)) == (resources, before)
        kops.run("update", "cluster", name, "--yes", "--create-kube-config=false")
        unmended = re.findall(r"^  (\w+)/", kops.run("update", "cluster", name), re.M)
        # The mock computes another fingerprint, and kOps leaves our tag on its target group.
        assert unmended == ["SSHKey", "TargetGroup"]


NAME = "refused.example.com"
APPLIED, GROUP = "cluster-completed.spec", "instancegroup/nodes-us-east-1a"
BACKUPS, MANIFEST = "backups/etcd/main", "manifests/etcd/events-control-plane-us-east-1a.yaml"
OUR_TAGS = {"ResourceType": "instance", "Tags": [{"Key": layout.REVISION_TAG, "Value": "1"}]}


class Damage:
    """Ways to make the cluster unfit."""

    def __init__(self, kops, undo):
        self.kops, self._undo = kops, undo
        self.s3, self.ec2 = (kops.sandbox.cloud.client(each, REGION) for each in ("s3", "ec2"))

    def read(self, file):
        return self.s3.get_object(Bucket=BUCKET, Key=f"{NAME}/{file}")["Body"].read().decode()

    def write(self, file, text):
        self.s3.put_object(Bucket=BUCKET, Key=f"{NAME}/{file}", Body=text)

    def delete(self, file):
        self.s3.delete_object(Bucket=BUCKET, Key=f"{NAME}/{file}")

    def replace(self, file, old, new):
        self.write(file, self.read(file).replace(old, new))

    def set(self, *files, **settings):
        for file in files or ("config", APPLIED):
            document = yaml.safe_load(self.read(file))
            self.write(file, yaml.safe_dump(document | {"spec": document["spec"] | settings}))

    def encrypt_with_kms(self):
        entry = {"resources": ["secrets"], "providers": [{"kms": {"name": "key"}}]}
        config = {"kind": "EncryptionConfiguration", "resources": [entry]}
        self.secret("encryptionconfig", yaml.safe_dump(config))
        self.set(encryptionConfig=True)

    def add_etcd_for_cilium(self):
        clusters = yaml.safe_load(self.read(APPLIED))["spec"]["etcdClusters"]
        self.set(etcdClusters=[*clusters, clusters[0] | {"name": "cilium"}])
        for file in (MANIFEST, "pki/private/etcd-peers-ca-events/keyset.yaml"):
            self.write(file.replace("events", "cilium"), self.read(file))

    def secret(self, kind, text):
        self.kops.run("create", "secret", kind, f"--name={NAME}", "--filename=-", given=text)

    def change_template(self, **changes):
        name = {"LaunchTemplateName": f"nodes-us-east-1b.{NAME}"}
        [first, *_] = self.ec2.describe_launch_template_versions(**name)["LaunchTemplateVersions"]
        data = first["LaunchTemplateData"] | changes
        self.ec2.create_launch_template_version(**name, LaunchTemplateData=data)

        def launch(version):
            self.kops.sandbox.cloud.client("autoscaling", REGION).update_auto_scaling_group(
                AutoScalingGroupName=name["LaunchTemplateName"],
                LaunchTemplate={**name, "Version": version},
            )

        launch("$Latest")
        self._undo.callback(launch, "1")

    def volume(self):
        own = [{"Name": "tag:Name", "Values": [f"a.etcd-main.{NAME}"]}]
        return self.ec2.describe_volumes(Filters=own)["Volumes"][0]

    def detach_volume(self):
        [held] = self.volume()["Attachments"]
        self.ec2.detach_volume(**{key: held[key] for key in ("VolumeId", "InstanceId", "Device")})
        self._undo.callback(attach_as_etcd_manager, self.kops.sandbox, NAME)

    def copy_volume(self):
        tags = [{"ResourceType": "volume", "Tags": self.volume()["Tags"]}]
        made = self.ec2.create_volume(AvailabilityZone=f"{REGION}a", Size=1, TagSpecifications=tags)
        self._undo.callback(self.ec2.delete_volume, VolumeId=made["VolumeId"])

    def copy_balancer(self):
        elb = self.kops.sandbox.cloud.client("elbv2", REGION)
        tags = {"Name": f"api.{NAME}", "KubernetesCluster": NAME}
        subnet = self.ec2.describe_subnets()["Subnets"][0]["SubnetId"]
        [made] = elb.create_load_balancer(
            Name="former",
            Subnets=[subnet],
            Type="network",
            Tags=[{"Key": key, "Value": value} for key, value in tags.items()],
        )["LoadBalancers"]
        self._undo.callback(elb.delete_load_balancer, LoadBalancerArn=made["LoadBalancerArn"])


CAUSES = {
    "is too old": lambda d: d.set(kubernetesVersion="1.31.9"),
    "has 2 of the three machines": lambda d: d.delete("instancegroup/control-plane-us-east-1c"),
    "an etcd cluster for Cilium cannot move": Damage.add_etcd_for_cilium,
    "so a move is under way": lambda d: d.change_template(TagSpecifications=[OUR_TAGS]),
    "the role APIServer cannot move": lambda d: d.set(GROUP, role="APIServer"),
    "an IPv6 cluster cannot move": lambda d: d.set(nonMasqueradeCIDR="::/0"),
    "Karpenter cannot move": lambda d: d.set(karpenter={"enabled": True}),
    "a warm pool cannot move": lambda d: d.set(GROUP, warmPool={"minSize": 1}),
    "authentication.aws cannot move": lambda d: d.set(authentication={"aws": {}}),
    "spec.authorization.alwaysAllow": lambda d: d.set(authorization={"alwaysAllow": {}}),
    "kOps' secret dockerconfig": lambda d: d.secret("dockerconfig", "{}"),
    "has a KMS provider": Damage.encrypt_with_kms,
    "the spec has edits that kOps has not applied": lambda d: d.kops.run(
        "edit", "cluster", NAME, "--set=spec.kubelet.maxPods=50"
    ),
    "nodes-us-east-1a has edits": lambda d: d.set(GROUP, machineType="m5.large"),
    "nodes-us-east-1a is only in AWS": lambda d: d.delete(GROUP),
    "not launched from the group's current template": lambda d: d.change_template(
        EbsOptimized=True
    ),
    "is gone, so kOps' machines could not come back": lambda d: d.change_template(
        ImageId="ami-0123456789abcdef0"
    ),
    "so a rotation is under way": lambda d: d.kops.run(
        "create", "keypair", "kubernetes-ca", f"--name={NAME}"
    ),
    "is not attached to the machine of": Damage.detach_volume,
    "member a of etcd main has 2 volumes": Damage.copy_volume,
    "etcd events runs without --client-urls=https": lambda d: d.replace(MANIFEST, "https", "http"),
    "etcd-cluster-created is missing": lambda d: d.delete(
        f"{BACKUPS}/control/etcd-cluster-created"
    ),
    "a restore of etcd main is pending": lambda d: d.write(
        f"{BACKUPS}/control/1/_command.json", ""
    ),
    "has no backup from the last 24 hours": lambda d: d.delete(
        f"{BACKUPS}/2026-01-01T00:00:00Z-000001/_etcd_backup.meta"
    ),
    "etcd-manager has a change to make": lambda d: d.replace(
        f"{BACKUPS}/control/etcd-cluster-spec", '"memberCount": 3', '"memberCount": 5'
    ),
    "the API has no network load balancer": lambda d: d.set(
        api={"loadBalancer": {"class": "Classic", "type": "Public"}}
    ),
    "needs exactly one load balancer": Damage.copy_balancer,
    "without dns-controller": lambda d: d.set(topology={"dns": {"type": "Public"}}),
    "kOps' tokens are of the issuer https://other": lambda d: d.replace(
        APPLIED, "serviceAccountIssuer: https://api", "serviceAccountIssuer: https://other"
    ),
    "config is not as kOps leaves it: it is not YAML": lambda d: d.write("config", "a: ["),
    "has no primary key": lambda d: d.replace(
        "pki/private/service-account/keyset.yaml", "id:", "i:"
    ),
    "has no cluster named": lambda d: d.delete("config"),
}


@pytest.fixture(scope="module")
def fit_store(kops):
    built(kops, NAME, "--dns=none")
    return stored(kops, NAME)


@pytest.fixture
def damage(kops, fit_store):
    with contextlib.ExitStack() as undo:
        made = Damage(kops, undo)
        yield made
    now = stored(kops, NAME)
    for key in now.keys() - fit_store.keys():
        made.s3.delete_object(Bucket=BUCKET, Key=key)
    for key in (key for key in fit_store if now.get(key) != fit_store[key]):
        made.s3.put_object(Bucket=BUCKET, Key=key, Body=fit_store[key])


def check(sandbox, tmp_path, name=NAME):
    words = Move(sandbox, name, tmp_path).example("pulumi-kops adopt --check")[1:]
    with mock.patch.dict(os.environ, sandbox.environment, clear=True):
        result = CliRunner().invoke(app, words)
    return result.exit_code, result.output + str(result.exception or "")


def test_edits_stand_in_the_way_only_until_kops_has_applied_them(kops, damage, tmp_path):
    kops.run("edit", "cluster", NAME, "--set=spec.sshAccess=198.51.100.0/24")
    kops.run("update", "cluster", NAME, "--yes", "--create-kube-config=false")

    code, report = check(kops.sandbox, tmp_path)
    assert code == 0, report


def test_gossip_is_named(kops, fit_store, tmp_path):
    """The store alone tells, so a copy under such a name will do."""
    name, s3 = "refused.k8s.local", kops.sandbox.cloud.client("s3", REGION)
    for key, content in fit_store.items():
        gossiping = content.replace(b"type: None", b"type: Private")
        s3.put_object(Bucket=BUCKET, Key=key.replace(NAME, name, 1), Body=gossiping)

    code, report = check(kops.sandbox, tmp_path, name)

    assert code == 1
    assert "find the API by gossip. Fix: " in report


@pytest.mark.parametrize("cause", CAUSES)
def test_each_cause_of_refusal_is_named(kops, damage, cause, tmp_path):
    CAUSES[cause](damage)

    code, report = check(kops.sandbox, tmp_path)

    assert code == 1
    assert any(cause in line and "Fix: " in line for line in report.splitlines()), report
