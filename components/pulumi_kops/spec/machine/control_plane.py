"""The settings of the control-plane components."""

from typing import ClassVar

from pulumi_kops.spec.base import Model, Present
from pulumi_kops.spec.problems import Edit
from pulumi_kops.spec.states import Retired, States, unsupported
from pulumi_kops.spec.values import Port, PortRange


class KubeApiServer(Model):
    secure_port: Port | None = None
    service_node_port_range: PortRange | None = None

    states: ClassVar[States] = unsupported(
        "additionalServiceAccountIssuers address admissionControl admissionControlConfigFile "
        "advertiseAddress allowPrivileged anonymousAuth apiAudiences apiServerCount "
        "appendAdmissionPlugins auditDynamicConfiguration auditLogFormat auditLogMaxAge "
        "auditLogMaxBackups auditLogMaxSize auditLogPath auditPolicyFile "
        "auditWebhookBatchBufferSize auditWebhookBatchMaxSize auditWebhookBatchMaxWait "
        "auditWebhookBatchThrottleBurst auditWebhookBatchThrottleEnable "
        "auditWebhookBatchThrottleQps auditWebhookConfigFile auditWebhookInitialBackoff "
        "auditWebhookMode authenticationConfigFile authenticationTokenWebhookCacheTtl "
        "authenticationTokenWebhookConfigFile authorizationMode authorizationRbacSuperUser "
        "authorizationWebhookCacheAuthorizedTtl authorizationWebhookCacheUnauthorizedTtl "
        "authorizationWebhookConfigFile basicAuthFile bindAddress clientCAFile cloudProvider "
        "compactionInterval corsAllowedOrigins cpuLimit cpuRequest "
        "defaultNotReadyTolerationSeconds defaultUnreachableTolerationSeconds "
        "deleteCollectionWorkers disableAdmissionPlugins disableBasicAuth enableAdmissionPlugins "
        "enableAggregatorRouting enableBootstrapTokenAuth enableContentionProfiling "
        "enableProfiling encryptionProviderConfig env etcdCaFile etcdCertFile etcdKeyFile "
        "etcdQuorumRead etcdServers etcdServersOverrides eventTTL "
        "experimentalEncryptionProviderConfig featureGates goawayChance "
        "http2MaxStreamsPerConnection image insecureBindAddress insecurePort "
        "kubeletCertificateAuthority kubeletClientCertificate kubeletClientKey "
        "kubeletPreferredAddressTypes logFormat logLevel maxMutatingRequestsInflight "
        "maxRequestsInflight memoryLimit memoryRequest minRequestTimeout oidcCAFile oidcClientID "
        "oidcGroupsClaim oidcGroupsPrefix oidcIssuerURL oidcRequiredClaim oidcUsernameClaim "
        "oidcUsernamePrefix proxyClientCertFile proxyClientKeyFile requestTimeout "
        "requestheaderAllowedNames requestheaderClientCAFile requestheaderExtraHeaderPrefixes "
        "requestheaderGroupHeaders requestheaderUsernameHeaders runtimeConfig "
        "serviceAccountIssuer serviceAccountJWKSURI serviceAccountKeyFile "
        "serviceAccountSigningKeyFile serviceClusterIPRange storageBackend "
        "storageInitializationTimeout strictTransportSecurityDirectives tlsCertFile "
        "tlsCipherSuites tlsMinVersion tlsPrivateKeyFile tokenAuthFile watchCache watchCacheSizes"
    )


def _use_rbac(edit: Edit) -> None:
    edit.put(".rbac", {})
    edit.remove()


class Authorization(Model):
    rbac: Present | None = None
    """The default, and the only choice."""

    states: ClassVar[States] = {
        "alwaysAllow": Retired(
            "it would make every token an administrator's",
            "write rbac: {} and grant what workloads need",
            migration=_use_rbac,
        )
    }
