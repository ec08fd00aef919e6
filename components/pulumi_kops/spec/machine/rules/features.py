"""Gates, plugins and APIs that the chosen Kubernetes would refuse to start with."""

from collections.abc import Collection, Mapping

from pulumi_kops import layout
from pulumi_kops.spec.bundle import Spec
from pulumi_kops.spec.machine.api_server import PLUGINS_WITHOUT_DEFAULTS
from pulumi_kops.spec.machine.features import admission_plugins, api_versions, feature_gates
from pulumi_kops.spec.machine.gate_needs import is_on, unmet_needs
from pulumi_kops.spec.machine.layers import kubelet_of
from pulumi_kops.spec.machine.rules.places import kubelets
from pulumi_kops.spec.machine.targets import value_at
from pulumi_kops.spec.problems import Problem, closest, shown
from pulumi_kops.spec.rules.registry import Problems, about, rule
from pulumi_kops.spec.states import remove

_COMPONENTS = ("kubeAPIServer", "kubeControllerManager", "kubeScheduler", "kubeProxy")
_PLUGIN_LISTS = ("enableAdmissionPlugins", "appendAdmissionPlugins", "disableAdmissionPlugins")
_SUCCESSORS = dict.fromkeys(
    ("PodSecurityPolicy", "SecurityContextDeny", "DenyEscalatingExec", "DenyExecOnPrivileged"),
    "use Pod Security admission",
)
_ALWAYS_KNOWN = ("api/all", "api/ga", "api/beta", "api/alpha", "api/v1", "v1", "/v1")
_MOST_SUGGESTIONS = 20  # each compares a name with hundreds


def _unknown(path: str, what: str, name: str, known: Collection[str], minor: int) -> Problem:
    meant = closest(name, known, cutoff=0.93)
    return Problem(
        path,
        f"Kubernetes 1.{minor} has no {what} {shown(name)}",
        f"did you mean {meant}?" if meant else _SUCCESSORS.get(name, "delete it"),
        migration=None if meant else remove,
        plannable=True,
    )


def _gate_problems(path: str, gates: Mapping[str, bool] | None, minor: int) -> Problems:
    for number, (name, value) in enumerate((gates or {}).items()):
        known, at = feature_gates(minor), f"{path}.featureGates.{name}"
        if name not in known:
            yield _unknown(
                at, "feature gate", name, known if number < _MOST_SUGGESTIONS else (), minor
            )
        elif known[name].locked and known[name].default != value:
            reason = f"Kubernetes 1.{minor} has locked this gate to {str(not value).lower()}"
            yield Problem(at, reason, "delete it", migration=remove, plannable=True)


@rule("kubernetesVersion")
def feature_gates_exist(spec: Spec) -> Problems:
    minor = spec.kubernetes_version.minor
    for key in _COMPONENTS:
        gates = value_at(spec.cluster.spec, f"{key}.featureGates")
        yield from _gate_problems(f"spec.{key}", gates, minor)
    for document, path, kubelet in kubelets(spec):
        yield from (about(document, p) for p in _gate_problems(path, kubelet.feature_gates, minor))


def _unmet(path: str, gates: Mapping[str, bool] | None, minor: int) -> Problems:
    for name, needed in unmet_needs(gates or {}, minor):
        reason, fix = f"{name} is on, and needs {needed}", "turn both on, or both off"
        yield Problem(f"{path}.featureGates", reason, fix, plannable=True)


@rule("kubernetesVersion", "featureGates")
def feature_gates_have_what_they_need(spec: Spec) -> Problems:
    cluster, minor = spec.cluster.spec, spec.kubernetes_version.minor
    for key in _COMPONENTS:
        yield from _unmet(f"spec.{key}", value_at(cluster, f"{key}.featureGates"), minor)
    found: dict[Problem, None] = {}  # the cluster's mistake is told once, not for each group
    for group in spec.groups(*layout.KUBELET_ROLES):
        holder = group if group.spec.kubelet.feature_gates else spec.cluster
        for problem in _unmet("spec.kubelet", kubelet_of(spec, group).feature_gates, minor):
            found[about(holder, problem)] = None
    yield from found
    if gates := cluster.kube_api_server.feature_gates:
        for name in ("AnonymousAuthConfigurableEndpoints", "StructuredAuthenticationConfiguration"):
            if not is_on(name, gates, minor):
                reason = f"{name} is off, and the API server's authentication file needs it"
                path = "spec.kubeAPIServer.featureGates"
                yield Problem(path, reason, "turn it on", plannable=True)


@rule("admissionControlConfigFile")
def admission_plugins_have_their_file(spec: Spec) -> Problems:
    server = spec.cluster.spec.kube_api_server
    for key in () if server.admission_control_config_file else _PLUGIN_LISTS[:2]:
        for index, name in enumerate(value_at(server, key)):
            if name in PLUGINS_WITHOUT_DEFAULTS:
                reason = f"{name} cannot start without a configuration"
                path, fix = f"spec.kubeAPIServer.{key}[{index}]", "set admissionControlConfigFile"
                yield Problem(path, reason, fix, plannable=True)


@rule("kubernetesVersion")
def admission_plugins_exist(spec: Spec) -> Problems:
    minor, server = spec.kubernetes_version.minor, spec.cluster.spec.kube_api_server
    known = admission_plugins(minor)
    enabled = {*server.enable_admission_plugins, *server.append_admission_plugins}
    for key in _PLUGIN_LISTS:
        for index, listed in enumerate(value_at(server, key) or ()):
            path, names = f"spec.kubeAPIServer.{key}[{index}]", listed.split(",")
            if len(names) > 1:
                yield Problem(
                    f"spec.kubeAPIServer.{key}",
                    "an item names several plugins",
                    "list each by itself",
                    migration=lambda edit: edit.replace(",".join(edit.value).split(",")),
                    plannable=True,
                )
            elif listed not in known:
                similar = known if index < _MOST_SUGGESTIONS else ()
                yield _unknown(path, "admission plugin", listed, similar, minor)
            elif key.startswith("disable") and listed == "NodeRestriction":
                reason = "without NodeRestriction any machine could change every Node"
                yield Problem(path, reason, "delete it", migration=remove, plannable=True)
            elif key.startswith("disable") and listed in enabled:
                yield Problem(path, f"{listed} is enabled too", "keep it in one list")


@rule("kubernetesVersion")
def runtime_config_names_known_apis(spec: Spec) -> Problems:
    for name in spec.cluster.spec.kube_api_server.runtime_config or ():
        minor, api = spec.kubernetes_version.minor, "/".join(name.split("/")[:2])
        if api not in _ALWAYS_KNOWN and api not in api_versions(minor):
            yield _unknown(f"spec.kubeAPIServer.runtimeConfig.{name}", "API", api, (), minor)
