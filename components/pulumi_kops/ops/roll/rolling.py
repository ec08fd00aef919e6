"""Replaces stale machines. It keeps no record of its progress, so a new run resumes it."""

from collections.abc import Collection, Mapping

from pulumi_kops.ops.access.connection import Connection
from pulumi_kops.ops.health.survey import Group, Machine, Survey
from pulumi_kops.ops.health.symptoms import Symptom
from pulumi_kops.ops.health.wait import Judge
from pulumi_kops.ops.roll import replacement, withdrawal
from pulumi_kops.ops.roll.context import RollContext
from pulumi_kops.ops.roll.control_plane import ControlPlaneRoller
from pulumi_kops.ops.roll.drain import discourage, release
from pulumi_kops.ops.roll.named import Named
from pulumi_kops.ops.roll.node_pools import roll_node_pools
from pulumi_kops.ops.roll.removal import drain_for_good
from pulumi_kops.ops.roll.side_by_side import roll_groups

ORDER = ("ControlPlane", "APIServer", "Bastion", "Node")
_SECOND_LOOK_SECONDS = 3.0


class Roll:
    def __init__(
        self,
        cluster: Connection,
        groups: Collection[str] | None = None,
        *,
        force: bool = False,
        instances: Collection[str] = (),
        templates: Mapping[str, tuple[str, int]] | None = None,
    ) -> None:
        """`groups` are names, by default all. `force` replaces machines that are up to date too.

        With `instances`, it replaces the machines of those ids and no others.
        `templates` has, by group, the id and the version of a launch template that it was given.
        """
        self._cluster, self._force = cluster, force
        self._roll = RollContext(cluster, groups, templates or {})
        self._scope = self._roll.scope
        if instances:
            self._scope.confine(Named(cluster.name, self._roll.health.look(), instances))

    def plan(self, survey: Survey | None = None) -> list[tuple[Machine, bool]]:
        """The stale machines in the order of the roll, and whether it would replace each."""
        survey = survey or self._roll.health.surveyor.look()
        if self._force:
            self._scope.force(survey)
        going = self._scope.every_going(survey)
        members = [machine for group in self._groups(survey) for machine in group.machines]
        return [
            (machine, machine.id in going)
            for machine in (*members, *self._scope.abandoned(survey))
            if machine.id in going or self._scope.is_stale(machine)
        ]

    def run(self, until: Judge = lambda survey, symptoms: []) -> Survey:
        """Ends when two looks in a row show nothing stale, and nothing that `until` waits for."""
        scope = self._scope

        def judge(survey: Survey, symptoms: list[Symptom]) -> list[Symptom]:
            doubts = scope.doubts(survey, scope.names)
            if scope.every_going(survey):
                return doubts
            # Only its Node tells that a machine asks to be replaced.
            unseen = [each for each in symptoms if each.reason == "ApiUnreachable"]
            return [*doubts, *(until(survey, symptoms) or unseen)]

        survey = self._roll.begin()
        withdrawal.recall_leftover(self._cluster, survey)
        if self._force:
            scope.force(survey)
        while True:
            self._replace(survey)
            goal = f"{self._cluster.name} to be healthy"
            survey, _ = self._roll.health.wait(goal, judge, hold=_SECOND_LOOK_SECONDS)
            if not scope.every_going(survey):
                self._finish(survey)
                return survey

    def _groups(self, survey: Survey) -> list[Group]:
        chosen = (group for group in survey.groups.values() if group.name in self._scope.names)
        return sorted(chosen, key=lambda group: ORDER.index(group.policy.role))

    def _replace(self, survey: Survey) -> None:
        cluster, scope, every = self._cluster, self._scope, self._groups(survey)
        groups = [group for group in every if not group.policy.launched_by]
        for group in groups:
            if any(not machine.spare for machine in scope.going(group)):
                replacement.refuse_unless_it_can_launch(cluster, group)
        for group in (each for each in groups if each.policy.drain_and_terminate):
            self._empty_warm_pool(survey, group)
        self._release(survey)
        rolling = [group for group in groups if scope.going(group)]
        if any(group.policy.role == "ControlPlane" for group in rolling):
            ControlPlaneRoller(self._roll).run()
        for role in ORDER[1:]:
            if alike := [group for group in rolling if group.policy.role == role]:
                at_once = cluster.settings.groups_at_once if role == "Node" else 1
                roll_groups(self._roll, alike, at_once)
        roll_node_pools(self._roll, every)
        if scope.abandoned(survey):
            for machine in drain_for_good(self._roll.health, cluster, scope.abandoned):
                self._roll.terminate(machine)

    def _empty_warm_pool(self, survey: Survey, group: Group) -> None:
        """Or else stale machines would be replaced with stale ones."""
        warm = replacement.warm_machines(self._cluster, group)
        if stale := [m.id for m in survey.strays if m.id in warm and self._scope.is_stale(m)]:
            self._cluster.aws.ec2.terminate_instances(InstanceIds=stale)
            self._roll.health.surveyor.terminated.update(stale)

    def _release(self, survey: Survey) -> None:
        going = self._scope.every_going(survey)
        members = (machine for group in self._groups(survey) for machine in group.machines)
        staying = [m for m in members if m.id not in going and not self._scope.is_stale(m)]
        release(self._cluster, [machine for machine in staying if machine.up_to_date])

    def _finish(self, survey: Survey) -> None:
        cluster, scope = self._cluster, self._scope
        self._release(survey)
        for group in self._groups(survey):
            # What an earlier roll has borrowed is left for a whole one to give back.
            if not (scope.named and self._roll.surge.lent(group)):
                self._roll.surge.end(group)
            if left := list(filter(scope.is_stale, group.machines)):
                discourage(cluster, left)
                cluster.say(f"{group.name}: drainAndTerminate is off; {len(left)} left")
        for machine in survey.strays:
            if machine.group in scope.names and machine.node and scope.is_stale(machine):
                cluster.say(f"{machine} stays as it is, since somebody took it out of its group")
