"""Chooses a spec's add-ons, and orders them so that none waits for a later one."""

from collections.abc import Sequence
from dataclasses import replace

from pulumi_kops.addons import credentials, monitoring, networks, routed, scaling, storage, traffic
from pulumi_kops.addons.calico import calico
from pulumi_kops.addons.cilium import cilium
from pulumi_kops.addons.model import Addon, Manifest, Provisioned
from pulumi_kops.addons.node_local_dns import node_local_dns
from pulumi_kops.addons.target import Target
from pulumi_kops.spec import Spec

_CERT_MANAGER = "cert-manager"
_POD_NETWORKS = {
    "amazonvpc": networks.amazonvpc,
    "calico": calico,
    "cilium": cilium,
    "flannel": networks.flannel,
    "kindnet": routed.kindnet,
    "kuberouter": routed.kuberouter,
}
# Each comes after those that it names.
_ON_THE_NETWORK = (
    credentials.cert_manager,
    credentials.pod_identity_webhook,
    storage.storage_class,
    storage.snapshot_controller,
    storage.ebs_csi_driver,
    scaling.cluster_autoscaler,
    scaling.termination_handler,
    traffic.load_balancer_controller,
    traffic.external_dns,
    monitoring.metrics_server,
    monitoring.node_problem_detector,
    monitoring.nvidia_device_plugin,
    monitoring.dcgm_exporter,
)


def addons_of(spec: Spec, provisioned: Provisioned, own: Sequence[Manifest] = ()) -> list[Addon]:
    """Each follows those in its `after`. `own` are the user's objects."""
    target = Target(spec, provisioned)
    addons = _built_in(target)
    if target.settings.networking.needs_own_objects:
        # No pod runs until the user's objects are in, or something that we do not know of.
        awaited = _CERT_MANAGER if credentials.is_awaited(target) else None
        addons = [replace(addon, wait=addon.name == awaited) for addon in addons]
    if own:
        addons = _with_own(target, addons, own)
    present = {addon.name for addon in addons}
    return [replace(a, after=[name for name in a.after if name in present]) for a in addons]


def _built_in(target: Target) -> list[Addon]:
    network = _POD_NETWORKS.get(target.spec.pod_network)
    base = list(filter(None, (network and network(target), node_local_dns(target))))
    others = filter(None, (make(target) for make in _ON_THE_NETWORK))
    first = [addon.name for addon in base]
    return [*base, *(replace(addon, after=[*first, *addon.after]) for addon in others)]


def _with_own(target: Target, addons: list[Addon], own: Sequence[Manifest]) -> list[Addon]:
    """They come last, unless they may hold the pod network or cert-manager."""
    unmanaged = not target.settings.cert_manager.managed
    late = [addon for addon in addons if unmanaged and _CERT_MANAGER in addon.after]
    early = [addon for addon in addons if addon not in late]
    after = [] if target.settings.networking.needs_own_objects else [a.name for a in early]
    objects = Addon("objects", objects=own, wait=False, after=after)
    return [*early, objects, *(replace(a, after=[*a.after, objects.name]) for a in late)]
