"""Lets workloads become ready with no kubelet, for the real provider, which waits for them."""

import contextlib
import json
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime

from pulumi_kops.sandbox.fleet.apiserver import ApiServer
from pulumi_kops.sandbox.kubeclient import Client, NotFound
from pulumi_kops.sandbox.processes import running
from pulumi_kops.sandbox.settings import Settings

_CONTROLLERS = "deployment,replicaset,daemonset,statefulset,garbagecollector,namespace"


@contextlib.contextmanager
def workload_controllers(settings: Settings, server: ApiServer, version: str) -> Iterator[None]:
    with tempfile.NamedTemporaryFile("w", dir=settings.temporary) as kubeconfig:
        print(json.dumps(server.kubeconfig), file=kubeconfig, flush=True)
        program = settings.program("kube-controller-manager", version)
        flags = [f"--kubeconfig={kubeconfig.name}", f"--controllers={_CONTROLLERS}"]
        with running(
            [program, *flags, "--leader-elect=false", "--secure-port=0"],
            settings.logs / "kube-controller-manager.log",
            settings.proxy_environment(),
        ):
            yield


def call_pods_ready(client: Client) -> None:
    # Without a time, a pod never counts as available to a workload that has `minReadySeconds`.
    since = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
    condition = {"type": "Ready", "status": "True", "lastTransitionTime": since}
    ready = {"status": {"phase": "Running", "conditions": [condition]}}
    for pod in client.request("GET", "/api/v1/pods", fieldSelector="status.phase=Pending")["items"]:
        path = "/api/v1/namespaces/{namespace}/pods/{name}/status".format(**pod["metadata"])
        with contextlib.suppress(NotFound):
            client.request("PATCH", path, ready, content_type="application/merge-patch+json")
