"""The status report in the shapes of OpenShift's cluster-operator."""

from typing import Any

from pulumi_kops.ops.status.model import ClusterStatus, Condition, MachineStatus

_API_VERSION = "clusteroperator.openshift.io/v1alpha1"
_INFRA_LABEL = "node-role.kubernetes.io/infra"
# For each condition that it knows: the flag that mirrors it, and the condition on the way to it
_STEPS = {
    "InfraProvisioned": ("provisioned", "InfraProvisioning"),
    "ControlPlaneInstalled": ("controlPlaneInstalled", "ControlPlaneInstalling"),
    "ComponentsInstalled": ("componentsInstalled", "ComponentsInstalling"),
    "NodeConfigInstalled": ("nodeConfigInstalled", "NodeConfigInstalling"),
    "Ready": ("ready", None),
}


def as_cluster_operator(status: ClusterStatus) -> dict[str, Any]:
    """A List of the ClusterDeployment and an AWSMachineProviderStatus for each machine."""
    probed = _shown(status.conditions[0])["lastProbeTime"]
    items = [_deployment(status), *(_machine(machine, probed) for machine in status.machines)]
    return {"apiVersion": "v1", "kind": "List", "items": items}


def _deployment(status: ClusterStatus) -> dict[str, Any]:
    known = [condition for condition in status.conditions if condition.type in _STEPS]
    # All control-plane groups together are one machine set.
    sets = {
        group.name: "master" if group.role == "ControlPlane" else group.name
        for group in status.groups
        if group.role in ("ControlPlane", "Node")
    }
    infra = [sets[g.name] for g in status.groups if g.name in sets and _INFRA_LABEL in g.labels]
    return {
        "apiVersion": _API_VERSION,
        "kind": "ClusterDeployment",
        "metadata": {"name": status.name},
        "status": {
            "machineSetCount": len(set(sets.values())),
            "masterMachineSetName": f"{status.name}-master",
            **({"infraMachineSetName": f"{status.name}-{infra[0]}"} if infra else {}),
            "adminKubeconfig": {"name": "kubeconfig"},  # the Cluster's output of that name
            **{_STEPS[condition.type][0]: condition.status == "True" for condition in known},
            "conditions": [shown for condition in known if (shown := _upstream(condition))],
        },
    }


def _upstream(condition: Condition) -> dict[str, Any] | None:
    """There, a condition appears only once it has been true."""
    if condition.ever_true:
        return _shown(condition)
    running = _STEPS[condition.type][1]
    if running and condition.status == "False":
        return _shown(condition) | {"type": running, "status": "True"}
    return None


def _shown(condition: Condition) -> dict[str, Any]:
    return condition.model_dump(mode="json", by_alias=True, exclude={"ever_true"})


def _machine(machine: MachineStatus, probed: str) -> dict[str, Any]:
    return {
        "apiVersion": _API_VERSION,
        "kind": "AWSMachineProviderStatus",
        "metadata": {"name": machine.id},
        "instanceID": machine.id,
        "instanceState": machine.state,
        "publicIP": machine.public_ip,
        "privateIP": machine.private_ip,
        "publicDNS": machine.public_dns,
        "privateDNS": machine.private_dns,
        "lastELBSync": probed if machine.in_load_balancer else None,
    }
