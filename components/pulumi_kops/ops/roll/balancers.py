"""The load balancers in front of a group."""

from collections.abc import Iterator, Sequence

from pulumi_kops.ops.access.account import ignoring
from pulumi_kops.ops.access.connection import Connection
from pulumi_kops.ops.balancers import target_health
from pulumi_kops.ops.health.survey import Group, Machine

# The machine has ended, or somebody has deleted the balancer.
_GONE = ("InvalidTarget", "InvalidInstance", "TargetGroupNotFound", "LoadBalancerNotFound")


def has_any(group: Group) -> bool:
    return bool(group.described.get("TargetGroupARNs") or group.described.get("LoadBalancerNames"))


def needing(cluster: Connection, group: Group, leaving: Sequence[Machine]) -> list[str]:
    """Those of the group's load balancers that have no successors for these machines yet."""
    going = {machine.id for machine in leaving}
    staying = {machine.id for machine in group.machines if machine.in_service} - going
    return [
        f"{balancer} does not send traffic to the new machines yet"
        for balancer, states in _states(cluster, group)
        if "healthy" in map(states.get, going)
        if "healthy" not in (others := {states.get(id_, "initial") for id_ in staying})
        or "initial" in others
    ]


def not_yet_using_others(cluster: Connection, group: Group, leaving: Machine) -> list[str]:
    """Those whose only healthy target is this machine, while they still try out another."""
    with ignoring(*_GONE):
        return [
            f"{balancer} does not send traffic to the new machines yet"
            for balancer, states in _states(cluster, group)
            if states.pop(leaving.id, None) == "healthy"
            if "healthy" not in states.values() and "initial" in states.values()
        ]
    return []


def deregister(cluster: Connection, group: Group, machine: Machine) -> None:
    """The balancers send it no new connections. It stays in its group."""
    aws = cluster.aws
    for arn in group.described.get("TargetGroupARNs", []):
        with ignoring(*_GONE):
            aws.elbv2.deregister_targets(TargetGroupArn=arn, Targets=[{"Id": machine.id}])
    for name in group.described.get("LoadBalancerNames", []):
        with ignoring(*_GONE):
            aws.elb.deregister_instances_from_load_balancer(
                LoadBalancerName=name, Instances=[{"InstanceId": machine.id}]
            )


def register(cluster: Connection, group: Group, machine: Machine) -> None:
    aws = cluster.aws
    for arn in group.described.get("TargetGroupARNs", []):
        with ignoring(*_GONE):
            aws.elbv2.register_targets(TargetGroupArn=arn, Targets=[{"Id": machine.id}])
    for name in group.described.get("LoadBalancerNames", []):
        with ignoring(*_GONE):
            aws.elb.register_instances_with_load_balancer(
                LoadBalancerName=name, Instances=[{"InstanceId": machine.id}]
            )


def _states(cluster: Connection, group: Group) -> Iterator[tuple[str, dict[str, str]]]:
    aws = cluster.aws
    for arn in group.described.get("TargetGroupARNs", []):
        yield arn, target_health(aws, arn)
    for name in group.described.get("LoadBalancerNames", []):
        states = aws.elb.describe_instance_health(LoadBalancerName=name)["InstanceStates"]
        words = {"InService": "healthy", "Unknown": "initial"}
        yield name, {each["InstanceId"]: words.get(each["State"], "unhealthy") for each in states}
