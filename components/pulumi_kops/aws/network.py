"""The VPC and its subnets."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from ipaddress import IPv6Network
from typing import NotRequired

import pulumi
import pulumi_aws as aws

from pulumi_kops.alone import is_alone, refuse_unused, stated
from pulumi_kops.aws import lookups
from pulumi_kops.aws.gateways import Gateways
from pulumi_kops.aws.routing import load_balancer_roles, route_tables
from pulumi_kops.aws.shared_tags import tag_existing_subnet
from pulumi_kops.aws.tags import OwnedArgs, owned
from pulumi_kops.aws.zones import refuse_other_region
from pulumi_kops.component import Component, after, answered, check_args, child_of, restored
from pulumi_kops.errors import KopsError
from pulumi_kops.spec import SpecError, Subnet
from pulumi_kops.spec.addresses import assign_cidrs
from pulumi_kops.spec.rules import check_subnets


class NetworkArgs(OwnedArgs):
    subnets: Sequence[Subnet]
    """Those with an `id` exist already, and are only tagged."""
    cidr: NotRequired[str | None]
    """Needed unless there is a `vpc_id`."""
    additional_cidrs: NotRequired[Sequence[str]]
    vpc_id: NotRequired[pulumi.Input[str] | None]
    """An existing VPC, which is never changed or deleted."""
    ipv6: NotRequired[bool]
    """Whether pods have IPv6 addresses alone, and so need NAT64."""
    tag_subnets: NotRequired[bool]


class Network(Component):
    """A VPC with subnets, gateways and routes, or the cluster's view of an existing one."""

    vpc_id: pulumi.Output[str]
    subnet_ids: dict[str, pulumi.Output[str]]
    """By subnet name. Whatever uses one is created after the subnet's routes."""
    route_table_ids: dict[str, pulumi.Output[str]]
    """Of the tables made here: `public`, `private-<zone>` and, with IPv6, `public-<zone>`."""
    nat_addresses: dict[str, pulumi.Output[str]]
    """The public addresses of the NAT gateways made here, by zone."""

    def __init__(
        self, name: str, args: NetworkArgs, opts: pulumi.ResourceOptions | None = None
    ) -> None:
        check_args(name, NetworkArgs, args)
        subnets = _checked_subnets(name, args)
        if is_alone(opts):
            _refuse_unused_settings(name, args)
        super().__init__("Network", name, opts)
        refuse_other_region(self, name, [subnet.zone for subnet in subnets])
        self._prefix, self._args, self._subnets = name, args, subnets
        self._ipv6 = args.get("ipv6", False)

        self._vpc: aws.ec2.Vpc | None = None
        self._vpc_parts: list[pulumi.Resource] = []
        existing = restored(self, args.get("vpc_id"))
        self.vpc_id = self._new_vpc() if existing is None else pulumi.Output.from_input(existing)
        ids = {s.name: self._existing_subnet(s) if s.id else self._new_subnet(s) for s in subnets}
        self.subnet_ids = ids | self._route(ids)
        self.register_outputs(
            {
                "vpc_id": self.vpc_id,
                "subnet_ids": self.subnet_ids,
                "route_table_ids": self.route_table_ids,
                "nat_addresses": self.nat_addresses,
            }
        )

    def _new_vpc(self) -> pulumi.Output[str]:
        name, args = self._prefix, self._args
        tags = owned(args, args["cluster_name"])
        self._vpc = vpc = aws.ec2.Vpc(
            f"{name}-vpc",
            cidr_block=args.get("cidr"),
            assign_generated_ipv6_cidr_block=True,
            enable_dns_hostnames=True,
            enable_dns_support=True,
            tags=tags,
            opts=child_of(self),
        )
        region = lookups.region(self)
        dhcp = aws.ec2.VpcDhcpOptions(
            f"{name}-dhcp",
            domain_name="ec2.internal" if region == "us-east-1" else f"{region}.compute.internal",
            domain_name_servers=["AmazonProvidedDNS"],
            tags=tags,
            opts=child_of(self),
        )
        aws.ec2.VpcDhcpOptionsAssociation(
            f"{name}-dhcp", vpc_id=vpc.id, dhcp_options_id=dhcp.id, opts=child_of(self)
        )
        self._vpc_parts += [
            aws.ec2.VpcIpv4CidrBlockAssociation(
                f"{name}-cidr-{cidr}", vpc_id=vpc.id, cidr_block=cidr, opts=child_of(self)
            )
            for cidr in args.get("additional_cidrs", ())
        ]
        return vpc.id

    def _new_subnet(self, subnet: Subnet) -> pulumi.Output[str]:
        args = self._args
        tags = owned(args, f"{subnet.name}.{args['cluster_name']}") | self._role_tags(subnet)
        has_ipv4, has_ipv6 = bool(subnet.cidr), bool(subnet.ipv6_cidr)
        return aws.ec2.Subnet(
            f"{self._prefix}-subnet-{subnet.name}",
            vpc_id=self.vpc_id,
            availability_zone=subnet.zone,
            cidr_block=subnet.cidr,
            ipv6_cidr_block=self._ipv6_block(subnet.ipv6_cidr),
            assign_ipv6_address_on_creation=has_ipv6,
            ipv6_native=not has_ipv4,
            enable_dns64=not has_ipv4,
            private_dns_hostname_type_on_launch="resource-name",
            enable_resource_name_dns_a_record_on_launch=has_ipv4,
            enable_resource_name_dns_aaaa_record_on_launch=has_ipv6,
            tags=tags if args.get("tag_subnets", True) else None,
            opts=child_of(self, depends_on=self._vpc_parts, delete_before_replace=True),
        ).id

    def _existing_subnet(self, subnet: Subnet) -> pulumi.Output[str]:
        assert subnet.id
        found = lookups.subnet(self, subnet.id)
        ids = pulumi.Output.all(self.vpc_id, restored(self, subnet.id))
        id_ = ids.apply(lambda known: _verified(subnet, found, known[0]))
        if self._args.get("tag_subnets", True):
            cluster, roles = self._args["cluster_name"], self._role_tags(subnet)
            tag_existing_subnet(self, self._prefix, cluster, subnet.id, id_, roles)
        return id_

    def _role_tags(self, subnet: Subnet) -> dict[str, str]:
        roles = load_balancer_roles(subnet, self._subnets, ipv6=self._ipv6)
        return {"SubnetType": subnet.type} | {f"kubernetes.io/role/{role}": "1" for role in roles}

    def _ipv6_block(self, written: str | None) -> pulumi.Input[str] | None:
        """Resolve `/64#<hex n>`, the n-th /64 of the VPC's block."""
        if not written or not written.startswith("/"):
            return written
        return self._vpc_ipv6_block.apply(lambda block: _nth_block(block, written))

    @cached_property
    def _vpc_ipv6_block(self) -> pulumi.Output[str]:
        if self._vpc:
            return answered(self._vpc.ipv6_cidr_block)
        found = aws.ec2.get_vpc_output(id=self.vpc_id, opts=pulumi.InvokeOptions(parent=self))
        # The property warns of a successor that older providers do not fill in.
        return found.apply(lambda vpc: str(pulumi.get(vpc, "ipv6_cidr_block") or ""))

    def _route(self, ids: dict[str, pulumi.Output[str]]) -> dict[str, pulumi.Output[str]]:
        name, args = self._prefix, self._args
        gateways = Gateways(
            self, self.vpc_id, name, args, self._subnets, ids, owns_vpc=bool(self._vpc)
        )
        routed, self.route_table_ids = {}, {}
        for role, plan in route_tables(self._subnets, ipv6=self._ipv6).items():
            title = f"{role}.{args['cluster_name']}" if plan.zone else args["cluster_name"]
            table = aws.ec2.RouteTable(
                f"{name}-{role}",
                vpc_id=self.vpc_id,
                tags=owned(args, title) | {"kubernetes.io/kops/role": role},
                opts=child_of(self),
            )
            self.route_table_ids[role] = table.id
            routes = [
                aws.ec2.Route(
                    f"{name}-{role}-{destination.replace(':', '_')}",
                    route_table_id=table.id,
                    destination_cidr_block=None if ":" in destination else destination,
                    destination_ipv6_cidr_block=destination if ":" in destination else None,
                    **gateways.route_to(target, plan.zone),
                    opts=child_of(self),
                )
                for destination, target in plan.routes.items()
            ]
            for subnet in plan.subnets:
                association = aws.ec2.RouteTableAssociation(
                    f"{name}-subnet-{subnet}",
                    subnet_id=ids[subnet],
                    route_table_id=table.id,
                    opts=child_of(self),
                )
                routed[subnet] = after(ids[subnet], association, *routes)
        self.nat_addresses = {zone: nat.public_ip for zone, nat in gateways.nats.items()}
        return routed


