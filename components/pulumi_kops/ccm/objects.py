"""The parts that all of a cloud controller's Kubernetes objects share."""

from collections.abc import Mapping

from pulumi_kops.ccm.values import Json, Scalar, Text, as_text, present

_API_VERSIONS = {
    "ClusterRole": "rbac.authorization.k8s.io/v1",
    "ClusterRoleBinding": "rbac.authorization.k8s.io/v1",
    "ConfigMap": "v1",
    "DaemonSet": "apps/v1",
    "Deployment": "apps/v1",
    "PodDisruptionBudget": "policy/v1",
    "Role": "rbac.authorization.k8s.io/v1",
    "RoleBinding": "rbac.authorization.k8s.io/v1",
    "Secret": "v1",
    "ServiceAccount": "v1",
}
_NOBODY = 65532
POD_SECURITY = {
    "runAsNonRoot": True,
    "runAsUser": _NOBODY,
    "runAsGroup": _NOBODY,
    "fsGroup": _NOBODY,
    "seccompProfile": {"type": "RuntimeDefault"},
}
CONTAINER_SECURITY = {
    "allowPrivilegeEscalation": False,
    "readOnlyRootFilesystem": True,
    "capabilities": {"drop": ["ALL"]},
}


def labels(app: str) -> Json:
    """Also the workloads' selectors, which can never change."""
    return {"app.kubernetes.io/name": app}


def make(kind: str, app: str, name: Text | None, namespace: Text | None, **body: object) -> Json:
    metadata = present({"name": name, "namespace": namespace, "labels": labels(app)})
    return {"apiVersion": _API_VERSIONS[kind], "kind": kind, "metadata": metadata, **body}


def arguments(flags: Mapping[str, Scalar | None]) -> list[Text]:
    return [as_text(value, f"--{flag}=") for flag, value in present(flags).items()]


def variables(env: Mapping[str, Scalar | None]) -> list[Json]:
    return [{"name": name, "value": as_text(value)} for name, value in present(env).items()]
