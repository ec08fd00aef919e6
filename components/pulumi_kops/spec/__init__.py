"""kOps documents as frozen models: reading, defaults and rules."""

from pulumi_kops.spec.bundle import Spec
from pulumi_kops.spec.cluster import ClusterSpec
from pulumi_kops.spec.documents import Cluster, InstanceGroup, Keyset, Metadata, SSHCredential
from pulumi_kops.spec.group import InstanceGroupSpec
from pulumi_kops.spec.problems import Problem, SpecError

__all__ = [
    "Cluster",
    "ClusterSpec",
    "InstanceGroup",
    "InstanceGroupSpec",
    "Keyset",
    "Metadata",
    "Problem",
    "SSHCredential",
    "Spec",
    "SpecError",
]
