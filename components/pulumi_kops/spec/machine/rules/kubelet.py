"""Settings that the kubelet would refuse to start with, once a group's layers are joined."""

from collections.abc import Iterator

from pulumi_kops.spec.bundle import Spec
from pulumi_kops.spec.machine.features import feature_gates
from pulumi_kops.spec.machine.kubelet import Kubelet, by_signal, items
from pulumi_kops.spec.machine.layers import kubelet_layers, kubelet_of
from pulumi_kops.spec.machine.targets import value_at
from pulumi_kops.spec.problems import Problem
from pulumi_kops.spec.rules.registry import Problems, rule
from pulumi_kops.spec.values import seconds

# The keys that are involved, with the reason and the fix.
_Conflicts = Iterator[tuple[str, str, str]]

_GATED = {
    "cpuCFSQuotaPeriod": "CustomCPUCFSQuotaPeriod",
    "crashLoopBackOffMaxContainerRestartPeriod": "KubeletCrashLoopBackOffMax",
}
_SECONDS = {"cpuCFSQuotaPeriod": (0.001, 1), "crashLoopBackOffMaxContainerRestartPeriod": (1, 300)}


def _bounds(kubelet: Kubelet) -> _Conflicts:
    low, high = kubelet.image_gc_low_threshold_percent, kubelet.image_gc_high_threshold_percent
    low, high = 80 if low is None else low, 85 if high is None else high
    if low >= high:
        keys = "imageGCLowThresholdPercent imageGCHighThresholdPercent"
        yield keys, f"the low threshold, {low}, is not below the high one, {high}", "set both"
    oldest = seconds(kubelet.image_maximum_gc_age or "0")
    if 0 < oldest <= seconds(kubelet.image_minimum_gc_age or "2m"):
        yield "imageMaximumGCAge", "it is not above imageMinimumGCAge", "raise it"
    whole = kubelet.shutdown_grace_period or "30s"
    if seconds(kubelet.shutdown_grace_period_critical_pods or "0") > seconds(whole):
        reason = f"it is more than the whole shutdownGracePeriod, {whole}"
        yield "shutdownGracePeriodCriticalPods", reason, "lower it"
    for key, (least, most) in _SECONDS.items():
        if (value := value_at(kubelet, key)) and not least <= seconds(value) <= most:
            yield key, f"{value} is out of range", f"write between {least:g}s and {most:g}s"


def _companions(kubelet: Kubelet) -> _Conflicts:
    if kubelet.serialize_image_pulls and (kubelet.max_parallel_image_pulls or 1) > 1:
        yield "maxParallelImagePulls", "serializeImagePulls is on", "keep one of them"
    if None not in (kubelet.event_qps, kubelet.event_record_qps):
        yield "eventQPS", "eventRecordQPS is the same setting", "keep one of them"
    if kubelet.eviction_soft:
        periods = kubelet.eviction_soft_grace_period
        for signal in by_signal(kubelet.eviction_soft):
            if not periods or signal not in by_signal(periods):
                yield "evictionSoft", f"{signal} has no grace period", "set evictionSoftGracePeriod"
    enforced = items(kubelet.enforce_node_allocatable or "")
    for kind in ("kube", "system"):
        key = f"{kind}ReservedCgroup"
        if any(item.startswith(kind) for item in enforced) and not value_at(kubelet, key):
            yield "enforceNodeAllocatable", f"{kind}-reserved has no cgroup", f"set {key}"
    if kubelet.system_cgroups and not kubelet.cgroup_root:
        yield "systemCgroups", "it needs a cgroupRoot", "set cgroupRoot to /"
    reserved = {**(kubelet.kube_reserved or {}), **(kubelet.system_reserved or {})}
    if kubelet.cpu_manager_policy == "static" and "cpu" not in reserved:
        yield "cpuManagerPolicy", "the static policy needs reserved CPU", "set kubeReserved.cpu"


def _gates(kubelet: Kubelet, minor: int) -> _Conflicts:
    for key, name in _GATED.items():
        if value_at(kubelet, key) not in (None, "100ms"):
            gate = feature_gates(minor).get(name)
            if not (kubelet.feature_gates or {}).get(name, gate is None or gate.default):
                yield key, f"it needs the feature gate {name}", "turn that on under featureGates"


@rule("kubernetesVersion", "kubelet", "masterKubelet")
def kubelet_settings_fit_together(spec: Spec) -> Problems:
    found: dict[Problem, None] = {}  # the cluster's mistake is told once, not for each group
    for group in spec.groups("ControlPlane", "APIServer", "Node"):
        kubelet, layers = kubelet_of(spec, group), kubelet_layers(spec, group)
        if not kubelet.model_fields_set:
            continue
        minor = spec.kubernetes_version.minor
        for keys, reason, fix in (
            *_bounds(kubelet),
            *_companions(kubelet),
            *_gates(kubelet, minor),
        ):
            layer, key = next(
                (layer, key)
                for layer in reversed(layers)
                for key in keys.split()
                if value_at(layer, key) is not None
            )
            block = "masterKubelet" if layer is spec.cluster.spec.master_kubelet else "kubelet"
            document = group if layer is group.spec.kubelet else spec.cluster
            path = f"spec.{block}.{key}"
            found[Problem(path, reason, fix, document=document.title, plannable=True)] = None
    yield from found
