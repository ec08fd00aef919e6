"""Pauses Karpenter, which would answer each emptied worker with a new one."""

from collections.abc import Mapping

from pulumi_kops.ops.access.connection import Connection
from pulumi_kops.ops.access.waiting import patiently
from pulumi_kops.ops.errors import ignoring_status

_APPS = "/apis/apps/v1"
_CHARTS_LABEL = "app.kubernetes.io/name=karpenter"  # so that one the user installed counts too


def running(cluster: Connection) -> dict[str, int]:
    """The replicas, by the path of each Deployment."""
    found = cluster.kubernetes.each(f"{_APPS}/deployments", labelSelector=_CHARTS_LABEL)
    return {
        "{}/namespaces/{namespace}/deployments/{name}".format(_APPS, **each["metadata"]): replicas
        for each in found
        if (replicas := each["spec"]["replicas"])
    }


def scale(cluster: Connection, replicas: Mapping[str, int]) -> None:
    def send() -> None:
        for path, count in replicas.items():
            with ignoring_status(404):
                cluster.kubernetes.request("PATCH", f"{path}/scale", {"spec": {"replicas": count}})

    patiently(cluster, send)
