"""Removes what a cluster made for itself, which Pulumi does not know and which blocks the VPC."""

import ipaddress
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

from botocore.exceptions import ClientError

from pulumi_kops import layout
from pulumi_kops.ops.access import inventory
from pulumi_kops.ops.access.account import tags_of
from pulumi_kops.ops.access.connection import Connection
from pulumi_kops.ops.access.handle import Stored
from pulumi_kops.ops.access.waiting import wait_until_none
from pulumi_kops.ops.balancers import Tagged, balancers, classic_balancers, target_groups
from pulumi_kops.ops.errors import OperationError
from pulumi_kops.ops.sweep.records import Zone, title

# How the load balancer controller and the VPC CNI say that a cluster owns something
_CONTROLLER_TAGS = ("elbv2.k8s.aws/cluster", "cluster.k8s.amazonaws.com/name")
_STACK_TAG = "aws:cloudformation:stack-id"
_PAGE = 100  # the most that route tables allow; without a size, EC2 does not page at all
_LASTING_REFUSALS = ("AccessDenied", "UnauthorizedOperation", "OperationNotPermitted")


class SweepScope(Stored):
    vpc_id: str
    security_group_ids: tuple[str, ...] = ()
    """Those that Pulumi deletes itself, or that are the user's."""
    pod_cidr: str | None = None
    hosted_zone_id: str | None = None
    delete_volumes: bool = False


@dataclass(frozen=True)
class Leftover:
    title: str
    remove: Callable[[], object]


def sweep(cluster: Connection, scope: SweepScope) -> None:
    """Needs no Kubernetes API."""
    aws, timeout = cluster.aws, cluster.settings.health_timeout

    def groups_left() -> list[str]:
        groups = inventory.autoscaling_groups(aws, cluster.name)
        return [f"Auto Scaling group {g['AutoScalingGroupName']} still exists" for g in groups]

    # While machines run, the cluster needs these things, and its controllers would remake them.
    wait_until_none(cluster, f"the machines of {cluster.name} to be gone", groups_left, timeout)
    finder = _Finder(cluster, scope)
    stages = [
        finder.machines,
        finder.launch_templates,
        finder.balancers,
        finder.target_groups,
        finder.interfaces,
        finder.security_groups,
        finder.routes,
        finder.records,
        finder.subnet_tags,
    ]
    for record in zone.doubtful() if (zone := finder.zone()) else []:
        cluster.say(f"keeping {title(record)}, which may be this cluster's or another's")
    for find in stages + ([finder.volumes] if scope.delete_volumes else []):
        goal = f"leftover {find.__name__.replace('_', ' ')} to go"
        _remove_all(cluster, goal, find)
    for kept in [] if scope.delete_volumes else finder.volumes():
        cluster.say(f"keeping {kept.title}; delete it yourself when its data is no longer needed")


def _remove_all(cluster: Connection, goal: str, find: Callable[[], Iterator[Leftover]]) -> None:
    """Retries a refused removal: AWS takes a while to see that nothing uses a resource."""
    asked: set[str] = set()

    def obstacles() -> list[str]:
        refused = {}
        for leftover in [each for each in find() if each.title not in asked]:
            try:
                leftover.remove()
            except ClientError as error:
                if error.response["Error"]["Code"] in _LASTING_REFUSALS:
                    raise OperationError(f"cannot remove {leftover.title}: {error}") from error
                refused[leftover.title] = str(error)
            else:
                asked.add(leftover.title)
                cluster.say(f"removed {leftover.title}")
        return [f"{each.title}: {refused.get(each.title, 'not gone yet')}" for each in find()]

    wait_until_none(cluster, goal, obstacles, cluster.settings.health_timeout)


