"""Reads instances and volumes out of moto's backends."""

from collections.abc import Iterator
from typing import Any

from moto.core.models import DEFAULT_ACCOUNT_ID
from moto.ec2.models import ec2_backends

from pulumi_kops.sandbox.cloud.model import Instance, Volume


def in_use(backends: Any) -> list[Any]:
    """A service's backend in each region that has been used."""
    return list(backends[DEFAULT_ACCOUNT_ID].values())


def instances() -> Iterator[Instance]:
    for ec2 in in_use(ec2_backends):
        for instance in ec2.all_running_instances():
            interface = instance.nics[0]
            yield Instance(
                id=instance.id,
                region=ec2.region_name,
                zone=instance.availability_zone,
                type=instance.instance_type,
                image_id=instance.image_id,
                architecture=instance.architecture,
                subnet_id=instance.subnet_id,
                private_ip=interface.private_ip_address,
                public_ip=interface.public_ip,
                security_group_ids=[group.id for group in instance.dynamic_group_list],
                profile_arn=(instance.iam_instance_profile or {}).get("Arn"),
                tags=_tags(ec2, instance.id),
                user_data=str(instance.user_data or ""),
            )


def volumes() -> Iterator[Volume]:
    for ec2 in in_use(ec2_backends):
        for volume in ec2.volumes.values():
            holder = volume.attachment.instance.id if volume.attachment else None
            yield Volume(volume.id, ec2.region_name, _tags(ec2, volume.id), holder)


def _tags(ec2: Any, resource_id: str) -> dict[str, str]:
    return dict(ec2.tags.get(resource_id, {}))
