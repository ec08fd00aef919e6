"""The kubelet's settings."""

from typing import ClassVar

from pulumi_kops.spec.base import Model
from pulumi_kops.spec.states import States, unsupported


class Kubelet(Model):
    anonymous_auth: bool | None = None

    states: ClassVar[States] = unsupported(
        "allowPrivileged allowedUnsafeSysctls apiServers authenticationTokenWebhook "
        "authenticationTokenWebhookCacheTtl authorizationMode babysitDaemons bootstrapKubeconfig "
        "cgroupDriver cgroupRoot clientCaFile cloudProvider clusterDNS clusterDomain "
        "configureCbr0 containerLogMaxFiles containerLogMaxSize cpuCFSQuota cpuCFSQuotaPeriod "
        "cpuManagerPolicy crashLoopBackOffMaxContainerRestartPeriod dockerDisableSharedPID "
        "enableCadvisorJsonEndpoints enableCustomMetrics enableDebuggingHandlers "
        "enforceNodeAllocatable eventBurst eventQPS eventRecordQPS evictionHard "
        "evictionMaxPodGracePeriod evictionMinimumReclaim evictionPressureTransitionPeriod "
        "evictionSoft evictionSoftGracePeriod experimentalAllocatableIgnoreEviction "
        "experimentalAllowedUnsafeSysctls failSwapOn featureGates hairpinMode hostnameOverride "
        "housekeepingInterval imageGCHighThresholdPercent imageGCLowThresholdPercent "
        "imageMaximumGCAge imageMinimumGCAge imagePullProgressDeadline kernelMemcgNotification "
        "kubeAPIQPS kubeReserved kubeReservedCgroup kubeconfigPath kubeletCgroups logFormat "
        "logLevel maxParallelImagePulls maxPods memorySwapBehavior networkPluginMTU "
        "networkPluginName nodeLabels nodeLeaseDurationSeconds nodeStatusUpdateFrequency "
        "nonMasqueradeCIDR nvidiaGPUs podCIDR podInfraContainerImage podManifestPath podPidsLimit "
        "protectKernelDefaults readOnlyPort reconcileCIDR registerNode registerSchedulable "
        "registryBurst registryPullQPS requireKubeconfig resolvConf rootDir rotateCertificates "
        "runtimeCgroups runtimeRequestTimeout seccompDefault seccompProfileRoot "
        "serializeImagePulls shutdownGracePeriod shutdownGracePeriodCriticalPods "
        "streamingConnectionIdleTimeout systemCgroups systemReserved systemReservedCgroup taints "
        "tlsCertFile tlsCipherSuites tlsMinVersion tlsPrivateKeyFile topologyManagerPolicy "
        "volumePluginDirectory volumeStatsAggPeriod"
    )
