"""Which route tables and NAT gateways a list of subnets needs."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from pulumi_kops.spec import Subnet

# Stand for the gateways that the network makes or finds; any other target is an AWS id.
INTERNET, EGRESS_ONLY, NAT = "internet", "egress-only", "nat"

_NAT64_PREFIX = "64:ff9b::/96"


@dataclass
class Table:
    zone: str | None
    subnets: list[str] = field(default_factory=list)
    routes: dict[str, str] = field(default_factory=dict)


def route_tables(subnets: Sequence[Subnet], *, ipv6: bool) -> dict[str, Table]:
    """By role: `public`, `private-<zone>` or `public-<zone>`. `ipv6` is an IPv6 cluster's."""
    tables: dict[str, Table] = {}
    for subnet in subnets:
        if subnet.id or subnet.egress == "External":
            continue
        zone = subnet.zone
        if not subnet.is_public:
            table = tables.setdefault(f"private-{zone}", Table(zone))
            table.routes["0.0.0.0/0"] = _egress(subnet)
            if ipv6 or subnet.ipv6_cidr:
                table.routes.setdefault("::/0", EGRESS_ONLY)  # another subnet may name its own
        else:
            needs_nat64 = ipv6 and subnet.type == "Public" and subnet.ipv6_cidr
            role = f"public-{zone}" if needs_nat64 else "public"
            table = tables.setdefault(role, Table(zone if needs_nat64 else None))
            table.routes["0.0.0.0/0"] = INTERNET
            if subnet.ipv6_cidr:
                table.routes["::/0"] = INTERNET
        if ipv6 and table.zone and not _egress(subnet).startswith("i-"):
            table.routes[_NAT64_PREFIX] = _egress(subnet)
        table.routes |= {route.cidr: route.target for route in subnet.additional_routes}
        table.subnets.append(subnet.name)
    return tables


def nat_subnet(subnets: Sequence[Subnet], zone: str) -> Subnet:
    """Where a zone's NAT gateway sits: its utility subnet, else a public one."""
    candidates = [subnet for subnet in subnets if subnet.zone == zone and subnet.is_public]
    return min(candidates, key=lambda subnet: (subnet.type != "Utility", subnet.name))


def nat_subnets(subnets: Sequence[Subnet], *, ipv6: bool) -> dict[str, str]:
    """By zone, for those zones whose NAT gateway the network makes."""
    tables = route_tables(subnets, ipv6=ipv6).values()
    zones = sorted({each.zone for each in tables if each.zone and NAT in each.routes.values()})
    return {zone: nat_subnet(subnets, zone).name for zone in zones}


def load_balancer_roles(subnet: Subnet, subnets: Sequence[Subnet], *, ipv6: bool) -> list[str]:
    """Which of its Services' load balancers the cloud controller may put in `subnet`."""
    if subnet.is_public:
        all_public = not ipv6 and all(other.is_public for other in subnets)
        return ["elb", "internal-elb"] if all_public else ["elb"]
    yields_to_dual_stack = subnet.type == "Private" and any(
        other.type == "DualStack" and other.zone == subnet.zone for other in subnets
    )
    return [] if yields_to_dual_stack else ["internal-elb"]


def _egress(subnet: Subnet) -> str:
    needs_gateway = not subnet.egress or subnet.egress.startswith("eipalloc-")
    return NAT if needs_gateway else str(subnet.egress)
