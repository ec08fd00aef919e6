"""Who the controller is in the cluster that it serves, and what it may do there."""

from collections.abc import Sequence

from pulumi_kops.ccm.controller import SYSTEM_NAMESPACE, Controller
from pulumi_kops.ccm.objects import make
from pulumi_kops.ccm.provider import Grant
from pulumi_kops.ccm.values import Json, present

HOSTED_USER = "system:cloud-controller-manager"
LEASES = "coordination.k8s.io"
EVENTS = Grant("create patch update", "events")
_RBAC = "rbac.authorization.k8s.io"

# What the controllers of k8s.io/cloud-provider call. They set finalizers through services/status.
_COMMON = (
    Grant("get list watch update patch delete", "nodes"),
    Grant("patch", "nodes/status services/status"),
    Grant("list watch", "services"),
    EVENTS,
    # Its own HTTPS port asks the API who a caller is.
    Grant("create", "tokenreviews", "authentication.k8s.io"),
    Grant("create", "subjectaccessreviews", "authorization.k8s.io"),
    Grant(
        "get list watch",
        "configmaps",
        names="extension-apiserver-authentication",
        namespace=SYSTEM_NAMESPACE,
    ),
)


def controller_access(controller: Controller) -> dict[str, Json]:
    grants = [*_COMMON, *_leader_election(controller), *controller.cloud.grants]
    return access(controller.cloud.object_name, grants, HOSTED_USER if controller.hosted else None)


def access(name: str, grants: Sequence[Grant], user: str | None = None) -> dict[str, Json]:
    """A service account in kube-system with these rights, which `user` gets too."""
    subjects = [{"kind": "ServiceAccount", "name": name, "namespace": SYSTEM_NAMESPACE}]
    if user:
        subjects.append({"kind": "User", "apiGroup": _RBAC, "name": user})
    objects = {"account": make("ServiceAccount", name, name, SYSTEM_NAMESPACE)}
    for namespace in dict.fromkeys(grant.namespace for grant in grants):
        kind = "Role" if namespace else "ClusterRole"
        role = f"{namespace or 'cluster'}-role"
        rules = [_rule(grant) for grant in grants if grant.namespace == namespace]
        reference = {"apiGroup": _RBAC, "kind": kind, "name": name}
        objects[role] = make(kind, name, name, namespace, rules=rules)
        objects[f"{role}-binding"] = make(
            f"{kind}Binding", name, name, namespace, roleRef=reference, subjects=subjects
        )
    return objects


def _leader_election(controller: Controller) -> list[Grant]:
    if not controller.switch("leader-elect", default=True):
        return []
    namespace = str(controller.flags.get("leader-elect-resource-namespace", SYSTEM_NAMESPACE))
    names = str(controller.flags.get("leader-elect-resource-name", "cloud-controller-manager"))
    if controller.switch("enable-leader-migration", default=False):
        names += " cloud-provider-extraction-migration"
    return [
        Grant("create", "leases", LEASES, namespace=namespace),  # RBAC cannot limit this by name
        Grant("get update", "leases", LEASES, names, namespace),
    ]


def _rule(grant: Grant) -> Json:
    return present(
        {
            "apiGroups": [grant.group],
            "resources": grant.resources.split(),
            "resourceNames": grant.names.split(),
            "verbs": grant.verbs.split(),
        }
    )
