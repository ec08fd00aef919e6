"""Has a control plane leave service before it is terminated, so that no request is cut off.

The request in the bucket is also the record of what to undo. It is written first and cleared last.
"""

import secrets
from contextlib import suppress

from botocore.exceptions import BotoCoreError, ClientError

from pulumi_kops.agent import protocol, records
from pulumi_kops.agent.protocol import WITHDRAWAL_KEY, WithdrawalAnswer, WithdrawalRequest
from pulumi_kops.ops.access.account import ignoring
from pulumi_kops.ops.access.connection import Connection
from pulumi_kops.ops.access.waiting import wait_until_none
from pulumi_kops.ops.errors import WaitError
from pulumi_kops.ops.health import reports
from pulumi_kops.ops.health.survey import Group, Machine, Survey
from pulumi_kops.ops.roll import balancers
from pulumi_kops.ops.roll.context import RollContext

_PATIENCE_SECONDS = 120
# Its API server must have closed its connections before the balancer resets them, after 30 s.
_LONGEST_NOTICE_SECONDS = 15


def is_possible(survey: Survey, machine: Machine) -> bool:
    """And of use: where no other server answers, the API goes away however this one ends."""
    report, others = machine.report, survey.machines("ControlPlane")
    return (
        bool(report and report.fresh and protocol.WITHDRAWAL in report.says.abilities)
        and machine.instance["State"]["Name"] == "running"
        and any(each.claims_to_serve for each in others if each.id != machine.id)
    )


def withdraw_and_terminate(roll: RollContext, group: Group, machine: Machine) -> bool:
    """False if the machine did not leave. It is then in service again, as after any error."""
    cluster, terminated = roll.cluster, False
    wait_until_none(
        cluster,
        f"the load balancers of {group.name}",
        lambda: balancers.not_yet_using_others(cluster, group, machine),
        cluster.settings.health_timeout,
    )
    notice = min(cluster.settings.settle_time, _LONGEST_NOTICE_SECONDS)
    request = WithdrawalRequest(
        secrets.token_hex(8),
        machine.id,
        tuple(group.described.get("TargetGroupARNs", ())),
        notice if balancers.has_any(group) else 0,
    )
    roll.lease.confirm()
    cluster.say(f"taking {machine} out of service")
    try:
        reports.send(cluster, WITHDRAWAL_KEY, request)
        balancers.deregister(cluster, group, machine)
        reports.wake(cluster)
        if refusal := _await_answer(roll, machine, request).refusal:
            cluster.say(f"{machine} did not leave service, since {refusal}")
        else:
            roll.terminate(machine)
            terminated = True
    finally:
        with suppress(BotoCoreError, ClientError):  # the machine then comes back by itself
            if not terminated and _standing(cluster) == request:
                _recall(cluster, group, machine)
    return terminated


def recall_leftover(cluster: Connection, survey: Survey) -> None:
    """Undo what a roll that was killed has asked for."""
    planes = survey.machines("ControlPlane")
    if planes and (request := _standing(cluster)):
        for machine in (each for each in planes if each.id == request.instance_id):
            _recall(cluster, survey.groups[machine.group], machine)


def _await_answer(
    roll: RollContext, machine: Machine, request: WithdrawalRequest
) -> WithdrawalAnswer:
    answer = WithdrawalAnswer(request.id, f"it gave no answer within {_PATIENCE_SECONDS}s")

    def obstacles() -> list[str]:
        nonlocal answer
        roll.lease.confirm()
        report = reports.read_report(roll.cluster, machine.group, machine.id)
        if not (report and report.says.withdrawal and report.says.withdrawal.id == request.id):
            return ["it is finishing its requests"]
        answer = report.says.withdrawal
        return []

    with suppress(WaitError):
        wait_until_none(roll.cluster, f"{machine} to leave service", obstacles, _PATIENCE_SECONDS)
    return answer


def _standing(cluster: Connection) -> WithdrawalRequest | None:
    with ignoring("NoSuchKey"):
        return records.loads(WithdrawalRequest, cluster.get(WITHDRAWAL_KEY)["Body"].read())
    return None


def _recall(cluster: Connection, group: Group, machine: Machine) -> None:
    balancers.register(cluster, group, machine)
    reports.send(cluster, WITHDRAWAL_KEY, WithdrawalRequest("", ""))
