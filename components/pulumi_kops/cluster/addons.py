"""A cluster's cloud controller, pod network and add-ons."""

from collections.abc import Mapping
from typing import Any, cast

import pulumi
import pulumi_kubernetes as k8s

from pulumi_kops.addons import Provisioned, addons_of
from pulumi_kops.addons.controllers.cloud_controller import CloudController
from pulumi_kops.addons.interruptions import interruptions
from pulumi_kops.addons.logins import login_warnings
from pulumi_kops.aws import lookups, names
from pulumi_kops.aws.instance_group import InstanceGroup
from pulumi_kops.aws.interruption import InterruptionQueue
from pulumi_kops.cluster.connectivity import Connectivity
from pulumi_kops.cluster.context import Context
from pulumi_kops.cluster.identities import Identities
from pulumi_kops.kube.addon import ClusterAddon
from pulumi_kops.kube.cloud_controller import CloudControllerManager, CloudControllerManagerArgs


class Addons:
    cloud_controller: CloudControllerManager | None = None
    installed: dict[str, ClusterAddon]
    first: list[pulumi.Resource]
    """What all that are `installed` wait for."""

    def __init__(
        self,
        context: Context,
        connectivity: Connectivity,
        identities: Identities,
        *,
        groups: Mapping[str, InstanceGroup],
        provider: k8s.Provider,
        handle: pulumi.Output[dict[str, Any]],
        ready: pulumi.Resource,
    ) -> None:
        """Nothing is uninstalled when `ready` goes too, so a dead cluster can be destroyed."""
        self._context, spec = context, context.spec
        queue_url = self._queue_url(groups)
        provisioned = Provisioned(
            vpc_id=connectivity.network.vpc_id,
            hosted_zone_id=connectivity.hosted_zone_id,
            queue_url=queue_url,
            queue_name=queue_url and queue_url.apply(lambda _: names.queue_name(spec.name)),
            role_arns={key: r.role_arn for key, r in identities.service_account_roles.items()},
            default_tags=lookups.default_tags(context.parent),
            auto_scaling_group=lambda group: names.group_name(spec.name, group, "Node"),
        )
        addons = addons_of(spec, provisioned, context.own.objects)
        for warning in login_warnings(addons):
            pulumi.log.warn(warning, resource=context.parent)
        self.first, self.installed, kept = [], {}, list[str]()
        if takeover := context.takeover:
            options = context.child(depends_on=[ready])
            self.first = takeover.hand_over(context.prefix, handle, addons, options)
            kept = takeover.kept

        def after(*needed: pulumi.Resource) -> pulumi.ResourceOptions:
            before = [*self.first, *needed]
            return context.child(providers=[provider], deleted_with=ready, depends_on=before)

        if CloudController.name not in kept:
            args = CloudController(spec, provisioned).component_args()
            self.cloud_controller = CloudControllerManager(
                context.name("cloud-controller"), cast(CloudControllerManagerArgs, args), after()
            )
            self.first.append(self.cloud_controller)
        for addon in (each for each in addons if each.name not in kept):
            needed = (self.installed[name] for name in addon.after if name not in kept)
            self.installed[addon.name] = ClusterAddon(
                context.name(addon.name), {"addon": addon}, after(*needed)
            )

    def _queue_url(self, groups: Mapping[str, InstanceGroup]) -> pulumi.Output[str] | None:
        context = self._context
        if not (events := interruptions(context.spec)):
            return None
        # Not the control planes: a machine that waits for its drain keeps its etcd volumes.
        workers = [group.name for group in context.spec.groups("Node") if group.name in groups]
        held = workers if "ASGLifecycle" in events else []
        return InterruptionQueue(
            context.name("interruptions"),
            {
                **context.owned,
                "events": events,
                "groups": {name: groups[name].autoscaling_group_name for name in held},
            },
            context.child(),
        ).url
