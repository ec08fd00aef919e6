"""The changes that a living cluster would not survive, each with the safe way to get there."""

from collections.abc import Callable, Collection, Iterator

from semver import Version

from pulumi_kops.ops.access import inventory
from pulumi_kops.ops.guard.karpenter import of_karpenter
from pulumi_kops.ops.guard.keys import TITLES
from pulumi_kops.ops.guard.living import Living
from pulumi_kops.ops.guard.model import (
    KUBELET_SKEW,
    NEW_CLUSTER,
    REGION,
    VPC,
    Facts,
    MemberFacts,
    Objection,
    Risk,
)
from pulumi_kops.ops.guard.node_groups import of_node_groups
from pulumi_kops.ops.guard.objects import of_objects
from pulumi_kops.ops.guard.rotation import of_rotation
from pulumi_kops.ops.guard.servers import of_servers
from pulumi_kops.ops.guard.sleep import of_sleep
from pulumi_kops.ops.guard.values import changed, of_disruptive, of_fixed

_NEW_SUBNET = "Fix: add a subnet with a new name, and move the groups to it."


def refusals(
    old: Facts,
    new: Facts,
    living: Living,
    confirmed: Collection[str] = (),
    say: Callable[[str], None] = lambda line: None,
) -> list[str]:
    """AWS is asked only about what changes. `say` is told what the user has confirmed."""
    found = []
    for each in dict.fromkeys(_objections(old, new, living)):
        if not isinstance(each, Risk):
            found.append(each)
        elif each.key in confirmed:
            say(f"confirmed: {each.harm}")
        else:
            option = "`confirmed` in the cluster's `operations`"
            found.append(f'{each.harm}. Fix: {each.way} add "{each.key}" to {option}.')
    return found


def _objections(old: Facts, new: Facts, living: Living) -> Iterator[Objection]:
    if old.name != new.name:
        yield f"metadata.name: {old.name} cannot become {new.name}. {NEW_CLUSTER}"
        return
    if {REGION, VPC} & {*changed(old.fixed, new.fixed)}:
        # AWS would answer for another cluster, and the subnets have only followed their VPC.
        yield from of_fixed(old.fixed, new.fixed)
        return
    yield from _of_version(old, new, living)
    yield from of_node_groups(old, new, living)
    yield from _of_api(old, new, living)
    yield from _of_etcd(old, new, living)
    yield from _of_subnets(old, new)
    yield from _of_roles(old, new)
    yield from of_rotation(old, new, living)
    once_booted = [
        *of_fixed(_without_returning_keys(old, new, living), new.fixed),
        *_of_pod_network(old, new),
        *of_disruptive(old.disruptive, new.disruptive),
        *_of_etcd_clusters(old, new),
        *_of_node_ports(old, new),
        *_of_nat_gateways(old, new),
        *_of_security_groups(old, new),
        *of_sleep(old, new),
        *of_servers(old, new, living),
        *of_objects(old, new),
        *of_karpenter(old, new, living),
    ]
    if once_booted and living.has_run:
        yield from once_booted


def _without_returning_keys(old: Facts, new: Facts, living: Living) -> dict[str, str]:
    """A key that the cluster has may come from elsewhere, as when the state has lost it."""
    moved = {file: what for file, what in TITLES.items() if what in changed(old.fixed, new.fixed)}
    same = [
        what
        for file, what in moved.items()
        if file in living.keys and living.keys[file] in new.fixed[what]
    ]
    return {what: was for what, was in old.fixed.items() if what not in same}


def _of_pod_network(old: Facts, new: Facts) -> Iterator[str]:
    if old.pod_network != new.pod_network and "cni" not in (old.pod_network, new.pod_network):
        yield (
            f"spec.networking: pods on {old.pod_network} and on {new.pod_network} cannot reach "
            "each other. Fix: restore it, or change to `cni: {}` and migrate the network yourself."
        )


def _of_node_ports(old: Facts, new: Facts) -> Iterator[Risk]:
    if old.node_ports and new.node_ports:
        was, wanted = ([*map(int, each.split("-"))] for each in (old.node_ports, new.node_ports))
        if wanted[0] > was[0] or wanted[1] < was[1]:
            yield Risk(
                f"serviceNodePortRange={new.node_ports}",
                f"spec.kubeAPIServer.serviceNodePortRange: Services that have a port of "
                f"{old.node_ports} outside {new.node_ports} may be cut off",
                "keep the old ports in the range; or move those Services, and",
            )


def _of_security_groups(old: Facts, new: Facts) -> Iterator[Risk]:
    # A lone control plane has gone before its successor starts.
    lone = new.server_groups if len({*old.server_groups, *new.server_groups}) == 1 else []
    was, wanted = (
        {own for group, own in each.security_groups.items() if group not in lone}
        for each in (old, new)
    )
    if (left := ", ".join(sorted(was - wanted))) and (joined := ", ".join(sorted(wanted - was))):
        yield Risk(
            f"securityGroupOverride={joined}",
            f"spec.securityGroupOverride: no rule lets the old machines, in {left}, reach the new "
            f"ones, in {joined}",
            "keep a group in each for one update; or make such rules yourself, and",
        )


def _of_etcd_clusters(old: Facts, new: Facts) -> Iterator[str]:
    for etcd in sorted(new.etcd.keys() - old.etcd.keys()):
        yield (
            f"spec.etcdClusters: {etcd} cannot be added to a living cluster: old and new API "
            "servers would keep its objects in different places. Fix: remove it; to have it, "
            "build a second cluster and move over."
        )


