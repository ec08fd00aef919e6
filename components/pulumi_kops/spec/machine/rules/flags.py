"""Values and pairs of flags on which a component of the control plane, or kube-proxy, exits."""

from collections.abc import Iterator
from ipaddress import ip_address

from pulumi_kops import layout
from pulumi_kops.spec.bundle import Spec
from pulumi_kops.spec.machine.api_server import KubeApiServer
from pulumi_kops.spec.machine.common import NO_HTTP2, lacks_http2_suite
from pulumi_kops.spec.machine.environment import check_variable
from pulumi_kops.spec.machine.targets import value_at
from pulumi_kops.spec.problems import Invalid, Problem, closest, shown
from pulumi_kops.spec.rules.registry import Problems, repeats, rule
from pulumi_kops.spec.values import amount, seconds

# By the minor that brought them. Each name also ends in `-controller`.
_CONTROLLERS = {
    32: "bootstrap-signer certificatesigningrequest-approving certificatesigningrequest-cleaner "
    "certificatesigningrequest-signing cloud-node-lifecycle clusterrole-aggregation cronjob "
    "daemonset deployment disruption endpoints endpointslice endpointslice-mirroring "
    "ephemeral-volume garbage-collector horizontal-pod-autoscaler job "
    "kube-apiserver-serving-clustertrustbundle-publisher legacy-serviceaccount-token-cleaner "
    "namespace node-ipam node-lifecycle node-route persistentvolume-attach-detach "
    "persistentvolume-binder persistentvolume-expander persistentvolume-protection "
    "persistentvolumeclaim-protection pod-garbage-collector replicaset replicationcontroller "
    "resourceclaim resourcequota root-ca-certificate-publisher selinux-warning service-cidr "
    "service-lb serviceaccount serviceaccount-token statefulset storage-version-migrator "
    "storageversion-garbage-collector taint-eviction token-cleaner ttl ttl-after-finished "
    "validatingadmissionpolicy-status volumeattributesclass-protection",
    33: "device-taint-eviction",
    34: "podcertificaterequest-cleaner",
    36: "podgroup-protection resourcepoolstatusrequest",
}
_OLDER_NAMES = (
    "attachdetach bootstrapsigner cloud-node-lifecycle clusterrole-aggregation cronjob "
    "csrapproving csrcleaner csrsigning daemonset deployment disruption endpoint endpointslice "
    "endpointslicemirroring ephemeral-volume garbagecollector horizontalpodautoscaling job "
    "legacy-service-account-token-cleaner namespace nodeipam nodelifecycle "
    "persistentvolume-binder persistentvolume-expander podgc pv-protection pvc-protection "
    "replicaset replicationcontroller resource-claim-controller resourcequota "
    "root-ca-cert-publisher route service serviceaccount serviceaccount-token statefulset "
    "storage-version-gc svm tokencleaner ttl ttl-after-finished"
)


def controller_names(minor: int) -> set[str]:
    names = " ".join(each for since, each in _CONTROLLERS.items() if since <= minor)
    return {*(f"{name}-controller" for name in names.split()), *_OLDER_NAMES.split()}


