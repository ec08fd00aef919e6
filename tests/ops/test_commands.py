"""The commands, from a stack's exported state to their output."""

import base64
import json
import sys
from datetime import UTC, datetime, timedelta

import pytest
import yaml
from cryptography import x509
from typer.testing import CliRunner

from pulumi_kops.agent import protocol
from pulumi_kops.cli import app
from pulumi_kops.errors import KopsError
from pulumi_kops.ops.access import connection, stack
from pulumi_kops.ops.access.kubeconfig import credentials_expiry
from pulumi_kops.ops.errors import OperationError
from pulumi_kops.ops.health.survey import Surveyor
from tests.ops.authority import with_keys
from tests.ops.world import World


def exported(*handles, kind="kops:index:Cluster", side="outputs"):
    mark = {"4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270"}
    secrets = (mark | {"plaintext": each.model_dump_json(exclude_none=True)} for each in handles)
    resources = [{"type": kind, side: {"handle": secret}} for secret in secrets]
    return json.dumps({"deployment": {"resources": resources}})


@pytest.fixture
def world(monkeypatch):
    made = with_keys(World(1, 2))
    monkeypatch.setattr(stack, "_export", lambda _: exported(made.connect().handle))

    def connect(handle, say, acts_as):
        living = made.connect()
        living.handle, living.say = handle, say
        return living

    monkeypatch.setattr(connection, "Connection", connect)
    return made


def run(*arguments, **options):
    return CliRunner().invoke(app, arguments, catch_exceptions=False, **options)


def test_a_cluster_is_found_even_if_its_first_update_failed(world, monkeypatch):
    handle = world.connect().handle
    state = exported(handle, kind="pulumi-python:dynamic/kops:ControlPlaneRoll", side="inputs")
    monkeypatch.setattr(stack, "_export", lambda _: state)

    assert stack.find_in_stack() == handle


def test_among_several_clusters_one_must_be_named(world, monkeypatch):
    blue, green = (world.connect().handle.model_copy(update={"name": n}) for n in ("blue", "green"))
    monkeypatch.setattr(stack, "_export", lambda _: exported(blue, green))

    assert stack.find_in_stack(name="green") == green
    with pytest.raises(OperationError, match=r"several clusters.* one of blue, green"):
        stack.find_in_stack()


@pytest.mark.parametrize(("flags", "hours"), [((), 18), (("--hours", "2"), 2)])
def test_kubeconfig_is_short_lived(world, flags, hours):
    left = credentials_expiry(run("kubeconfig", *flags).stdout) - datetime.now(UTC)

    assert timedelta(hours=hours, minutes=-1) < left <= timedelta(hours=hours)


def test_a_persons_certificate_has_their_name_and_groups_and_no_more(world):
    printed = run("kubeconfig", "--user=Zoë O'Neil, QA", "--group=b", "--group=a=1", "--group=b")

    [user] = yaml.safe_load(printed.stdout)["users"]
    pem = base64.b64decode(user["user"]["client-certificate-data"])
    subject = x509.load_pem_x509_certificate(pem).subject
    said = [(each.rfc4514_attribute_name, each.value) for each in subject]
    assert said == [("O", "b"), ("O", "a=1"), ("CN", "Zoë O'Neil, QA")]


@pytest.mark.parametrize(
    ("flags", "refusal"),
    [
        (["--group=dev"], "add --user NAME"),
        (["--user="], "is no name"),
        (["--user=ann", "--group=a\nb"], "is no name"),
        (["--user=" + "ä" * 33], "too long"),
        (["--user=ann", "--group=system:masters"], "pass --group kubeadm:cluster-admins"),
        (["--user=system:node:i-1"], "belongs to Kubernetes"),
        (["--user=kube-apiserver-kubelet-client"], "belongs to Kubernetes"),
        (["--login=iam", "--hours=1"], "leave out --user, --group and --hours"),
        (["--login=iam"], "run `pulumi up` once"),
    ],
)
def test_a_kubeconfig_that_would_mislead_is_refused(world, flags, refusal):
    with pytest.raises(KopsError, match=refusal):
        run("kubeconfig", *flags)


