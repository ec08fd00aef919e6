"""Replaces the machines of any group but a control plane's, within its `rollingUpdate`.

Every machine counts against those limits. One that has no Node, or is not Ready, may well serve.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from pulumi_kops.ops.access.handle import GroupPolicy
from pulumi_kops.ops.access.waiting import Wait
from pulumi_kops.ops.health.survey import Group, Machine, Survey
from pulumi_kops.ops.health.symptoms import Symptom
from pulumi_kops.ops.health.wait import HealthWait, Look
from pulumi_kops.ops.roll import balancers, replacement
from pulumi_kops.ops.roll.context import RollContext
from pulumi_kops.ops.roll.drain import discourage
from pulumi_kops.ops.roll.progress import Progress
from pulumi_kops.ops.roll.room import Room


@dataclass(frozen=True)
class Limits:
    surge: int
    at_once: int


def limits(policy: GroupPolicy, size: int) -> Limits:
    """kOps' reading of `rollingUpdate`."""
    if policy.role == "Bastion":
        return Limits(surge=0, at_once=1)

    def share(value: str) -> float:
        return int(value[:-1]) * size / 100 if value.endswith("%") else int(value)

    surge = math.ceil(share(policy.max_surge or "1"))
    unavailable = math.floor(share(policy.max_unavailable or "0"))
    return Limits(surge, max(surge + unavailable, 1))


class Turn:
    """What the groups that roll side by side share."""

    def __init__(self, health: HealthWait) -> None:
        self._health, self._looked = health, False
        self.rolling: dict[str, list[Machine]] = {}
        """Each group that is under way, with the machines that it is emptying."""

    def begin(self) -> None:
        self._looked = False

    def look(self) -> Look:
        """One for the whole turn, and none for a turn that only drains."""
        if not self._looked:
            self._health.look()
            self._looked = True
        return self._health.latest

    def leaving(self) -> list[Machine]:
        return [machine for machines in self.rolling.values() for machine in machines]


class GroupRoller:
    def __init__(self, roll: RollContext, name: str, turn: Turn, progress: Progress) -> None:
        self._roll, self._cluster, self._name = roll, roll.cluster, name
        self._turn, self._progress = turn, progress
        self._surging: list[Machine] = []
        self._leaving: list[Machine] = []

    def steps(self) -> Iterator[Wait]:
        """Never sleeps. It yields each wait, and is to be resumed in the turn that ends it."""
        roll, turn, name, acted = self._roll, self._turn, self._name, False
        turn.rolling[name] = []
        self._progress.begin(name)
        while True:
            hold = self._cluster.settings.settle_time if acted else 0
            yield roll.health.begin(f"group {name}", self._judge, turn.look, hold)
            roll.health.trust(unsettled=turn.rolling.keys() - {name})
            group = turn.look().survey.groups[name]
            if not (left := roll.scope.going(group)):
                del turn.rolling[name]
                return
            if not acted:
                discourage(self._cluster, left)
            if any(not machine.spare for machine in (*self._surging, *self._leaving)):
                replacement.refuse_unless_it_can_launch(self._cluster, group)
            if self._surging:
                roll.lease.confirm()
                more = len(self._surging)
                self._cluster.say(f"{group.name}: starting {more} more; {len(left)} to replace")
                roll.surge.start(group, self._surging)
            else:
                yield from self._retire(group, left)
            acted = True

    def _judge(self, survey: Survey, symptoms: list[Symptom]) -> list[Symptom]:
        """Chooses the next step too, since there may be none that is safe."""
        if blocking := self._roll.blocking(survey, symptoms, [self._name]):
            return blocking
        group = survey.groups[self._name]
        left, lent = self._roll.scope.going(group), self._roll.surge.lent(group)
        allowed = limits(group.policy, group.size - lent)
        keeps_its_size = allowed.surge == allowed.at_once
        if len(left) == len(group.machines):  # no new machine has proved itself yet
            allowed = Limits(min(allowed.surge, 1), 1)
        # The ailing go first, and the spare last: until then they stand in for the others.
        left.sort(key=lambda machine: (machine.ready or machine.role == "Bastion", machine.spare))
        serving = [machine for machine in left if machine.in_service]
        more = min(allowed.surge - sum(machine.spare for machine in left), len(serving)) - lent
        self._surging = sorted(serving, key=lambda m: m.ready)[: max(more, 0)]
        self._leaving = left[: allowed.at_once]
        if self._surging or not left or not keeps_its_size or group.policy.role != "Node":
            return []
        # A spare machine's replacement is in its own zone, so its pods may fit where others don't.
        room, others = Room(self._cluster, survey), self._turn.leaving()
        for some in (self._leaving, left[:1], *([each] for each in left if each.spare)):
            if not room.lacking_for(some, after=others):
                self._leaving = some
                return []
        return [Symptom("NoRoom", line) for line in room.lacking_for(left[:1], after=others)]

    def _retire(self, group: Group, left: list[Machine]) -> Iterator[Wait]:
        roll, cluster, leaving = self._roll, self._cluster, self._leaving
        lent = roll.surge.lent(group)
        if group.policy.role != "Bastion":
            self._turn.rolling[group.name] = leaving
            yield roll.draining(leaving)
        if lent:
            yield Wait(
                cluster,
                f"the load balancers of {group.name}",
                lambda: balancers.needing(cluster, group, leaving),
                cluster.settings.health_timeout,
            )
        members = sum(not machine.spare for machine in left)
        for index, machine in enumerate(leaving, 1):
            # The last ones need no replacement: theirs were started first.
            if shrink := not machine.spare and members <= lent:
                roll.lease.confirm()
                roll.surge.give_back_one(group)
                lent -= 1
            members -= not machine.spare
            roll.terminate(machine, shrink=shrink)
            self._turn.rolling[group.name] = leaving[index:]
        self._progress.step(group.name, len(leaving))
