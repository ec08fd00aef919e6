"""Building JSON documents, and the Kubernetes objects that several parts need."""

from collections.abc import Mapping, Sequence
from typing import Any

from pulumi_kops.agent.config import Document

SYSTEM = "kube-system"

_RBAC = "rbac.authorization.k8s.io"

Rule = tuple[str, str, str]
"""An API group, resources and verbs; the last two with spaces between them."""


def patched(document: Document, patch: Document) -> dict[str, Any]:
    """A JSON merge patch: mappings merge at every depth, and None removes a key."""
    result = dict(document)
    for key, value in patch.items():
        if value is None:
            result.pop(key, None)
        elif isinstance(value, Mapping):
            before = result.get(key)
            result[key] = patched(before if isinstance(before, Mapping) else {}, value)
        else:
            result[key] = value
    return result


def without_nulls(document: Document) -> dict[str, Any]:
    return patched({}, document)


def system_object(api_version: str, kind: str, name: str, **body: Any) -> dict[str, Any]:
    metadata = {"name": name, "namespace": SYSTEM}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **body}


def service_account(
    name: str, rules: Sequence[Rule], system_rules: Sequence[Rule] = ()
) -> list[dict[str, Any]]:
    """The account and its rights: `rules` in the whole cluster, the others in its namespace."""
    subject = {"kind": "ServiceAccount", "name": name, "namespace": SYSTEM}
    objects = [system_object("v1", "ServiceAccount", name)]
    for kind, granted in (("ClusterRole", rules), ("Role", system_rules)):
        listed = [
            {"apiGroups": [group], "resources": resources.split(), "verbs": verbs.split()}
            for group, resources, verbs in granted
        ]
        if listed:
            objects += [_rbac(kind, name, rules=listed), _binding(name, kind, name, subject)]
    return objects


def cluster_role_binding(name: str, role: str, kind: str, subject: str) -> dict[str, Any]:
    """`kind` is `User` or `Group`."""
    return _binding(name, "ClusterRole", role, {"apiGroup": _RBAC, "kind": kind, "name": subject})


def _binding(name: str, kind: str, role: str, subject: Document) -> dict[str, Any]:
    reference = {"apiGroup": _RBAC, "kind": kind, "name": role}
    return _rbac(f"{kind}Binding", name, roleRef=reference, subjects=[subject])


def _rbac(kind: str, name: str, **body: Any) -> dict[str, Any]:
    made = system_object(f"{_RBAC}/v1", kind, name, **body)
    return made | {"metadata": {"name": name}} if kind.startswith("Cluster") else made
