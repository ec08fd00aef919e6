"""The feature gates and admission plugins that each Kubernetes has."""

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


class Gate(NamedTuple):
    default: bool
    locked: bool


def admission_plugins(minor: int) -> set[str]:
    return {name for since, names in _PLUGINS.items() if since <= minor for name in names.split()}


@cache
def feature_gates(minor: int) -> dict[str, Gate]:
    _, *lines = Path(__file__).with_name("feature_gates.txt").read_text("utf-8").splitlines()
    marks = {name: marks[minor - _FIRST_MINOR] for marks, name in map(str.split, lines)}
    return {name: Gate(mark in "1T", mark in "FT") for name, mark in marks.items() if mark != "-"}
