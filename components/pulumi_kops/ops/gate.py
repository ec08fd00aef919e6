"""Waits for a cluster to be healthy, and explains it when that does not happen."""

from collections.abc import Callable, Collection, Sequence

from pulumi_kops.ops import diagnosis
from pulumi_kops.ops.connection import Connection
from pulumi_kops.ops.errors import ApiError, OperationError, WaitError
from pulumi_kops.ops.health import Problem, problems_of
from pulumi_kops.ops.survey import SERVER_ROLES, Survey, Surveyor
from pulumi_kops.ops.waiting import wait_until_none

Judge = Callable[[Survey, list[Problem]], Sequence[Problem]]
"""Picks the problems that are worth waiting for."""

_LOG_INTERVAL = 10.0
_SURVEY_INTERVAL = 8.0
_NEED_ADD_ONS = ("NodeNotReady", "PodNotReady", "PodUnscheduled")


class Gate:
    def __init__(self, cluster: Connection) -> None:
        self._cluster = cluster
        self.surveyor = Surveyor(cluster)
        self._passed: set[str] | None = None  # machines whose DaemonSet pods were found ready
        self._logs_due = 0.0

    def wait(
        self, goal: str, judge: Judge, *, settle: bool = False
    ) -> tuple[Survey, list[Problem]]:
        """The survey that passed, and the problems that `judge` let through."""
        settings = self._cluster.settings
        survey: Survey = Survey({}, [], None)
        problems: list[Problem] = []
        blocking: Sequence[Problem] = []

        def obstacles() -> list[str]:
            nonlocal survey, problems, blocking
            survey = self.surveyor.look(self._passed)
            problems = problems_of(survey, settings)
            blocking = judge(survey, problems)
            self._stop_if_hopeless(survey, blocking)
            return [problem.message for problem in blocking]

        try:
            wait_until_none(
                self._cluster,
                goal,
                obstacles,
                settings.health_timeout,
                hold=settings.settle_time if settle else 0,
            )
        except WaitError as error:
            details = diagnosis.explain(self._cluster, survey, blocking)
            raise WaitError(f"{error}{details}") from None
        ailing = {problem.machine for problem in problems}
        self._passed = {machine.id for machine in survey.machines()} - ailing
        return survey, problems

    def _stop_if_hopeless(self, survey: Survey, blocking: Sequence[Problem]) -> None:
        if blocking and self._cluster.clock() >= self._logs_due:
            self._logs_due = self._cluster.clock() + _LOG_INTERVAL
            if failure := diagnosis.failed_boot(self._cluster, survey, blocking):
                raise OperationError(failure)


def wait_for_api(cluster: Connection) -> None:
    def refusal() -> str | None:
        try:
            cluster.kubernetes.request("GET", "/readyz")
        except ApiError as error:
            return str(error)
        return None

    def judge(survey: Survey, problems: list[Problem]) -> list[Problem]:
        # A survey only explains the wait and costs many calls, so the API is asked more often.
        survey_due = cluster.clock() + _SURVEY_INTERVAL
        while (reason := refusal()) and cluster.clock() < survey_due:
            cluster.sleep(1)
        if not reason:
            return []
        servers = groups_of(survey, SERVER_ROLES)
        of_servers = [problem for problem in problems if problem.group in servers]
        return [*of_servers, Problem("ApiUnreachable", reason)]

    Gate(cluster).wait(f"the API of {cluster.name}", judge)


def wait_for_servers(cluster: Connection, *, settle: bool = False) -> None:
    """Their API servers and etcd members. Their nodes may need add-ons that come later."""

    def judge(survey: Survey, problems: list[Problem]) -> list[Problem]:
        groups = {None, *groups_of(survey, SERVER_ROLES)}
        return [p for p in problems if p.group in groups and p.reason not in _NEED_ADD_ONS]

    Gate(cluster).wait("the control plane", judge, settle=settle)


def wait_for_health(cluster: Connection) -> None:
    def judge(survey: Survey, problems: list[Problem]) -> list[Problem]:
        return before_networking(survey, problems) if cluster.settings.own_pod_network else problems

    _, tolerated = Gate(cluster).wait(f"{cluster.name} to be healthy", judge)
    if tolerated:
        cluster.say(f"{cluster.name} is up; its nodes turn Ready once it has a pod network")


def before_networking(survey: Survey, problems: list[Problem]) -> list[Problem]:
    """While no node works, what makes them work may be yet to come: ask only that they join."""
    unfit = {p.machine for p in problems if p.reason in ("MachineNotJoined", "NodeNotReady")}
    if any(machine.node and machine.id not in unfit for machine in survey.machines()):
        return problems
    return [problem for problem in problems if problem.reason not in _NEED_ADD_ONS]


def groups_of(survey: Survey, roles: Collection[str]) -> set[str]:
    return {name for name, group in survey.groups.items() if group.policy.role in roles}
