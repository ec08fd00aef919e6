"""Ingress rules, in every form in which they can be written."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from ipaddress import ip_network
from typing import Any

from pulumi_kops.policy.resources import UNKNOWN, Resource, Stack, is_on
from pulumi_kops.spec.addresses import Network

SECURITY_GROUP = "aws:ec2:SecurityGroup"
_INLINE = (SECURITY_GROUP, "aws:ec2:DefaultSecurityGroup")
_PROTOCOLS = {"6": "tcp", "17": "udp", "-1": "all"}
_PRIVATE = [
    ip_network(each)
    for each in ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7")
]
# Two halves are the whole internet too, so anything wider than one organisation counts.
_WORLD_PREFIX = {4: 8, 6: 16}


@dataclass(frozen=True)
class Ingress:
    resource: Resource
    fields: Mapping[str, Any]

    def covers(self, first: int, last: int | None = None, *, udp_too: bool = False) -> bool:
        """Whether it lets in any TCP port from `first` to `last`."""
        written = str(self.fields.get("ipProtocol") or self.fields.get("protocol")).lower()
        protocol = _PROTOCOLS.get(written, written)
        low, high = self.fields.get("fromPort") or 0, self.fields.get("toPort") or 0
        if protocol != "tcp" and not (udp_too and protocol == "udp"):
            return protocol == "all"
        return UNKNOWN not in (low, high) and bool(low <= (last or first) and first <= high)

    @property
    def ranges(self) -> list[Network]:
        written = [self.fields.get("cidrIpv4"), self.fields.get("cidrIpv6")]
        written += [
            *(self.fields.get("cidrBlocks") or ()),
            *(self.fields.get("ipv6CidrBlocks") or ()),
        ]
        return [
            ip_network(each, strict=False) for each in written if isinstance(each, str) and each
        ]

    @property
    def public_ranges(self) -> list[Network]:
        return [each for each in self.ranges if not _is_private(each)]

    @property
    def world_ranges(self) -> list[Network]:
        return [each for each in self.public_ranges if each.prefixlen < _WORLD_PREFIX[each.version]]

    def targets(self, stack: Stack) -> set[str]:
        if self.resource.kind in _INLINE:
            return {self.resource.urn}
        return security_groups(stack, self.resource, "securityGroupId")

    def source_groups(self, stack: Stack) -> set[str]:
        groups = self.targets(stack) if is_on(self.fields.get("self")) else set()
        for key in ("referencedSecurityGroupId", "sourceSecurityGroupId"):
            groups |= security_groups(stack, self.resource, key)
        if inline := self.fields.get("securityGroups"):
            groups |= security_groups(stack, self.resource, "ingress", list(inline))
        return groups


def ingress_of(resource: Resource) -> Iterator[Ingress]:
    if resource.kind in _INLINE:
        yield from (Ingress(resource, fields) for fields in resource.each("ingress"))
    elif resource.kind == "aws:vpc:SecurityGroupIngressRule" or (
        resource.kind == "aws:ec2:SecurityGroupRule" and resource.get("type") == "ingress"
    ):
        yield Ingress(resource, resource.inputs)


def security_groups(
    stack: Stack, resource: Resource, key: str, values: list[Any] | None = None
) -> set[str]:
    """The groups that an input names: the stack's own by URN, and any by id once it is known."""
    own = {group.urn for group in stack.sources(resource, key, SECURITY_GROUP)}
    written = resource.get(key) if values is None else values
    ids = written if isinstance(written, list) else [written]
    return own | {each for each in ids if isinstance(each, str)}


def _is_private(network: Network) -> bool:
    return any(
        network.network_address in private and network.broadcast_address in private
        for private in _PRIVATE
    )
