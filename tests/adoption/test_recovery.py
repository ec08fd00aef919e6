"""What the updates of an adoption refuse, and the one thing that they delete."""

from dataclasses import replace
from types import SimpleNamespace

import pulumi
import pytest

from pulumi_kops import KopsError, layout
from pulumi_kops.adoption import kinds
from pulumi_kops.adoption.finders import CLOUDFORMATION_STACK, LAUNCH_TEMPLATE, RELEASE
from pulumi_kops.adoption.recovery import Recovery
from pulumi_kops.adoption.ticket import Ticket
from pulumi_kops.plugins.extension import extend
from tests.adoption.test_command import OWNER, no_real_account
from tests.ops.fake_aws import tag_list
from tests.ops.world import NAME, World
from tests.planning import declared_by, example

__all__ = ["no_real_account"]

TICKET = Ticket(
    id="ticket", former_owner="first", keys={}, key_pairs=["key-former"], helm_records=["former"]
)


@pytest.fixture
def world(monkeypatch):
    made = World(1, 2)
    monkeypatch.setattr(Recovery, "cluster", made.connect())
    return made


def changes(type_, extension=None, secret=None, **props):
    extension, seen = extension or extend(example(name=NAME), None), []

    def program():
        given = props | ({secret: {"token": pulumi.Output.secret("s")}} if secret else {})
        args = SimpleNamespace(type_=type_, name="it", props=given, resource=None)
        seen.extend(Recovery(None, extension, TICKET, imported=False).changes(args))

    declared_by(program)
    return seen


def test_a_template_is_imported_only_with_the_revision_that_it_has(world):
    living = {"ResourceType": "instance", "Tags": tag_list({layout.REVISION_TAG: "living"})}
    latest = {"VersionNumber": 2, "LaunchTemplateData": {"TagSpecifications": [living]}}
    world.aws.describe_launch_template_versions = lambda **_: {"LaunchTemplateVersions": [latest]}
    template = {"LaunchTemplateId": "lt-1"}
    world.aws.describe_launch_templates = lambda **_: {"LaunchTemplates": [template]}

    def import_id(revision):
        tags = {layout.REVISION_TAG: revision, layout.GROUP_TAG: "nodes"}
        return changes(LAUNCH_TEMPLATE, name="nodes", tag_specifications=[{"tags": tags}])[
            1
        ].import_

    assert import_id("living") == "lt-1"
    with pytest.raises(KopsError, match="other machines than nodes has"):
        import_id("another")


@pytest.mark.parametrize("roll", kinds.ROLLS)
def test_no_roll_replaces_a_machine(world, roll):
    assert changes(roll, automatic=True)[0] == {"automatic": False}


@pytest.mark.parametrize(
    ("type_", "facts", "complaint"),
    [
        (kinds.GUARD, {"asleep": True}, "adopted awake"),
        (kinds.GUARD, {"rotation": "ca=trust-2"}, "`rotation` says otherwise"),
        ("aws:rds/instance:Instance", {}, "cannot be adopted"),
    ],
)
def test_what_would_change_the_cluster_is_refused(world, type_, facts, complaint):
    with pytest.raises(KopsError, match=complaint):
        changes(type_, facts=facts)


def test_a_group_that_the_spec_lacks_is_refused(world):
    world.add_group("forgotten", "Node", 1)

    with pytest.raises(KopsError, match=r"lacks the cluster's groups \['forgotten'\]"):
        changes(kinds.UPKEEP)


def test_a_plugins_key_pairs_are_refused(world):
    keyed = SimpleNamespace(name="webhook", key_pairs=["server"])

    with pytest.raises(KopsError, match="key pairs of the plugins webhook"):
        changes(kinds.UPKEEP, replace(extend(example(name=NAME), None), plugins=[keyed]))


def holding_pair(world, id_, adoption):
    deleted, owner = [], OWNER.model_copy(update={"adoption": adoption}).model_dump_json()
    world.aws.get_parameter = lambda Name: {"Parameter": {"Name": Name, "Value": owner}}
    world.aws.describe_key_pairs = lambda KeyNames: {"KeyPairs": [{"KeyPairId": id_}]}
    world.aws.delete_key_pair = lambda KeyName: deleted.append(KeyName) or {}
    return deleted


@pytest.mark.parametrize(("id_", "expected"), [("key-former", ["ssh"]), ("key-made-again", [])])
def test_only_the_former_stacks_key_pair_makes_way(world, id_, expected):
    deleted = holding_pair(world, id_, TICKET.id)

    changes(kinds.KEY_PAIR, key_name="ssh")

    assert deleted == expected


def test_nothing_is_deleted_before_the_cluster_has_changed_hands(world):
    deleted = holding_pair(world, "key-former", adoption="")

    with pytest.raises(KopsError, match="not this stack's yet"):
        changes(kinds.KEY_PAIR, key_name="ssh")
    assert deleted == []


def test_a_release_with_a_secret_is_installed_again_rather_than_imported(world):
    holding_pair(world, "", TICKET.id)
    world.kubernetes.helm_records = ["former", "of a failed update"]

    assert changes(RELEASE, name="a", namespace="b")[1].import_ == "b/a"
    assert len(world.kubernetes.helm_records) == 2
    assert changes(RELEASE, secret="values", name="a", namespace="b")[1].import_ is None
    assert world.kubernetes.helm_records == ["of a failed update"]


def test_a_cloudformation_stack_with_a_secret_is_refused(world):
    with pytest.raises(KopsError, match="would write to the state as plain text"):
        changes(CLOUDFORMATION_STACK, secret="parameters", name="a")
