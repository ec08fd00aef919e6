"""The files that the control plane's flags name, each checked as its program reads it."""

from collections.abc import Callable, Iterator
from posixpath import dirname

from pulumi_kops import layout
from pulumi_kops.spec.bundle import Spec
from pulumi_kops.spec.documents import InstanceGroup
from pulumi_kops.spec.machine.common import SHARED_FOLDER
from pulumi_kops.spec.machine.embedded import admission, audit, credentials
from pulumi_kops.spec.machine.embedded.authentication import check_authentication
from pulumi_kops.spec.machine.embedded.encryption import check_encryption
from pulumi_kops.spec.machine.embedded.schema import Mistakes, mistakes
from pulumi_kops.spec.machine.embedded.surroundings import Check, Surroundings
from pulumi_kops.spec.machine.layers import files_of
from pulumi_kops.spec.machine.targets import files_named

_DOCUMENTS: dict[str, Check] = {
    "admissionControlConfigFile": admission.check_admission,
    "auditPolicyFile": audit.check_policy,
    "auditWebhookConfigFile": credentials.check_webhook,
    "authenticationConfigFile": check_authentication,
    "authenticationTokenWebhookConfigFile": credentials.check_webhook,
    "authorizationWebhookConfigFile": credentials.check_webhook,
    "encryptionProviderConfig": check_encryption,
}
_TEXTS: dict[str, Callable[[str], None]] = {
    "oidcCAFile": credentials.check_certificate,
    "serviceAccountKeyFile": credentials.check_public_key,
    "tlsCertFile": credentials.check_certificate,
    "tlsPrivateKeyFile": credentials.check_private_key,
    "tokenAuthFile": credentials.check_tokens,
}
_MOUNTED_BY_KUBEADM = (
    "/etc/ca-certificates",
    "/etc/kubernetes/pki",
    "/etc/pki",
    "/etc/ssl/certs",
    "/usr/local/share/ca-certificates",
    "/usr/share/ca-certificates",
)


def file_mistakes(spec: Spec, group: InstanceGroup, key: str, path: str) -> Mistakes:
    """In the file asset at `path`, which the spec's `key` names."""
    around = _surroundings(spec, group)
    if key in _DOCUMENTS:
        yield from around.mistakes_in(path, _DOCUMENTS[key])
        return
    try:
        text = around.files[path].data.decode(errors="replace")
    except ValueError:  # bad base64, which has a rule of its own
        return
    yield from mistakes(_TEXTS[key], text)


def _surroundings(spec: Spec, group: InstanceGroup) -> Surroundings:
    server = spec.cluster.spec.kube_api_server
    enabled = {*server.enable_admission_plugins, *server.append_admission_plugins}
    issuer = server.service_account_issuer or layout.default_issuer(spec.name)
    return Surroundings(
        minor=spec.kubernetes_version.minor,
        files=files_of(spec, group),
        mounted=tuple(_mounted(spec)),
        gates=server.feature_gates or {},
        plugins=(enabled | admission.ON_BY_DEFAULT) - {*(server.disable_admission_plugins or ())},
        issuers=(issuer, *server.additional_service_account_issuers),
    )


def _mounted(spec: Spec) -> Iterator[str]:
    server = spec.cluster.spec.kube_api_server
    yield from _MOUNTED_BY_KUBEADM
    for _, path in files_named(server):
        yield SHARED_FOLDER if path.startswith(f"{SHARED_FOLDER}/") else path
    if server.audit_log_path not in (None, "-"):
        yield dirname(str(server.audit_log_path))
