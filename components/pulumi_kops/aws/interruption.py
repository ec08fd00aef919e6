"""The queue from which the termination handler learns that a machine is about to go."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import pulumi
import pulumi_aws as aws

from pulumi_kops.aws import lookups
from pulumi_kops.aws.names import cut, queue_name
from pulumi_kops.aws.tags import OwnedArgs, owned
from pulumi_kops.component import Component, check_args, child_of
from pulumi_kops.iam import allow, document

_SECONDS = 300  # for which a notice is worth keeping, and a machine waits for its drain


def _pattern(source: str, detail_type: str, **rest: Any) -> str:
    return json.dumps({"source": [source], "detail-type": [detail_type], **rest})


EVENTS = {
    "ASGLifecycle": _pattern("aws.autoscaling", "EC2 Instance-terminate Lifecycle Action"),
    "InstanceScheduledChange": _pattern(
        "aws.health",
        "AWS Health Event",
        detail={"service": ["EC2"], "eventTypeCategory": ["scheduledChange"]},
    ),
    "InstanceStateChange": _pattern("aws.ec2", "EC2 Instance State-change Notification"),
    "RebalanceRecommendation": _pattern("aws.ec2", "EC2 Instance Rebalance Recommendation"),
    "SpotInterruption": _pattern("aws.ec2", "EC2 Spot Instance Interruption Warning"),
}


def rule_name(cluster: str, event: str) -> str:
    return f"{cut(cluster, 40)}-{event}"


def drain_hook_name(group: str) -> str:
    return cut(f"{group}-NTHLifecycleHook".replace(".", "-"), 255)


def wait_for_drain(
    name: str, group: str, autoscaling_group: pulumi.Input[str], opts: pulumi.ResourceOptions
) -> pulumi.Resource:
    return aws.autoscaling.LifecycleHook(
        name,
        name=drain_hook_name(group),
        autoscaling_group_name=autoscaling_group,
        lifecycle_transition="autoscaling:EC2_INSTANCE_TERMINATING",
        heartbeat_timeout=_SECONDS,
        default_result="CONTINUE",
        opts=opts,
    )


class InterruptionQueueArgs(OwnedArgs):
    events: Sequence[str]
    """Keys of `EVENTS`."""
    groups: Mapping[str, pulumi.Input[str]]
    """By instance group, the Auto Scaling groups whose machines wait to be drained."""


class InterruptionQueue(Component):
    url: pulumi.Output[str]

    def __init__(
        self, name: str, args: InterruptionQueueArgs, opts: pulumi.ResourceOptions | None = None
    ) -> None:
        check_args(name, InterruptionQueueArgs, args)
        super().__init__("InterruptionQueue", name, opts)
        cluster = args["cluster_name"]
        title = queue_name(cluster)
        queue = aws.sqs.Queue(
            f"{name}-queue",
            name=title,
            message_retention_seconds=_SECONDS,
            sqs_managed_sse_enabled=True,
            policy=self._policy(title, [rule_name(cluster, event) for event in EVENTS]),
            tags=owned(args, title),
            opts=child_of(self),
        )
        for event in args["events"]:
            rule = aws.cloudwatch.EventRule(
                f"{name}-{event}",
                name=rule_name(cluster, event),
                event_pattern=EVENTS[event],
                tags=owned(args, rule_name(cluster, event)),
                opts=child_of(self),
            )
            aws.cloudwatch.EventTarget(
                f"{name}-{event}",
                rule=rule.name,
                target_id="queue",
                arn=queue.arn,
                opts=child_of(self),
            )
        for group, autoscaling_group in args["groups"].items():
            wait_for_drain(f"{name}-{group}", group, autoscaling_group, child_of(self))
        self.url = queue.url
        self.register_outputs({"url": self.url})

    def _policy(self, queue: str, rules: Sequence[str]) -> pulumi.Output[str]:
        """Only the cluster's own rules may write: a notice makes the handler drain a node."""
        partition, region = lookups.partition(self), lookups.region(self)

        def policy(account: str) -> str:
            sources = [f"arn:{partition}:events:{region}:{account}:rule/{rule}" for rule in rules]
            statement = allow(
                "sqs",
                "SendMessage",
                [f"arn:{partition}:sqs:{region}:{account}:{queue}"],
                {"ArnEquals": {"aws:SourceArn": sources}},
            )
            return document([{**statement, "Principal": {"Service": "events.amazonaws.com"}}])

        return lookups.account_id(self).apply(policy)
