"""kOps documents as frozen models: reading, defaults and rules."""

from pulumi_kops.spec.addons.networking import Networking
from pulumi_kops.spec.bundle import Spec
from pulumi_kops.spec.cluster import ClusterSpec
from pulumi_kops.spec.documents import Cluster, InstanceGroup, Keyset, Metadata, SSHCredential
from pulumi_kops.spec.etcd import EtcdClusterSpec, EtcdMemberSpec
from pulumi_kops.spec.group import InstanceGroupSpec
from pulumi_kops.spec.iam import Iam
from pulumi_kops.spec.keys import KeysetItem, KeysetSpec, SSHCredentialSpec
from pulumi_kops.spec.loading import dump, load
from pulumi_kops.spec.network import Api, Bastion, Dns, LoadBalancer, Subnet, Topology
from pulumi_kops.spec.problems import Problem, SpecError
from pulumi_kops.spec.rules import check
from pulumi_kops.spec.scaling import MixedInstancesPolicy, RollingUpdate, WarmPool
from pulumi_kops.spec.volumes import Volume

__all__ = [
    "Api",
    "Bastion",
    "Cluster",
    "ClusterSpec",
    "Dns",
    "EtcdClusterSpec",
    "EtcdMemberSpec",
    "Iam",
    "InstanceGroup",
    "InstanceGroupSpec",
    "Keyset",
    "KeysetItem",
    "KeysetSpec",
    "LoadBalancer",
    "Metadata",
    "MixedInstancesPolicy",
    "Networking",
    "Problem",
    "RollingUpdate",
    "SSHCredential",
    "SSHCredentialSpec",
    "Spec",
    "SpecError",
    "Subnet",
    "Topology",
    "Volume",
    "WarmPool",
    "check",
    "dump",
    "load",
]
