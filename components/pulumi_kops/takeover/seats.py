"""Replaces a control plane of kOps' with one of ours, or the other way, while the others serve.

kOps' machines write no reports. But each API server uses only its own member of etcd, so a Lease
that it renews shows that this member takes writes.
"""

from collections.abc import Iterator

from pulumi_kops import layout
from pulumi_kops.adoption.finders import record_set
from pulumi_kops.agent import protocol
from pulumi_kops.ops.access.connection import Connection
from pulumi_kops.ops.balancers import target_health
from pulumi_kops.ops.errors import ApiError, WaitError
from pulumi_kops.ops.health.survey import Machine, Survey, Surveyor, is_ready
from pulumi_kops.ops.health.symptoms import Symptom
from pulumi_kops.ops.roll import replacement, withdrawal
from pulumi_kops.ops.roll.context import RollContext
from pulumi_kops.ops.roll.drain import put_back, release
from pulumi_kops.takeover.legacy import Legacy
from pulumi_kops.takeover.stages import Stage

_LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases"
_OF_API_SERVERS = "apiserver.kubernetes.io/identity=kube-apiserver"
_RENEWED_WITHIN_SECONDS = 30  # an API server renews its Lease every ten


def misplaced(survey: Survey, stage: Stage) -> list[Machine]:
    """The control planes that are not of the kind that the stage wants."""
    return survey.misplaced(stage.has_moved, "ControlPlane")


class Seats:
    def __init__(self, cluster: Connection, legacy: Legacy, stage: Stage) -> None:
        self._cluster, self._legacy, self._stage = cluster, legacy, stage
        self._roll = RollContext(cluster, legacy.seats, {})
        self._renewals: dict[str, tuple[str, float | None]] = {}

    def move(self, *, stale_too: bool) -> None:
        """Ends when every seat is of the right kind, and healthy."""
        survey = self._roll.begin()
        withdrawal.recall_leftover(self._cluster, survey)
        self._forget_former_machines(survey)
        while going := self._going(survey, stale_too):
            # One that is broken goes first, since no other may go while it is there.
            symptoms = self._roll.health.latest.symptoms
            self._replace(max(going, key=lambda m: any(s.machine == m.id for s in symptoms)))
            survey = self._roll.health.look().survey
            self._forget_former_machines(survey)
        survey = self.await_health()
        release(self._cluster, survey.machines("ControlPlane"))

    def await_health(self, leaving: Machine | None = None) -> Survey:
        def judge(survey: Survey, symptoms: list[Symptom]) -> list[Symptom]:
            staying = [name for name in self._legacy.seats if not leaving or name != leaving.group]
            known = [s for s in symptoms if s.group in staying or s.reason == "ApiUnreachable"]
            known += self._roll.scope.doubts(survey, self._legacy.seats)
            return known or [Symptom("Unconfirmed", t) for t in self._unproved(survey, staying)]

        return self._roll.health.wait("the control plane", judge, settle=True).survey

    def _going(self, survey: Survey, stale_too: bool) -> list[Machine]:
        ours = (each for each in survey.machines("ControlPlane") if not each.is_kops)
        stale = [each for each in ours if stale_too and each.staleness]
        return misplaced(survey, self._stage) or stale

    def _replace(self, machine: Machine) -> None:
        cluster, roll = self._cluster, self._roll
        survey = self.await_health(machine)
        replacement.refuse_unless_it_can_launch(cluster, survey.groups[machine.group])
        try:
            roll.draining([machine]).sit_out()
            survey = self.await_health(machine)
        except WaitError:
            put_back(cluster, [machine])
            raise
        group = survey.groups[machine.group]
        can_leave = any(withdrawal.is_possible(survey, each) for each in group.machines)
        if not (can_leave and withdrawal.withdraw_and_terminate(roll, group, machine)):
            if can_leave:  # it has refused, perhaps because another member has failed meanwhile
                self.await_health(machine)
            roll.terminate(machine)

    def _unproved(self, survey: Survey, staying: list[str]) -> Iterator[str]:
        pods = {pod["metadata"]["name"]: pod for pod in survey.critical_pods}
        planes = survey.machines("ControlPlane")
        serving = [m for m in planes if is_ready(pods.get(f"kube-apiserver-{m.node_name}"))]
        for name in self._legacy.seats:
            group = survey.groups[name]
            launches_ours = bool(group.template and layout.REVISION_TAG in group.template.tags)
            if launches_ours != self._stage.has_moved(name) and not self._stage.is_last:
                yield f'{name} does not launch the machines of "{self._stage}" yet'
            if name in staying and not (len(group.machines) == 1 and group.machines[0] in serving):
                yield f"{name} does not have one machine with a ready API server"
        if (writing := self._writing_servers()) < len(serving):
            yield f"only {writing} of {len(serving)} API servers are seen to write to etcd"
        yield from self._out_of_reach(survey, [each for each in planes if each.group in staying])

    def _writing_servers(self) -> int:
        now = self._cluster.clock()
        try:
            leases = list(self._cluster.kubernetes.each(_LEASES, labelSelector=_OF_API_SERVERS))
        except ApiError:
            return 0
        for lease in leases:
            name, renewed = lease["metadata"]["name"], lease["spec"].get("renewTime", "")
            if self._renewals.setdefault(name, (renewed, None))[0] != renewed:
                self._renewals[name] = renewed, now
        seen = (at for _, at in self._renewals.values() if at is not None)
        return sum(now - at < _RENEWED_WITHIN_SECONDS for at in seen)

    def _out_of_reach(self, survey: Survey, machines: list[Machine]) -> Iterator[str]:
        """For the workers, by the load balancer or by the record that dns-controller keeps."""
        aws, legacy = self._cluster.aws, self._legacy
        for machine in machines:
            for arn in survey.groups[machine.group].described.get("TargetGroupARNs", []):
                if target_health(aws, arn).get(machine.id) != "healthy":
                    yield f"{arn} does not send traffic to {machine} yet"
        if legacy.has_record_of(name := layout.internal_api_name(self._cluster.name)):
            found = record_set(aws, str(legacy.hosted_zone_id), name, "A") or {}
            addresses = {each["Value"] for each in found.get("ResourceRecords", ())}
            for machine in machines:
                if machine.instance.get("PrivateIpAddress") not in addresses:
                    yield f"dns-controller has not put {machine} into {name} yet"

    def _forget_former_machines(self, survey: Survey) -> None:
        """Of ours, in the seats that have gone back to kOps."""
        ours = {each.group for each in survey.machines("ControlPlane") if not each.is_kops}
        left = [g for g in self._legacy.seats if g not in ours and not self._stage.has_moved(g)]
        keys = [key(group) for group in left for key in (protocol.address_key, protocol.report_key)]
        if left == self._legacy.seats:  # kOps may restore etcd, and then its data is another
            keys += map(protocol.founding_key, self._legacy.etcd)
        for key in keys:
            self._cluster.aws.s3.delete_object(**self._cluster.bucket, Key=key)


def moves(cluster: Connection, stage: Stage) -> list[str]:
    """What an update would do, for its preview."""
    going = misplaced(Surveyor(cluster).look(kubernetes=False), stage)
    return [
        f"{m} will be replaced with a machine of {'ours' if m.is_kops else 'kOps'}" for m in going
    ]
