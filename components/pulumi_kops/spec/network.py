"""Subnets, topology and API access."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pulumi_kops.spec.base import Model, Present, key

SubnetType = Literal["Public", "Private", "Utility", "DualStack"]
Scheme = Literal["Public", "Internal"]


class Route(Model):
    cidr: str
    target: str


class Subnet(Model):
    name: str
    zone: str
    type: SubnetType
    cidr: str | None = None
    ipv6_cidr: Annotated[str | None, key("ipv6CIDR")] = None
    id: str | None = None
    egress: str | None = None
    public_ip: Annotated[str | None, key("publicIP")] = None
    additional_routes: Sequence[Route] = ()

    @property
    def is_public(self) -> bool:
        return self.type in ("Public", "Utility")


class LoadBalancerSubnet(Model):
    name: str
    allocation_id: str | None = None
    private_ipv4_address: Annotated[str | None, key("privateIPv4Address")] = None


class AccessLog(Model):
    bucket: str
    bucket_prefix: str | None = None


class LoadBalancer(Model):
    type: Scheme = "Public"
    class_: Annotated[Literal["Network"], key("class")] = "Network"
    subnets: Sequence[LoadBalancerSubnet] = ()
    cross_zone_load_balancing: bool | None = None
    ssl_certificate: str | None = None
    ssl_policy: str | None = None
    access_log: AccessLog | None = None
    additional_security_groups: Sequence[str] = ()
    security_group_override: str | None = None
    use_for_internal_api: bool = False
    idle_timeout_seconds: int | None = None


class Api(Model):
    dns: Present | None = None
    load_balancer: LoadBalancer | None = None


class BastionLoadBalancer(Model):
    type: Scheme = "Public"
    additional_security_groups: Sequence[str] = ()


class Bastion(Model):
    bastion_public_name: str | None = None
    load_balancer: BastionLoadBalancer = BastionLoadBalancer()


class Dns(Model):
    type: Literal["Public", "Private", "None"] = "Public"


class Topology(Model):
    dns: Dns = Dns()
    bastion: Bastion = Bastion()
