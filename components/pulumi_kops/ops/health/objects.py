"""Waits until the control planes have applied the cluster's `LiveObjects`."""

from typing import Any

from pulumi_kops.agent import protocol
from pulumi_kops.ops.access.connection import Connection
from pulumi_kops.ops.access.waiting import wait_until_none
from pulumi_kops.ops.errors import OperationError
from pulumi_kops.ops.health import reports
from pulumi_kops.ops.health.agents import complaints, forced_roll, unable_to
from pulumi_kops.ops.health.survey import Surveyor

_DAEMON_SETS = "/apis/apps/v1/namespaces/kube-system/daemonsets"


def wait_for_objects(cluster: Connection, digest: str) -> None:
    surveyor = Surveyor(cluster)
    if old := unable_to(surveyor.look(kubernetes=False), protocol.OBJECTS):
        unable = f"{old[0]} has an old agent, which does not follow identityMappings"
        if any(machine.up_to_date for machine in old):
            raise OperationError(f"{unable}. Fix: run {forced_roll(old)}, then `pulumi up` again.")
        cluster.say(f"{unable}: a change to them takes effect after `pulumi-kops roll`")
        return

    def obstacles() -> list[str]:
        own = f"metadata.name={protocol.RECEIPT}"
        receipts = cluster.kubernetes.each(protocol.RECEIPTS, fieldSelector=own)
        applied: dict[str, str] = next((each["data"] for each in receipts), {})
        if applied.get("live", "") != digest:
            return ["no control plane has applied them", *complaints(surveyor)]
        touched = applied.get("liveObjects", "").split()
        return [
            f"old pods of {name} still run"
            for each in cluster.kubernetes.each(_DAEMON_SETS)
            if f"DaemonSet/{(name := each['metadata']['name'])}" in touched
            and not _has_no_old_pod(each)
        ]

    reports.wake(cluster)
    wait_until_none(cluster, "the identityMappings", obstacles, cluster.settings.health_timeout)


def _has_no_old_pod(daemon_set: Any) -> bool:
    status = daemon_set["status"]
    return bool(
        status.get("observedGeneration") == daemon_set["metadata"]["generation"]
        and status.get("updatedNumberScheduled", 0) >= status["desiredNumberScheduled"]
    )
