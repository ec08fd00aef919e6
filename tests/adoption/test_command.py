"""`pulumi-kops adopt`, with a made-up cluster and a stand-in for Pulumi's command."""

import json
from subprocess import CompletedProcess
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from pulumi_kops import KopsError, layout
from pulumi_kops.adoption import kinds, stack
from pulumi_kops.adoption.ticket import config_key, parse_ticket
from pulumi_kops.agent import protocol
from pulumi_kops.cli import app
from pulumi_kops.ops.access import connection, finding
from pulumi_kops.ops.guard.owner import Owner
from pulumi_kops.ops.rotation.journal import Entry, Journal
from tests.ops.authority import with_keys
from tests.ops.conftest import no_real_account
from tests.ops.world import NAME, World

__all__ = ["no_real_account"]

OWNER = Owner(
    id="first", cluster=NAME, region="r", account_id="1", project="p", stack="o/s", resource="c"
)


@pytest.fixture
def world(monkeypatch):
    made = with_keys(World(1, 2))
    made.aws.get_parameter = lambda Name: {
        "Parameter": {"Name": Name, "Value": OWNER.model_dump_json()}
    }
    made.aws.describe_key_pairs = lambda Filters: {"KeyPairs": [{"KeyPairId": "key-1"}]}
    monkeypatch.setattr(finding, "find_cluster", lambda *_: made.connect().handle)
    monkeypatch.setattr(connection, "Connection", lambda *_, **__: made.connect())
    return made


@pytest.fixture
def pulumi(monkeypatch):
    seen = SimpleNamespace(version="v3.280.0", resources=[], config={}, ran={}, steps=[])

    def run(arguments, stdin=""):
        seen.ran[arguments[0]] = arguments
        if arguments[0] == "config":
            seen.config[arguments[3]] = stdin
        answers = {
            "version": seen.version,
            "stack": json.dumps({"deployment": {"resources": seen.resources}}),
            "preview": json.dumps({"steps": seen.steps}),
        }
        return CompletedProcess(arguments, 0, answers.get(arguments[0], ""), "")

    monkeypatch.setattr(stack, "_run", run)
    return seen


def adopt(*flags, **options):
    arguments = ["adopt", f"--cluster={NAME}", "--region=eu-west-1", "--stack=new", *flags]
    return CliRunner().invoke(app, arguments, catch_exceptions=False, **options)


def test_it_shows_the_cluster_and_its_owner_and_takes_no_for_an_answer(world, pulumi):
    result = adopt(input="n\n")

    assert "control-plane-a (1), nodes (2)" in result.output
    assert "resource 'c' in stack o/s of project p" in result.output
    assert (result.exit_code, pulumi.config) == (1, {})


def test_with_a_current_pulumi_it_only_leaves_a_ticket(world, pulumi):
    world.kubernetes.helm_records = ["record"]

    result = adopt(input="y\n")

    ticket = parse_ticket(pulumi.config[config_key(NAME)], NAME)
    assert (ticket.former_owner, ticket.key_pairs) == ("first", ["key-1"])
    assert ticket.helm_records == ["record"]
    assert ticket.keys == json.loads(world.aws.objects[layout.KEYS_KEY])
    assert "PRIVATE KEY" not in result.output
    assert (world.changes, {"up", "preview"} & {*pulumi.ran}) == ([], set())


def test_a_check_needs_no_stack(world, pulumi):
    result = adopt("--check")

    assert "control-plane-a (1), nodes (2)" in result.output
    assert (result.exit_code, pulumi.ran) == (0, {})


def declaring(cluster, name):
    """The steps of a preview, for a cluster within a component of the user's."""
    app, inner = "urn::my:App::app", f"urn::my:App$kops:index:Cluster::{name}"
    guard = {"type": kinds.GUARD, "parent": inner, "inputs": {"owner": {"cluster": cluster}}}
    states = {app: {"type": "my:App"}, inner: {"type": "Cluster", "parent": app}, name: guard}
    return [{"urn": urn, "newState": state} for urn, state in states.items()]


def test_an_old_pulumi_imports_the_cluster_and_nothing_else_of_the_program(world, pulumi):
    pulumi.version = "v3.125.0"
    pulumi.steps = [*declaring("other.example.com", "other"), *declaring(NAME, "ours")]

    adopt("--yes")

    assert [each for each in pulumi.ran["up"] if each.startswith("--target")] == [
        "--target=urn::my:App$kops:index:Cluster$**::ours-**",
        "--target=urn::my:App$kops:index:Cluster::ours",
        "--target=urn::my:App::app",
    ]


def test_an_old_pulumi_runs_no_program_that_declares_another_cluster(world, pulumi):
    pulumi.version, pulumi.steps = "v3.125.0", declaring("other.example.com", "other")

    with pytest.raises(KopsError, match=f"declares no cluster named {NAME}"):
        adopt("--yes")
    assert "up" not in pulumi.ran


def test_a_stack_with_resources_is_refused(world, pulumi):
    pulumi.resources = [
        {"type": "pulumi:pulumi:Stack"},
        {"type": "aws:s3/bucket:Bucket", "custom": True},
    ]

    with pytest.raises(KopsError, match="only an empty stack"):
        adopt("--yes")


def rotating(world):
    keys = json.loads(world.aws.objects[layout.KEYS_KEY]) | {"rotation": "ca=trust-2"}
    world.aws.objects[layout.KEYS_KEY] = json.dumps(keys).encode()


def ending_a_rotation(world):
    entries = {"secrets": Entry(step=3, finished=False)}
    world.aws.objects[layout.ROTATION_KEY] = Journal(entries=entries).model_dump_json().encode()


def restoring(world):
    world.aws.objects[protocol.RESTORE_KEY] = b'{"id": "1", "snapshots": {}, "state": "accepted"}'


@pytest.mark.parametrize(
    ("upset", "complaint"),
    [
        (lambda world: world.update("nodes", revision="next"), "nodes will roll"),
        (lambda world: setattr(world, "reachable", False), "is down"),
        (lambda world: world.settings.update(asleep=True), "while it sleeps"),
        (rotating, "the rotation of ca is under way"),
        (ending_a_rotation, "the rotation of secrets is under way"),
        (restoring, "a restore of etcd is under way"),
    ],
)
def test_a_cluster_that_is_not_at_rest_is_refused(world, pulumi, upset, complaint):
    upset(world)

    with pytest.raises(KopsError, match=complaint):
        adopt("--yes")
    assert pulumi.config == {}


def test_a_damaged_ticket_is_named_but_not_shown():
    with pytest.raises(KopsError, match=f"{config_key(NAME)} is not what") as refusal:
        parse_ticket('{"keys": "PRIVATE KEY"}', NAME)
    assert "PRIVATE KEY" not in str(refusal.value)
