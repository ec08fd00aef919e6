"""The API server's AdmissionConfiguration, and the configurations of its plugins."""

from pulumi_kops.spec.machine.api_server import PLUGINS_WITHOUT_DEFAULTS
from pulumi_kops.spec.machine.embedded.credentials import check_kubeconfig, check_webhook
from pulumi_kops.spec.machine.embedded.schema import (
    Block,
    Data,
    Mistake,
    Mistakes,
    mistakes,
    repeated,
    within,
)
from pulumi_kops.spec.machine.embedded.surroundings import (
    HEADER,
    Check,
    Surroundings,
    header_mistake,
)
from pulumi_kops.spec.machine.features import admission_plugins
from pulumi_kops.spec.problems import closest, shown
from pulumi_kops.spec.values import pattern_check

_V1 = "apiserver.config.k8s.io/v1"
_POSITIVE = range(1, 2**31)
_MODES = ("enforce", "audit", "warn")


def _exemptions_are_distinct(exemptions: Data) -> Mistakes:
    for key, names in exemptions.items():
        yield from repeated(key, names)


def _pod_security(document: Data, _: Surroundings) -> Mistakes:
    group = "pod-security.admission.config.k8s.io"
    versions = (f"{group}/{each}" for each in ("v1", "v1beta1", "v1alpha1"))
    if mistake := header_mistake(document, "PodSecurityConfiguration", *versions):
        yield mistake
        return
    version = pattern_check(r"|latest|v1\.(0|[1-9][0-9]*)", "a version", "latest or v1.34")
    defaults = {
        **dict.fromkeys(_MODES, ("", "privileged", "baseline", "restricted")),
        **{f"{mode}-version": version for mode in _MODES},
    }
    exemptions = {
        "usernames": [pattern_check(".+", "a user's name", "jane")],
        "namespaces": [
            pattern_check("[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", "one namespace", "kube-system")
        ],
        "runtimeClasses": [
            pattern_check("[a-z0-9]([a-z0-9.-]*[a-z0-9])?", "a runtime class", "kata")
        ],
    }
    keys = {
        "defaults": Block(defaults),
        "exemptions": Block(exemptions, check=_exemptions_are_distinct),
    }
    yield from mistakes(Block(HEADER | keys), document)


def _event_rate_limit(document: Data, _: Surroundings) -> Mistakes:
    version = "eventratelimit.admission.k8s.io/v1alpha1"
    if mistake := header_mistake(document, "Configuration", version):
        yield mistake
        return
    limit = {
        "type": ("Server", "Namespace", "User", "SourceAndObject"),
        "qps": _POSITIVE,
        "burst": _POSITIVE,
        "cacheSize": range(2**31),
    }
    schema = Block({**HEADER, "limits": [Block(limit, "type qps burst")]}, "limits")
    yield from mistakes(schema, document, strict=False)


def _image_policy(document: Data, around: Surroundings) -> Mistakes:
    def webhook(policy: Data) -> Mistakes:
        return around.referred_to("kubeConfigFile", policy["kubeConfigFile"], check_webhook)

    policy = {
        "kubeConfigFile": str,
        "allowTTL": range(-1, 1801),
        "denyTTL": range(-1, 1801),
        "retryBackoff": range(-1, 300_001),
        "defaultAllow": bool,
    }
    schema = Block(
        {**HEADER, "imagePolicy": Block(policy, "kubeConfigFile", webhook)}, "imagePolicy"
    )
    return mistakes(schema, document, strict=False)


def _webhook_credentials(document: Data, around: Surroundings) -> Mistakes:
    first = (document.get("apiVersion"), document.get("kind")) == (
        f"{_V1}alpha1",
        "WebhookAdmission",
    )
    if not first and (mistake := header_mistake(document, "WebhookAdmissionConfiguration", _V1)):
        yield mistake
    elif str(path := document.get("kubeConfigFile") or "").startswith("/"):
        yield from around.referred_to("kubeConfigFile", path, check_kubeconfig)
    elif not document.get("staticManifestsDir"):
        yield Mistake("kubeConfigFile", "it is not an absolute path", "start it with /")


_PLUGINS: dict[str, Check] = {
    "EventRateLimit": _event_rate_limit,
    "ImagePolicyWebhook": _image_policy,
    "MutatingAdmissionWebhook": _webhook_credentials,
    "PodSecurity": _pod_security,
    "ValidatingAdmissionWebhook": _webhook_credentials,
}
ON_BY_DEFAULT = {"MutatingAdmissionWebhook", "PodSecurity", "ValidatingAdmissionWebhook"}


def _plugin(entry: Data, around: Surroundings) -> Mistakes:
    name, known = entry.get("name") or "", admission_plugins(around.minor)
    if name not in known:
        meant = closest(name, known)
        reason = f"has no effect: there is no admission plugin {shown(name)}"
        yield Mistake("name", reason, f"did you mean {meant}?" if meant else "delete it", True)
    elif name not in around.plugins:
        if name in _PLUGINS:
            reason = f"has no effect: {name} is not enabled"
            yield Mistake("name", reason, "add it to enableAdmissionPlugins", warning=True)
    elif entry.get("configuration") is not None:
        if name in _PLUGINS:
            yield from within("configuration", _PLUGINS[name](entry["configuration"], around))
    elif entry.get("path"):
        yield from around.referred_to("path", entry["path"], _PLUGINS.get(name))


def check_admission(document: Data, around: Surroundings) -> Mistakes:
    configured = set()
    # These two plugins are older than the file's header, and may have the file to themselves.
    if "kind" not in document and document.keys() & {"imagePolicy", "podNodeSelectorPluginConfig"}:
        if "ImagePolicyWebhook" in around.plugins:
            configured.add("ImagePolicyWebhook")
            yield from _image_policy(document, around)
    elif mistake := header_mistake(
        document, "AdmissionConfiguration", _V1, "apiserver.k8s.io/v1alpha1"
    ):
        yield mistake
        return
    else:
        plugins = [Block({"name": str, "path": str, "configuration": dict})]
        if found := list(mistakes(Block({**HEADER, "plugins": plugins}), document)):
            yield from found
            return
        for index, entry in enumerate(document.get("plugins") or ()):
            if entry and entry.get("name") not in configured:
                yield from within(f"plugins[{index}]", _plugin(entry, around))
                if entry.get("path") or entry.get("configuration") is not None:
                    configured.add(entry.get("name") or "")
    for name in PLUGINS_WITHOUT_DEFAULTS:
        if name in around.plugins and name not in configured:
            yield Mistake("plugins", f"{name} is enabled, and has no configuration", "add one")
