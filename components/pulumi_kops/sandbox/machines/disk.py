"""A machine's files and devices, as the host holds them."""

import base64
import json
import os
import shutil
import stat
from collections.abc import Collection, Mapping
from pathlib import Path

from pulumi_kops.sandbox.cloud.model import Instance, Volume
from pulumi_kops.sandbox.machines.commands import run
from pulumi_kops.sandbox.machines.volumes import SIZE, Volumes

# The kubelet needs a kmsg, and gets one that is always empty.
_CHARACTER_DEVICES = {
    "null": (1, 3),
    "zero": (1, 5),
    "full": (1, 7),
    "random": (1, 8),
    "urandom": (1, 9),
    "tty": (5, 0),
    "kmsg": (1, 3),
}
_ROOT_DEVICES = ("/dev/sda1", "/dev/xvda")


class Disk:
    def __init__(self, folder: Path, instance: Instance, containerd: Path) -> None:
        self.folder = folder
        self._shown: dict[str, str] = {}  # volume id: its name in /dev
        self._mapped: Collection[str] | None = None
        seed = folder / "upper/var/lib/cloud/seed/nocloud"
        for each in (seed, folder / "kubelet", folder / "dev", folder / "block"):
            each.mkdir(parents=True)
        (seed / "user-data").write_bytes(base64.b64decode(instance.user_data))
        identity = {"instance-id": instance.id, "local-hostname": instance.id}
        (seed / "meta-data").write_text(json.dumps(identity))
        # Layers never change, so all machines share them. The databases are each machine's own.
        run("cp", "--archive", "--link", containerd, folder / "containerd")
        for database in containerd.glob("*/*.db"):
            own = folder / "containerd" / database.relative_to(containerd)
            own.unlink()
            shutil.copy(database, own)
        for name, numbers in _CHARACTER_DEVICES.items():
            os.mknod(folder / "dev" / name, stat.S_IFCHR, os.makedev(*numbers))
            (folder / "dev" / name).chmod(0o666)
        (folder / "dev/ptmx").symlink_to("pts/ptmx")

    def prepare_boot(self) -> None:
        """The kernel refuses a volatile overlay's work folder a second time."""
        shutil.rmtree(self.folder / "work", ignore_errors=True)
        (self.folder / "work").mkdir()

    def show(self, attached: Mapping[str, Volume], volumes: Volumes) -> None:
        """Let exactly these volumes appear: as NVMe devices, or, if mapped at launch, by name."""
        if self._mapped is None:
            self._mapped = set(attached)
        for volume_id in self._shown.keys() - attached.keys():
            name = self._shown.pop(volume_id)
            (self.folder / "dev" / name).unlink()
            shutil.rmtree(self.folder / "block" / name)
        for volume in attached.values():
            if volume.id not in self._shown and volume.device not in _ROOT_DEVICES:
                mapped = volume.device if volume.id in self._mapped else None
                name = Path(mapped).name if mapped else self._free_name()
                self._add(name, volume.id, volumes.device(volume.id))

    def remove(self) -> None:
        shutil.rmtree(self.folder)

    def _free_name(self) -> str:
        names = (f"nvme{number}n1" for number in range(1, len(self._shown) + 2))
        return next(name for name in names if name not in self._shown.values())

    def _add(self, name: str, volume_id: str, device: int) -> None:
        os.mknod(self.folder / "dev" / name, stat.S_IFBLK | 0o600, device)
        described = self.folder / "block" / name
        (described / "device").mkdir(parents=True)
        (described / "dev").write_text(f"{os.major(device)}:{os.minor(device)}\n")
        (described / "size").write_text(f"{SIZE // 512}\n")
        (described / "device/serial").write_text(f"{volume_id.replace('-', '')}\n")
        self._shown[volume_id] = name
