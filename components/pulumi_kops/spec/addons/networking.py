"""Pod networks."""

from typing import ClassVar

from pulumi_kops.spec.base import Model, Present, fields_by_key
from pulumi_kops.spec.problems import Edit, Migration
from pulumi_kops.spec.states import Retired, States, Unsupported, each, unsupported

DEFAULT_POD_NETWORK = "cilium"


def _switch_to(network: str) -> Migration:
    def migration(edit: Edit) -> None:
        edit.put(f".{network}", {})
        edit.remove()

    return migration


def _retired(reason: str, network: str) -> Retired:
    return Retired(reason, f"use {network}", migration=_switch_to(network))


class Cni(Model):
    """Installs nothing: nodes are not Ready until you add a pod network."""

    states: ClassVar[States] = unsupported("usesSecondaryIP")


class AmazonVpc(Model):
    states: ClassVar[States] = unsupported("env imageName initImageName networkPolicyAgentImage")


class Calico(Model):
    states: ClassVar[States] = unsupported(
        "allowIPForwarding awsSrcDstCheck bpfEnabled bpfExternalServiceMode "
        "bpfKubeProxyIptablesCleanupEnabled bpfLogLevel chainInsertMode cpuRequest crossSubnet "
        "encapsulationMode ipipMode iptablesBackend ipv4AutoDetectionMethod "
        "ipv6AutoDetectionMethod logSeverityScreen majorVersion mtu nftablesMode "
        "prometheusGoMetricsEnabled prometheusMetricsEnabled prometheusMetricsPort "
        "prometheusProcessMetricsEnabled registry typhaPrometheusMetricsEnabled "
        "typhaPrometheusMetricsPort typhaReplicas version vxlanMode wireguardEnabled"
    )


class Cilium(Model):
    ipam: str | None = None
    """`eni` gives pods addresses of the VPC."""
    etcd_managed: bool = False
    """Keeps Cilium's state in the etcd cluster named `cilium`."""

    states: ClassVar[States] = unsupported(
        "IPTablesRulesNoinstall accessLog agentLabels agentPodAnnotations agentPrometheusPort "
        "allowLocalhost autoDirectNodeRoutes autoIpv6NodeRoutes bpfCTGlobalAnyMax "
        "bpfCTGlobalTCPMax bpfLBAlgorithm bpfLBMaglevTableSize bpfLBMapMax bpfLBSock "
        "bpfLBSockHostNSOnly bpfNATGlobalMax bpfNeighGlobalMax bpfPolicyMapMax bpfRoot "
        "chainingMode clusterID clusterName cniBinPath cniExclusive containerRuntime "
        "containerRuntimeEndpoint containerRuntimeLabels cpuRequest debug debugVerbose device "
        "disableCNPStatusUpdates disableConntrack disableEndpointCRD disableIpv4 "
        "disableK8sServices disableMasquerade enableBPFMasquerade enableEncryption "
        "enableEndpointHealthChecking enableHostFirewall enableHostReachableServices "
        "enableL7Proxy enableLocalRedirectPolicy enableNodePort enablePolicy "
        "enablePrometheusMetrics enableRemoteNodeIdentity enableServiceTopology enableTracing "
        "enableUnreachableRoutes enableipv4 enableipv6 encryptionType envoyLog extraConfig "
        "gatewayAPI hubble identityAllocationMode identityChangeGracePeriod ingress "
        "ipv4ClusterCidrMaskSize ipv4Node ipv4Range ipv4ServiceRange ipv6ClusterAllocCidr "
        "ipv6Node ipv6Range ipv6ServiceRange k8sApiServer k8sKubeconfigPath keepBpfTemplates "
        "keepConfig labelPrefixFile labels lb libDir logDriver logOpt logstash logstashAgent "
        "logstashProbeTimer memoryRequest metrics monitorAggregation nat46Range nodeEncryption "
        "nodeInitBootstrapFile operatorPodAnnotations pprof preallocateBPFMaps prefilterDevice "
        "prometheusServeAddr reconfigureKubelet registry removeCbrBridge restartPods restore "
        "sidecarIstioProxyImage singleClusterRoute socketPath stateDir "
        "toFqdnsDnsRejectResponseCode toFqdnsEnablePoller tracePayloadlen tunnel version"
    )


class Flannel(Model):
    states: ClassVar[States] = unsupported(
        "backend disableTxChecksumOffloading iptablesResyncSeconds"
    )


class Kindnet(Model):
    states: ClassVar[States] = unsupported(
        "adminNetworkPolicies baselineAdminNetworkPolicies dnsCaching fastPathThreshold logLevel "
        "masquerade nat64 networkPolicies version"
    )


class KubeRouter(Model):
    states: ClassVar[States] = unsupported("useNFTablesForNetpol")


class Networking(Model):
    """At most one key; with none, Cilium."""

    amazonvpc: AmazonVpc | None = None
    calico: Calico | None = None
    cilium: Cilium | None = None
    cni: Cni | None = None
    flannel: Flannel | None = None
    kindnet: Kindnet | None = None
    kubenet: Present | None = None
    kuberouter: KubeRouter | None = None

    states: ClassVar[States] = {
        "canal": _retired("kOps has dropped Canal", "calico"),
        "classic": _retired("Kubernetes has dropped classic networking", "cilium"),
        "external": _retired("it has a new name", "cni"),
        "kopeio": _retired("kopeio's network is no longer maintained", "cilium"),
        "lyftvpc": _retired("kOps has dropped Lyft's network", "amazonvpc"),
        "romana": _retired("kOps has dropped Romana", "calico"),
        "weave": _retired("Weave is no longer maintained", "cilium"),
        **each("gce", Unsupported("it is for Google Cloud")),
    }

    @property
    def chosen(self) -> list[str]:
        fields = fields_by_key(type(self))
        return [key for key, name in fields.items() if getattr(self, name) is not None]

    @property
    def name(self) -> str:
        return next(iter(self.chosen), DEFAULT_POD_NETWORK)

    @property
    def uses_vpc_addresses(self) -> bool:
        """Whether pods take their addresses from the subnets."""
        return self.name == "amazonvpc" or (self.cilium is not None and self.cilium.ipam == "eni")
