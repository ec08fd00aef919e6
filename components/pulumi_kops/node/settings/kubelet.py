"""The kubelet."""

import math

from pulumi_kops.agent.config import File
from pulumi_kops.node import rendering
from pulumi_kops.node.contributions import Contributions
from pulumi_kops.spec import InstanceGroup, Spec
from pulumi_kops.spec.addons.karpenter import UNREGISTERED
from pulumi_kops.spec.machine.layers import kubelet_of, labels_of, taints_of
from pulumi_kops.spec.values import seconds

# The kubelet asks logind for the time in 99-kubelet.conf, but unattended-upgrades' limit of 30s is
# in a file that sorts later. The kubelet would then stop no pod at all before a shutdown.
_LOGIND = "/etc/systemd/logind.conf.d/zz-kubelet.conf"
_LOGIND_SECONDS = 30


def contribution(spec: Spec, group: InstanceGroup) -> Contributions:
    kubelet = kubelet_of(spec, group)
    config = rendering.configuration(kubelet)
    taints = (*taints_of(spec, group), *([UNREGISTERED] if group.spec.by_karpenter else ()))
    config["registerWithTaints"] = [taint._asdict() for taint in taints]
    if kubelet.shutdown_grace_period:
        # The critical pods' share cannot be more than the whole.
        share = min(kubelet.shutdown_grace_period, "10s", key=seconds)
        config.setdefault("shutdownGracePeriodCriticalPods", share)
    delay = math.ceil(seconds(kubelet.shutdown_grace_period or "0"))
    logind = File(_LOGIND, f"[Login]\nInhibitDelayMaxSec={delay}\n")
    return Contributions(
        files=(logind,) if delay > _LOGIND_SECONDS else (),
        kubelet_config=config,
        kubelet_flags=rendering.flags(kubelet),
        node_labels=labels_of(spec, group) | spec.node_labels(group),
    )