def _api_server_mistakes(server: KubeApiServer, issuer: str) -> Iterator[tuple[str, str, str]]:
    for _, mode in repeats((server.authorization_mode or "").split(",")):
        yield "authorizationMode", f"{mode} is listed twice", "keep one"
    for index, _ in repeats((issuer, *server.additional_service_account_issuers)):
        key = f"additionalServiceAccountIssuers[{index - 1}]"
        yield key, "it is an issuer already", "delete it"
    if "" in server.additional_service_account_issuers:
        yield "additionalServiceAccountIssuers", "one of them is empty", "delete it"
    if server.oidc_issuer_url in (issuer, *server.additional_service_account_issuers):
        yield "oidcIssuerURL", "it is an issuer of service accounts too", "name your provider's"
    for index, claim in repeats(each.partition("=")[0] for each in server.oidc_required_claim):
        yield f"oidcRequiredClaim[{index}]", f"{shown(claim)} is required twice", "keep one"
    address = server.advertise_address and ip_address(server.advertise_address)
    if address and (address.is_loopback or address.is_link_local or address.is_multicast):
        yield "advertiseAddress", "no Service can lead to this address", "delete the key"
    throttles = server.audit_webhook_mode in (None, "batch") and server.audit_webhook_config_file
    qps = server.audit_webhook_batch_throttle_qps
    if (
        throttles
        and server.audit_webhook_batch_throttle_enable is not False
        and qps
        and not amount(qps)
    ):
        fix = "set auditWebhookBatchThrottleEnable: false for no limit"
        yield "auditWebhookBatchThrottleQps", "it has to be above 0", fix
    if server.runtime_config == {"api/all": False}:
        yield "runtimeConfig", "it turns every API off", "name the APIs to turn off"


@rule()
def api_server_flags_fit_together(spec: Spec) -> Problems:
    server = spec.cluster.spec.kube_api_server
    issuer = server.service_account_issuer or layout.default_issuer(spec.name)
    discovery = spec.cluster.spec.service_account_issuer_discovery
    if discovery and discovery.discovery_store:
        issuer = discovery.discovery_store  # stands for its URL, which only AWS can give
    for key, reason, fix in _api_server_mistakes(server, issuer):
        yield Problem(f"spec.kubeAPIServer.{key}", reason, fix, plannable=True)
    for index, variable in enumerate(server.env):
        try:
            check_variable(
                variable.name, None if "$(" in (variable.value or "") else variable.value
            )
        except Invalid as error:
            path = f"spec.kubeAPIServer.env[{index}].value"
            yield Problem(path, error.reason, error.fix, plannable=True)


@rule("tlsCipherSuites", "tlsMinVersion")
def servers_can_speak_http2(spec: Spec) -> Problems:
    for key in ("kubeAPIServer", "kubeControllerManager"):
        block = value_at(spec.cluster.spec, key)
        if lacks_http2_suite(block.tls_cipher_suites, block.tls_min_version):
            yield Problem(f"spec.{key}.tlsCipherSuites", *NO_HTTP2, plannable=True)


@rule("kubernetesVersion")
def controllers_exist(spec: Spec) -> Problems:
    manager, path = spec.cluster.spec.kube_controller_manager, "spec.kubeControllerManager"
    if manager.kube_api_burst == 0 and amount(manager.kube_api_qps or "1"):
        yield Problem(f"{path}.kubeAPIBurst", "no request could be sent", "write 1 or more")
    if not manager.controllers:
        return
    known, path = controller_names(spec.kubernetes_version.minor), f"{path}.controllers"
    listed = ",".join(manager.controllers).split(",")
    for name in [each for each in listed if each.removeprefix("-") not in {"*", *known}][:20]:
        meant = closest(name.removeprefix("-"), known)
        fix = f"did you mean {meant}?" if meant else "delete it"
        yield Problem(path, f"there is no controller {shown(name)}", fix, plannable=True)
    if "*" not in listed:
        reason = "without * only the controllers that are listed run"
        yield Problem(path, reason, "put '*' first", warning=True)


@rule("proxyMode", "ipvsSyncPeriod")
def kube_proxy_syncs_in_time(spec: Spec) -> Problems:
    proxy = spec.cluster.spec.kube_proxy
    period = seconds(proxy.ipvs_sync_period or "0") or 30
    least = seconds(proxy.ipvs_min_sync_period or "0") or 1
    if proxy.enabled is not False and proxy.proxy_mode == "ipvs" and least > period:
        key = "ipvsMinSyncPeriod" if proxy.ipvs_min_sync_period else "ipvsSyncPeriod"
        reason = f"the least time between syncs, {least:g}s, is above the most, {period:g}s"
        yield Problem(f"spec.kubeProxy.{key}", reason, "set both", plannable=True)
