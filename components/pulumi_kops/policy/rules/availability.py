"""Surviving the loss of a zone, a machine or an address range."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from ipaddress import ip_network
from math import ceil

from pulumi_kops import layout
from pulumi_kops.policy.clusters import AUTOSCALING_GROUP, etcd_cluster_of, is_control_plane
from pulumi_kops.policy.resources import UNKNOWN, Resource, Stack
from pulumi_kops.policy.rule import Findings, resource_rule, stack_rule

_SUBNET = "aws:ec2:Subnet"
_ROUTE_TABLE = "aws:ec2:RouteTable"
_RESERVED_ADDRESSES = 5  # by AWS, in every subnet


@stack_rule(
    remedy="list three spec.etcdClusters[].etcdMembers, whose groups are in three zones",
    level="advisory",
)
def etcd_quorum_in_one_zone(stack: Stack) -> Findings:
    """etcd needs a majority of its members; without it the cluster takes no writes."""
    clusters = defaultdict(list)
    for volume in stack:
        if etcd := etcd_cluster_of(volume):
            clusters[volume.tags.get(layout.CLUSTER_TAG), etcd].append(volume)
    for (_, etcd), volumes in clusters.items():
        volumes.sort(key=lambda volume: volume.name)
        [(zone, lost)] = Counter(v.get("availabilityZone") for v in volumes).most_common(1)
        if zone is not UNKNOWN and len(volumes) - lost <= len(volumes) // 2:
            yield volumes[0], f"etcd cluster {etcd!r} loses its quorum with {zone}"


@resource_rule(
    remedy="remove spec.maxPrice and spec.mixedInstancesPolicy's spot share from the group"
)
def control_plane_on_spot(resource: Resource) -> Iterator[str]:
    """AWS takes spot machines back at two minutes' notice, often several at once."""
    if not is_control_plane(resource):
        return
    spot = resource.get("instanceMarketOptions", "marketType") == "spot"
    if mix := resource.get("mixedInstancesPolicy", "instancesDistribution"):
        base = mix.get("onDemandBaseCapacity") or 0
        # The provider sends 0 for a percentage that is left out.
        share, size = mix.get("onDemandPercentageAboveBaseCapacity") or 0, resource.get("maxSize")
        spot = UNKNOWN not in (base, share, size) and share < 100 and base < size
    if spot:
        yield "the control plane runs on spot machines"


@stack_rule(
    remedy="give each zone its own spec.subnets[].egress, or leave it out", level="advisory"
)
def shared_nat_gateway(stack: Stack) -> Findings:
    """When the gateway's zone fails, the other zones lose their way out too."""
    gateways = _nat_gateways_by_table(stack)
    users: defaultdict[str, dict[str, Resource]] = defaultdict(dict)
    for link in sorted(stack.of("aws:ec2:RouteTableAssociation"), key=lambda each: each.name):
        for table in stack.sources(link, "routeTableId", _ROUTE_TABLE):
            for subnet in stack.sources(link, "subnetId", _SUBNET):
                for gateway in gateways[table.urn]:
                    users[gateway][str(subnet.get("availabilityZone"))] = subnet
    for gateway, subnets in users.items():
        if len(subnets) > 1:
            zones = sorted(subnets)
            yield subnets[zones[0]], f"{', '.join(zones)} share the NAT gateway {gateway}"


@stack_rule(remedy="widen spec.subnets[].cidr, add a subnet, or lower the groups' spec.maxSize")
def subnet_too_small(stack: Stack) -> Findings:
    """A group that runs out of addresses stops growing just when it is needed."""
    needed: Counter[str] = Counter()
    for group in stack.of(AUTOSCALING_GROUP):
        size, zones = group.get("maxSize"), group.get("vpcZoneIdentifiers")
        subnets = stack.sources(group, "vpcZoneIdentifiers", _SUBNET)
        for subnet in subnets if size is not UNKNOWN else ():
            needed[subnet.urn] += ceil(size / len(zones if isinstance(zones, list) else subnets))
    for subnet in stack.of(_SUBNET):
        if isinstance(cidr := subnet.get("cidrBlock"), str):
            room = ip_network(cidr).num_addresses - _RESERVED_ADDRESSES
            if needed[subnet.urn] > room:
                yield subnet, f"{cidr} has {room} addresses for up to {needed[subnet.urn]} machines"


def _nat_gateways_by_table(stack: Stack) -> defaultdict[str, set[str]]:
    def named(resource: Resource, key: str, ids: list[object]) -> set[str]:
        own = {gateway.name for gateway in stack.sources(resource, key, "aws:ec2:NatGateway")}
        return own or {id_ for id_ in ids if isinstance(id_, str) and id_}

    gateways: defaultdict[str, set[str]] = defaultdict(set)
    for route in stack.of("aws:ec2:Route"):
        for table in stack.sources(route, "routeTableId", _ROUTE_TABLE):
            gateways[table.urn] |= named(route, "natGatewayId", [route.get("natGatewayId")])
    for table in stack.of(_ROUTE_TABLE):
        inline = [route.get("natGatewayId") for route in table.each("routes")]
        gateways[table.urn] |= named(table, "routes", inline)
    return gateways
