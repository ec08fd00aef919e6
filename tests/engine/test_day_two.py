"""One cluster's later life on the real engine: an upgrade, refused changes, and its end.

The tests share the cluster, and run in the order written.
"""

import base64
import json
import shlex
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
import yaml

from pulumi_kops import layout
from tests import callers
from tests.docs.output import upgrade_lines_missing_from
from tests.engine.harness import ROOT, Stack, eventually
from tests.engine.roles import sandbox_with_roles
from tests.engine.survey import survey, tags_of
from tests.manual import blocks
from tests.ops.authority import authority
from tests.ops.guarding import IDENTITY, aescbc, encrypting
from tests.ops.leftovers import plant, remaining

pytestmark = pytest.mark.engine

REGION, NAME = "us-east-1", "dev.example.com"


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("day-two")
    program = Path(__file__).with_name("programs") / "day_two.py"
    with sandbox_with_roles() as (sandbox, roles):
        made = Stack.of_program(sandbox, folder, program)
        made.roles = roles
        write_spec(made, kubernetesVersion="1.33.5")
        made.up()
        yield made


def write_spec(stack, *documents, name=NAME, people=("ann",), **settings):
    cluster, *groups = yaml.safe_load_all((ROOT / "stacks/dev.yaml").read_text())
    cluster["metadata"]["name"] = name
    mapped = [{"arn": f"arn:aws:iam::123456789012:user/{n}", "username": n} for n in people]
    cluster["spec"] |= {"authentication": {"aws": {"identityMappings": mapped}}, **settings}
    (stack.project / "spec.yaml").write_text(yaml.safe_dump_all([cluster, *groups, *documents]))


def command(stack, *arguments):
    return subprocess.run(
        [Path(sys.executable).with_name("pulumi-kops"), *arguments, f"--stack={stack.name}"],
        cwd=stack.project,
        env=stack.sandbox.environment,
        capture_output=True,
        text=True,
    )


def account(stack):
    return survey(stack.sandbox, REGION)


def test_one_update_backs_up_and_replaces_every_machine_control_plane_first(stack):
    before = {each["InstanceId"] for each in account(stack)["instances"]}
    write_spec(stack, kubernetesVersion="1.34.3", people=("ann", "bob"))

    said = stack.pulumi("up", "--yes", "--skip-preview")

    report = command(stack, "status", "--json")
    status = json.loads(report.stdout)
    landmarks = [
        "control-plane-a will roll: kubernetesVersion 1.33.5 -> 1.34.3",
        "backing up etcd",
        "day-two-control-plane-roll updated",
        "day-two-nodes-template updating",
        "nodes will roll",
    ]
    assert sorted(landmarks, key=said.index) == landmarks
    assert upgrade_lines_missing_from(said) == []
    assert report.returncode == 0
    assert [each["kubeletVersion"] for each in status["machines"]] == ["v1.34.3"] * 3
    assert before.isdisjoint(each["InstanceId"] for each in account(stack)["instances"])
    assert status["etcdClusters"][0]["lastBackup"]
    assert [(i["machines"], i["isNewest"]) for i in status["images"]] == [(1, True), (2, True)]
    assert "the stack's kubeconfig" in [each["name"] for each in status["certificates"]]


def test_a_transform_rolls_its_group_and_a_person_who_leaves_rolls_none(stack):
    def machines():
        return {i["InstanceId"]: tags_of(i)[layout.GROUP_TAG] for i in account(stack)["instances"]}

    before = machines()
    (stack.project / "monitored").touch()
    write_spec(stack, kubernetesVersion="1.34.3")

    updated = {step.rpartition("::")[2] for step in stack.up()["update"]}

    assert {"day-two-live-objects", "day-two-objects-applied"} <= updated
    after = machines()
    assert [group for id_, group in after.items() if id_ in before] == ["control-plane-a"]
    assert len(after) == len(before)


