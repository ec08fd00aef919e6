"""The pod networks that have no chart: kindnet and kube-router."""

import json

from pulumi_kops.addons.charts import IMAGES
from pulumi_kops.addons.daemons import API_ENVIRONMENT, daemon_set, host_paths
from pulumi_kops.addons.model import Addon
from pulumi_kops.addons.target import Target, flags, variables
from pulumi_kops.node.documents import service_account
from pulumi_kops.spec.addons.networking import Kindnet, KubeRouter

_CNI_CONFIG = "/etc/cni/net.d"
_READ = "get list watch"
_POLICIES = ("networking.k8s.io", "networkpolicies", _READ)


def kindnet(target: Target) -> Addon:
    spec, own = target.spec, target.settings.networking.kindnet or Kindnet.empty()
    repository, _, tag = IMAGES["kindnet"].rpartition(":")
    image = target.mirrored(f"{repository}:{own.version or tag}")
    inside = [] if spec.is_ipv6 else [*spec.network_cidrs, str(spec.pod_cidr), spec.service_cidr]
    masquerade = own.masquerade
    options = {
        "hostname-override": "$(NODE_NAME)",
        "v": own.log_level,
        "network-policy": own.network_policies,
        "dns-caching": own.dns_caching,
        "nat64": own.nat64,
        "fastpath-threshold": own.fast_path_threshold,
        "masquerading": not spec.is_ipv6 if masquerade.enabled is None else masquerade.enabled,
        "no-masquerade-cidr": ",".join(masquerade.non_masquerade_cidrs or inside) or None,
    }
    volumes, mounts = host_paths(
        {
            "plugins": "/opt/cni/bin",
            "config": _CNI_CONFIG,
            "state": "/var/lib/cni-kindnet",
            "nri": "/var/run/nri",
            "namespaces": "/var/run/netns",
        }
    )
    mounts["namespaces"]["mountPropagation"] = "HostToContainer"
    # The new file takes the old one's place at once, since the runtime may be executing it.
    copy = "cp /opt/cni/bin/cni-kindnet /host/.kindnet && mv /host/.kindnet /host/cni-kindnet"
    install = {
        "name": "install",
        "image": image,
        "command": ["sh", "-c", copy],
        "volumeMounts": [mounts.pop("plugins") | {"mountPath": "/host"}],
    }
    container = {
        "name": "kindnet",
        "image": image,
        "command": ["/bin/kindnetd", *flags(options)],
        "env": [*API_ENVIRONMENT, *variables(target.proxy)],
        "resources": {"requests": {"cpu": "100m", "memory": "50Mi"}},
        "securityContext": {"privileged": True},
        "volumeMounts": list(mounts.values()),
    }
    pod = {
        "serviceAccountName": "kindnet",
        "initContainers": [install],
        "containers": [container],
        "volumes": volumes,
    }
    rules = [("", "nodes", f"{_READ} patch"), ("", "namespaces pods", _READ), _POLICIES]
    if own.dns_caching:  # it asks the kubelet which server pods use
        rules.append(("", "nodes/proxy", "get"))
    objects = [*service_account("kindnet", rules), daemon_set("kindnet", pod)]
    return Addon("kindnet", objects=objects)


def kuberouter(target: Target) -> Addon:
    spec, own = target.spec, target.settings.networking.kuberouter or KubeRouter.empty()
    image = target.mirrored(IMAGES["kube-router"])
    options = {
        "run-router": True,
        "run-firewall": True,
        "run-service-proxy": True,
        "bgp-graceful-restart": True,
        "metrics-port": 12013,
        "service-cluster-ip-range": spec.service_cidr,
        "service-node-port-range": "{}-{}".format(*spec.node_port_range),
        "use-nftables-for-netpol": own.use_nftables_for_netpol,
    }
    bridge = {"type": "bridge", "name": "kubernetes", "bridge": "kube-bridge"}
    bridge_options = {"isDefaultGateway": True, "hairpinMode": True, "ipam": {"type": "host-local"}}
    plugins = [bridge | bridge_options, {"type": "portmap", "capabilities": {"portMappings": True}}]
    config = json.dumps({"cniVersion": "0.3.1", "name": "kube-router", "plugins": plugins})
    file = f"{_CNI_CONFIG}/10-kuberouter.conflist"
    volumes, mounts = host_paths(
        {"config": _CNI_CONFIG, "modules": "/lib/modules", "xtables": "/run/xtables.lock"}
    )
    mounts["modules"]["readOnly"] = True
    # kube-router then writes its node's range into the file, so an existing one is kept.
    write = '[ -f "$0" ] || { printf %s "$1" >"$0.new" && mv "$0.new" "$0"; }'
    install = {
        "name": "install",
        "image": image,
        "command": ["sh", "-c", write, file, config],
        "volumeMounts": [mounts["config"]],
    }
    container = {
        "name": "kube-router",
        "image": image,
        "args": flags(options),
        "env": [
            *API_ENVIRONMENT,
            *variables({"KUBE_ROUTER_CNI_CONF_FILE": file, **target.proxy}),
        ],
        "livenessProbe": {"httpGet": {"path": "/healthz", "port": 20244}, "failureThreshold": 6},
        "resources": {"requests": {"cpu": "100m", "memory": "250Mi"}},
        "securityContext": {"privileged": True},
        "volumeMounts": list(mounts.values()),
    }
    pod = {
        "serviceAccountName": "kube-router",
        "hostPID": True,
        "initContainers": [install],
        "containers": [container],
        "volumes": volumes,
    }
    rules = [
        ("", "endpoints namespaces nodes pods services", _READ),
        ("discovery.k8s.io", "endpointslices", _READ),
        _POLICIES,
    ]
    objects = [*service_account("kube-router", rules), daemon_set("kube-router", pod)]
    return Addon("kuberouter", objects=objects)
