"""A Ready Node for each instance, as its kubelet and the cloud controller would leave it."""

import contextlib
import datetime

from pulumi_kops import layout
from pulumi_kops.sandbox.cloud.model import Instance
from pulumi_kops.sandbox.fleet.boot import Bucket, CannotBoot
from pulumi_kops.sandbox.kubeclient import Client, Manifest, NotFound

_ARCHITECTURES = {"x86_64": "amd64", "arm64": "arm64"}


class Nodes:
    """Registers each instance once, like a kubelet, so a cordon or a deletion stays."""

    def __init__(self) -> None:
        self._registered: set[str] = set()

    def sync(self, client: Client, instances: list[Instance], bucket: Bucket) -> None:
        for name in self._registered - {instance.id for instance in instances}:
            with contextlib.suppress(NotFound):
                client.request("DELETE", f"/api/v1/nodes/{name}")
            self._registered.remove(name)
        failures = []
        for instance in instances:
            if instance.id not in self._registered:
                try:
                    version = bucket.config_of(instance).kubernetes_version
                except CannotBoot as error:  # this machine never joins; the others do
                    failures.append(error)
                    continue
                client.request("POST", "/api/v1/nodes", node_of(instance, version))
                self._registered.add(instance.id)
        if failures:
            raise failures[0]


def node_of(instance: Instance, version: str) -> Manifest:
    architecture = _ARCHITECTURES[instance.architecture]
    labels = {
        "kubernetes.io/hostname": instance.id,
        "kubernetes.io/arch": architecture,
        "kubernetes.io/os": "linux",
        "node.kubernetes.io/instance-type": instance.type,
        "topology.kubernetes.io/region": instance.region,
        "topology.kubernetes.io/zone": instance.zone,
        **_tags_under(instance, layout.NODE_LABEL_TAG_PREFIX),
    }
    taints = [
        {"key": key, "value": text.rpartition(":")[0], "effect": text.rpartition(":")[2]}
        for key, text in _tags_under(instance, layout.NODE_TAINT_TAG_PREFIX).items()
    ]
    now = datetime.datetime.now(datetime.UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    ready = {
        "type": "Ready",
        "status": "True",
        "reason": "KubeletReady",
        "message": "simulated by the sandbox",
        "lastHeartbeatTime": now,
        "lastTransitionTime": now,
    }
    addresses = {"InternalIP": instance.private_ip, "ExternalIP": instance.public_ip}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": instance.id, "labels": labels},
        "spec": {"providerID": f"aws:///{instance.zone}/{instance.id}", "taints": taints},
        "status": {
            "conditions": [ready],
            "addresses": [{"type": kind, "address": ip} for kind, ip in addresses.items() if ip],
            "nodeInfo": {
                "architecture": architecture,
                "operatingSystem": "linux",
                "kubeletVersion": f"v{version.removeprefix('v')}",
            },
        },
    }


def _tags_under(instance: Instance, prefix: str) -> dict[str, str]:
    return {k.removeprefix(prefix): v for k, v in instance.tags.items() if k.startswith(prefix)}
