"""What is installed into the cluster, as mixins of the cluster's and a group's spec."""

from typing import ClassVar

from pulumi_kops.spec.addons.cloud import CloudConfig, CloudControllerManager
from pulumi_kops.spec.addons.networking import Networking
from pulumi_kops.spec.base import Model
from pulumi_kops.spec.states import Implied, States, Unsupported, equals, unsupported

# Importing a module registers its rules.
RULE_MODULES: tuple[str, ...] = (f"{__name__}.rules",)


class AddonSettings(Model):
    networking: Networking = Networking.empty()
    cloud_controller_manager: CloudControllerManager = CloudControllerManager.empty()
    cloud_config: CloudConfig = CloudConfig.empty()

    states: ClassVar[States] = unsupported(
        "addons awsLoadBalancerController certManager clusterAutoscaler externalDns karpenter "
        "kubeDNS metricsServer nodeProblemDetector nodeTerminationHandler podIdentityWebhook "
        "snapshotController"
    )


class GroupAddonSettings(Model):
    states: ClassVar[States] = {
        "manager": (
            Implied("every group is an Auto Scaling group", when=equals("CloudGroup")),
            Unsupported("Karpenter is known but unsupported", plannable=False),
        ),
        **unsupported("autoscale autoscalePriority"),
    }
