"""Finding a volume's block device, formatting it only if it is blank, and mounting it."""

import array
import fcntl
import os
import struct
import zlib
from pathlib import Path

from pulumi_kops.agent import disk, paths
from pulumi_kops.agent.config import Mount
from pulumi_kops.agent.errors import Fatal, Waiting
from pulumi_kops.agent.log import say
from pulumi_kops.agent.process import run

_BLOCK = 4096
_NVME_ADMIN_COMMAND = 0xC0484E41
_NVME_IDENTIFY = 0x06
_EBS_DEVICE_NAME = slice(3072, 3104)  # in the vendor's part of a controller's identity


def of_volume(volume_id: str, attached_as: str, root: Path = Path("/")) -> Path:
    """On Nitro the name that a volume was attached as means nothing, but its id is the serial."""
    for serial in root.glob("sys/block/nvme*/device/serial"):
        if serial.read_text().strip() == volume_id.replace("-", ""):
            device = root / "dev" / serial.parent.parent.name
            break
    else:
        device = root / attached_as.lstrip("/")
    if not device.exists():
        raise Waiting(f"{volume_id} is attached, but its device has not appeared")
    return device


def of_launch_template(name: str) -> Path:
    letters = _letters(name)
    for device in map(Path, (name, f"/dev/xvd{letters}")):
        if device.exists():
            return device
    for device in Path("/dev").glob("nvme*n1"):
        if _letters(_mapped_name(device)) == letters:
            return device
    raise Waiting(f"the device {name} has not appeared")


def _letters(name: str) -> str:
    return name.removeprefix("/dev/").removeprefix("xvd").removeprefix("sd")


def _mapped_name(device: Path) -> str:
    identity = array.array("B", bytes(_BLOCK))
    address = identity.buffer_info()[0]
    # struct nvme_admin_cmd: opcode, addr, data_len and cdw10, where 1 asks for the controller
    command = struct.pack("=B23xQ4xII28x", _NVME_IDENTIFY, address, _BLOCK, 1)
    with device.open("rb") as file:
        fcntl.ioctl(file, _NVME_ADMIN_COMMAND, command)
    return identity.tobytes()[_EBS_DEVICE_NAME].decode(errors="replace").strip(" \0")


def is_blank(device: Path) -> bool:
    """A new EBS volume reads as zeros or, when encrypted, as noise. Data has more structure.

    `blkid` finding nothing is not enough: it says the same of a damaged file system.
    """
    with device.open("rb") as file:
        blocks = [file.read(_BLOCK) for _ in range(256)]
    if len(blocks[-1]) < _BLOCK:
        raise Waiting(f"{device} has no content yet")
    return all(not any(block) or len(zlib.compress(block)) >= len(block) for block in blocks)


def mount(device: Path, wanted: Mount) -> None:
    if os.path.ismount(wanted.path):
        return
    # An interrupted mkfs leaves a device that is neither blank nor formatted.
    formatting = Path(paths.STATE, "formatting", wanted.path.strip("/").replace("/", "-"))
    found = run("blkid", "-p", "-o", "value", "-s", "TYPE", device, check=False).strip()
    if not found and (formatting.exists() or is_blank(device)):
        disk.write(formatting, "")
        run(f"mkfs.{wanted.filesystem}", "-q", *wanted.format_options, device)
        say("INFO", "volumes", f"{device} was blank and is now formatted")
    elif found != wanted.filesystem:
        raise Fatal(
            f"{device} holds {found or 'unknown data'}, not {wanted.filesystem}, and is left alone"
        )
    formatting.unlink(missing_ok=True)
    Path(wanted.path).mkdir(parents=True, exist_ok=True)
    options = ",".join(wanted.mount_options) or "defaults"
    run("mount", "-t", wanted.filesystem, "-o", options, device, wanted.path)
