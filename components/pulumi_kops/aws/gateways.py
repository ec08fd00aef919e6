"""The gateways of a network, each made or found when a route first needs it."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import pulumi
import pulumi_aws as aws

from pulumi_kops.aws.lookups import filter_by
from pulumi_kops.aws.routing import EGRESS_ONLY, INTERNET, NAT, nat_subnet
from pulumi_kops.aws.tags import OwnedArgs, owned
from pulumi_kops.component import child_of
from pulumi_kops.references import unless_unknown
from pulumi_kops.spec import Subnet

_ROUTE_ARGUMENTS = {
    "eigw": "egress_only_gateway_id",
    "igw": "gateway_id",
    "nat": "nat_gateway_id",
    "pcx": "vpc_peering_connection_id",
    "tgw": "transit_gateway_id",
}


class Gateways:
    def __init__(
        self,
        network: pulumi.Resource,
        vpc_id: pulumi.Output[str],
        name: str,
        args: OwnedArgs,
        subnets: Sequence[Subnet],
        subnet_ids: Mapping[str, pulumi.Output[str]],
        *,
        owns_vpc: bool,
    ) -> None:
        self._network, self._vpc_id, self._name, self._args = network, vpc_id, name, args
        self._subnets, self._subnet_ids, self._owns_vpc = subnets, subnet_ids, owns_vpc
        self._lookup = pulumi.InvokeOptions(parent=network)
        self.nats: dict[str, aws.ec2.NatGateway] = {}

    def route_to(self, target: str, zone: str | None) -> dict[str, Any]:
        """The argument of `aws.ec2.Route` that names `target`."""
        if target == INTERNET:
            return {"gateway_id": self._internet.id}
        if target == EGRESS_ONLY:
            return {"egress_only_gateway_id": self._egress_only.id}
        if target == NAT and zone:
            if zone not in self.nats:
                self.nats[zone] = self._new_nat(zone)
            return {"nat_gateway_id": self.nats[zone].id}
        if target.startswith("i-"):
            instance = aws.ec2.get_instance_output(instance_id=target, opts=self._lookup)
            return {"network_interface_id": instance.network_interface_id}
        return {_ROUTE_ARGUMENTS[target.partition("-")[0]]: target}

    @cached_property
    def _internet(self) -> "aws.ec2.InternetGateway | pulumi.Output[Any]":
        if not self._owns_vpc:
            attached = filter_by("attachment.vpc-id", self._vpc_id)
            return aws.ec2.get_internet_gateway_output(filters=attached, opts=self._lookup)
        return aws.ec2.InternetGateway(
            f"{self._name}-internet",
            vpc_id=self._vpc_id,
            tags=owned(self._args, self._args["cluster_name"]),
            opts=child_of(self._network),
        )

    @cached_property
    def _egress_only(self) -> "aws.ec2.EgressOnlyInternetGateway":
        return aws.ec2.EgressOnlyInternetGateway(
            f"{self._name}-egress-only",
            vpc_id=self._vpc_id,
            tags=owned(self._args, self._args["cluster_name"]),
            opts=child_of(self._network),
        )

    def _new_nat(self, zone: str) -> "aws.ec2.NatGateway":
        name = f"{self._name}-nat-{zone}"
        tags = owned(self._args, f"{zone}.{self._args['cluster_name']}")
        allocation = self._existing_address(zone)
        if allocation is None:
            allocation = aws.ec2.Eip(name, domain="vpc", tags=tags, opts=child_of(self._network)).id
        return aws.ec2.NatGateway(
            name,
            subnet_id=self._subnet_ids[nat_subnet(self._subnets, zone).name],
            allocation_id=allocation,
            tags=tags,
            opts=child_of(
                self._network,
                # EC2 refuses a public address in a VPC that has no internet gateway yet.
                depends_on=[self._internet] if self._owns_vpc else [],
                delete_before_replace=True,  # the new gateway needs the old one's address
            ),
        )

    def _existing_address(self, zone: str) -> pulumi.Input[str] | None:
        for subnet in (each for each in self._subnets if each.zone == zone):
            if subnet.egress and subnet.egress.startswith("eipalloc-"):
                return subnet.egress
            if subnet.public_ip:
                return aws.ec2.get_elastic_ip_output(
                    public_ip=unless_unknown(subnet.public_ip), opts=self._lookup
                ).id
        return None