def test_status_exits_1_until_the_cluster_is_healthy_and_can_wait_for_that(world):
    world.groups["nodes"].size += 1

    ill, waited = run("status"), run("status", "--wait", "--json")

    assert ill.exit_code == 1
    assert "Problem: nodes has 2 of 3 machines running" in ill.stdout
    assert waited.exit_code == 0
    assert [each["upToDate"] for each in json.loads(waited.stdout)["machines"]] == [True] * 4


def test_a_wait_that_succeeds_is_not_undone_by_a_pod_that_starts_next(world, monkeypatch):
    [host, *_] = world.kubernetes.nodes
    look = Surveyor.look

    def look_and_roll_out(*arguments, **options):
        survey = look(*arguments, **options)
        world.kubernetes.add_pod("controller", host, "kube-system", critical=True, ready=False)
        return survey

    monkeypatch.setattr(Surveyor, "look", look_and_roll_out)

    assert [run("status", "--wait").exit_code, run("status").exit_code] == [0, 1]


def test_a_wait_that_fails_says_so_and_still_reports(world):
    world.groups["nodes"].size += 1
    world.groups["nodes"].launch_error = "no capacity"

    waited = run("status", "--wait")

    assert waited.exit_code == 1
    assert "gave up waiting for test.example.com to be healthy" in waited.stderr
    assert "Problem: nodes has 2 of 3 machines running" in waited.stdout


def test_a_dry_run_lists_the_machines_and_only_a_real_one_replaces_them(world):
    stale = [each.id for each in world.of("nodes")]
    world.update("nodes")

    listed = run("roll", "--dry-run").stdout
    assert world.changes == []
    rolled = run("roll", "--group", "nodes")

    assert [line.split()[0] for line in listed.splitlines()[1:]] == stale
    assert sorted(world.done("terminate")) == stale
    assert f"terminating {stale[0]} (nodes)" in rolled.stderr


@pytest.mark.parametrize(("typed", "restored"), [("y\n", True), ("n\n", False), ("", False)])
def test_a_backup_is_listed_and_is_restored_only_after_a_yes(world, typed, restored):
    name = run("etcd", "backup").stdout.strip()
    listed = json.loads(run("etcd", "list", "--json").stdout)

    result = run("etcd", "restore", name, input=typed)

    assert [each["name"] for each in listed] == [name]
    assert (result.exit_code == 0, bool(world.aws.restored)) == (restored, restored)


def test_defrag_shows_what_it_won_and_fails_if_etcd_is_still_full(world):
    world.aws.space = protocol.Space(8 << 20, 2 << 20, 8 << 20)

    assert "main a 8.0 MiB 2.0 MiB 25%" in " ".join(run("etcd", "defrag").stdout.split())
    assert json.loads(world.aws.objects[protocol.DEFRAG_KEY]) == {"id": ""}

    world.aws.alarms = (protocol.NO_SPACE,)
    with pytest.raises(OperationError, match="still takes no writes"):
        run("etcd", "defrag")


def test_defrag_asks_for_a_roll_where_the_agent_is_too_old(world):
    world.aws.abilities = ()

    with pytest.raises(OperationError, match="roll --force --group control-plane-a"):
        run("etcd", "defrag")

    assert protocol.DEFRAG_KEY not in world.aws.objects


def test_status_exits_2_for_a_cluster_that_it_cannot_read(world, monkeypatch):
    world.reachable = False
    assert run("status").exit_code == 2

    monkeypatch.setattr(stack, "_export", lambda _: exported())
    assert run("status").exit_code == 2


@pytest.mark.parametrize(("terminal", "rolled"), [(True, False), (False, True)])
def test_a_forced_roll_names_the_cluster_and_asks_only_at_a_terminal(
    world, monkeypatch, terminal, rolled
):
    monkeypatch.setattr(sys.modules["pulumi_kops.cli.roll"], "_at_a_terminal", lambda: terminal)

    result = run("roll", "--force", "--group=nodes", input="n\n")

    assert "test.example.com" in result.stderr
    assert bool(world.done("terminate")) == rolled
