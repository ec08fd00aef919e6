"""The add-ons that kOps has installed, and how one makes way for ours."""

from collections.abc import Iterator, Sequence
from typing import Any

from pulumi_kops.adoption.managers import without_managers
from pulumi_kops.ops.access.kubernetes import Kubernetes

CLOUD_CONTROLLER, CORE_DNS = "aws-cloud-controller-manager", "coredns"
DNS_CONTROLLER, KOPS_CONTROLLER = "dns-controller", "kops-controller"
TERMINATION_HANDLER, OBJECTS = "aws-node-termination-handler", "objects"

KOPS_NAMES = {
    "amazonvpc": "networking.amazon-vpc-routed-eni",
    CLOUD_CONTROLLER: "aws-cloud-controller.addons.k8s.io",
    "aws-ebs-csi-driver": "aws-ebs-csi-driver.addons.k8s.io",
    "aws-load-balancer-controller": "aws-load-balancer-controller.addons.k8s.io",
    TERMINATION_HANDLER: "node-termination-handler.aws",
    "calico": "networking.projectcalico.org",
    "cert-manager": "certmanager.io",
    "cilium": "networking.cilium.io",
    "cluster-autoscaler": "cluster-autoscaler.addons.k8s.io",
    CORE_DNS: "coredns.addons.k8s.io",
    DNS_CONTROLLER: "dns-controller.addons.k8s.io",
    "external-dns": "external-dns.addons.k8s.io",
    "flannel": "networking.flannel",
    "kindnet": "networking.kindnet",
    KOPS_CONTROLLER: "kops-controller.addons.k8s.io",
    "kuberouter": "networking.kuberouter",
    "metrics-server": "metrics-server.addons.k8s.io",
    "node-local-dns": "nodelocaldns.addons.k8s.io",
    "node-problem-detector": "node-problem-detector.addons.k8s.io",
    "nvidia-device-plugin": "nvidia.addons.k8s.io",
    "dcgm-exporter": "nvidia.addons.k8s.io",
    OBJECTS: "cluster-addons.kops.k8s.io",
    "pod-identity-webhook": "eks-pod-identity-webhook.addons.k8s.io",
    "snapshot-controller": "snapshot-controller.addons.k8s.io",
    "storage-class": "storage-aws.addons.k8s.io",
}
_NAME_LABEL, _MANAGER_LABEL = "addon.kops.k8s.io/name", "app.kubernetes.io/managed-by"

# These hold no data, and ours often differ from them in a field that cannot be changed.
_DISPOSABLE = {
    *("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration", "APIService"),
    *("DaemonSet", "Deployment", "StatefulSet", "PodDisruptionBudget", "Service", "ConfigMap"),
    *("ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding", "ServiceAccount"),
}


def make_way(api: Kubernetes, name: str, release: Sequence[str] = ()) -> None:
    """Deletes what only runs the add-on, and frees the rest for whatever installs ours.

    `release` is the namespace and the name of the Helm release that does.
    """
    if name == CORE_DNS:  # the control planes apply ours over it, so that names always resolve
        return
    for path, kind, found in list(_objects_of(api, KOPS_NAMES[name])):
        if kind in _DISPOSABLE and name != OBJECTS:
            api.request("DELETE", path, {"propagationPolicy": "Background"})
        else:
            api.request("PATCH", path, {"metadata": _freed(found, release)})


def _freed(found: Any, release: Sequence[str]) -> dict[str, Any]:
    labels = {_NAME_LABEL: None, _MANAGER_LABEL: "Helm" if release else None}
    keys = ("meta.helm.sh/release-namespace", "meta.helm.sh/release-name")
    annotations = dict(zip(keys, release, strict=False))
    managers = without_managers(found, "kops")
    return {"labels": labels, "annotations": annotations, "managedFields": managers}


def _objects_of(api: Kubernetes, addon: str) -> Iterator[tuple[str, str, Any]]:
    """Each with its path and its kind."""
    selector = f"{_NAME_LABEL}={addon},{_MANAGER_LABEL}=kops"
    for group, version, kind in _kinds(api):
        for found in api.each(f"{group}/{kind['name']}", labelSelector=selector):
            metadata = found["metadata"]
            # What a controller has made of kOps' objects copies their labels.
            if not metadata.get("ownerReferences") and kind["kind"] != "Endpoints":
                scope = f"/namespaces/{metadata['namespace']}" if kind["namespaced"] else ""
                path = f"{group}{scope}/{kind['name']}/{metadata['name']}"
                yield path, kind["kind"], {"apiVersion": version, **found}


def _kinds(api: Kubernetes) -> Iterator[tuple[str, str, Any]]:
    """Those that the API server stores itself: an add-on's own server may be gone."""
    services = api.each("/apis/apiregistration.k8s.io/v1/apiservices")
    elsewhere = {each["spec"].get("group") for each in services if each["spec"].get("service")}
    groups = api.request("GET", "/apis").json()["groups"]
    versions = [g["preferredVersion"]["groupVersion"] for g in groups if g["name"] not in elsewhere]
    for path, version in (("/api/v1", "v1"), *((f"/apis/{each}", each) for each in versions)):
        for kind in api.request("GET", path).json()["resources"]:
            if {"list", "patch"} <= {*kind["verbs"]} and kind["kind"] not in ("Event", "Pod"):
                yield path, version, kind
