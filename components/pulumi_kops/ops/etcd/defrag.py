"""Gives a full etcd its room back. The leaders do the work; we ask through the bucket."""

import secrets

from pulumi_kops.agent import protocol, records
from pulumi_kops.agent.protocol import DEFRAG_KEY, Defragged, DefragRequest
from pulumi_kops.ops.access.account import ignoring
from pulumi_kops.ops.access.connection import Connection
from pulumi_kops.ops.access.waiting import wait_until_none
from pulumi_kops.ops.errors import OperationError
from pulumi_kops.ops.health import reports
from pulumi_kops.ops.health.agents import complaints, forced_roll, unable_to
from pulumi_kops.ops.health.survey import Surveyor
from pulumi_kops.ops.sleep.journal import refuse_while_asleep

RUNBOOK = "docs/runbooks/full-etcd.md"


def defragment(cluster: Connection) -> dict[str, Defragged]:
    """Each etcd cluster's answer."""
    refuse_while_asleep(cluster)
    surveyor = Surveyor(cluster)
    if old := unable_to(surveyor.look(kubernetes=False), protocol.DEFRAG):
        raise OperationError(
            f"{old[0]} has an agent that cannot defragment. Fix: run `pulumi up`, then "
            f"{forced_roll(old)}. If etcd is full already, see {RUNBOOK}."
        )
    request = DefragRequest(secrets.token_hex(8))
    answers: dict[str, Defragged] = {}

    def obstacles() -> list[str]:
        for etcd in cluster.settings.etcd.keys() - answers.keys():
            with ignoring("NoSuchKey"):
                stored = cluster.get(protocol.defragged_key(etcd))["Body"].read()
                if (answer := records.loads(Defragged, stored)).id == request.id:
                    answers[etcd] = answer
        missing = [f"etcd {each} is not done" for each in cluster.settings.etcd.keys() - answers]
        return missing and [*sorted(missing), *complaints(surveyor)]

    reports.send(cluster, DEFRAG_KEY, request)
    try:
        reports.wake(cluster)
        wait_until_none(cluster, "defragmenting", obstacles, cluster.settings.health_timeout)
    finally:
        # A request that stayed in the bucket would later stall a member unexpectedly.
        reports.send(cluster, DEFRAG_KEY, DefragRequest(""))
    reports.wake(cluster)
    return {etcd: answers[etcd] for etcd in cluster.settings.etcd}


def refuse_if_still_full(answers: dict[str, Defragged]) -> None:
    for etcd, answer in answers.items():
        if protocol.NO_SPACE in answer.alarms:
            raise OperationError(
                f"etcd {etcd} still takes no writes, since its objects alone fill its quota. "
                f"Fix: delete some and run this again, or raise the quota; see {RUNBOOK}."
            )
