"""What a roll asks of AWS before a machine goes, and how it ends one."""

from collections.abc import Iterator

from botocore.exceptions import ClientError

from pulumi_kops import layout
from pulumi_kops.ops.access.account import ignoring, tags_of
from pulumi_kops.ops.access.connection import Connection
from pulumi_kops.ops.errors import OperationError
from pulumi_kops.ops.health.survey import Group, Machine, Surveyor

_LACKING = (".NotFound", ".Unavailable", "OptInRequired")


def refuse_unless_it_can_launch(cluster: Connection, group: Group) -> None:
    if obstacle := next(_launch_obstacles(cluster, group), None):
        raise OperationError(
            f"{group.name} could not replace its machines, so they stay: {obstacle}"
        )


def terminate(
    cluster: Connection, surveyor: Surveyor, machine: Machine, *, shrink: bool = False
) -> None:
    """Its Node is left to the cloud controller: a termination handler may still look for it."""
    surveyor.terminated.add(machine.id)
    if machine.standing != "detached" and layout.NODE_POOL_TAG not in tags_of(machine.instance):
        # Through its group, which first takes it out of its load balancers. That refuses one that
        # a launch hook holds, and one that it has lost meanwhile.
        with ignoring("ScalingActivityInProgress", "ValidationError"):
            cluster.aws.autoscaling.terminate_instance_in_auto_scaling_group(
                InstanceId=machine.id, ShouldDecrementDesiredCapacity=shrink
            )
            return
    with ignoring("InvalidInstanceID.NotFound"):
        cluster.aws.ec2.terminate_instances(InstanceIds=[machine.id])


def warm_machines(cluster: Connection, group: Group) -> set[str]:
    if "WarmPoolConfiguration" not in group.described:
        return set()
    pages = cluster.aws.autoscaling.get_paginator("describe_warm_pool").paginate(
        AutoScalingGroupName=group.aws_name
    )
    return {each["InstanceId"] for page in pages for each in page["Instances"]}


def _launch_obstacles(cluster: Connection, group: Group) -> Iterator[str]:
    ec2 = cluster.aws.ec2
    if not (template := group.template):
        yield "it has no launch template. Fix: run `pulumi up --refresh`."
        return
    if not group.may_launch:
        yield "its Launch process is suspended. Fix: take Launch out of suspendProcesses."
    if (image := template.data.get("ImageId", "")).startswith("ami-"):
        found = ec2.describe_images(
            Filters=[{"Name": "image-id", "Values": [image]}], IncludeDeprecated=True
        )
        if not any(each["State"] == "available" for each in found["Images"]):
            yield f"its image {image} is gone. Fix: set another, and run `pulumi up`."
    [interface, *_] = template.data.get("NetworkInterfaces") or [{}]
    subnet = group.described["VPCZoneIdentifier"].split(",")[0]
    try:
        ec2.run_instances(
            DryRun=True,
            MinCount=1,
            MaxCount=1,
            LaunchTemplate={"LaunchTemplateId": template.id, "Version": str(template.version)},
            NetworkInterfaces=[
                {"DeviceIndex": 0, "SubnetId": subnet, "Groups": interface.get("Groups", [])}
            ],
        )
    except ClientError as error:
        # Success is an error too. Other refusals may be of this caller, or of this way to ask.
        if error.response["Error"]["Code"].endswith(_LACKING):
            yield f"{error}. Fix: correct the spec, or run `pulumi up --refresh`."
