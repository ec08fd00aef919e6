"""Calico, through its operator."""

from pulumi_kops.addons.controller import IP_IN_IP, ClusterController
from pulumi_kops.addons.model import Chart
from pulumi_kops.kube_objects import TOLERATE_ALL, Json, literals
from pulumi_kops.layout import GLOBAL_IPV6
from pulumi_kops.spec.addons.calico import Calico
from pulumi_kops.spec.bundle import USUAL_NODE_PORTS

_DETECTION_KEYS = {
    "can-reach": "canReach",
    "interface": "interface",
    "skip-interface": "skipInterface",
}


class CalicoNetwork(ClusterController):
    name = "calico"
    chart = Chart("tigera-operator", "v3.31.6", "https://docs.tigera.io/calico/charts")
    namespace = "tigera-operator"
    is_network = True
    source_check = "ModifyNetworkInterfaceAttribute"

    @property
    def own(self) -> Calico:
        return self.settings.networking.calico or Calico.empty()

    def chart_version(self) -> str | None:
        return self.own.version

    def protocols(self) -> list[str]:
        tunnels = self.own.encapsulation_mode != "vxlan" and not self.spec.is_ipv6
        return [IP_IN_IP] if tunnels else []

    def values(self) -> Json:
        registry = self.own.registry or "quay.io"
        operator_registry, _, operator = self.mirrored(f"{registry}/tigera/operator").partition("/")
        return {
            "tigeraOperator": {"registry": operator_registry, "image": operator},
            "tolerations": self.early_tolerations,
            "installation": {**self._images(registry), **self._installation(self.own)},
            "defaultFelixConfiguration": {"enabled": True, **self._felix(self.own)},
            # Calico's extra API and its flow viewer, which kOps does not install either.
            **{name: {"enabled": False} for name in ("apiServer", "goldmane", "whisker")},
        }

    def _images(self, registry: str) -> Json:
        """The operator names each image `<registry><imagePath>/<imagePrefix><name>`."""
        start = self.mirrored(f"{registry}/calico/node").removesuffix("node")
        host, path, prefix = start.rsplit("/", 2)
        return {"registry": f"{host}/", "imagePath": path, "imagePrefix": prefix or None}

    def _installation(self, own: Calico) -> Json:
        ipv6, proxy = self.spec.is_ipv6, literals(self.proxy)
        mode = own.encapsulation_mode or "ipip"
        always = "Always" in (own.ipip_mode, own.vxlan_mode)
        encapsulation = mode.upper() + ("" if always else "CrossSubnet")
        pool = (
            {"cidr": GLOBAL_IPV6, "encapsulation": "None", "natOutgoing": "Disabled"}
            if ipv6
            else {"cidr": self.spec.pod_cidr, "encapsulation": encapsulation}
        )
        plain = "Nftables" if own.nftables_mode == "Enabled" else "Iptables"
        node = {"name": "calico-node", "resources": {"requests": {"cpu": own.cpu_request}}}
        typha_metrics = own.typha_prometheus_metrics_enabled
        return {
            "cni": {"type": "Calico", "ipam": {"type": "HostLocal" if ipv6 else "Calico"}},
            "calicoNetwork": {
                "ipPools": [pool],
                "bgp": "Enabled" if mode == "ipip" and not ipv6 else "Disabled",
                "mtu": own.mtu,
                "linuxDataplane": "BPF" if own.bpf_enabled else plain,
                "containerIPForwarding": "Enabled" if own.allow_ip_forwarding else "Disabled",
                "nodeAddressAutodetectionV4": _detection(own.ipv4_auto_detection_method, not ipv6),
                "nodeAddressAutodetectionV6": _detection(own.ipv6_auto_detection_method, ipv6),
            },
            # Felix calls EC2 before the cluster's DNS can answer.
            "calicoNodeDaemonSet": {
                "spec": {"template": {"spec": {"dnsPolicy": "Default", "containers": [node]}}}
            },
            "controlPlaneTolerations": self.tolerations,
            # Those would replace Typha's own, and no node is ready until Typha runs.
            "typhaDeployment": {"spec": {"template": {"spec": {"tolerations": TOLERATE_ALL}}}},
            "typhaMetricsPort": own.typha_prometheus_metrics_port if typha_metrics else None,
            "proxy": {
                "httpProxy": proxy["HTTP_PROXY"],
                "httpsProxy": proxy["HTTPS_PROXY"],
                "noProxy": proxy["NO_PROXY"],
            }
            if proxy
            else None,
        }

    def _felix(self, own: Calico) -> Json:
        ipv6, ports = self.spec.is_ipv6, self.spec.node_port_range
        # kube-proxy keeps its rules and its port, 10256.
        beside_kube_proxy = {
            "bpfKubeProxyIptablesCleanupEnabled": False,
            "bpfKubeProxyHealthzPort": 10356,
        }
        return {
            "awsSrcDstCheck": own.aws_src_dst_check or ("DoNothing" if ipv6 else "Disable"),
            "bpfExternalServiceMode": own.bpf_external_service_mode,
            "bpfLogLevel": own.bpf_log_level,
            "chainInsertMode": own.chain_insert_mode,
            "iptablesBackend": own.iptables_backend,
            "kubeNodePortRanges": None if ports == USUAL_NODE_PORTS else ["{}:{}".format(*ports)],
            "logSeverityScreen": own.log_severity_screen,
            "prometheusGoMetricsEnabled": own.prometheus_go_metrics_enabled,
            "prometheusMetricsEnabled": own.prometheus_metrics_enabled,
            "prometheusMetricsPort": own.prometheus_metrics_port,
            "prometheusProcessMetricsEnabled": own.prometheus_process_metrics_enabled,
            "wireguardEnabledV6" if ipv6 else "wireguardEnabled": own.wireguard_enabled,
            **(beside_kube_proxy if own.bpf_enabled else {}),
        }


def _detection(written: str | None, needed: bool) -> Json | None:
    method, _, value = (written or ("kubernetes-internal-ip" if needed else "none")).partition("=")
    if method in _DETECTION_KEYS:
        return {_DETECTION_KEYS[method]: value}
    methods: dict[str, Json] = {
        "cidr": {"cidrs": value.split(",")},
        "first-found": {"firstFound": True},
        "kubernetes-internal-ip": {"kubernetes": "NodeInternalIP"},
    }
    return methods.get(method)
