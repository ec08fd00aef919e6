"""What EC2 holds of a cluster, found by its tags."""

import base64
import gzip
import json
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pulumi_kops import layout
from pulumi_kops.agent import paths
from pulumi_kops.ops.access.account import Account, tags_of

if TYPE_CHECKING:
    from mypy_boto3_autoscaling.type_defs import AutoScalingGroupTypeDef
    from mypy_boto3_ec2.type_defs import FilterTypeDef, InstanceTypeDef, VolumeTypeDef

_GZIP = b"\x1f\x8b"
_BOOT_FILE = re.compile(rf'"path": "{re.escape(paths.BOOT)}",\s*"content": ("(?:[^"\\]|\\.)*")')
ALIVE = ["pending", "running", "stopping", "stopped"]


@dataclass(frozen=True)
class EtcdVolume:
    id: str
    etcd: str
    member: str
    zone: str
    size: int
    machine: str | None = None
    """The one that it is attached to."""


def unpacked(user_data: str) -> str:
    """As EC2 gives it: in base64, and compressed if it was large."""
    data = base64.b64decode(user_data)
    return (gzip.decompress(data) if data.startswith(_GZIP) else data).decode("latin-1")


def boot_file(user_data: str) -> Any:
    """What the agent is told first. None if the user data starts no agent."""
    found = _BOOT_FILE.search(unpacked(user_data))
    return json.loads(json.loads(found[1])) if found else None


def owned_by(cluster: str) -> "FilterTypeDef":
    return {"Name": f"tag:{layout.OWNERSHIP_TAG_PREFIX}{cluster}", "Values": ["owned"]}


def autoscaling_groups(aws: Account, cluster: str) -> list["AutoScalingGroupTypeDef"]:
    pages = aws.autoscaling.get_paginator("describe_auto_scaling_groups").paginate(
        Filters=[owned_by(cluster)], PaginationConfig={"PageSize": 100}
    )
    return [group for page in pages for group in page["AutoScalingGroups"]]


def instances(aws: Account, cluster: str, states: list[str] = ALIVE) -> list["InstanceTypeDef"]:
    pages = aws.ec2.get_paginator("describe_instances").paginate(
        Filters=[owned_by(cluster), {"Name": "instance-state-name", "Values": states}],
        PaginationConfig={"PageSize": 1000},
    )
    launches = (launch for page in pages for launch in page["Reservations"])
    return [instance for launch in launches for instance in launch["Instances"]]


def volumes(aws: Account, cluster: str, *filters: "FilterTypeDef") -> list["VolumeTypeDef"]:
    pages = aws.ec2.get_paginator("describe_volumes").paginate(
        Filters=[owned_by(cluster), *filters], PaginationConfig={"PageSize": 500}
    )
    return [volume for page in pages for volume in page["Volumes"]]


def etcd_volumes(aws: Account, cluster: str) -> list[EtcdVolume]:
    role = layout.role_tag("ControlPlane")
    return [
        EtcdVolume(
            id=volume["VolumeId"],
            etcd=key.removeprefix(layout.ETCD_TAG_PREFIX),
            member=value.partition("/")[0],
            zone=volume["AvailabilityZone"],
            size=volume["Size"],
            machine=next((use["InstanceId"] for use in volume.get("Attachments", [])), None),
        )
        for volume in volumes(aws, cluster, {"Name": f"tag:{role}", "Values": ["1"]})
        for key, value in tags_of(volume).items()
        if key.startswith(layout.ETCD_TAG_PREFIX)
    ]
