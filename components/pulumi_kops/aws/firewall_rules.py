"""Who may reach what in a cluster."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import pulumi

from pulumi_kops import layout
from pulumi_kops.addons import controllers_of
from pulumi_kops.spec import InstanceGroup, Spec
from pulumi_kops.spec.outputs import FIREWALL_GROUP, holds_output, stand_in

API_BALANCER, BASTION_BALANCER = "api-elb", "bastion-elb"
_ROLE_GROUPS = {
    "ControlPlane": "masters",
    "APIServer": "masters",
    "Node": "nodes",
    "Bastion": "bastion",
}
_ETCD_USUAL_PORT = 2379  # unused here, but next to the peer ports and looked for by every audit


@dataclass(frozen=True)
class FirewallRule:
    """Lets traffic into a security group."""

    to: str
    """One of the firewall's groups, or the id of an existing one."""
    source: str | pulumi.Output[str]
    """One of the firewall's groups, a CIDR, or the id of a security group or a prefix list."""
    protocol: str = "all"
    """`all`, `tcp`, `udp`, `icmp`, `icmpv6` or a number."""
    ports: tuple[int, int] | None = None
    """The first and last port; for ICMP, the type and code."""

    def __post_init__(self) -> None:
        if holds_output(self.source):
            object.__setattr__(self, "source", stand_in(self.source, FIREWALL_GROUP))


def security_group_of(group: InstanceGroup) -> str:
    return group.spec.security_group_override or _ROLE_GROUPS[group.spec.role]


def api_balancer_group(spec: Spec) -> str:
    return (spec.load_balancer and spec.load_balancer.security_group_override) or API_BALANCER


def security_groups(spec: Spec) -> list[str]:
    groups = [security_group_of(group) for group in spec.instance_groups]
    groups += [api_balancer_group(spec)] if spec.load_balancer else []
    groups += [BASTION_BALANCER] if spec.groups("Bastion") else []
    return list(dict.fromkeys(groups))


def firewall_rules(spec: Spec) -> list[FirewallRule]:
    parts = (_between_machines, _to_the_api, _to_ssh, _to_node_ports)
    return list(dict.fromkeys(rule for part in parts for rule in part(spec)))


def _between_machines(spec: Spec) -> Iterator[FirewallRule]:
    servers, nodes = _groups(spec, *layout.SERVER_ROLES), _groups(spec, "Node")
    for to, source in [*product(nodes, nodes + servers), *product(servers, servers)]:
        yield FirewallRule(to, source)
    tunnels = [protocol for each in controllers_of(spec) for protocol in each.protocols()]
    # Pods on workers talk to pods on the control plane, so only etcd is fenced off.
    for to, source in product(servers, nodes):
        yield from (FirewallRule(to, source, "tcp", ports) for ports in _ports_around_etcd())
        yield FirewallRule(to, source, "udp", (1, 65535))
        yield FirewallRule(to, source, "icmpv6" if spec.is_ipv6 else "icmp", (-1, -1))
        yield from (FirewallRule(to, source, protocol) for protocol in tunnels)


def _to_the_api(spec: Spec) -> Iterator[FirewallRule]:
    servers, clients = (
        _groups(spec, *layout.SERVER_ROLES),
        spec.cluster.spec.kubernetes_api_access,
    )
    if not spec.load_balancer:
        for to, source in product(servers, clients):
            yield _tcp(to, source, spec.api_port)
        return
    ports = [layout.API_PORT]
    ports += [layout.API_PASSTHROUGH_PORT] if spec.load_balancer.ssl_certificate else []
    balancer = api_balancer_group(spec)
    for source in clients:
        yield from (_tcp(balancer, source, port) for port in ports)
        yield from _path_mtu_discovery(balancer, source)
    for to in servers:
        yield _tcp(to, balancer, spec.api_port)
        yield from _path_mtu_discovery(to, balancer)


def _to_ssh(spec: Spec) -> Iterator[FirewallRule]:
    machines = _groups(spec, *layout.KUBELET_ROLES)
    bastions, clients = _groups(spec, "Bastion"), spec.cluster.spec.ssh_access
    for to, source in product(machines, bastions or clients):
        yield _tcp(to, source, layout.SSH_PORT)
    if bastions:
        hops = [*product([BASTION_BALANCER], clients), *product(bastions, [BASTION_BALANCER])]
        for to, source in hops:
            yield _tcp(to, source, layout.SSH_PORT)
            yield from _path_mtu_discovery(to, source)


def _to_node_ports(spec: Spec) -> Iterator[FirewallRule]:
    clients = spec.cluster.spec.node_port_access
    for to, source, protocol in product(_groups(spec, "Node"), clients, ("tcp", "udp")):
        yield FirewallRule(to, source, protocol, spec.node_port_range)


def _groups(spec: Spec, *roles: str) -> list[str]:
    groups = (group for group in spec.instance_groups if group.spec.role in roles)
    return list(dict.fromkeys(map(security_group_of, groups)))


def _tcp(to: str, source: str, port: int) -> FirewallRule:
    return FirewallRule(to, source, "tcp", (port, port))


def _path_mtu_discovery(to: str, source: str) -> Iterator[FirewallRule]:
    if ":" not in source:
        yield FirewallRule(to, source, "icmp", (3, 4))
    if ":" in source or source.startswith("pl-"):
        yield FirewallRule(to, source, "icmpv6", (-1, -1))


def _ports_around_etcd() -> list[tuple[int, int]]:
    clients, peers = zip(*layout.ETCD_PORTS.values(), strict=True)
    return [
        (1, _ETCD_USUAL_PORT - 1),
        (max(peers) + 1, min(clients) - 1),
        (max(clients) + 1, 65535),
    ]
