"""Whether EC2 would launch a group's machines from an image."""

from collections.abc import Iterable, Iterator

import pulumi
import pulumi_aws as aws

from pulumi_kops.aws import lookups
from pulumi_kops.errors import KopsError
from pulumi_kops.spec import InstanceGroupSpec
from pulumi_kops.spec.images import EC2_ARCHITECTURES
from pulumi_kops.spec.volumes import device_letters

_OTHER_TYPE = "Fix: change image or machineType."


def id_if_it_fits(
    parent: pulumi.Resource, name: str, image: "aws.ec2.GetAmiResult", spec: InstanceGroupSpec
) -> pulumi.Output[str]:
    def refuse(misfits: Iterable[str]) -> str:
        if said := [f"{name}: the image {image.name} {misfit}" for misfit in misfits]:
            raise KopsError("\n".join(said))
        return image.id

    needed = EC2_ARCHITECTURES[spec.architecture]
    if image.architecture != needed:
        refuse([f"is {image.architecture}, but {spec.machine_types[0]} is {needed}. {_OTHER_TYPE}"])
    refuse(_of_disks(image, spec))
    # Every Arm type boots by UEFI, and most other images boot either way.
    one_way = image.boot_mode in ("uefi", "legacy-bios") and needed == "x86_64"
    no_ena = image.ena_support is False
    return pulumi.Output.all(
        lookups.types_with(parent, "supported-boot-mode", image.boot_mode) if one_way else [],
        lookups.types_with(parent, "network-info.ena-support", "required") if no_ena else [],
    ).apply(lambda types: refuse(_of_types(image, spec, *types)))


def _of_types(
    image: "aws.ec2.GetAmiResult",
    spec: InstanceGroupSpec,
    bootable: list[str],
    needing_ena: list[str],
) -> Iterator[str]:
    for name in spec.launched_types:
        if bootable and name not in bootable:
            yield f"boots only by {image.boot_mode}, which {name} cannot. {_OTHER_TYPE}"
        if name in needing_ena:
            yield f"lacks the ENA network driver, which {name} needs. {_OTHER_TYPE}"


def _of_disks(image: "aws.ec2.GetAmiResult", spec: InstanceGroupSpec) -> Iterator[str]:
    root = image.root_device_name
    disks = {device_letters(root): ("rootVolumeSize", spec.root_disk.size)}
    for index, volume in enumerate(spec.volumes):
        if volume.device.removeprefix("/dev/") == root.removeprefix("/dev/"):
            yield f"has its root on {root}. Fix: give volumes[{index}] another device."
        disks.setdefault(device_letters(volume.device), (f"volumes[{index}].size", volume.size))
    for mapping in image.block_device_mappings or ():
        least = int((mapping.ebs or {}).get("volume_size") or 0)
        key, size = disks.get(device_letters(mapping.device_name), ("", least))
        if size < least:
            yield f"has {least} GiB, but {key} is {size}. Fix: write {least} or more."
