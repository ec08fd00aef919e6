"""EBS volumes as loop devices. The kernel frees each when its last user has gone."""

import contextlib
import errno
import fcntl
import os
import stat
import struct
import threading
from pathlib import Path

SIZE = 2 << 30  # whatever EBS was asked for; only what is written takes memory

_LOOP_CONFIGURE = 0x4C0A
_LOOP_CTL_GET_FREE = 0x4C82
_LO_FLAGS_AUTOCLEAR = 4


class Volumes:
    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._devices: dict[str, int] = {}
        self._open = contextlib.ExitStack()
        self._lock = threading.Lock()

    def device(self, volume_id: str) -> int:
        """The device's number. A volume keeps it, so two machines never have two caches of it."""
        with self._lock:
            if volume_id not in self._devices:
                self._devices[volume_id] = self._blank(volume_id)
            return self._devices[volume_id]

    def wipe(self, volume_id: str) -> None:
        """The next machine that attaches the volume finds it blank."""
        with self._lock:
            self._devices.pop(volume_id, None)

    def close(self) -> None:
        self._open.close()

    def _blank(self, name: str) -> int:
        # In memory, so that etcd's writes never wait for a disk that is busy with the boot.
        with os.fdopen(os.memfd_create(name), "r+b") as content:
            content.truncate(SIZE)
            # struct loop_config: the file, and the flags within its loop_info64
            request = struct.pack("=I4x52xI176x64x", content.fileno(), _LO_FLAGS_AUTOCLEAR)
            while True:
                loop = self._open.enter_context(self._free_loop().open("r+b", buffering=0))
                try:
                    fcntl.ioctl(loop, _LOOP_CONFIGURE, request)
                except OSError as error:
                    loop.close()
                    if error.errno != errno.EBUSY:  # else another process was quicker
                        raise
                else:
                    return os.fstat(loop.fileno()).st_rdev

    def _free_loop(self) -> Path:
        with Path("/dev/loop-control").open("rb") as control:
            number = fcntl.ioctl(control, _LOOP_CTL_GET_FREE)
        # A container's /dev does not show new devices.
        node = self._scratch / f"loop{number}"
        major, minor = map(int, Path(f"/sys/block/loop{number}/dev").read_text().split(":"))
        with contextlib.suppress(FileExistsError):
            os.mknod(node, stat.S_IFBLK | 0o600, os.makedev(major, minor))
        return node
