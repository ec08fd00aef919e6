"""Rules for pod networks."""

import json

from pulumi_kops import layout
from pulumi_kops.spec.bundle import Spec
from pulumi_kops.spec.problems import Problem
from pulumi_kops.spec.rules.registry import Problems, rule
from pulumi_kops.spec.states import remove

_CALICO, _CILIUM = "spec.networking.calico", "spec.networking.cilium"
_ROUTES = "spec.cloudControllerManager.configureCloudRoutes"


@rule()
def has_one_pod_network(spec: Spec) -> Problems:
    first, *others = spec.cluster.spec.networking.chosen or [""]
    for other in others:
        yield Problem(f"spec.networking.{other}", f"{first} is chosen too", "keep one of them")


@rule("networking")
def pod_network_suits_the_addresses(spec: Spec) -> Problems:
    name, networking = spec.pod_network, spec.cluster.spec.networking
    path = f"spec.networking.{name}"
    ipv4_only = name in ("kubenet", "flannel", "kuberouter") or networking.uses_vpc_addresses
    if spec.is_ipv6 and ipv4_only:
        yield Problem(path, f"{name} as set here has no IPv6", "use calico, cilium or kindnet")


@rule("networking", "subnets", "cloudControllerManager")
def cloud_routes_have_one_table(spec: Spec) -> Problems:
    """The cloud controller makes no route unless exactly one table has the cluster's tag."""
    kubenet, path = spec.pod_network == "kubenet", "spec.networking.kubenet"
    if not kubenet:
        if spec.is_ipv6 or not spec.cluster.spec.cloud_controller_manager.configure_cloud_routes:
            return
        path = _ROUTES
    instead = "use cilium or calico" if kubenet else "delete the key, and use a tunnel"
    if len(_route_tables(spec)) > 1 or (kubenet and not all(s.is_public for s in spec.subnets)):
        reason = "the routes to pods go into one table, and private subnets have one per zone"
        migration = None if kubenet else remove
        yield Problem(path, reason, instead, migration=migration, warning=not _needs_routes(spec))
    elif any(each.id or each.egress == "External" for each in spec.subnets):
        reason = "the routes to pods go into the one route table that has the cluster's tag"
        fix = f"tag your table KubernetesCluster={spec.name}, or {instead}"
        yield Problem(path, reason, fix, warning=True)


def _needs_routes(spec: Spec) -> bool:
    cilium = spec.cluster.spec.networking.cilium
    if cilium and cilium.ipam != "eni":
        return cilium.tunnel == "disabled"
    return spec.pod_network in ("kubenet", "kindnet")


def _route_tables(spec: Spec) -> set[str]:
    """Those that are made for an IPv4 cluster."""
    ours = (each for each in spec.subnets if not (each.id or each.egress == "External"))
    return {"public" if each.is_public else each.zone for each in ours}


def _or_routes(spec: Spec, fix: str) -> str:
    possible = len(_route_tables(spec)) <= 1
    return f"{fix}, or set {_ROUTES.removeprefix('spec.')}" if possible else fix


@rule()
def cloud_routes_are_ipv4(spec: Spec) -> Problems:
    if spec.is_ipv6 and spec.cluster.spec.cloud_controller_manager.configure_cloud_routes:
        reason = "the cloud controller writes IPv4 routes only"
        yield Problem(_ROUTES, reason, "delete the key", migration=remove)


@rule("networking", "kubeProxy")
def services_have_one_proxy(spec: Spec) -> Problems:
    name, networking = spec.pod_network, spec.cluster.spec.networking
    enabled = spec.cluster.spec.kube_proxy.enabled
    if enabled and networking.replaces_kube_proxy:
        reason = f"{name} as set here takes the place of kube-proxy"
    elif enabled is False and not (networking.replaces_kube_proxy or name == "cni"):
        reason = f"{name} as set here needs kube-proxy"
    else:
        return
    path = "spec.kubeProxy.enabled"
    yield Problem(path, reason, "delete the key", migration=remove, plannable=True)