def _refuse_unused_settings(name: str, args: NetworkArgs) -> None:
    def of_subnets(keys: Sequence[str], subnets: Iterable[Subnet]) -> list[str]:
        return [f"{key} of subnet {each.name!r}" for each in subnets for key in stated(each, keys)]

    existing = [each for each in args["subnets"] if each.id]
    routed = [each for each in args["subnets"] if each.egress != "External"]
    public = [each for each in routed if each.is_public and not each.id and not args.get("ipv6")]
    refuse_unused(
        name,
        (
            of_subnets(["ipv6_cidr", "public_ip"], existing)
            + of_subnets(["egress"], (each for each in routed if each.id)),
            "an existing subnet is only tagged",
            "leave it out",
        ),
        (of_subnets(["egress"], public), "it serves NAT64 in a public subnet", "set 'ipv6'"),
        (
            ["additional_cidrs"] if args.get("additional_cidrs") and not args.get("cidr") else [],
            "an existing VPC gets no new range",
            "leave it out, or give 'cidr' too and the subnets are checked against both",
        ),
    )


def _checked_subnets(name: str, args: NetworkArgs) -> Sequence[Subnet]:
    cidr = args.get("cidr")
    if args.get("vpc_id") is None and not cidr:
        raise KopsError(f"{name}: give 'cidr' for a new VPC, or 'vpc_id' for an existing one")
    subnets = args["subnets"]
    if args.get("vpc_id") is None:
        subnets = assign_cidrs(cidr, subnets)
    cidrs = [cidr, *args.get("additional_cidrs", ())] if cidr else []
    if problems := check_subnets(cidrs, subnets):
        raise SpecError(problems)
    return subnets


def _verified(subnet: Subnet, found: "aws.ec2.GetSubnetResult", vpc_id: str) -> str:
    for what, written, real in (
        ("VPC", vpc_id, found.vpc_id),
        ("zone", subnet.zone, found.availability_zone),
        ("cidr", subnet.cidr, found.cidr_block),
    ):
        if written and written != real:
            raise KopsError(
                f"subnet {subnet.name!r}: the {what} of {subnet.id} is {real}, not {written}. "
                "Fix: correct the spec."
            )
    return found.id


def _nth_block(vpc_block: str, written: str) -> str:
    length, index = written[1:].split("#")
    if not vpc_block:
        raise KopsError(f"ipv6CIDR {written} needs a VPC with an IPv6 block. Fix: add one to it.")
    start = IPv6Network(vpc_block).network_address + (int(index, 16) << 128 - int(length))
    return f"{start}/{length}"
