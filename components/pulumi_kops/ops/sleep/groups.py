"""The machines and Auto Scaling groups that sleep with a cluster, whoever declares them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from pulumi_kops import layout
from pulumi_kops.ops.access import inventory
from pulumi_kops.ops.access.account import tags_of
from pulumi_kops.ops.access.connection import Connection
from pulumi_kops.ops.health.survey import Machine, Survey
from pulumi_kops.ops.sleep.journal import Size


@dataclass(frozen=True)
class Scaled:
    """An Auto Scaling group."""

    aws_name: str
    name: str | None
    """Its name in the spec; None if something else declares it."""
    role: str
    size: Size
    on_demand_base: int
    """AWS refuses a MaxSize below this. It starts no machine by itself."""

    def held_at(self, desired: int) -> Size:
        return Size(0, max(desired, self.on_demand_base), desired)


def scaled_groups(cluster: Connection) -> list[Scaled]:
    return [_scaled(cluster, g) for g in inventory.autoscaling_groups(cluster.aws, cluster.name)]


def _scaled(cluster: Connection, group: Any) -> Scaled:
    tags = tags_of(group)
    name = tags.get(layout.GROUP_TAG, "")
    own = None if layout.NODE_GROUP_TAG in tags else cluster.settings.groups.get(name)
    shares = group.get("MixedInstancesPolicy", {}).get("InstancesDistribution", {})
    return Scaled(
        aws_name=group["AutoScalingGroupName"],
        name=name if own else None,
        role=own.role if own else "Node",
        size=Size(group["MinSize"], group["MaxSize"], group["DesiredCapacity"]),
        on_demand_base=shares.get("OnDemandBaseCapacity", 0),
    )


def resize(cluster: Connection, group: Scaled, size: Size) -> None:
    if size != group.size:
        cluster.aws.autoscaling.update_auto_scaling_group(
            AutoScalingGroupName=group.aws_name,
            MinSize=size.least,
            MaxSize=size.most,
            DesiredCapacity=size.desired,
        )


def sleepers(survey: Survey) -> list[Machine]:
    """The machines to end: all but those in a warm pool and those that nothing would restart."""
    return [
        m
        for m in _every(survey)
        if m.standing != "outside" or layout.NODE_POOL_TAG in tags_of(m.instance)
    ]


def workers(survey: Survey) -> list[Machine]:
    return [machine for machine in sleepers(survey) if machine.role == "Node"]


def left_running(survey: Survey) -> list[Machine]:
    going = {machine.id for machine in sleepers(survey)}
    running = (m for m in _every(survey) if m.instance["State"]["Name"] == "running")
    return [machine for machine in running if machine.id not in going]


def _every(survey: Survey) -> Iterable[Machine]:
    others = (machine for group in survey.others.values() for machine in group.machines)
    return (*survey.machines(), *others, *survey.strays)
