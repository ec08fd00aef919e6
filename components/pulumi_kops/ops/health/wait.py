"""Waits for a cluster to be healthy, and explains it when that does not happen."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from pulumi_kops import layout
from pulumi_kops.ops.access.connection import Connection
from pulumi_kops.ops.access.waiting import Wait
from pulumi_kops.ops.errors import ApiError, OperationError
from pulumi_kops.ops.health import diagnosis
from pulumi_kops.ops.health.survey import Survey, Surveyor
from pulumi_kops.ops.health.symptoms import Symptom, symptoms_of

Judge = Callable[[Survey, list[Symptom]], Sequence[Symptom]]
"""Picks the symptoms that are worth waiting for."""

_LOG_INTERVAL = 10.0
_NEED_ADD_ONS = ("NodeNotReady", "PodNotReady", "PodUnscheduled")


class Look(NamedTuple):
    survey: Survey
    symptoms: list[Symptom]


class HealthWait:
    def __init__(self, cluster: Connection) -> None:
        self._cluster = cluster
        self.surveyor = Surveyor(cluster)
        self.latest = Look(Survey({}, [], None), [])
        self._passed: set[str] | None = None  # machines whose DaemonSet pods were found ready
        self._logs_due: dict[str, float] = {}  # by goal

    def wait(
        self,
        goal: str,
        judge: Judge,
        *,
        settle: bool = False,
        hold: float = 0,
        longer_by: float = 0,
    ) -> Look:
        """The survey that passed, and the symptoms that `judge` let through.

        A second survey must pass too, `hold` seconds later, or with `settle` after that setting.
        """
        hold = self._cluster.settings.settle_time if settle else hold
        self.begin(goal, judge, self.look, hold, longer_by).sit_out()
        self.trust()
        return self.latest

    def begin(
        self, goal: str, judge: Judge, look: Callable[[], Look], hold: float, longer_by: float = 0
    ) -> Wait:
        """For a caller that serves several waits, and has them share a `look`."""
        cluster = self._cluster
        blocking: Sequence[Symptom] = []

        def obstacles() -> list[str]:
            nonlocal blocking
            blocking = judge(*look())
            self._stop_if_hopeless(goal, blocking)
            return [symptom.message for symptom in blocking]

        def explain() -> str:
            return diagnosis.explain(cluster, self.latest.survey, blocking)

        timeout = cluster.settings.health_timeout + longer_by
        return Wait(cluster, goal, obstacles, timeout, hold=hold, explain=explain)

    def look(self) -> Look:
        survey = self.surveyor.look(self._passed)
        self.latest = Look(survey, symptoms_of(survey, self._cluster.settings))
        return self.latest

    def trust(self, unsettled: Collection[str] = ()) -> None:
        """Stops fetching healthy machines' DaemonSet pods, except for new ones in `unsettled`."""
        survey, symptoms = self.latest
        sound = {m.id for m in survey.machines() if m.group not in unsettled}
        self._passed = (sound | (self._passed or set())) - {each.machine for each in symptoms}

    def _stop_if_hopeless(self, goal: str, blocking: Sequence[Symptom]) -> None:
        if blocking and self._cluster.clock() >= self._logs_due.get(goal, 0):
            self._logs_due[goal] = self._cluster.clock() + _LOG_INTERVAL
            if failure := diagnosis.failed_boot(self._cluster, self.latest.survey, blocking):
                raise OperationError(failure)


def wait_for_api(cluster: Connection) -> None:
    def judge(survey: Survey, symptoms: list[Symptom]) -> list[Symptom]:
        try:
            cluster.kubernetes.request("GET", "/readyz")
        except ApiError as error:
            servers = groups_of(survey, layout.SERVER_ROLES)
            of_servers = [symptom for symptom in symptoms if symptom.group in servers]
            return [*of_servers, Symptom("ApiUnreachable", str(error))]
        return []

    HealthWait(cluster).wait(f"the API of {cluster.name}", judge)


def wait_for_servers(cluster: Connection, *, settle: bool = False) -> None:
    HealthWait(cluster).wait("the control plane", of_servers, settle=settle)


def of_servers(survey: Survey, symptoms: list[Symptom]) -> list[Symptom]:
    """Only the symptoms of API servers and etcd. Their nodes may need add-ons that come later."""
    groups = {None, *groups_of(survey, layout.SERVER_ROLES)}
    return [each for each in symptoms if each.group in groups and each.reason not in _NEED_ADD_ONS]


def within_reach(cluster: Connection, survey: Survey, symptoms: list[Symptom]) -> list[Symptom]:
    """Without those that only the user's own pod network can cure."""
    return before_networking(survey, symptoms) if cluster.settings.own_pod_network else symptoms


def before_networking(survey: Survey, symptoms: list[Symptom]) -> list[Symptom]:
    """While no node is ready, the pod network may not be installed yet: only ask them to join."""
    unfit = {p.machine for p in symptoms if p.reason in ("MachineNotJoined", "NodeNotReady")}
    if any(machine.node and machine.id not in unfit for machine in survey.machines()):
        return symptoms
    return [symptom for symptom in symptoms if symptom.reason not in _NEED_ADD_ONS]


def groups_of(survey: Survey, roles: Collection[str]) -> set[str]:
    return {name for name, group in survey.groups.items() if group.policy.role in roles}
