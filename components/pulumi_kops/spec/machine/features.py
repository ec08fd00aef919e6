"""The feature gates, admission plugins and API versions that each Kubernetes has."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

_FIRST_MINOR = 32

# By the minor that brought them. None has gone since the oldest supported one.
_PLUGINS = {
    32: "AlwaysAdmit AlwaysDeny AlwaysPullImages CertificateApproval CertificateSigning "
    "CertificateSubjectRestriction ClusterTrustBundleAttest DefaultIngressClass "
    "DefaultStorageClass DefaultTolerationSeconds DenyServiceExternalIPs EventRateLimit "
    "ExtendedResourceToleration ImagePolicyWebhook LimitPodHardAntiAffinityTopology LimitRanger "
    "MutatingAdmissionPolicy MutatingAdmissionWebhook NamespaceAutoProvision NamespaceExists "
    "NamespaceLifecycle NodeRestriction OwnerReferencesPermissionEnforcement "
    "PersistentVolumeClaimResize PodNodeSelector PodSecurity PodTolerationRestriction Priority "
    "ResourceQuota RuntimeClass ServiceAccount StorageObjectInUseProtection TaintNodesByCondition "
    "ValidatingAdmissionPolicy ValidatingAdmissionWebhook",
    33: "PodTopologyLabels",
    35: "NodeDeclaredFeatureValidator",
    36: "JobValidation PodGroupProtection PodGroupWorkloadExists PodResizeValidator",
}

# What `runtimeConfig` may name. The API server knows more versions than it can still serve.
_APIS = {
    "admissionregistration.k8s.io": "v1 v1alpha1 v1beta1",
    "apiextensions.k8s.io": "v1 v1beta1",
    "apiregistration.k8s.io": "v1 v1beta1",
    "apps": "v1 v1beta1 v1beta2",
    "authentication.k8s.io": "v1 v1alpha1 v1beta1",
    "authorization.k8s.io": "v1 v1beta1",
    "autoscaling": "v1 v2",
    "batch": "v1 v1beta1",
    "certificates.k8s.io": "v1 v1alpha1 v1beta1",
    "coordination.k8s.io": "v1 v1alpha2 v1beta1",
    "discovery.k8s.io": "v1 v1beta1",
    "events.k8s.io": "v1 v1beta1",
    "extensions": "v1beta1",
    "flowcontrol.apiserver.k8s.io": "v1 v1beta1 v1beta2 v1beta3",
    "internal.apiserver.k8s.io": "v1alpha1",
    "networking.k8s.io": "v1 v1beta1",
    "node.k8s.io": "v1 v1alpha1 v1beta1",
    "policy": "v1 v1beta1",
    "rbac.authorization.k8s.io": "v1 v1alpha1 v1beta1",
    "resource.k8s.io": "v1alpha3 v1beta1",
    "scheduling.k8s.io": "v1 v1beta1",
    "storage.k8s.io": "v1 v1alpha1 v1beta1",
}
# With their first and last minor.
_APIS_OF_SOME = {
    "autoscaling/v2beta1": (32, 35),
    "autoscaling/v2beta2": (32, 35),
    "networking.k8s.io/v1alpha1": (32, 33),
    "resource.k8s.io/v1": (34, 99),
    "resource.k8s.io/v1beta2": (33, 99),
    "scheduling.k8s.io/v1alpha1": (32, 35),
    "scheduling.k8s.io/v1alpha2": (36, 99),
    "storagemigration.k8s.io/v1alpha1": (32, 34),
    "storagemigration.k8s.io/v1beta1": (35, 99),
}


class Gate(NamedTuple):
    default: bool
    locked: bool


def admission_plugins(minor: int) -> set[str]:
    return {name for since, names in _PLUGINS.items() if since <= minor for name in names.split()}


def api_versions(minor: int) -> set[str]:
    return {
        *(f"{group}/{version}" for group, listed in _APIS.items() for version in listed.split()),
        *(name for name, (first, last) in _APIS_OF_SOME.items() if first <= minor <= last),
    }


@cache
def feature_gates(minor: int) -> dict[str, Gate]:
    _, *lines = Path(__file__).with_name("feature_gates.txt").read_text("utf-8").splitlines()
    marks = {name: marks[minor - _FIRST_MINOR] for marks, name in map(str.split, lines)}
    return {name: Gate(mark in "1T", mark in "FT") for name, mark in marks.items() if mark != "-"}
