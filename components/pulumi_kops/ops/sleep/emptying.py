"""Stops the pods of all workers by deleting them, since no budget can hold when every node goes."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from pulumi_kops.kube_objects import SYSTEM
from pulumi_kops.ops.access.connection import Connection
from pulumi_kops.ops.access.waiting import wait_until_none
from pulumi_kops.ops.errors import ApiError
from pulumi_kops.ops.health.survey import Machine, Surveyor
from pulumi_kops.ops.roll.drain import cordon, must_move
from pulumi_kops.ops.sleep.groups import workers


def empty_workers(cluster: Connection, confirm: Callable[[], None]) -> None:
    """Applications first, so that they can shut down while DNS and the volume driver still work."""
    for goal, system in (("the applications' pods", False), (f"the pods of {SYSTEM}", True)):
        obstacles = _Stopping(cluster, confirm, system)
        # The second round finds what the first one missed.
        wait_until_none(
            cluster, f"{goal} to stop", obstacles, cluster.settings.drain_timeout, hold=1
        )


class _Stopping:
    def __init__(self, cluster: Connection, confirm: Callable[[], None], system: bool) -> None:
        self._cluster, self._confirm, self._system = cluster, confirm, system
        self._surveyor = Surveyor(cluster)
        self._first_seen: dict[str, set[str]] = {}  # by node

    def __call__(self) -> list[str]:
        self._confirm()
        survey = self._surveyor.look()  # each time, since a machine that was booting may join
        if survey.api_error:
            return [survey.api_error]
        hosts = [machine for machine in workers(survey) if machine.node]
        cordon(self._cluster, hosts)
        pods = defaultdict(list)
        for pod in filter(must_move, self._cluster.kubernetes.each("/api/v1/pods")):
            if self._system or pod["metadata"]["namespace"] != SYSTEM:
                pods[pod["spec"].get("nodeName")].append(pod["metadata"])
        return [line for host in hosts for line in self._stop(host, pods[host.node_name])]

    def _stop(self, host: Machine, pods: list[Any]) -> Iterator[str]:
        # A pod that tolerates the cordon comes back; chasing it would never end.
        first_seen = self._first_seen.get(host.id) or {pod["uid"] for pod in pods}
        self._first_seen[host.id] = first_seen
        for pod in (each for each in pods if each["uid"] in first_seen):
            if not pod.get("deletionTimestamp"):
                path = "/api/v1/namespaces/{namespace}/pods/{name}".format(**pod)
                try:
                    self._cluster.kubernetes.request("DELETE", path)
                except ApiError as error:
                    yield f"pod {pod['namespace']}/{pod['name']} was not deleted: {error.reason}"
                    continue
            if host.ready:  # otherwise there is no kubelet to report that the pod has stopped
                yield f"pod {pod['namespace']}/{pod['name']} is stopping"