@pytest.fixture
def stackless(stack, tmp_path):
    """Runs a command in an empty folder, with no Pulumi to call and no passphrase."""

    def run(*arguments, environment=stack.sandbox.environment, exits=0):
        own = {key: value for key, value in environment.items() if not key.startswith("PULUMI_")}
        own |= {"PATH": str(tmp_path), "PULUMI_KOPS_KEYS_PASSPHRASE": "kept in another place"}
        where = [] if "--region" in arguments else ["--cluster", NAME, "--region", REGION]
        program = Path(sys.executable).with_name("pulumi-kops")
        done = subprocess.run(
            [program, *arguments, *where], cwd=tmp_path, env=own, capture_output=True, text=True
        )
        assert done.returncode == exits, done.stdout + done.stderr
        return done.stderr if exits else done.stdout

    return run


def test_the_commands_need_no_stack(stack, stackless, tmp_path):
    [examples] = blocks("docs/without-the-stack.md", "sh")

    status, listed, _ = (stackless(*shlex.split(line)[1:]) for line in examples.splitlines())
    stackless("keys", "save", "keys.json")
    nodes = stack.kubectl(stackless("kubeconfig"), "get", "nodes")["items"]

    assert [node["metadata"]["name"] in status for node in nodes] == [True] * 3
    assert "upgrade" in listed
    assert (tmp_path / "keys.json").exists()


def test_the_manuals_read_only_role_gets_the_whole_status_and_no_key(stack, stackless):
    bucket = callers.bucket_of(stack.sandbox, NAME)
    policy = blocks("docs/without-the-stack.md", "json")[0].replace("BUCKET", bucket)

    with stack.roles.environment("reader", policy) as reader:
        status = json.loads(stackless("status", "--json", environment=reader))
        calls = stack.roles.calls()
        of_kubeconfig = stackless("kubeconfig", environment=reader, exits=1)

    refused = {(action, resource) for action, resource, refused in calls if refused}

    assert {each["status"] for each in status["conditions"]} == {"True"}
    assert [each["ready"] for each in status["machines"]] == [True] * 3
    assert {"ca.crt", "the stack's kubeconfig"} <= {each["name"] for each in status["certificates"]}
    optional = ("/backups/", "/state/conditions.json")  # as the manual says
    assert [each for each in refused if not any(part in each[1] for part in optional)] == []
    assert "secrets/keys.json" in of_kubeconfig


@pytest.mark.parametrize("caller", callers.RIGHTS)
def test_a_published_certificate_has_its_rights_and_no_more(stack, caller):
    kubeconfig = callers.published(stack.sandbox, NAME, caller)

    assert callers.rights(stack.sandbox, kubeconfig) == callers.RIGHTS[caller]


def test_a_person_has_their_groups_rights_until_the_runbook_ends_them(stack, stackless, tmp_path):
    admin = command(stack, "kubeconfig").stdout
    issue, *_ = blocks("docs/people.md", "sh")
    grant, sign = (shlex.split(line.partition(" >")[0])[1:] for line in issue.splitlines())
    stack.kubectl(admin, "create", "clusterrole", "node-reader", "--verb=list", "--resource=nodes")
    stack.kubectl(admin, *(word.replace("=view", "=node-reader") for word in grant))

    ann = stackless(*sign)

    who = stack.kubectl(ann, "auth", "whoami")["status"]["userInfo"]
    assert (who["username"], who["groups"]) == ("ann", ["support", "system:authenticated"])
    assert callers.rights(stack.sandbox, ann) == {"nodes"}

    (tmp_path / "admin").write_text(admin)
    [runbook] = blocks("docs/runbooks/offboarding.md", "sh")
    environment = stack.sandbox.environment | {"KUBECONFIG": str(tmp_path / "admin")}
    subprocess.run(["bash", "-ec", runbook], env=environment, check=True)
    eventually(lambda: not callers.rights(stack.sandbox, ann))


