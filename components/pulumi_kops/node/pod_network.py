"""What the pod network and the add-ons need of a machine."""

from collections.abc import Iterator

from pulumi_kops import layout
from pulumi_kops.agent.config import PODS_BY_INTERFACES, File, Unit
from pulumi_kops.agent.systemd import service
from pulumi_kops.node.contributions import Contributions
from pulumi_kops.spec import InstanceGroup, Spec

_KEEP_ROUTES = "[Network]\nManageForeignRoutes=no\nManageForeignRoutingPolicyRules=no\n"
_KEEP_ADDRESSES = "[Link]\nMACAddressPolicy=none\n"
_NO_HOTPLUG = "updates:\n  network:\n    when: [boot-new-instance]\n"
_RESTART = "! systemctl is-active --quiet systemd-networkd || systemctl restart systemd-networkd"


def contributions(spec: Spec, group: InstanceGroup) -> Iterator[Contributions]:
    settings = spec.cluster.spec
    if spec.pod_network != "kubenet":
        yield _hands_off()
    if settings.networking.uses_vpc_addresses:
        yield _interfaces(spec)
    if settings.networking.replaces_kube_proxy:
        yield Contributions(kubeadm_addons={"kube-proxy": False})
    if spec.pod_network == "calico" and spec.is_ipv6:
        yield _ipv6_range_for_calico()
    if settings.kube_dns.node_local_dns.enabled:
        address = settings.kube_dns.node_local_dns.address(ipv6=spec.is_ipv6)
        yield Contributions(kubelet_config={"clusterDNS": [address]})
    if settings.metrics_server.enabled:
        yield Contributions(api_server_flags={"enable-aggregator-routing": "true"})


def _hands_off() -> Contributions:
    """Keeps systemd and cloud-init from undoing the pod network's routes and interfaces."""
    unit = service("networkd reads its settings", ["/bin/sh", "-c", _RESTART], once=True)
    return Contributions(
        files=(
            File("/etc/systemd/networkd.conf.d/40-pod-network.conf", _KEEP_ROUTES),
            File("/etc/systemd/network/99-default.link.d/40-pod-network.conf", _KEEP_ADDRESSES),
            File("/etc/cloud/cloud.cfg.d/99-pod-network.cfg", _NO_HOTPLUG),
        ),
        units=(Unit("pod-network-settings.service", unit),),
    )


def _interfaces(spec: Spec) -> Contributions:
    """Pods have addresses of the machine's interfaces, and a Node's range is never used."""
    amazon = spec.cluster.spec.networking.amazonvpc
    prefixes = amazon and amazon.variables.get("ENABLE_PREFIX_DELEGATION", "").lower() == "true"
    local_pods = {"interfaceNamePrefix": "eni" if amazon else "lxc"}
    return Contributions(
        kubelet_config={} if prefixes else {"maxPods": PODS_BY_INTERFACES},
        controller_manager_flags={"allocate-node-cidrs": "false"},
        # By the pod range, kube-proxy would take these pods for outsiders and hide their addresses.
        kube_proxy_config={"detectLocalMode": "InterfaceNamePrefix", "detectLocal": local_pods},
    )


def _ipv6_range_for_calico() -> Contributions:
    """Calico's operator demands a range in kubeadm's config. Nothing is allocated from it."""
    return Contributions(
        cluster_configuration={"networking": {"podSubnet": layout.GLOBAL_IPV6}},
        controller_manager_flags={"allocate-node-cidrs": "false", "node-cidr-mask-size": "16"},
        kube_proxy_config={"detectLocalMode": "NodeCIDR"},
    )
