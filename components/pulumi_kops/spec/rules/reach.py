"""Each machine's way to its downloads, and each load balancer's way to its targets."""

from collections.abc import Sequence

from pulumi_kops import layout
from pulumi_kops.spec.bundle import Spec
from pulumi_kops.spec.documents import InstanceGroup
from pulumi_kops.spec.network import Subnet
from pulumi_kops.spec.problems import Problem
from pulumi_kops.spec.regions import is_edge_zone, is_known_zone, region_of
from pulumi_kops.spec.rules.registry import Problems, group_in_cluster_rule, rule

_SUBNETS = ("subnets", "type", "id", "egress", "cidr", "ipv6CIDR")
_BALANCER = "spec.api.loadBalancer"


@group_in_cluster_rule(*_SUBNETS, "egressProxy", "httpProxy")
def machines_have_a_way_out(spec: Spec, group: InstanceGroup) -> Problems:
    cluster = spec.cluster.spec
    if group.spec.associate_public_ip is not False or group.spec.role == "Bastion":
        return
    stuck = [s for s in spec.subnets_of(group) if s.is_public and s.egress != "External"]
    if not stuck or cluster.egress_proxy:
        return
    # We know neither an existing subnet's routes, nor the mirrors and endpoints in an existing VPC.
    mirrored = cluster.network_id and cluster.assets.file_repository
    parked = not group.spec.sizes[1]
    yield Problem(
        "spec.associatePublicIp",
        f"the {stuck[0].type} subnet {stuck[0].name!r} has no NAT gateway, so a machine "
        "without a public IPv4 address cannot download what it boots with",
        "delete the key, or move the group to Private subnets",
        warning=bool(mirrored or parked) or all(subnet.id or subnet.ipv6_cidr for subnet in stuck),
    )


@rule(*_SUBNETS)
def nat_gateways_lead_out(spec: Spec) -> Problems:
    routed = {s.zone for s in spec.subnets if s.is_public and s.egress != "External"}
    public = {s.zone for s in spec.subnets if s.is_public}
    for index, subnet in enumerate(spec.subnets):
        if subnet.id or subnet.is_public:
            continue
        new_gateway = (subnet.egress or "eipalloc-").startswith("eipalloc-")
        if new_gateway and subnet.zone in public - routed:
            reason = "its NAT gateway would sit in a subnet that gets no route to the internet"
            fix = "add that route yourself, or delete the public subnet's egress"
        elif new_gateway and is_edge_zone(subnet.zone):
            reason = f"few zones like {subnet.zone} have NAT gateways"
            fix = "check that this one has, or set egress"
        elif subnet.is_ipv6_only and (subnet.egress or "").startswith("i-"):
            reason = "an instance does no NAT64, so machines here reach no IPv4 site"
            fix = "use a NAT gateway, or give the subnet a cidr"
        else:
            continue
        yield Problem(f"spec.subnets[{index}]", reason, fix, warning=True)


@group_in_cluster_rule(*_SUBNETS, "nonMasqueradeCIDR")
def machines_have_the_addresses_they_need(spec: Spec, group: InstanceGroup) -> Problems:
    role, path = group.spec.role, "spec.subnets"
    balanced = role == "Bastion" or (role != "Node" and spec.load_balancer)
    for subnet in spec.subnets_of(group):
        unknown = subnet.id and not spec.subnets_are_confirmed
        reported = subnet.type == "DualStack" and not subnet.id  # by the rule for that type
        lacks_ipv6 = not (subnet.ipv6_cidr or unknown or reported)
        if spec.non_masquerade_cidr == "::/0" and role != "Bastion" and lacks_ipv6:
            reason = f"this is an IPv6 cluster, and subnet {subnet.name!r} has no IPv6 range"
            yield Problem(path, reason, "give the subnet an ipv6CIDR, such as /64#1")
        elif subnet.is_ipv6_only and not unknown and (balanced or not spec.is_ipv6):
            needs = "its load balancer reaches it" if balanced else "this cluster works"
            reason = f"subnet {subnet.name!r} has no IPv4 range, and {needs} by IPv4"
            yield Problem(path, reason, "give the subnet a cidr, or name another one")
        else:
            continue
        return


@rule("InstanceGroup", *_SUBNETS, "loadBalancer", "zones")
def api_balancer_reaches_the_servers(spec: Spec) -> Problems:
    if not (balancer := spec.load_balancer):
        return
    subnets = spec.api_balancer_subnets
    if len(subnets) < len(balancer.subnets):  # a name is wrong
        return
    path = f"{_BALANCER}.subnets" if balancer.subnets else f"{_BALANCER}.type"
    yield from _balancer_problems(spec, path, subnets, spec.groups(*layout.SERVER_ROLES))
    sources = spec.cluster.spec.kubernetes_api_access
    ipv4_only = any(not (subnet.ipv6_cidr or subnet.id) for subnet in subnets)
    if ipv4_only and sources and all(":" in source for source in sources):
        reason = "these ranges are all IPv6, and the load balancer has no such address"
        fix = "add an IPv4 range, or give each of its subnets an ipv6CIDR"
        yield Problem("spec.kubernetesApiAccess", reason, fix, warning=True)


@rule("InstanceGroup", *_SUBNETS, "loadBalancer", "zones")
def ssh_balancer_reaches_the_bastions(spec: Spec) -> Problems:
    if bastions := spec.groups("Bastion"):
        subnets = spec.load_balancer_subnets(spec.cluster.spec.topology.bastion.load_balancer.type)
        path = "spec.topology.bastion.loadBalancer.type"
        yield from _balancer_problems(spec, path, subnets, bastions)


def _balancer_problems(
    spec: Spec, path: str, subnets: Sequence[Subnet], targets: Sequence[InstanceGroup]
) -> Problems:
    for subnet in subnets:
        if subnet.is_ipv6_only and (spec.subnets_are_confirmed or not subnet.id):
            reason = f"a load balancer needs IPv4, and subnet {subnet.name!r} has none"
            yield Problem(path, reason, f"give it a cidr, or add a subnet to {subnet.zone}")
    served = {subnet.zone for subnet in subnets}
    wanted = {subnet.zone for group in targets for subnet in spec.subnets_of(group)}
    zones = served | wanted
    if not served or not all(map(is_known_zone, zones)) or len(set(map(region_of, zones))) > 1:
        return
    if edge := sorted(filter(is_edge_zone, served)):
        reason = f"few zones like {edge[0]} have Network Load Balancers"
        yield Problem(path, reason, "keep it to the region's own zones", warning=True)
    if missed := ", ".join(sorted(wanted - served)):
        yield Problem(
            path,
            f"the load balancer has no subnet in {missed}, and so sends nothing to the "
            f"{targets[0].spec.role} machines there, not even across zones",
            f"give it a subnet in {missed}",
            warning=bool(wanted & served),
        )