class _Finder:
    def __init__(self, cluster: Connection, scope: SweepScope) -> None:
        self._name, self._aws, self._scope = cluster.name, cluster.aws, scope
        self._ec2 = cluster.aws.ec2
        self._ownership = layout.OWNERSHIP_TAG_PREFIX + cluster.name

    def machines(self) -> Iterator[Leftover]:
        """Those that a roll detached, or that a controller launched."""
        for each in inventory.instances(self._aws, self._name, [*inventory.ALIVE, "shutting-down"]):
            if each.get("VpcId") == self._scope.vpc_id:
                remove = partial(self._ec2.terminate_instances, InstanceIds=[each["InstanceId"]])
                yield Leftover(f"machine {each['InstanceId']}", remove)

    def launch_templates(self) -> Iterator[Leftover]:
        """Karpenter's, which it deletes only while it runs."""
        pages = self._ec2.get_paginator("describe_launch_templates").paginate(
            Filters=[inventory.owned_by(self._name)], PaginationConfig={"PageSize": _PAGE}
        )
        for each in pages.build_full_result()["LaunchTemplates"]:
            if layout.NODE_POOL_TAG in tags_of(each):
                id_ = each["LaunchTemplateId"]
                remove = partial(self._ec2.delete_launch_template, LaunchTemplateId=id_)
                yield Leftover(f"launch template {id_}", remove)

    def balancers(self) -> Iterator[Leftover]:
        elb, elbv2, vpcs = self._aws.elb, self._aws.elbv2, [self._scope.vpc_id]
        for name in self._owned(classic_balancers(self._aws, vpcs)):
            remove = partial(elb.delete_load_balancer, LoadBalancerName=name)
            yield Leftover(f"load balancer {name}", remove)
        for arn in self._owned(balancers(self._aws, vpcs)):
            yield Leftover(
                f"load balancer {arn}", partial(elbv2.delete_load_balancer, LoadBalancerArn=arn)
            )

    def target_groups(self) -> Iterator[Leftover]:
        for arn in self._owned(target_groups(self._aws, [self._scope.vpc_id])):
            remove = partial(self._aws.elbv2.delete_target_group, TargetGroupArn=arn)
            yield Leftover(f"target group {arn}", remove)

    def interfaces(self) -> Iterator[Leftover]:
        for each in self._in_vpc("describe_network_interfaces", "NetworkInterfaces"):
            id_ = each["NetworkInterfaceId"]
            if each["Status"] == "available" and self._owns(tags_of(each, "TagSet")):
                remove = partial(self._ec2.delete_network_interface, NetworkInterfaceId=id_)
                yield Leftover(f"network interface {id_}", remove)

    def security_groups(self) -> Iterator[Leftover]:
        groups = self._in_vpc("describe_security_groups", "SecurityGroups")
        kept = set(self._scope.security_group_ids)
        owned = {each["GroupId"] for each in groups if self._owns(tags_of(each))}
        tagged = {each["GroupId"] for each in groups if self._ownership in tags_of(each)}
        ours = [each for each in groups if each["GroupId"] in owned | tagged | kept]
        for id_ in sorted(owned - kept):
            yield Leftover(f"security group {id_}", partial(self._delete_group, id_, ours))

    def routes(self) -> Iterator[Leftover]:
        """Routes have no tags. Ours are in the cluster's tables, and led to its pods."""
        if not self._scope.pod_cidr:
            return
        pods = ipaddress.ip_network(self._scope.pod_cidr)
        ended = inventory.instances(self._aws, self._name, ["terminated"])
        gone = {each["InstanceId"] for each in ended}
        for table in self._in_vpc("describe_route_tables", "RouteTables"):
            for route in table["Routes"] if self._ownership in tags_of(table) else []:
                dead = route.get("State") == "blackhole" or route.get("InstanceId") in gone
                cidr, id_ = route.get("DestinationCidrBlock"), table["RouteTableId"]
                if dead and cidr and _within(cidr, pods):
                    remove = partial(
                        self._ec2.delete_route, RouteTableId=id_, DestinationCidrBlock=cidr
                    )
                    yield Leftover(f"route to {cidr} in {id_}", remove)

    def records(self) -> Iterator[Leftover]:
        if zone := self.zone():
            for record in zone.owned():
                yield Leftover(title(record), partial(zone.delete, record))

    def zone(self) -> Zone | None:
        id_ = self._scope.hosted_zone_id
        return Zone(self._aws, id_, self._name) if id_ else None

    def subnet_tags(self) -> Iterator[Leftover]:
        """Those that clusters added to a shared subnet, once no other cluster is left in it."""
        for subnet in self._in_vpc("describe_subnets", "Subnets"):
            id_, tags = subnet["SubnetId"], tags_of(subnet)
            users = {key for key in tags if key.startswith(layout.OWNERSHIP_TAG_PREFIX)}
            added = tags.get(layout.ADDED_TAGS_PREFIX + self._name, "").split()
            for key in tags.keys() & added if users <= {self._ownership} else ():
                remove = partial(self._ec2.delete_tags, Resources=[id_], Tags=[{"Key": key}])
                yield Leftover(f"tag {key} of {id_}", remove)

    def volumes(self) -> Iterator[Leftover]:
        """Persistent volumes. etcd's are Pulumi's, and a machine's own go with it."""
        for each in inventory.volumes(self._aws, self._name):
            tags = tags_of(each)
            is_etcd = any(key.startswith(layout.ETCD_TAG_PREFIX) for key in tags)
            going = any(use.get("DeleteOnTermination") for use in each["Attachments"])
            if not is_etcd and not going and each["State"] != "deleted":
                claim = tags.get("kubernetes.io/created-for/pvc/name")
                title = (
                    f"volume {each['VolumeId']} ({each['Size']} GiB{f', {claim}' if claim else ''})"
                )
                yield Leftover(title, partial(self._ec2.delete_volume, VolumeId=each["VolumeId"]))

    def _delete_group(self, id_: str, ours: list[Any]) -> None:
        """First revokes the rules that refer to it, but only those in the cluster's groups."""
        revokes = {
            "IpPermissions": self._ec2.revoke_security_group_ingress,
            "IpPermissionsEgress": self._ec2.revoke_security_group_egress,
        }
        for group in ours:
            for side, revoke in revokes.items():
                rules: list[Any] = [
                    {key: rule[key] for key in ("IpProtocol", "FromPort", "ToPort") if key in rule}
                    | {"UserIdGroupPairs": [{"GroupId": id_}]}
                    for rule in group.get(side, [])
                    if any(pair["GroupId"] == id_ for pair in rule.get("UserIdGroupPairs", []))
                ]
                if rules:
                    revoke(GroupId=group["GroupId"], IpPermissions=rules)
        self._ec2.delete_security_group(GroupId=id_)

    def _owns(self, tags: Mapping[str, str]) -> bool:
        if layout.LOAD_BALANCER_TAG in tags or _STACK_TAG in tags:  # Pulumi's or CloudFormation's
            return False
        if self._ownership in tags:
            return tags[self._ownership] == "owned"
        return any(tags.get(key) == self._name for key in _CONTROLLER_TAGS)

    def _owned(self, found: Iterable[Tagged]) -> list[str]:
        return [each.id for each in found if self._owns(each.tags)]

    def _in_vpc(self, call: str, key: str) -> list[Any]:
        pages = self._ec2.get_paginator(cast(Any, call)).paginate(
            Filters=[{"Name": "vpc-id", "Values": [self._scope.vpc_id]}],
            PaginationConfig={"PageSize": _PAGE},
        )
        return list(pages.build_full_result()[key])


def _within(cidr: str, outer: ipaddress.IPv4Network | ipaddress.IPv6Network) -> bool:
    inner = ipaddress.ip_network(cidr)
    return inner.network_address in outer and inner.broadcast_address in outer
