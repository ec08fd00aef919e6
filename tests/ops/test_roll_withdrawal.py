"""A control plane leaves service before it is terminated, and is not left outside."""

from dataclasses import replace

import pytest

from pulumi_kops.agent import protocol, records
from pulumi_kops.agent.protocol import WITHDRAWAL_KEY, WithdrawalAnswer, WithdrawalRequest
from pulumi_kops.ops.errors import OperationError
from pulumi_kops.ops.roll.lease import RollLease
from pulumi_kops.ops.roll.rolling import Roll
from tests.ops.fake_aws import FakeAws
from tests.ops.world import Killed, World


class Answering(FakeAws):
    """With agents that answer, as `respond` says, and a balancer that a machine can leave."""

    def __init__(self, world):
        super().__init__(world)
        self.abilities, self.respond = protocol.ABILITIES, WithdrawalAnswer
        self.outside, self.tried_until = set(), 0

    @property
    def request(self):
        stored = self.objects.get(WITHDRAWAL_KEY)
        return records.loads(WithdrawalRequest, stored) if stored else WithdrawalRequest("", "")

    def deregister_targets(self, Targets, **_):
        assert self.request.instance_id == Targets[0]["Id"], "nothing would bring it back"
        self.world.change("deregister", Targets[0]["Id"])
        self.outside.add(Targets[0]["Id"])

    def register_targets(self, Targets, **_):
        self.outside.discard(Targets[0]["Id"])

    def describe_target_health(self, TargetGroupArn):
        answer = super().describe_target_health(TargetGroupArn)
        for each in answer["TargetHealthDescriptions"][1:] * (self.world.now < self.tried_until):
            each["TargetHealth"]["State"] = "initial"
        return answer

    def _report(self, key):
        body, written = super()._report(key)
        says = records.loads(protocol.Report, body)
        if says.instance_id == self.request.instance_id:
            says = replace(says, withdrawal=self.respond(self.request.id))
        return records.dumps(says).encode(), written


def stale(control_planes=3):
    world = World(control_planes, workers=1)
    world.aws = Answering(world)
    for group in (each for each in world.groups.values() if each.policy.role == "ControlPlane"):
        group.extra["TargetGroupARNs"] = ["api"]
    world.update("control-plane")
    return world, [each.id for each in world.of("control-plane")]


def steps(world):
    return [each for each in world.changes if each[0] in ("deregister", "terminate")]


def test_each_is_terminated_only_once_it_says_that_it_has_left():
    world, old = stale()
    asked = {}

    def after_a_minute(id_):
        assert world.aws.request.instance_id in world.instances
        return WithdrawalAnswer(id_) if world.now > asked.setdefault(id_, world.now) + 60 else None

    world.aws.respond, began = after_a_minute, world.now

    Roll(world.connect()).run()

    assert steps(world) == [(verb, id_) for id_ in old for verb in ("deregister", "terminate")]
    assert (len(asked), world.aws.outside) == (3, set(old))
    assert world.now - began > 180
    assert world.aws.request.target_groups == ("api",)


def test_the_balancer_must_use_another_machine_first():
    world, _ = stale()
    world.aws.tried_until = world.now + 400

    def respond(id_):
        assert world.now >= world.aws.tried_until
        return WithdrawalAnswer(id_)

    world.aws.respond = respond
    Roll(world.connect()).run()

    assert len(world.done("deregister")) == 3


@pytest.mark.parametrize(("count", "abilities"), [(3, ()), (1, protocol.ABILITIES)])
def test_one_with_the_old_agent_or_the_only_one_is_just_terminated(count, abilities):
    world, old = stale(count)
    world.aws.abilities = abilities

    Roll(world.connect()).run()

    assert steps(world) == [("terminate", id_) for id_ in old]
    assert WITHDRAWAL_KEY not in world.aws.objects


def test_one_that_never_answers_is_replaced_all_the_same():
    world, old = stale()
    world.aws.respond = lambda _: None

    Roll(world.connect()).run()

    assert world.done("terminate") == old
    assert sum("gave no answer" in line for line in world.said) == 3


def test_one_that_stays_because_another_has_failed_meanwhile_is_not_terminated():
    world, old = stale()
    world.groups["control-plane-c"].templates.pop()

    def refuse(id_):
        world.cut_off(world.instances[old[2]])
        return WithdrawalAnswer(id_, "etcd main would have no quorum without this member")

    world.aws.respond = refuse

    with pytest.raises(OperationError, match="gave up waiting"):
        Roll(world.connect()).run()

    assert steps(world) == [("deregister", old[0])]
    assert (world.aws.outside, world.aws.request.id) == (set(), "")


@pytest.mark.parametrize("overtaken", [False, True])
def test_a_roll_that_is_interrupted_or_overtaken_takes_its_request_back(overtaken):
    world, old = stale()

    def interrupt(_):
        if not overtaken:
            raise Killed
        RollLease(world.connect()).take()

    world.aws.respond = interrupt

    with pytest.raises(OperationError if overtaken else Killed):
        Roll(world.connect()).run()

    assert steps(world) == [("deregister", old[0])]
    assert (world.aws.outside, world.aws.request.id) == (set(), "")


def test_any_later_roll_brings_back_what_a_killed_one_has_left_outside():
    world, old = stale()
    left = WithdrawalRequest("1", old[0], ("api",))
    world.aws.objects[WITHDRAWAL_KEY], world.aws.outside = records.dumps(left).encode(), {old[0]}

    Roll(world.connect(), ["nodes"]).run()

    assert (steps(world), world.aws.outside, world.aws.request.id) == ([], set(), "")


def test_a_new_machine_that_writes_over_the_rolls_question_does_not_hold_it_up():
    def seconds(overwriting):
        world, _ = stale()
        register, began = world.kubernetes.register, world.now

        def boot(instance):
            register(instance)
            if overwriting:
                wake = records.dumps(protocol.Wake(instance.id))
                world.aws.objects[protocol.WAKE_KEY] = wake.encode()

        world.kubernetes.register = boot
        Roll(world.connect()).run()
        return world.now - began

    assert seconds(overwriting=True) == seconds(overwriting=False)
