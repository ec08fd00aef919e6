"""Security groups as the router's nftables rules.

A group stands for its members' network interfaces, as in a VPC. So a reference to it also
matches what a member's pods send, and an address cannot be forged to get into it.
"""

import zlib
from collections.abc import Iterable, Iterator, Mapping

from pulumi_kops.sandbox.cloud.model import Instance, Inventory, Rule

USER = 1
"""The packet mark of the sandbox's user, who counts as inside every range that a rule names."""


def interface_of(instance_id: str) -> str:
    """The router's end of the instance's link."""
    return f"v{instance_id[-14:]}"


def mark_of(balancer: str) -> int:
    return zlib.crc32(balancer.encode()) >> 2 | 1 << 30  # a positive C int, and never USER


def admits_user(rules: Iterable[Rule], groups: list[str], port: int) -> bool:
    """For a load balancer, which admits all if it has no group."""
    return not groups or any(
        rule.group in groups and not rule.egress and _is_range(rule) and _covers(rule, port)
        for rule in rules
    )


def ruleset(inventory: Inventory) -> str:
    """Replaces the previous one atomically. Open connections stay, as they do in a VPC."""
    known = "ct state established,related accept"
    outbound, inbound = (_chain(inventory, egress) for egress in (True, False))
    chains = {
        "outbound": ["type filter hook forward priority 0; policy drop;", known, *outbound],
        "inbound": [known, *inbound, "drop"],
        "routed": ["type filter hook forward priority 1;", "jump inbound"],
        # Without a mark it is the sandbox itself: its services' answers, and its stand-ins.
        "dialled": ["type filter hook output priority 0;", "meta mark != 0 jump inbound"],
    }
    body = ["\n".join([f"chain {name} {{", *lines, "}"]) for name, lines in chains.items()]
    return "\n".join(["flush ruleset", "table ip security_groups {", *body, "}", ""])


def _chain(inventory: Inventory, egress: bool) -> Iterator[str]:
    own, other = ("oifname", "iifname")[:: -1 if egress else 1]
    for rule in inventory.rules:
        if rule.egress != egress or not (members := _members(inventory.instances, rule.group)):
            continue
        peers = []
        if _is_range(rule):
            peers += [f"ip daddr {rule.peer}"] if egress else [f"ip saddr {rule.peer}"]
        elif senders := _members(inventory.instances, rule.peer):
            peers.append(f"{other} {senders}")
        if not egress:
            peers += [f"meta mark {mark}" for mark in _marks(rule, inventory.balancers)]
        yield from (f"{own} {members} {peer} {_traffic(rule)} accept" for peer in peers)


def _marks(rule: Rule, balancers: Mapping[str, list[str]]) -> list[int]:
    if _is_range(rule):
        return [USER, *(mark_of(arn) for arn, groups in balancers.items() if not groups)]
    return [mark_of(arn) for arn, groups in balancers.items() if rule.peer in groups]


def _members(instances: Iterable[Instance], group: str) -> str | None:
    names = sorted(f'"{interface_of(i.id)}"' for i in instances if group in i.security_group_ids)
    return f"{{ {', '.join(names)} }}" if names else None


def _traffic(rule: Rule) -> str:
    if rule.protocol in ("tcp", "udp"):
        return f"{rule.protocol} dport {rule.first}-{rule.last}"
    if rule.protocol == "icmp":
        fields = {"type": rule.first, "code": rule.last}
        return " ".join(["ip protocol 1", *(f"icmp {k} {v}" for k, v in fields.items() if v >= 0)])
    return "" if rule.protocol == "-1" else f"ip protocol {rule.protocol}"


def _is_range(rule: Rule) -> bool:
    return "/" in rule.peer


def _covers(rule: Rule, port: int) -> bool:
    return rule.protocol == "-1" or (rule.protocol == "tcp" and rule.first <= port <= rule.last)