@rule("networking")
def cilium_settings_agree(spec: Spec) -> Problems:
    if not (cilium := spec.cluster.spec.networking.cilium):
        return
    native = cilium.ipam == "eni" or spec.is_ipv6
    routes = spec.cluster.spec.cloud_controller_manager.configure_cloud_routes
    tunnels = cilium.tunnel != "disabled" and not native
    proxies = any(block and block.enabled for block in (cilium.ingress, cilium.gateway_api))
    conflicts = {
        "tunnel": (
            native and cilium.tunnel not in (None, "disabled"),
            "the VPC itself routes these pods' addresses",
        ),
        "ipam": (
            spec.is_ipv6 and cilium.ipam == "cluster-pool",
            "IPv6 pods use their node's range",
        ),
        "autoDirectNodeRoutes": (
            tunnels and cilium.auto_direct_node_routes,
            "it needs tunnel: disabled",
        ),
        "enableBPFMasquerade": (
            cilium.enable_bpf_masquerade and not cilium.enable_node_port,
            "it needs enableNodePort",
        ),
        "enableL7Proxy": (
            proxies and cilium.enable_l7_proxy is False,
            "ingress and gatewayAPI need the proxy",
        ),
        "nodeEncryption": (
            cilium.node_encryption and (cilium.uses_ipsec or not cilium.enable_encryption),
            "it needs enableEncryption with encryptionType: wireguard",
        ),
    }
    for key, (conflicting, reason) in conflicts.items():
        if conflicting:
            yield Problem(f"{_CILIUM}.{key}", reason, "delete the key", plannable=True)
    if not (native or tunnels or routes or cilium.chaining_mode):
        yield Problem(
            f"{_CILIUM}.tunnel",
            "without a tunnel, the VPC drops traffic between the pods of different nodes",
            _or_routes(spec, "delete the key"),
            warning=True,
        )


@rule("networking", "subnets")
def kindnet_reaches_every_node(spec: Spec) -> Problems:
    routes = spec.cluster.spec.cloud_controller_manager.configure_cloud_routes
    if spec.pod_network != "kindnet" or spec.is_ipv6 or routes:
        return
    groups = spec.groups(*layout.KUBELET_ROLES)
    if len({subnet.name for group in groups for subnet in spec.subnets_of(group)}) > 1:
        yield Problem(
            "spec.networking.kindnet",
            "kindnet has no tunnel, so IPv4 pods reach only those in their node's subnet",
            _or_routes(spec, "use cilium or calico"),
            warning=True,
        )


@rule("etcdClusters")
def no_etcd_is_kept_for_cilium(spec: Spec) -> Problems:
    for index, etcd in enumerate(spec.cluster.spec.etcd_clusters):
        if etcd.name == "cilium":
            reason = "nothing uses this etcd cluster: Cilium keeps its state in the Kubernetes API"
            path = f"spec.etcdClusters[{index}]"
            yield Problem(path, reason, "delete it", warning=True, migration=remove)


@rule("networking")
def calico_settings_agree(spec: Spec) -> Problems:
    if not (calico := spec.cluster.spec.networking.calico):
        return
    mode = calico.encapsulation_mode or ("none" if spec.is_ipv6 else "ipip")
    if spec.is_ipv6 != (mode == "none"):
        reason = "IPv6 pods need no encapsulation, and IPv4 pods cannot do without"
        yield Problem(f"{_CALICO}.encapsulationMode", reason, "delete the key", plannable=True)
    for name, value in (("ipip", calico.ipip_mode), ("vxlan", calico.vxlan_mode)):
        if value and (value == "Never") == (mode == name):
            reason = f"{value} contradicts the encapsulationMode, which is {mode}"
            yield Problem(f"{_CALICO}.{name}Mode", reason, "delete the key", plannable=True)
    if calico.bpf_enabled and calico.nftables_mode == "Enabled":
        reason = "bpfEnabled chooses another data plane"
        yield Problem(f"{_CALICO}.nftablesMode", reason, "keep one of them", plannable=True)
    if spec.cluster.spec.assets.mirrored("quay.io/calico/node").count("/") < 2:
        yield Problem(
            "spec.assets.containerRegistry",
            "Calico's operator cannot name an image that has no folder in its registry",
            "add a path to the registry, or use containerProxy",
            plannable=True,
        )


@rule("networking")
def interface_tags_are_json(spec: Spec) -> Problems:
    amazon = spec.cluster.spec.networking.amazonvpc
    for index, variable in enumerate(amazon.env if amazon else ()):
        if variable.name == "ADDITIONAL_ENI_TAGS" and not _is_json_object(variable.value):
            path = f"spec.networking.amazonvpc.env[{index}].value"
            yield Problem(path, "this is not a JSON object", 'write it like {"team": "a"}')


def _is_json_object(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except (ValueError, RecursionError):
        return False
