"""What reports on the nodes: their load, their faults and their GPUs."""

from dataclasses import replace

from pulumi_kops.addons.model import Addon, Json
from pulumi_kops.addons.target import Target, charted, node_affinity, resources
from pulumi_kops.spec.machine.containerd import NvidiaGpu
from pulumi_kops.spec.machine.layers import GPU_LABEL, nvidia_of

_CERTIFICATE_DAYS = 3650
_RUNTIME = {
    "apiVersion": "node.k8s.io/v1",
    "kind": "RuntimeClass",
    "metadata": {"name": "nvidia"},
    "handler": "nvidia",
}


def metrics_server(target: Target) -> Addon | None:
    own = target.settings.metrics_server
    if not own.enabled:
        return None
    tls = {
        "type": "helm",
        "clusterDomain": target.settings.cluster_dns_domain,
        "helm": {"certDurationDays": _CERTIFICATE_DAYS},
    }
    values = {
        "image": target.image("registry.k8s.io/metrics-server/metrics-server", own.image),
        "args": ["--kubelet-insecure-tls"] if own.insecure else None,
        "apiService": {"insecureSkipTLSVerify": own.insecure},
        "tls": None if own.insecure else tls,
        "tolerations": target.tolerations,
    }
    return charted("metrics-server", values)


def node_problem_detector(target: Target) -> Addon | None:
    own = target.settings.node_problem_detector
    if not own.enabled:
        return None
    repository = "registry.k8s.io/node-problem-detector/node-problem-detector"
    monitors = [f"/config/{name}-monitor.json" for name in ("kernel", "readonly")]
    values = {
        "image": target.image(repository, own.image),
        "settings": {"log_monitors": monitors},
        "resources": resources(
            own.cpu_request, own.memory_request, own.cpu_limit, own.memory_limit
        ),
    }
    return charted("node-problem-detector", values)


def nvidia_device_plugin(target: Target) -> Addon | None:
    if not (settings := _nvidia(target)):
        return None
    own = next((each.image for each in settings if each.image), None)
    image = target.image("nvcr.io/nvidia/k8s-device-plugin", own)
    return replace(_on_gpu_nodes("nvidia-device-plugin", {"image": image}), objects=[_RUNTIME])


def dcgm_exporter(target: Target) -> Addon | None:
    if not any(each.dcgm_exporter.enabled for each in _nvidia(target)):
        return None
    image = target.image("nvcr.io/nvidia/k8s/dcgm-exporter")
    addon = _on_gpu_nodes("dcgm-exporter", {"image": image, "serviceMonitor": {"enabled": False}})
    return replace(addon, after=["nvidia-device-plugin"])


def _nvidia(target: Target) -> list[NvidiaGpu]:
    return list(filter(None, (nvidia_of(target.spec, group) for group in target.spec.groups())))


def _on_gpu_nodes(name: str, values: Json) -> Addon:
    placement = {
        "affinity": node_affinity(GPU_LABEL, "Exists"),
        "tolerations": [{"operator": "Exists"}],
        "runtimeClassName": "nvidia",
    }
    # Machines that still lack the driver are replaced only after the add-ons are in.
    return replace(charted(name, values | placement), wait=False)
