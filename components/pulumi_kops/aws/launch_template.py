"""What each machine of a group is launched with."""

import base64
from collections.abc import Mapping, Sequence
from typing import Any, NotRequired

import pulumi
from pulumi_aws import ec2

from pulumi_kops.aws import lookups, purchasing
from pulumi_kops.aws.names import cut
from pulumi_kops.aws.tags import OwnedArgs, Tags
from pulumi_kops.component import child_of
from pulumi_kops.errors import KopsError
from pulumi_kops.node.user_data import LIMIT as USER_DATA_LIMIT
from pulumi_kops.spec import InstanceGroupSpec
from pulumi_kops.spec.volumes import Disk


class MachineArgs(OwnedArgs):
    spec: InstanceGroupSpec
    security_group_ids: NotRequired[Sequence[pulumi.Input[str]]]
    instance_profile_arn: NotRequired[pulumi.Input[str] | None]
    key_name: NotRequired[pulumi.Input[str] | None]
    user_data: NotRequired[pulumi.Input[str] | pulumi.Input[bytes] | None]
    ipv6: NotRequired[bool]
    """Give each machine an IPv6 address; the subnets must have a range."""
    machine_tags: NotRequired[Mapping[str, pulumi.Input[str]]]
    """Tags that a machine gets from its launch template, and so keeps when the group changes."""


def launch_template(
    parent: pulumi.Resource,
    name: str,
    args: MachineArgs,
    *,
    title: str,
    tags: Tags,
    image_id: pulumi.Input[str],
    root_device: pulumi.Input[str],
    description: pulumi.Input[str],
) -> "ec2.LaunchTemplate":
    spec = args["spec"]
    interface: ec2.LaunchTemplateNetworkInterfaceArgsDict = {
        "associate_public_ip_address": _word(spec.associate_public_ip),
        "delete_on_termination": "true",
        "ipv6_address_count": 1 if args.get("ipv6") else None,
        "security_groups": [*args.get("security_group_ids", ()), *spec.additional_security_groups],
    }
    return ec2.LaunchTemplate(
        f"{name}-template",
        name=_name_with_disk_types(title, spec),
        description=description,
        update_default_version=True,
        image_id=image_id,
        instance_type=spec.machine_types[0],
        key_name=args.get("key_name"),
        user_data=_encoded(name, args.get("user_data")),
        iam_instance_profile=_profile(args),
        block_device_mappings=[
            _device(parent, root_device, spec.root_disk, delete=True),
            *(
                _device(parent, each.device, each.disk, delete=each.delete_on_termination)
                for each in spec.volumes
            ),
        ],
        ebs_optimized=_word(spec.root_volume_optimization),
        network_interfaces=[interface],
        metadata_options={
            "http_endpoint": "enabled",
            "http_tokens": spec.instance_metadata.http_tokens,
            "http_put_response_hop_limit": spec.instance_metadata.http_put_response_hop_limit,
            "http_protocol_ipv6": "enabled" if args.get("ipv6") else "disabled",
            # With tags in the metadata, EC2 refuses every tag key that has a slash.
            "instance_metadata_tags": "disabled",
        },
        monitoring={"enabled": spec.detailed_instance_monitoring},
        credit_specification={"cpu_credits": spec.cpu_credits} if spec.cpu_credits else None,
        placement={"tenancy": spec.tenancy} if spec.tenancy else None,
        instance_market_options=purchasing.market_options(spec),
        tag_specifications=[
            {"resource_type": "instance", "tags": {**tags, **args.get("machine_tags", {})}},
            {"resource_type": "volume", "tags": tags},
            {"resource_type": "network-interface", "tags": tags},
        ],
        tags=tags,
        opts=child_of(parent),
    )


def _name_with_disk_types(title: str, spec: InstanceGroupSpec) -> str:
    """So that another type of disk makes a new template.

    In an update the provider keeps a disk's old IOPS and throughput, and EC2 launches nothing
    with a figure that the disk's type does not take.
    """
    types = [spec.root_disk.type, *(each.type for each in spec.volumes)]
    return cut(title if set(types) == {"gp3"} else "-".join([title, *types]), 125)


def _encoded(name: str, user_data: Any) -> pulumi.Output[str] | None:
    def encode(known: str | bytes) -> str:
        data = known.encode() if isinstance(known, str) else known
        if len(data) > USER_DATA_LIMIT:
            raise KopsError(
                f"{name}: 'user_data' has {len(data)} bytes; EC2 takes {USER_DATA_LIMIT}. "
                "Fix: compress it with gzip, or have it fetch the rest."
            )
        return base64.b64encode(data).decode()

    return None if user_data is None else pulumi.Output.from_input(user_data).apply(encode)


def _profile(args: MachineArgs) -> "ec2.LaunchTemplateIamInstanceProfileArgs | None":
    if existing := args["spec"].iam.profile:
        return ec2.LaunchTemplateIamInstanceProfileArgs(name=existing.rpartition("/")[2])
    arn = args.get("instance_profile_arn")
    return None if arn is None else ec2.LaunchTemplateIamInstanceProfileArgs(arn=arn)


def _device(
    parent: pulumi.Resource, name: pulumi.Input[str], disk: Disk, *, delete: bool
) -> "ec2.LaunchTemplateBlockDeviceMappingArgs":
    return ec2.LaunchTemplateBlockDeviceMappingArgs(
        device_name=name,
        ebs=ec2.LaunchTemplateBlockDeviceMappingEbsArgs(
            volume_type=disk.type,
            volume_size=disk.size,
            iops=disk.iops,
            throughput=disk.throughput,
            encrypted=_word(disk.encrypted),
            kms_key_id=lookups.key_arn(parent, disk.key),
            delete_on_termination=_word(delete),
        ),
    )


def _word(flag: bool | None) -> str | None:
    """Launch templates take their switches as text, to tell `false` from unset."""
    return None if flag is None else str(flag).lower()