def _of_nat_gateways(old: Facts, new: Facts) -> Iterator[Risk]:
    for zone in changed(old.nat_subnets, new.nat_subnets):
        was, wanted = old.nat_subnets[zone], new.nat_subnets[zone]
        yield Risk(
            f"natGateway.{zone}={wanted}",
            f"spec.subnets: the NAT gateway of {zone} moves from {was} to {wanted}, and for some "
            "minutes the zone's private subnets cannot reach the internet",
            f"keep {was} as the zone's first utility subnet by name; or",
        )


def _of_subnets(old: Facts, new: Facts) -> Iterator[str]:
    for name in sorted(old.subnets.keys() & new.subnets.keys()):
        was, wanted = old.subnets[name], new.subnets[name]
        if was == wanted and name in old.ipv6_ranges:  # a first IPv6 range is added in place
            was, wanted = old.ipv6_ranges[name], new.ipv6_ranges.get(name, "no IPv6 range")
        if was != wanted:
            yield (
                f"spec.subnets: {name} cannot move from {was} to {wanted}: that would cut its "
                f"machines off. {_NEW_SUBNET}"
            )
        elif old.public_subnets.get(name) not in (None, new.public_subnets.get(name)):
            yield (
                f"spec.subnets: {name} cannot change between public and private: its machines and "
                f"load balancers would lose their route. {_NEW_SUBNET}"
            )
    before, after = (
        dict.fromkeys(each.subnets, "the cluster's own") | each.existing_subnets
        for each in (old, new)
    )
    for name in changed(before, after):
        move = f"from {before[name]} to {after[name]}"
        yield f"spec.subnets: {name} cannot move {move}. {_NEW_SUBNET}"
    leaving = {place: name for name, place in old.subnets.items() if name not in new.subnets}
    for name, place in sorted(new.subnets.items()):
        if name not in old.subnets and place in leaving:
            yield (
                f"spec.subnets: {leaving[place]} cannot be renamed: {name} would be a second "
                f"subnet of {place}. Fix: restore the name, or give the new one another cidr."
            )


def _of_roles(old: Facts, new: Facts) -> Iterator[str]:
    for group, was in sorted(old.roles.items()):
        if (wanted := new.roles.get(group, was)) != was:
            yield (
                f"spec.role: group {group} cannot change from {was} to {wanted}: its machines "
                "would go undrained. Fix: give the group a new name too."
            )


def _of_api(old: Facts, new: Facts, living: Living) -> Iterator[str]:
    if new.unbalanced_api not in (None, old.unbalanced_api) and living.minors[0]:
        yield (
            "spec.api: the running control plane would not put its addresses into "
            f"{new.unbalanced_api}, and cannot be rolled while it is out of reach. Fix: keep or "
            "add spec.api.loadBalancer, or restore the name."
        )


def _of_version(old: Facts, new: Facts, living: Living) -> Iterator[str]:
    was, wanted = (Version.parse(facts.kubernetes_version).minor for facts in (old, new))
    if was == wanted:
        return
    servers, workers = living.minors
    oldest = min(servers or {was})
    change = f"spec.kubernetesVersion: {old.kubernetes_version} to {new.kubernetes_version}"
    # While an API server of the old version is left, the upgrade can still be called off.
    if wanted < oldest:
        yield (
            f"{change} is a downgrade, which Kubernetes does not support. Fix: stay on 1.{oldest}, "
            "or build a second cluster and move over."
        )
    elif wanted > oldest + 1:
        yield (
            f"{change} skips a minor version: the control plane runs 1.{oldest}. Fix: go to "
            f"1.{oldest + 1} and let `pulumi up` finish first."
        )
    elif workers and wanted > min(workers) + KUBELET_SKEW:
        yield (
            f"{change} would leave the workers on 1.{min(workers)} too far behind. Fix: run "
            "`pulumi-kops roll` first."
        )


def _of_etcd(old: Facts, new: Facts, living: Living) -> Iterator[str]:
    for etcd, members in sorted(old.etcd.items()):
        for name, was in sorted(members.items()):
            wanted = new.etcd.get(etcd, {}).get(name)
            if wanted != was and (volume := living.volumes.get((etcd, name))):
                where = f"spec.etcdClusters: member {name} of {etcd} ({volume.id})"
                yield from (f"{where} {fault}" for fault in _of_member(was, wanted, volume))


def _of_member(
    was: MemberFacts, wanted: MemberFacts | None, volume: inventory.EtcdVolume
) -> Iterator[str]:
    keep = "Fix: restore it; members can be added, but never moved, renamed or removed."
    if wanted is None:
        yield f"would be dropped with its data. {keep}"
        return
    if wanted.zone != volume.zone:
        yield f"cannot move from {volume.zone} to {wanted.zone}. {keep}"
    elif wanted.group != was.group:
        yield f"cannot move from group {was.group} to {wanted.group}. {keep}"
    if wanted.size < volume.size:
        yield (
            f"cannot shrink from {volume.size} to {wanted.size} GiB. Fix: set volumeSize to "
            f"{volume.size} or more."
        )
    if wanted.encryption != was.encryption:
        yield (
            f"cannot change from {was.encryption} to {wanted.encryption}: that takes a new, empty "
            "volume. Fix: restore encryptedVolume and kmsKeyId."
        )
