"""Replaces control planes one at a time, each only once etcd is shown to do without it."""

from pulumi_kops import layout
from pulumi_kops.agent import protocol
from pulumi_kops.ops.errors import WaitError
from pulumi_kops.ops.etcd import backups
from pulumi_kops.ops.health import reports
from pulumi_kops.ops.health.survey import Machine, Survey
from pulumi_kops.ops.health.symptoms import Symptom
from pulumi_kops.ops.health.wait import groups_of
from pulumi_kops.ops.roll import replacement, withdrawal
from pulumi_kops.ops.roll.context import RollContext
from pulumi_kops.ops.roll.drain import discourage, put_back
from pulumi_kops.ops.roll.progress import Progress, Work
from pulumi_kops.ops.roll.quorum import Testimony

_ALL = "control planes"  # for their progress they count as one group
_ASK_AGAIN_SECONDS = 60  # a machine may have hung since it answered


class ControlPlaneRoller:
    def __init__(self, roll: RollContext) -> None:
        self._roll, self._cluster = roll, roll.cluster
        self._asked, self._asked_at = "", 0.0
        self._chosen: list[Machine] = []
        self._drained: list[Machine] = []
        self._backed_up = False
        self._asked_to_leave: set[str] = set()

    def run(self) -> None:
        try:
            self._replace()
        except WaitError:
            put_back(self._cluster, self._drained)
            raise

    def _replace(self) -> None:
        """A machine is chosen, drained, and then chosen again on new reports, before it goes."""
        work = Work(len(self._left(self._roll.health.latest.survey)))
        progress = Progress(self._cluster, "ControlPlane", {_ALL: work})
        progress.begin(_ALL)
        while True:
            survey = self._choose()
            if self._chosen and _ids(self._chosen) == _ids(self._drained):
                if self._end(survey):
                    progress.step(_ALL, len(self._chosen))
                    progress.show()
                    self._drained = []
                continue
            put_back(self._cluster, self._drained)
            self._drained = []
            if not self._chosen:
                return
            for machine in self._chosen:
                replacement.refuse_unless_it_can_launch(self._cluster, survey.groups[machine.group])
            self._back_up(survey)
            if len(self._chosen) > 1:
                self._cluster.say("etcd has no quorum, so the control planes are replaced at once")
            self._drained = self._chosen
            if not survey.api_error:
                discourage(self._cluster, self._left(survey))
                self._roll.draining(self._chosen).sit_out()

    def _end(self, survey: Survey) -> bool:
        """One that does not leave service when asked is judged anew, and then goes as it is."""
        first, *others = self._chosen
        asked = first.id in self._asked_to_leave
        if not others and not asked and withdrawal.is_possible(survey, first):
            self._asked_to_leave.add(first.id)
            return withdrawal.withdraw_and_terminate(self._roll, survey.groups[first.group], first)
        for machine in self._chosen:
            self._roll.terminate(machine)
        return True

    def _choose(self) -> Survey:
        self._ask()
        # It settles at first too, so that the last step of an older roll is seen.
        settle = not self._drained
        return self._roll.health.wait("the control plane", self._judge, settle=settle).survey

    def _ask(self) -> None:
        self._asked, self._asked_at = reports.wake(self._cluster), self._cluster.clock()

    def _judge(self, survey: Survey, symptoms: list[Symptom]) -> list[Symptom]:
        # A new machine, or another command, writes over the question. Answers to that are as new.
        self._asked = self._cluster.read_json(protocol.WAKE_KEY)["id"]
        self._chosen, obstacles = self._next(survey, symptoms)
        if obstacles and self._cluster.clock() - self._asked_at > _ASK_AGAIN_SECONDS:
            self._ask()
        return obstacles

    def _next(self, survey: Survey, symptoms: list[Symptom]) -> tuple[list[Machine], list[Symptom]]:
        groups = groups_of(survey, ["ControlPlane"])
        blocking, left = self._roll.blocking(survey, symptoms, groups), self._left(survey)
        if not left or any(each.reason == "Unconfirmed" for each in blocking):
            return [], blocking
        heard = Testimony(self._cluster, survey, self._asked)
        if heard.quorum_is_lost:
            return left, []  # none can recover without the others
        # The ailing go first: replacing a sound one beside them could cost the quorum.
        # But a pod that the drain has moved takes a while to start, which is no ailment of its new
        # host. Draining that one instead would only chase the pod back.
        signs = [s for s in symptoms if not (self._drained and s.reason == "PodNotReady")]
        ailing = [machine for machine in left if any(s.machine == machine.id for s in signs)]
        machine, verdict = min(
            ((machine, heard.without(machine)) for machine in ailing or left),
            key=lambda pair: (bool(pair[1].risk), pair[0].id not in _ids(self._drained)),
        )
        obstacles = [
            each
            for each in blocking
            if not (each.reason == "ApiUnreachable" and heard.api_is_down)
            # The leaving machine may be the one that cannot reach it.
            if not (each.reason == "EtcdMemberUnhealthy" and each.group in verdict.keepers)
        ]
        if verdict.risk:
            obstacles.append(Symptom("EtcdMemberUnhealthy", verdict.risk))
        return [machine], obstacles

    def _left(self, survey: Survey) -> list[Machine]:
        going = self._roll.scope.every_going(survey)
        return [machine for machine in survey.machines("ControlPlane") if machine.id in going]

    def _back_up(self, survey: Survey) -> None:
        """An upgrade needs a snapshot. A repair tries for one, but must not hang on it."""
        if self._backed_up:
            return
        heard = Testimony(self._cluster, survey, self._asked)
        template = survey.groups[self._chosen[0].group].template
        wanted = template.tags.get(layout.VERSION_TAG) if template else None
        if self._chosen[0].kubernetes_version != wanted and not heard.quorum_is_lost:
            self._cluster.say("backing up etcd before the upgrade")
            backups.take(self._cluster, "upgrade")
            self._backed_up = True
        elif heard.api_is_down and heard.has_leader:
            self._cluster.say("no API server is ready; backing up etcd before the repair")
            self._backed_up = True
            try:
                backups.take(self._cluster, "repair")
            except WaitError as error:
                self._cluster.say(f"going on, since the data stays on its volumes: {error}")


def _ids(machines: list[Machine]) -> set[str]:
    return {machine.id for machine in machines}
