"""The ranges of the VPC, the pods and the Services."""

from ipaddress import ip_network

from pulumi_kops.spec.addresses import overlapping, size_problems, within
from pulumi_kops.spec.bundle import Spec
from pulumi_kops.spec.problems import Problem
from pulumi_kops.spec.rules.registry import Problems, rule

_RANGES = ("networkCIDR", "nonMasqueradeCIDR", "podCIDR", "serviceClusterIPRange", "networking")


@rule("networkCIDR")
def vpc_ranges_are_distinct(spec: Spec) -> Problems:
    more = spec.cluster.spec.additional_network_cidrs
    cidrs = [spec.network_cidr, *more]
    paths = ["spec.networkCIDR", *(f"spec.additionalNetworkCIDRs[{i}]" for i in range(len(more)))]
    for path, cidr in zip(paths, cidrs, strict=True):
        if cidr:
            yield from size_problems(path, cidr)
    for later, earlier in overlapping(cidrs):
        yield Problem(paths[later], f"{cidrs[later]} overlaps {cidrs[earlier]}", "choose another")


@rule(*_RANGES)
def pod_range_is_usable(spec: Spec) -> Problems:
    cluster, whole = spec.cluster.spec, ip_network(spec.non_masquerade_cidr)
    if spec.is_ipv6 and whole.prefixlen:
        yield Problem("spec.nonMasqueradeCIDR", f"{whole} is IPv6 but not ::/0", "write ::/0")
    if spec.pod_cidr is None or cluster.networking.uses_vpc_addresses:
        return
    pods = ip_network(spec.pod_cidr)
    path = "spec.podCIDR" if cluster.pod_cidr else "spec.nonMasqueradeCIDR"
    if not within(pods, whole):
        yield Problem(path, f"{pods} lies outside nonMasqueradeCIDR, {whole}", "choose one inside")
    if pods.version == 4 and pods.prefixlen > 24:
        reason = f"the pods' {pods} is smaller than the /24 that each node takes"
        yield Problem(path, reason, "choose a larger range")
    if pods.overlaps(ip_network(spec.service_cidr)):
        reason = f"the pods' {pods} overlaps the Services' {spec.service_cidr}"
        yield Problem(path, reason, "set podCIDR and serviceClusterIPRange apart")
    if clash := _vpc_range_in(spec, spec.non_masquerade_cidr):
        reason = f"{whole} overlaps the VPC's {clash}"
        yield Problem("spec.nonMasqueradeCIDR", reason, "choose a range that the VPC does not use")


@rule(*_RANGES)
def service_range_is_usable(spec: Spec) -> Problems:
    path, services = "spec.serviceClusterIPRange", ip_network(spec.service_cidr)
    if (services.version == 6) != spec.is_ipv6:
        reason = f"{services} is not of the family of nonMasqueradeCIDR"
        yield Problem(path, reason, "delete the key to take the default")
    elif not 4 <= services.max_prefixlen - services.prefixlen <= 20:
        fix = f"use a /{services.max_prefixlen - 20} to /{services.max_prefixlen - 4}"
        yield Problem(path, f"Kubernetes takes no Service range of the size of {services}", fix)
    for subnet in spec.subnets:
        if subnet.cidr and services.overlaps(ip_network(subnet.cidr)):
            reason = f"the Services' {services} overlaps subnet {subnet.name!r}, {subnet.cidr}"
            yield Problem(path, reason, "choose a range that the VPC does not use")
            return


def _vpc_range_in(spec: Spec, cidr: str) -> str | None:
    ranges = spec.network_cidrs or [subnet.cidr for subnet in spec.subnets if subnet.cidr]
    return next((one for one in ranges if ip_network(one).overlaps(ip_network(cidr))), None)
