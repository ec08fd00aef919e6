"""Settings that the kubelet would refuse to start with, once a group's layers are joined."""

from collections.abc import Iterator

from pulumi_kops import layout
from pulumi_kops.spec.bundle import Spec
from pulumi_kops.spec.documents import InstanceGroup
from pulumi_kops.spec.machine import sysctls
from pulumi_kops.spec.machine.common import NO_HTTP2, lacks_http2_suite
from pulumi_kops.spec.machine.gate_needs import is_on
from pulumi_kops.spec.machine.kubelet import Kubelet, by_signal, items
from pulumi_kops.spec.machine.layers import kubelet_layers, kubelet_of
from pulumi_kops.spec.machine.rules.places import kubelets
from pulumi_kops.spec.machine.targets import value_at
from pulumi_kops.spec.problems import Problem
from pulumi_kops.spec.rules.registry import Problems, about, repeats, rule
from pulumi_kops.spec.values import amount, seconds

# The keys that are involved, with the reason and the fix.
_Conflicts = Iterator[tuple[str, str, str]]

_GATED = {
    "cpuCFSQuotaPeriod": "CustomCPUCFSQuotaPeriod",
    "crashLoopBackOffMaxContainerRestartPeriod": "KubeletCrashLoopBackOffMax",
    "imageMaximumGCAge": "ImageMaximumGCAge",
    "memorySwapBehavior": "NodeSwap",
}
_PROTECTED = {
    "kernel.keys.root_maxbytes": "25000000",
    "kernel.keys.root_maxkeys": "1000000",
    "kernel.panic": "10",
    "kernel.panic_on_oops": "1",
    "vm.overcommit_memory": "1",
    "vm.panic_on_oom": "0",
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
    for key in ("shutdownGracePeriod", "shutdownGracePeriodCriticalPods"):
        if 0 < seconds(value_at(kubelet, key) or "0") < 1:
            yield key, "it is below a second", "write 0s, or 1s or more"
    if lacks_http2_suite(kubelet.tls_cipher_suites, kubelet.tls_min_version):
        yield "tlsCipherSuites", *NO_HTTP2
    for key, (least, most) in _SECONDS.items():
        if (value := value_at(kubelet, key)) and not least <= seconds(value) <= most:
            yield key, f"{value} is out of range", f"write between {least:g}s and {most:g}s"


def _thresholds(kubelet: Kubelet) -> _Conflicts:
    for key in ("evictionHard", "evictionSoft", "evictionMinimumReclaim"):
        listed, is_reclaim = value_at(kubelet, key), key.endswith("Reclaim")
        for signal, value in by_signal(listed).items() if listed else ():
            number, is_share = amount(value.removesuffix("%")), value.endswith("%")
            if is_share and number > 100:
                yield key, f"{value} of {signal} is more than all", "write at most 100%"
            elif not number and is_share == is_reclaim:
                yield key, f"{signal} cannot be {value}", f"write {'0' if is_share else '0%'}"


def _enforcement(kubelet: Kubelet) -> _Conflicts:
    enforced = items(kubelet.enforce_node_allocatable or "")
    for _, name in repeats(item.removesuffix("-compressible") for item in enforced):
        yield "enforceNodeAllocatable", f"{name} is listed twice", "keep one"
    if "none" in enforced and len(enforced) > 1:
        yield "enforceNodeAllocatable", "none is listed beside others", "keep it or them"
    for kind in ("kube", "system"):
        key = f"{kind}ReservedCgroup"
        if any(item.startswith(kind) for item in enforced) and not value_at(kubelet, key):
            yield "enforceNodeAllocatable", f"{kind}-reserved has no cgroup", f"set {key}"


def _kernel(kubelet: Kubelet, spec: Spec, group: InstanceGroup) -> _Conflicts:
    stated = (*group.spec.sysctl_parameters, *spec.cluster.spec.sysctl_parameters)
    for name, value in dict(map(sysctls.parts, stated)).items():
        wanted = _PROTECTED.get(name)
        if kubelet.protect_kernel_defaults and wanted and value.split()[:1] != [wanted]:
            reason = f"the kubelet then insists on {name}={wanted}"
            yield "protectKernelDefaults", reason, "take that out of sysctlParameters"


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
    if kubelet.system_cgroups and not kubelet.cgroup_root:
        yield "systemCgroups", "it needs a cgroupRoot", "set cgroupRoot to /"
    reserved = (
        each.get("cpu", "0")
        for each in (kubelet.kube_reserved or {}, kubelet.system_reserved or {})
    )
    if kubelet.cpu_manager_policy == "static" and not sum(map(amount, reserved)):
        yield "cpuManagerPolicy", "the static policy needs reserved CPU", "set kubeReserved.cpu"


def _gates(kubelet: Kubelet, minor: int) -> _Conflicts:
    for key, name in _GATED.items():
        stated = value_at(kubelet, key) not in (None, "100ms", "0.1s", "0", "0s")
        if stated and not is_on(name, kubelet.feature_gates, minor):
            yield key, f"it needs the feature gate {name}", "turn that on under featureGates"
    graceful = is_on("GracefulNodeShutdown", kubelet.feature_gates, minor)
    if seconds(kubelet.shutdown_grace_period or "30s") and not graceful:
        reason = "the shutdown grace period, 30s by default, needs GracefulNodeShutdown"
        yield "featureGates", reason, "leave that on, or set shutdownGracePeriod: 0s"


@rule("kubernetesVersion", "kubelet", "masterKubelet")
def kubelet_settings_fit_together(spec: Spec) -> Problems:
    found: dict[Problem, None] = {}  # the cluster's mistake is told once, not for each group
    for group in spec.groups(*layout.KUBELET_ROLES):
        kubelet, layers = kubelet_of(spec, group), kubelet_layers(spec, group)
        if not kubelet.model_fields_set:
            continue
        minor = spec.kubernetes_version.minor
        for keys, reason, fix in (
            *_bounds(kubelet),
            *_thresholds(kubelet),
            *_enforcement(kubelet),
            *_kernel(kubelet, spec, group),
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


@rule()
def sizes_are_not_thousandths(spec: Spec) -> Problems:
    for document, path, kubelet in kubelets(spec):
        sizes = {"containerLogMaxSize": kubelet.container_log_max_size} | {
            f"{key}.{kind}": size
            for key in ("kubeReserved", "systemReserved")
            for kind, size in (value_at(kubelet, key) or {}).items()
            if kind in ("memory", "ephemeral-storage")
        }
        for key, size in sizes.items():
            if size and size.endswith("m"):
                reason, fix = "m is a thousandth of a byte", f"did you mean {size[:-1]}Mi?"
                yield about(document, Problem(f"{path}.{key}", reason, fix, warning=True))
