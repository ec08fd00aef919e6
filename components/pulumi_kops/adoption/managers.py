"""Frees a Kubernetes object from the stack that applied it before.

Each resource of a stack applies under a random name. The former one would go on owning every
field, so that the next change would be a conflict, and a field that is left out would stay.
"""

from collections.abc import Mapping
from typing import Any

from pulumi_kops.ops.access.kubernetes import Kubernetes
from pulumi_kops.ops.errors import ignoring_status

_PULUMI = "pulumi-kubernetes-"


def release_fields(api: Kubernetes, version: str, kind: str, metadata: Mapping[str, Any]) -> None:
    with ignoring_status(404):
        if path := _path(api, version, kind, metadata):
            found = api.request("GET", path).json()
            kept = without_managers(found, _PULUMI)
            if kept != found["metadata"].get("managedFields", kept):
                api.request("PATCH", path, {"metadata": {"managedFields": kept}})


def without_managers(found: Any, prefix: str) -> list[Any]:
    """The object's `managedFields`, without the managers whose names begin so."""
    entries = found["metadata"].get("managedFields", [])
    kept = [each for each in entries if not each["manager"].startswith(prefix)]
    return kept or [_owner_of_nothing(found["apiVersion"])]


def _owner_of_nothing(version: str) -> dict[str, Any]:
    """With no entry at all, the API server would give every field to `before-first-apply`."""
    return {
        "manager": "pulumi-kops",
        "operation": "Update",
        "apiVersion": version,
        "fieldsType": "FieldsV1",
        "fieldsV1": {"f:metadata": {"f:annotations": {"f:pulumi-kops/adopted": {}}}},
    }


def _path(api: Kubernetes, version: str, kind: str, metadata: Mapping[str, Any]) -> str | None:
    group = f"/apis/{version}" if "/" in version else f"/api/{version}"
    for each in api.request("GET", group).json()["resources"]:
        if each["kind"] == kind and "/" not in each["name"]:
            namespace = f"/namespaces/{metadata.get('namespace') or 'default'}"
            scope = group + namespace if each["namespaced"] else group
            return f"{scope}/{each['name']}/{metadata['name']}"
    return None