def test_a_corrupt_snapshot_is_refused(stack, stackless):
    s3, bucket = stack.sandbox.cloud.client("s3"), callers.bucket_of(stack.sandbox, NAME)
    *_, stored = s3.list_objects_v2(Bucket=bucket, Prefix="backups/main/")["Contents"]
    snapshot = bytearray(s3.get_object(Bucket=bucket, Key=stored["Key"])["Body"].read())
    snapshot[len(snapshot) // 2] ^= 1
    s3.put_object(Bucket=bucket, Key=stored["Key"], Body=bytes(snapshot))

    assert "is damaged" in stackless("etcd", "restore", "latest", "--yes", exits=1)
    assert "Contents" not in s3.list_objects_v2(Bucket=bucket, Prefix="state/restore")


def test_etcd_is_backed_up_and_defragmented_without_the_stack(stackless):
    assert "manual" in stackless("etcd", "backup")
    assert "events" in stackless("etcd", "defrag")


def keyset():
    public, private = (base64.b64encode(pem.encode()).decode() for pem in authority())
    return {
        "apiVersion": "kops.k8s.io/v1alpha2",
        "kind": "Keyset",
        "metadata": {"name": "kubernetes-ca"},
        "spec": {"keys": [{"id": "1", "publicMaterial": public, "privateMaterial": private}]},
    }


def members(**changes):
    plain = {"name": "a", "instanceGroup": "control-plane-a"}
    return [{"name": etcd, "etcdMembers": [plain | each]} for etcd, each in changes.items()]


def refused(stack, *flags):
    """What an update without a preview says as it fails, having altered nothing."""
    before = account(stack)
    said = stack.pulumi("up", "--yes", "--skip-preview", *flags, fails=True)
    assert "Traceback" not in said
    assert account(stack) == before
    return said


def test_a_new_name_is_refused(stack):
    """The guard then looks no further, so this cannot share an update."""
    write_spec(stack, name="other.example.com", kubernetesVersion="1.34.3")

    said = refused(stack)

    assert "metadata.name" in said
    assert " updated" not in said


def test_each_breaking_change_is_refused(stack):
    clusters = members(main={"volumeSize": 10}, events={}, leases={})
    write_spec(
        stack,
        keyset(),
        serviceClusterIPRange="100.72.0.0/13",
        podCIDR="100.112.0.0/12",
        kubernetesVersion="1.33.5",
        subnets=[{"name": "us-east-1a", "zone": "us-east-1b", "type": "Public"}],
        etcdClusters=[each | {"version": "3.5.31"} for each in clusters],
        **encrypting(aescbc("mine"), IDENTITY),
    )

    said = refused(stack)

    complaints = [
        *("the cluster's CA", "spec.serviceClusterIPRange", "spec.podCIDR", "is a downgrade"),
        *("cannot move from us-east-1a", "cannot shrink", "leases cannot be added"),
        *("goes back a minor", "could no longer be read"),
    ]
    assert [each for each in complaints if each not in said] == []
    assert " updated" not in said


def test_targeting_a_groups_resources_is_no_way_around_the_guard(stack):
    write_spec(stack, kubernetesVersion="1.36.0")

    assert "skips a minor version" in refused(stack, "--target=**nodes**")


@pytest.mark.parametrize(
    ("command", "key", "title"),
    [
        (["preview"], "kms/key:Key::day-two-bucket-key", "the bucket's KMS key"),
        (["up", "--yes", "--skip-preview"], "PrivateKey::day-two-keys-ca", "the cluster's CA"),
    ],
)
def test_replacing_an_unprotected_key_is_refused_and_the_state_keeps_it(stack, command, key, title):
    def keys():
        resources = stack.resources()
        return {(r["urn"], r["id"], r.get("pendingReplacement")) for r in resources if "id" in r}

    before, state = account(stack), keys()
    [urn] = (urn for urn, *_ in state if urn.endswith(key))
    write_spec(stack, kubernetesVersion="1.34.3")

    said = stack.pulumi(*command, f"--replace={urn}", fails=True)

    assert f"{title} cannot be replaced" in said
    assert "Traceback" not in said
    assert (account(stack), keys()) == (before, state)


def declare_stages(stack, stages):
    write_spec(stack, kubernetesVersion="1.34.3")
    (stack.project / "rotation.json").write_text(json.dumps(stages))


ROTATED = {"front-proxy-ca": "trust 2", "service-account": "use 2", "secrets": "use 2"}


def test_keys_go_a_stage_on_while_another_is_taken_back(stack):
    def authorities():
        [entry] = yaml.safe_load(stack.outputs()["kubeconfig"])["clusters"]
        return base64.b64decode(entry["cluster"]["certificate-authority-data"]).decode()

    first = authorities()
    declare_stages(stack, {"all": "trust 2", "etcd-ca": "use 1"})
    stack.up()
    both = authorities()
    declare_stages(stack, ROTATED)

    steps = stack.up()

    report = command(stack, "status", "--json")
    keys = json.loads(report.stdout)["rotation"]
    assert (both.count("-BEGIN"), both.startswith(first), authorities()) == (2, True, first)
    assert {step.rpartition("::")[2] for step in steps["delete"]} == {"day-two-keys-ca-2"}
    assert {each["key"]: each["stage"] for each in keys if each["next"]} == ROTATED
    assert [each for each in keys if each["waitsFor"] or not each["finished"]] == []
    assert report.returncode == 0


def test_each_skipped_stage_is_refused_like_a_skipped_version_and_a_dropped_member(stack):
    skipping = {
        "etcd-ca": ("use 1", "use 2"),
        "front-proxy-ca": ("trust 2", "drop 1"),
        "service-account": ("use 2", "trust 3"),
        "secrets": ("use 2", "use 1"),
    }
    declare_stages(stack, {key: wanted for key, (_, wanted) in skipping.items()})
    renamed = members(main={"name": "z"}, events={"name": "z"})
    write_spec(stack, kubernetesVersion="1.36.0", etcdClusters=renamed)

    said = refused(stack)

    declare_stages(stack, ROTATED)
    for key, (was, wanted) in skipping.items():
        assert f'rotation of {key}: "{was}" to "{wanted}" skips a stage' in said
    assert "skips a minor version" in said
    assert "would be dropped" in said
    assert " updated" not in said


def test_a_second_stack_is_refused_and_told_the_owner(stack):
    second = Stack(stack.sandbox, stack.project, "wrong")
    write_spec(stack, kubernetesVersion="1.34.3")
    second.pulumi("stack", "init", "--no-select")

    assert "belongs to resource 'day-two' in stack organization/dev" in refused(second)


def test_destroy_needs_no_api_and_leaves_only_what_is_not_the_clusters(stack):
    client = partial(stack.sandbox.cloud.client, region=REGION)
    built = account(stack)
    [subnet] = built["subnets"]
    [other] = client("ec2").describe_subnets(
        Filters=[
            {"Name": "default-for-az", "Values": ["true"]},
            {"Name": "availability-zone", "Values": ["us-east-1a"]},
        ]
    )["Subnets"]
    ownership = layout.OWNERSHIP_TAG_PREFIX
    ours = plant(client, subnet["VpcId"], subnet["SubnetId"], "ours", {ownership + NAME: "owned"})
    strangers = [
        plant(client, other["VpcId"], other["SubnetId"], label, tags)
        for label, tags in [("second", {f"{ownership}second": "owned"}), ("untagged", {})]
    ]
    for group in built["groups"]:
        if "control-plane" in tags_of(group)[layout.GROUP_TAG]:
            client("autoscaling").update_auto_scaling_group(
                AutoScalingGroupName=group["AutoScalingGroupName"], MinSize=0, DesiredCapacity=0
            )

    statement = {"Effect": "Allow", "Action": "ec2:DescribeRegions", "Resource": "*"}
    client("iam").put_role_policy(
        RoleName=built["roles"][0]["RoleName"],
        PolicyName="added-by-hand",
        PolicyDocument=json.dumps({"Version": "2012-10-17", "Statement": [statement]}),
    )

    said = stack.pulumi("destroy", "--yes", "--skip-preview")

    left = account(stack)
    assert remaining(client, ours) == {"volume"}
    assert f"keeping volume {ours['volume']}" in said
    assert [remaining(client, each) for each in strangers] == [set(ours)] * 2
    assert {kind: len(found) for kind, found in left.items() if found} == {
        "interfaces": 2,
        "firewalls": 2,
        "volumes": 3,
        "balancers": 2,
        "target_groups": 2,
    }
