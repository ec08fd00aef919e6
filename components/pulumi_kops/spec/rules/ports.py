"""The ports on a machine: those that programs listen on, NodePorts, and outgoing ones."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pulumi_kops import layout
from pulumi_kops.spec.bundle import Spec
from pulumi_kops.spec.documents import InstanceGroup
from pulumi_kops.spec.machine.sysctls import parts
from pulumi_kops.spec.problems import Problem
from pulumi_kops.spec.rules.layered import in_kubelet, kubelets_stating, node_groups, once_per_key
from pulumi_kops.spec.rules.registry import Problems, rule

_NODE_PORTS = "spec.kubeAPIServer.serviceNodePortRange"
_SECURE_PORT = "spec.kubeAPIServer.securePort"
_OUTGOING, _RESERVED = "net.ipv4.ip_local_port_range", "net.ipv4.ip_local_reserved_ports"
_LINUX_OUTGOING = (32768, 60999)
_FEW_OUTGOING = 4096
_ETCD_USUAL_PORT = 2379
_LAST_PORT = 65535

_ON_NODES = {
    layout.SSH_PORT: "SSH",
    layout.LOCAL_API_PORT: "the forwarder to the API",
    10248: "the kubelet's health check",
    10250: "the kubelet",
}
_ON_CONTROL_PLANES = {
    layout.PAUSE_PORT: "the agent's pause for etcd's handover",
    layout.JOIN_PORT: "the service that lets machines join",
    10257: "the controller manager",
    10258: "the cloud controller",
    10259: "the scheduler",
}
_OF_POD_NETWORKS = {
    "amazonvpc": {50051: "Amazon's address manager", 61678: "Amazon's address manager"},
    "calico": {179: "Calico's BGP", 5473: "Typha", 9098: "Typha", 9099: "Felix"},
    "cilium": {4240: "Cilium's health check", 9234: "Cilium's operator", 9879: "Cilium"},
    "kuberouter": {179: "kube-router's BGP", 12013: "kube-router", 20244: "kube-router"},
}


class _Listener(NamedTuple):
    path: str
    port: int
    owner: str
    vital: bool = True
    """Whether it exits if the port is taken."""
    on_workers: bool = True


def _fixed_ports(spec: Spec, *, control_plane: bool) -> dict[int, str]:
    cluster = spec.cluster.spec
    ports = _ON_NODES | _OF_POD_NETWORKS.get(spec.pod_network, {})
    if cluster.kube_proxy.enabled is not False and not cluster.networking.replaces_kube_proxy:
        ports[10256] = "kube-proxy's health check"
        if _port_of(cluster.kube_proxy.metrics_bind_address) is None:
            ports[10249] = "kube-proxy's metrics"
    if cluster.kube_dns.node_local_dns.enabled:
        ports[9253] = "the node's DNS cache"
    if control_plane:
        ports |= _ON_CONTROL_PLANES
        for etcd in cluster.etcd_clusters:
            ports |= dict.fromkeys(layout.ETCD_PORTS[etcd.name], f"etcd {etcd.name}")
    return ports


def _port_of(address: str | None) -> int | None:
    found = re.fullmatch(r"(?:https?://)?(?:[\w.]+|\[.*\]):(\d{1,9})", address or "")
    return int(found[1]) if found else None


def _chosen_ports(spec: Spec) -> Iterator[_Listener]:
    cluster = spec.cluster.spec
    yield _Listener(_SECURE_PORT, spec.api_port, "the API server", on_workers=False)
    for index, etcd in enumerate(cluster.etcd_clusters):
        own = {each.name: each.value for each in etcd.manager.env}.get("ETCD_LISTEN_METRICS_URLS")
        urls = own.split(",") if own else etcd.manager.listen_metrics_urls
        path = f"spec.etcdClusters[{index}].manager.{'env' if own else 'listenMetricsURLs'}"
        # One etcd may listen on a port at several addresses.
        for port in filter(None, dict.fromkeys(map(_port_of, urls))):
            yield _Listener(path, port, f"the metrics of etcd {etcd.name}", on_workers=False)
    if metrics := _port_of(cluster.kube_proxy.metrics_bind_address):
        path = "spec.kubeProxy.metricsBindAddress"
        yield _Listener(path, metrics, "kube-proxy's metrics", vital=False)
    if (cilium := cluster.networking.cilium) and cilium.enable_prometheus_metrics:
        path = "spec.networking.cilium.agentPrometheusPort"
        yield _Listener(path, cilium.agent_prometheus_port, "Cilium's metrics")
    if (calico := cluster.networking.calico) and calico.prometheus_metrics_enabled:
        path = "spec.networking.calico.prometheusMetricsPort"
        port = calico.prometheus_metrics_port or 9091
        yield _Listener(path, port, "Felix's metrics", vital=False)
    if calico and calico.typha_prometheus_metrics_enabled:
        path = "spec.networking.calico.typhaPrometheusMetricsPort"
        yield _Listener(path, calico.typha_prometheus_metrics_port, "Typha's metrics", vital=False)


def _taken(path: str, port: int, owner: str, *, vital: bool = True) -> Problem:
    reason = f"port {port} is taken by {owner}"
    return Problem(path, reason, "choose another", warning=not vital, plannable=vital)


@rule("networking", "kubeProxy")
def listeners_have_a_port_each(spec: Spec) -> Problems:
    on_servers = _fixed_ports(spec, control_plane=True)
    on_workers = _fixed_ports(spec, control_plane=False)
    for each in _chosen_ports(spec):
        if each.port > _LAST_PORT:
            reason, fix = f"{each.port} is not a port", f"write at most {_LAST_PORT}"
            yield Problem(each.path, reason, fix, plannable=True)
        elif each.port in on_servers:
            yield _taken(each.path, each.port, on_servers[each.port], vital=each.vital)
        on_servers.setdefault(each.port, each.owner)
        if each.on_workers:
            on_workers.setdefault(each.port, each.owner)
    clashes = []
    for group, kubelet in kubelets_stating(spec, "read_only_port"):
        taken = on_workers if group.spec.role == "Node" else on_servers
        if (port := kubelet.read_only_port or 0) in taken:
            clashes.append(in_kubelet(spec, group, _taken("readOnlyPort", port, taken[port])))
    yield from once_per_key(clashes)


@rule("etcdClusters")
def workers_may_reach_the_api_port(spec: Spec) -> Problems:
    port = spec.api_port
    fenced = port == _ETCD_USUAL_PORT or any(port in pair for pair in layout.ETCD_PORTS.values())
    if fenced and port not in _fixed_ports(spec, control_plane=True):
        reason = f"port {port} is among etcd's, which are closed to workers"
        yield Problem(_SECURE_PORT, reason, "choose another")


@rule("serviceNodePortRange", "securePort")
def node_ports_spare_the_listeners(spec: Spec) -> Problems:
    first, last = spec.node_port_range
    ports = _fixed_ports(spec, control_plane=True)
    ports |= {each.port: each.owner for each in _chosen_ports(spec)}
    if inside := sorted(port for port in ports if first <= port <= last):
        named = ", ".join(f"{port} ({ports[port]})" for port in inside[:3])
        more = f" and {len(inside) - 3} more" if inside[3:] else ""
        reason = f"a Service may be given port {named}{more}, and then takes its traffic"
        fix = "keep the NodePorts and these ports apart"
        yield Problem(_NODE_PORTS, reason, fix, warning=True)


@rule("serviceNodePortRange", "sysctlParameters", "networking")
def node_ports_leave_outgoing_ports(spec: Spec) -> Problems:
    """The kernel is told to keep NodePorts out of the range for outgoing connections."""
    found = (_outgoing_problem(spec, group) for group in node_groups(spec))
    yield from once_per_key(filter(None, found))


def _outgoing_problem(spec: Spec, group: InstanceGroup) -> Problem | None:
    lines = (*group.spec.sysctl_parameters, *spec.cluster.spec.sysctl_parameters)
    sysctls = dict(map(parts, lines))
    stated = re.fullmatch(r"(\d{1,5})\s+(\d{1,5})", sysctls.get(_OUTGOING, ""))
    low, high = (int(stated[1]), int(stated[2])) if stated else _LINUX_OUTGOING
    first, last = spec.node_port_range
    cilium = spec.cluster.spec.networking.cilium
    if cilium and cilium.enable_node_port and first > high:
        reason = f"Cilium does not start with NodePorts above the outgoing ports, {low}-{high}"
        return Problem(_NODE_PORTS, reason, f"choose ports below {low}")
    shared = min(last, high) - max(first, low) + 1
    left = high - low + 1 - shared
    if _RESERVED in sysctls or shared <= 0 or left >= _FEW_OUTGOING:
        return None
    return Problem(
        _NODE_PORTS,
        f"{first}-{last} leaves {left or 'none'} of the ports {low}-{high} "
        "for a machine's outgoing connections",
        f"end the range below {low}, or move {_OUTGOING} in sysctlParameters",
        warning=left > 0,
    )
