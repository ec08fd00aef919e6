"""A cluster's pod network and add-ons."""

import base64
from collections.abc import Mapping, Sequence

import pulumi
import pulumi_aws as aws
import pulumi_kubernetes as k8s

from pulumi_kops.addons import Provisioned, addons_of
from pulumi_kops.aws import names
from pulumi_kops.aws.instance_group import InstanceGroup
from pulumi_kops.aws.interruption import InterruptionQueue
from pulumi_kops.cluster.connectivity import Connectivity
from pulumi_kops.cluster.context import Context
from pulumi_kops.cluster.identities import Identities
from pulumi_kops.kube.addon import ClusterAddon
from pulumi_kops.spec.addons.manifests import download, extra_objects


class Addons:
    installed: dict[str, ClusterAddon]

    def __init__(
        self,
        context: Context,
        connectivity: Connectivity,
        identities: Identities,
        *,
        groups: Mapping[str, InstanceGroup],
        provider: k8s.Provider,
        ready: pulumi.Resource,
        after: Sequence[pulumi.Resource],
    ) -> None:
        """Nothing is uninstalled when `ready` goes too, so a dead cluster can be destroyed."""
        self._context, spec = context, context.spec
        provisioned = Provisioned(
            vpc_id=connectivity.network.vpc_id,
            hosted_zone_id=connectivity.hosted_zone_id,
            queue_url=self._queue_url(groups),
            role_arns={key: r.role_arn for key, r in identities.service_account_roles.items()},
            auto_scaling_group=lambda group: names.group_name(spec.name, group, "Node"),
        )
        self.installed = {}
        for addon in addons_of(spec, provisioned, extra_objects(spec, self._fetch)):
            before = [*after, *(self.installed[name] for name in addon.after)]
            self.installed[addon.name] = ClusterAddon(
                context.name(addon.name),
                {"addon": addon},
                context.child(providers=[provider], deleted_with=ready, depends_on=before),
            )

    def _queue_url(self, groups: Mapping[str, InstanceGroup]) -> pulumi.Output[str] | None:
        context, own = self._context, self._context.settings.node_termination_handler
        if not own.uses_queue:
            return None
        # The handler drains on every notice in its queue, so the rules choose the notices.
        events = {
            "ASGLifecycle": True,
            "InstanceStateChange": True,
            "InstanceScheduledChange": own.enable_scheduled_event_draining,
            "SpotInterruption": own.enable_spot_interruption_draining,
            "RebalanceRecommendation": own.enable_rebalance_draining,
        }
        # Not the control planes: a machine that waits for its drain keeps its etcd volumes.
        workers = (group.name for group in context.spec.groups("Node"))
        return InterruptionQueue(
            context.name("interruptions"),
            {
                **context.owned,
                "events": [event for event, wanted in events.items() if wanted],
                "groups": {name: groups[name].autoscaling_group_name for name in workers},
            },
            context.child(),
        ).url

    def _fetch(self, url: str) -> bytes:
        if not url.startswith("s3://"):
            return download(url)
        bucket, _, key = url.removeprefix("s3://").partition("/")
        options = pulumi.InvokeOptions(parent=self._context.parent)
        found = aws.s3.get_object(bucket=bucket, key=key, download_body="true", opts=options)
        return base64.b64decode(found.body_base64)
