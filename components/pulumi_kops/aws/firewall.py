"""Security groups and their rules."""

from collections.abc import Sequence
from typing import Any, NotRequired

import pulumi
import pulumi_aws as aws

from pulumi_kops.alone import refuse_unused
from pulumi_kops.aws.firewall_rules import FirewallRule
from pulumi_kops.aws.tags import OwnedArgs, owned
from pulumi_kops.component import Component, after, check_args, child_of, restored
from pulumi_kops.errors import KopsError

_WITH_PORTS = ("tcp", "udp", "icmp", "icmpv6", "6", "17", "1", "58")


class FirewallArgs(OwnedArgs):
    vpc_id: pulumi.Input[str]
    groups: Sequence[str]
    """Names of new security groups, and ids (`sg-…`) of existing ones that rules refer to."""
    rules: NotRequired[Sequence[FirewallRule]]


class Firewall(Component):
    """Security groups that let everything out, and in what the rules say."""

    group_ids: dict[str, pulumi.Output[str]]
    """By name. Whatever uses one is created after the group's rules."""

    def __init__(
        self, name: str, args: FirewallArgs, opts: pulumi.ResourceOptions | None = None
    ) -> None:
        check_args(name, FirewallArgs, args)
        _check_rules(name, args)
        super().__init__("Firewall", name, opts)
        self._prefix, self._args = name, args
        self._rules: dict[str, list[pulumi.CustomResource]] = {key: [] for key in args["groups"]}
        self._ids = {
            group: restored(self, group) if group.startswith("sg-") else self._new_group(group)
            for group in args["groups"]
        }
        for rule in args.get("rules", ()):
            self._rules[rule.to].append(self._ingress(rule))
        self.group_ids = {g: after(id_, *self._rules[g]) for g, id_ in self._ids.items()}
        self.register_outputs({"group_ids": self.group_ids})

    def _new_group(self, group: str) -> pulumi.Input[str]:
        title = f"{group}.{self._args['cluster_name']}"
        id_ = aws.ec2.SecurityGroup(
            f"{self._prefix}-{group}",
            name=title,
            description=f"Security group for {group}",
            vpc_id=self._args["vpc_id"],
            # The cloud controller adds rules of its own, which would block the deletion.
            revoke_rules_on_delete=True,
            tags=owned(self._args, title),
            opts=child_of(self),
        ).id
        self._rules[group] += [
            aws.vpc.SecurityGroupEgressRule(
                f"{self._prefix}-{group}-egress-{family}",
                security_group_id=id_,
                ip_protocol="-1",
                **self._peer(everywhere),
                opts=child_of(self),
            )
            for family, everywhere in (("ipv4", "0.0.0.0/0"), ("ipv6", "::/0"))
        ]
        return id_

    def _ingress(self, rule: FirewallRule) -> "aws.vpc.SecurityGroupIngressRule":
        source = str(rule.source)
        first, last = rule.ports or (None, None)
        ports = dict.fromkeys(str(port) for port in rule.ports or () if port >= 0)
        # A URN cannot hold the `::` of an IPv6 range.
        words = [rule.to, rule.protocol, *ports, "from", source.replace(":", "_")]
        return aws.vpc.SecurityGroupIngressRule(
            "-".join([self._prefix, *words]),
            security_group_id=self._ids[rule.to],
            ip_protocol="-1" if rule.protocol == "all" else rule.protocol,
            from_port=first,
            to_port=last,
            **self._peer(source),
            opts=child_of(self),
        )

    def _peer(self, source: str) -> dict[str, Any]:
        if "/" in source:
            return {"cidr_ipv6" if ":" in source else "cidr_ipv4": source}
        if source.startswith("pl-"):
            return {"prefix_list_id": source}
        return {"referenced_security_group_id": self._ids.get(source, source)}


def _check_rules(name: str, args: FirewallArgs) -> None:
    rules = args.get("rules", ())
    named = {rule.to for rule in rules}
    sources = (str(rule.source) for rule in rules)
    named |= {each for each in sources if "/" not in each and not each.startswith(("pl-", "sg-"))}
    if strangers := sorted(named - set(args["groups"])):
        raise KopsError(f"{name}: rules name {strangers}, which 'groups' does not list")
    portless = (rule for rule in rules if rule.ports and rule.protocol not in _WITH_PORTS)
    settings = [f"the ports of the rule to {rule.to!r}" for rule in portless]
    refuse_unused(name, (settings, "EC2 would open all", "set its protocol to tcp or udp"))
