"""Finds what a cluster's machines and controllers have made, with its present tags."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from pulumi_kops import layout
from pulumi_kops.ops.access import inventory
from pulumi_kops.ops.access.account import tags_of
from pulumi_kops.ops.access.connection import Connection
from pulumi_kops.ops.balancers import balancers, classic_balancers, target_groups

Service = Literal["ec2", "elb", "elbv2"]

_DRIVERS_TAG = "ebs.csi.aws.com/cluster"
_SERVICE_TAG = "kubernetes.io/service-name"
_CLOUD_CONTROLLERS_GROUPS = "k8s-"  # how the names of its security groups begin


@dataclass(frozen=True)
class Resource:
    id: str
    tags: Mapping[str, str]
    group: str | None
    """None if a controller made it."""
    service: Service = "ec2"
    vpc: str | None = None
    """Known only of a machine."""


def machines(cluster: Connection) -> Iterator[Resource]:
    for instance in inventory.instances(cluster.aws, cluster.name):
        if group := (tags := tags_of(instance)).get(layout.GROUP_TAG):
            yield Resource(instance["InstanceId"], tags, group, vpc=instance.get("VpcId"))


def disks(cluster: Connection) -> Iterator[Resource]:
    """Not etcd's, which name a group too but are Pulumi's to tag."""
    for volume in inventory.volumes(cluster.aws, cluster.name):
        tags = tags_of(volume)
        if _DRIVERS_TAG in tags:
            yield Resource(volume["VolumeId"], tags, None)
        elif layout.GROUP_TAG in tags and not any(
            key.startswith(layout.ETCD_TAG_PREFIX) for key in tags
        ):
            yield Resource(volume["VolumeId"], tags, tags[layout.GROUP_TAG])


def interfaces(cluster: Connection) -> Iterator[Resource]:
    """Those that a pod network makes have the cluster's name, but no tag of ownership."""
    pages = cluster.aws.ec2.get_paginator("describe_network_interfaces").paginate(
        Filters=[{"Name": f"tag:{layout.CLUSTER_TAG}", "Values": [cluster.name]}],
        PaginationConfig={"PageSize": 1000},
    )
    for interface in pages.build_full_result()["NetworkInterfaces"]:
        tags = tags_of(interface, "TagSet")
        yield Resource(interface["NetworkInterfaceId"], tags, tags.get(layout.GROUP_TAG))


def snapshots(cluster: Connection) -> Iterator[Resource]:
    pages = cluster.aws.ec2.get_paginator("describe_snapshots").paginate(
        OwnerIds=["self"],
        Filters=[inventory.owned_by(cluster.name)],
        PaginationConfig={"PageSize": 1000},
    )
    for snapshot in pages.build_full_result()["Snapshots"]:
        if "CSIVolumeSnapshotName" in (tags := tags_of(snapshot)):  # not a backup tool's copy
            yield Resource(snapshot["SnapshotId"], tags, None)


def of_services(cluster: Connection, vpcs: Collection[str]) -> Iterator[Resource]:
    """The cloud controller's load balancers, target groups and security groups.

    Not the load balancer controller's, which keeps their tags itself and deletes all others.
    """
    aws, ownership = cluster.aws, layout.OWNERSHIP_TAG_PREFIX + cluster.name
    found = [
        *(Resource(each.id, each.tags, None, "elb") for each in classic_balancers(aws, vpcs)),
        *(Resource(each.id, each.tags, None, "elbv2") for each in balancers(aws, vpcs)),
        *(Resource(each.id, each.tags, None, "elbv2") for each in target_groups(aws, vpcs)),
    ]
    yield from (e for e in found if _SERVICE_TAG in e.tags and e.tags.get(ownership) == "owned")
    pages = aws.ec2.get_paginator("describe_security_groups").paginate(
        Filters=[inventory.owned_by(cluster.name)], PaginationConfig={"PageSize": 1000}
    )
    for group in pages.build_full_result()["SecurityGroups"]:
        if group["GroupName"].startswith(_CLOUD_CONTROLLERS_GROUPS):
            yield Resource(group["GroupId"], tags_of(group), None)
