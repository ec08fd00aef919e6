"""The objects of a program that runs on every node and has no chart."""

from collections.abc import Mapping, Sequence
from typing import Any

from pulumi_kops import layout
from pulumi_kops.addons.model import SYSTEM, Json

_RBAC = "rbac.authorization.k8s.io"

# They are what makes Services work, so they cannot reach the API through one.
API_ENVIRONMENT = (
    {"name": "KUBERNETES_SERVICE_HOST", "value": "127.0.0.1"},
    {"name": "KUBERNETES_SERVICE_PORT", "value": str(layout.LOCAL_API_PORT)},
    {"name": "NODE_NAME", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}},
)


def system_object(api_version: str, kind: str, name: str, **content: Any) -> Json:
    metadata = {"name": name, "namespace": SYSTEM}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **content}


def rights(name: str, rules: Sequence[tuple[str, str, str]]) -> list[Json]:
    """A service account and its cluster role. A rule is an API group, resources and verbs."""
    header = {"apiVersion": f"{_RBAC}/v1", "metadata": {"name": name}}
    granted = [
        {"apiGroups": [group], "resources": resources.split(), "verbs": verbs.split()}
        for group, resources, verbs in rules
    ]
    return [
        system_object("v1", "ServiceAccount", name),
        {**header, "kind": "ClusterRole", "rules": granted},
        {
            **header,
            "kind": "ClusterRoleBinding",
            "roleRef": {"apiGroup": _RBAC, "kind": "ClusterRole", "name": name},
            "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": SYSTEM}],
        },
    ]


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
