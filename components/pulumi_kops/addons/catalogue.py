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
    network = _POD_NETWORKS.get(spec.pod_network)
    base = list(filter(None, (network and network(target), node_local_dns(target))))
    others = list(filter(None, (make(target) for make in _ON_THE_NETWORK)))
    present, first = {addon.name for addon in others}, [addon.name for addon in base]
    addons = base + [
        replace(addon, after=[*first, *(name for name in addon.after if name in present)])
        for addon in others
    ]
    before_own = [addon.name for addon in addons]
    if target.settings.networking.needs_own_objects:
        # No pod runs until the user's objects are in, or something that we do not know of.
        awaited = "cert-manager" if credentials.is_awaited(target) else None
        addons = [replace(addon, wait=addon.name == awaited) for addon in addons]
        before_own = []
    return [*addons, Addon("objects", objects=own, wait=False, after=before_own)] if own else addons
