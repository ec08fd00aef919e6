"""The spec of a cluster."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal

from pulumi_kops.spec.base import Model, key
from pulumi_kops.spec.etcd import EtcdClusterSpec
from pulumi_kops.spec.group import WarmPool
from pulumi_kops.spec.network import Api, Subnet, Topology


class Iam(Model):
    allow_container_registry: bool = False
    permissions_boundary: str | None = None


class ClusterSpec(Model):
    kubernetes_version: str
    cloud_provider: Literal["aws"] = "aws"
    cloud_labels: Mapping[str, str] = {}

    network_cidr: Annotated[str | None, key("networkCIDR")] = None
    additional_network_cidrs: Annotated[Sequence[str], key("additionalNetworkCIDRs")] = ()
    network_id: Annotated[str | None, key("networkID")] = None
    subnets: Sequence[Subnet]
    disable_subnet_tags: Annotated[bool, key("DisableSubnetTags")] = False
    topology: Topology = Topology()

    non_masquerade_cidr: Annotated[str | None, key("nonMasqueradeCIDR")] = None
    pod_cidr: Annotated[str | None, key("podCIDR")] = None
    service_cluster_ip_range: Annotated[str | None, key("serviceClusterIPRange")] = None
    cluster_dns_domain: Annotated[str, key("clusterDNSDomain")] = "cluster.local"

    api: Api = Api()
    dns_zone: str | None = None
    master_public_name: str | None = None
    master_internal_name: str | None = None
    additional_sans: Sequence[str] = ()
    kubernetes_api_access: Sequence[str] = ()
    ssh_access: Sequence[str] = ()
    node_port_access: Sequence[str] = ()
    ssh_key_name: str | None = None

    iam: Iam = Iam()
    additional_policies: Mapping[str, str] = {}
    external_policies: Mapping[str, Sequence[str]] = {}

    etcd_clusters: Sequence[EtcdClusterSpec]
    warm_pool: WarmPool | None = None
