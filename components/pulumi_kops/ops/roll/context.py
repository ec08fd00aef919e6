"""What the parts of one roll share: its scope, its memory of the cluster, and its lease."""

from collections.abc import Collection, Mapping, Sequence

from pulumi_kops import layout
from pulumi_kops.ops.access.connection import Connection
from pulumi_kops.ops.access.waiting import Wait
from pulumi_kops.ops.errors import OperationError
from pulumi_kops.ops.health.survey import Machine, Survey
from pulumi_kops.ops.health.symptoms import Symptom
from pulumi_kops.ops.health.wait import HealthWait, before_networking
from pulumi_kops.ops.roll import replacement
from pulumi_kops.ops.roll.drain import draining
from pulumi_kops.ops.roll.lease import RollLease
from pulumi_kops.ops.roll.scope import Scope
from pulumi_kops.ops.roll.surge import Surge
from pulumi_kops.ops.sleep.journal import refuse_while_asleep


class RollContext:
    def __init__(
        self,
        cluster: Connection,
        groups: Collection[str] | None,
        templates: Mapping[str, tuple[str, int]],
    ) -> None:
        refuse_while_asleep(cluster)
        self.cluster, self.health, self.lease = cluster, HealthWait(cluster), RollLease(cluster)
        self.surge = Surge(cluster, self.health.surveyor)
        self.scope = Scope(cluster, groups, templates, self.surge)
        self._first = Survey({}, [], None)
        self._latecomers: dict[str, int] = {}

    def begin(self) -> Survey:
        scope = self.scope
        self.lease.take()
        self._first, _ = self.health.wait(
            "AWS to show every machine", lambda survey, _: scope.doubts(survey, scope.names)
        )
        return self._first

    def blocking(
        self, survey: Survey, symptoms: list[Symptom], groups: Collection[str]
    ) -> list[Symptom]:
        """What keeps these groups from a further step, bar what the roll itself will cure."""
        # Add-ons are installed after the servers have rolled, so those cannot count on them.
        early = any(survey.groups[name].policy.role in layout.SERVER_ROLES for name in groups)
        if early or self.cluster.settings.own_pod_network:
            symptoms = before_networking(survey, symptoms)
        stuck_before = sum(not pod["spec"].get("nodeName") for pod in self._first.critical_pods)
        if early or sum(each.reason == "PodUnscheduled" for each in symptoms) <= stuck_before:
            symptoms = [each for each in symptoms if each.reason != "PodUnscheduled"]
        going = self.scope.every_going(survey)
        own = [s for s in symptoms if s.group in (None, *groups) and s.machine not in going]
        if named := self.scope.named:
            own = [each for each in own if not named.excuses(each, survey)]
        return [*own, *self.scope.doubts(survey, groups)]

    def draining(self, machines: Sequence[Machine]) -> Wait:
        """Also those that seem to have no Node: the survey may have missed it."""
        self.lease.confirm()
        self.cluster.say(f"draining {', '.join(map(str, machines))}")
        return draining(self.cluster, machines, self.lease.confirm)

    def terminate(self, machine: Machine, *, shrink: bool = False) -> None:
        self.lease.confirm()
        self.cluster.say(f"terminating {machine}")
        replacement.terminate(self.cluster, self.health.surveyor, machine, shrink=shrink)
        self._stop_if_endless(machine)

    def _stop_if_endless(self, machine: Machine) -> None:
        """A few machines may come from an old template after the roll has begun, but not all."""
        group = self._first.groups.get(machine.group)
        if group and all(each.id != machine.id for each in group.machines):
            count = self._latecomers[group.name] = self._latecomers.get(group.name, 0) + 1
            if count > group.size + 1:
                raise OperationError(
                    f"{group.name} keeps launching machines that are stale ({machine.staleness}). "
                    "Fix: find what changes them, or their group, and roll again."
                )
