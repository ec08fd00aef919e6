"""Puts a cluster to sleep: the workers, a backup, then the control plane. A new run resumes it."""

from collections.abc import Callable
from datetime import UTC, datetime

from pulumi_kops.ops.access import inventory
from pulumi_kops.ops.access.account import ignoring
from pulumi_kops.ops.access.connection import Connection
from pulumi_kops.ops.access.waiting import wait_until_none
from pulumi_kops.ops.batching import batches
from pulumi_kops.ops.errors import OperationError
from pulumi_kops.ops.etcd import backups
from pulumi_kops.ops.health.survey import Machine, Survey, Surveyor
from pulumi_kops.ops.roll import replacement
from pulumi_kops.ops.roll.lease import RollLease
from pulumi_kops.ops.sleep import journal, launchers
from pulumi_kops.ops.sleep.emptying import empty_workers
from pulumi_kops.ops.sleep.groups import left_running, resize, scaled_groups, sleepers, workers
from pulumi_kops.ops.sleep.journal import Journal

_TERMINATE_LIMIT = 500  # instances in one call
_SECOND_LOOK_SECONDS = 3.0


def fall_asleep(cluster: Connection) -> None:
    known = journal.read(cluster) or Journal()
    survey = Surveyor(cluster).look(kubernetes=False)
    has_api = _api_answers(cluster, survey, known)
    for group in survey.groups.values():
        if group.policy.role == "ControlPlane" and group.machines:
            replacement.refuse_unless_it_can_launch(cluster, group)
    lease = RollLease(cluster)
    lease.take()
    try:
        found = {group.aws_name: group.size for group in scaled_groups(cluster)}
        known = journal.amend(cluster, known, sizes=found | known.sizes, since=None)
        if has_api:
            known = _end_workers_and_back_up(cluster, known, lease)
        lease.confirm()
        cluster.say("ending the control plane")
        _end(cluster, sleepers, "the control plane to go", servers_too=True)
    except OperationError as error:
        raise OperationError(
            f"{error}\n{cluster.name} is half asleep. Fix: run `pulumi up` again to go on, or "
            "without `asleep` to bring everything back."
        ) from None
    journal.amend(cluster, known, since=datetime.now(UTC).replace(microsecond=0))
    for machine in left_running(survey):
        cluster.say(f"{machine} goes on running, since no group would start it again")
    cluster.say(f"{cluster.name} is asleep")


def still_awake(cluster: Connection) -> list[Machine]:
    return sleepers(Surveyor(cluster).look(kubernetes=False))


def _api_answers(cluster: Connection, survey: Survey, known: Journal) -> bool:
    """Raises if it does not, and there are still pods to stop or a backup to take."""
    planes = survey.machines("ControlPlane")
    trouble = Surveyor(cluster).look().api_error if planes else "it has no control plane"
    if trouble and (workers(survey) or (planes and not known.backup)):
        raise OperationError(
            f"{cluster.name} cannot be drained and backed up, so it stays as it is: {trouble}. "
            "Fix: take `asleep` away, and bring the cluster back with `pulumi up` first."
        )
    return not trouble


def _end_workers_and_back_up(cluster: Connection, known: Journal, lease: RollLease) -> Journal:
    paused = launchers.running(cluster)
    known = journal.amend(cluster, known, launchers=paused | known.launchers, backup=None)
    launchers.scale(cluster, dict.fromkeys(paused, 0))
    for group in scaled_groups(cluster):
        if group.role == "Node":  # or else the autoscaler would add machines for the pods
            resize(cluster, group, group.held_at(group.size.desired))
    cluster.say("draining the workers")
    empty_workers(cluster, lease.confirm)
    cluster.say("ending the workers")
    _end(cluster, workers, "the workers to go", servers_too=False)
    cluster.say("backing up etcd")
    [name] = (each.name for each in backups.take(cluster, "sleep") if each.etcd == "main")
    return journal.amend(cluster, known, backup=name)


def _end(
    cluster: Connection, chosen: Callable[[Survey], list[Machine]], goal: str, *, servers_too: bool
) -> None:
    surveyor, going = Surveyor(cluster), set[str]()

    def obstacles() -> list[str]:
        # First, since a survey leaves out what a group has begun to remove.
        going.update(machine.id for machine in chosen(surveyor.look(kubernetes=False)))
        for group in scaled_groups(cluster):
            if servers_too or group.role == "Node":
                resize(cluster, group, group.held_at(0))
        alive = {each["InstanceId"] for each in inventory.instances(cluster.aws, cluster.name)}
        left = sorted(going & alive)
        # A group would keep those that are protected, detached or on standby.
        for ids in batches(left, _TERMINATE_LIMIT):
            with ignoring("InvalidInstanceID.NotFound"):
                cluster.aws.ec2.terminate_instances(InstanceIds=ids)
        return [f"{id_} is still running" for id_ in left]

    timeout = cluster.settings.health_timeout
    wait_until_none(cluster, goal, obstacles, timeout, hold=_SECOND_LOOK_SECONDS)
