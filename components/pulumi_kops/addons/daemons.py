"""The objects of a program that runs on every node and has no chart."""

from collections.abc import Mapping

from pulumi_kops import layout
from pulumi_kops.addons.model import Json
from pulumi_kops.node.documents import system_object

# They are what makes Services work, so they cannot reach the API through one.
API_ENVIRONMENT = (
    {"name": "KUBERNETES_SERVICE_HOST", "value": "127.0.0.1"},
    {"name": "KUBERNETES_SERVICE_PORT", "value": str(layout.LOCAL_API_PORT)},
    {"name": "NODE_NAME", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}},
)


def host_paths(paths: Mapping[str, str]) -> tuple[list[Json], dict[str, Json]]:
    """The volumes of these paths and, by name, the mounts that show each where the host has it."""
    volumes = [
        {
            "name": name,
            "hostPath": {
                "path": path,
                "type": "FileOrCreate" if path.endswith(".lock") else "DirectoryOrCreate",
            },
        }
        for name, path in paths.items()
    ]
    return volumes, {name: {"name": name, "mountPath": path} for name, path in paths.items()}


def daemon_set(name: str, pod: Json, annotations: Mapping[str, str] | None = None) -> Json:
    labels = {"k8s-app": name}
    metadata = {"labels": labels, **({"annotations": dict(annotations)} if annotations else {})}
    everywhere = {
        "hostNetwork": True,
        "dnsPolicy": "Default",
        "priorityClassName": "system-node-critical",
        "tolerations": [{"operator": "Exists"}],
    }
    spec = {
        "selector": {"matchLabels": labels},
        "updateStrategy": {"rollingUpdate": {"maxUnavailable": "10%"}},
        "template": {"metadata": metadata, "spec": everywhere | pod},
    }
    return system_object("apps/v1", "DaemonSet", name, spec=spec)
