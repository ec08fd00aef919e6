"""The kubelet."""

from pulumi_kops.node.contributions import Contributions
from pulumi_kops.node.settings import rendering
from pulumi_kops.spec import InstanceGroup, Spec
from pulumi_kops.spec.machine.layers import kubelet_of, labels_of, taints_of
from pulumi_kops.spec.values import seconds


def contribution(spec: Spec, group: InstanceGroup) -> Contributions:
    kubelet = kubelet_of(spec, group)
    config = rendering.configuration(kubelet)
    config["registerWithTaints"] = [taint._asdict() for taint in taints_of(spec, group)]
    if kubelet.shutdown_grace_period:
        # The critical pods' share cannot be more than the whole.
        share = min(kubelet.shutdown_grace_period, "10s", key=seconds)
        config.setdefault("shutdownGracePeriodCriticalPods", share)
    return Contributions(
        kubelet_config=config,
        kubelet_flags=rendering.flags(kubelet),
        node_labels=labels_of(spec, group) | spec.node_labels(group),
    )
