"""The spec of an instance group."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from pulumi_kops.spec.base import Model
from pulumi_kops.spec.volumes import Disk, Volume, VolumeType

Role = Literal["ControlPlane", "APIServer", "Node", "Bastion"]


class _RoleDefaults(NamedTuple):
    size: int
    machine_size: str
    root_volume_size: int


_ROLE_DEFAULTS: dict[Role, _RoleDefaults] = {
    "ControlPlane": _RoleDefaults(1, "medium", 64),
    "APIServer": _RoleDefaults(2, "medium", 128),
    "Node": _RoleDefaults(2, "medium", 128),
    "Bastion": _RoleDefaults(1, "micro", 32),
}


class InstanceMetadata(Model):
    http_tokens: Literal["required", "optional"] = "required"
    http_put_response_hop_limit: int = 1


class Bounds(Model):
    min: str | None = None
    max: str | None = None


class InstanceRequirements(Model):
    cpu: Bounds = Bounds()
    memory: Bounds = Bounds()
    excluded_instance_types: Sequence[str] = ()


class MixedInstancesPolicy(Model):
    instances: Sequence[str] = ()
    instance_requirements: InstanceRequirements | None = None
    on_demand_base: int | None = None
    on_demand_above_base: int | None = None
    on_demand_allocation_strategy: Literal["prioritized", "lowest-price"] | None = None
    spot_allocation_strategy: str | None = None
    spot_instance_pools: int | None = None


class WarmPool(Model):
    min_size: int = 0
    max_size: int | None = None
    enable_lifecycle_hook: bool = False
    lifecycle_hook_timeout: int = 600


class ExternalLoadBalancer(Model):
    load_balancer_name: str | None = None
    target_group_arn: str | None = None


class InstanceProfile(Model):
    profile: str | None = None


class InstanceGroupSpec(Model):
    role: Role
    min_size: int | None = None
    max_size: int | None = None
    machine_type: str | None = None
    image: str | None = None
    subnets: Sequence[str] = ()
    associate_public_ip: bool | None = None

    root_volume_type: VolumeType = "gp3"
    root_volume_size: int | None = None
    root_volume_iops: int | None = None
    root_volume_throughput: int | None = None
    root_volume_encryption: bool = True
    root_volume_encryption_key: str | None = None
    root_volume_optimization: bool | None = None
    volumes: Sequence[Volume] = ()

    node_labels: Mapping[str, str] = {}
    taints: Sequence[str] = ()
    cloud_labels: Mapping[str, str] = {}

    max_price: str | None = None
    instance_interruption_behavior: Literal["terminate", "stop", "hibernate"] | None = None
    mixed_instances_policy: MixedInstancesPolicy | None = None
    capacity_rebalance: bool | None = None
    warm_pool: WarmPool | None = None

    cpu_credits: Literal["standard", "unlimited"] | None = None
    tenancy: Literal["default", "dedicated", "host"] | None = None
    detailed_instance_monitoring: bool = False
    instance_metadata: InstanceMetadata = InstanceMetadata()
    instance_protection: bool = False
    max_instance_lifetime: str | None = None
    suspend_processes: Sequence[str] = ()

    iam: InstanceProfile = InstanceProfile()
    additional_security_groups: Sequence[str] = ()
    security_group_override: str | None = None
    external_load_balancers: Sequence[ExternalLoadBalancer] = ()

    @property
    def sizes(self) -> tuple[int, int]:
        """The least and the most machines; a missing bound never contradicts the other."""
        default = _ROLE_DEFAULTS[self.role].size
        most = max(default, self.min_size or 0) if self.max_size is None else self.max_size
        return min(default, most) if self.min_size is None else self.min_size, most

    @property
    def root_disk(self) -> Disk:
        return Disk.of(
            self.root_volume_type,
            self.root_volume_size or _ROLE_DEFAULTS[self.role].root_volume_size,
            self.root_volume_iops,
            self.root_volume_throughput,
            encrypted=self.root_volume_encryption,
            key=self.root_volume_encryption_key,
        )
