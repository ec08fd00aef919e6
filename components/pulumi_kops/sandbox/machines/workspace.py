"""What of a run would outlive its processes: a folder, and cgroups."""

import contextlib
import fcntl
import json
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from pulumi_kops.sandbox.machines import cgroups
from pulumi_kops.sandbox.machines.image.cache import machines_folder

_PREFIX = "run-"
_CPU_WEIGHT = 6  # or all machines together would get as much as one busy process of the host
_OWNER, _CGROUPS, _SANDBOX = "owner.lock", "cgroups.json", "sandbox"


@dataclass(frozen=True)
class Workspace:
    folder: Path
    """On the file system of the image, so that files can be linked."""
    cgroups: list[Path]

    @property
    def repository(self) -> Path:
        """The files that machines download: links to the cache's, so replace but never edit one."""
        return self.folder / "repository"

    def adopt(self, sandbox_folder: Path) -> None:
        """Have it removed too, should this process be killed."""
        (self.folder / _SANDBOX).symlink_to(sandbox_folder)


@contextlib.contextmanager
def workspace() -> Iterator[Workspace]:
    """First clears away what killed runs have left."""
    home = machines_folder()
    with FileLock(home / "runs.lock"):
        for earlier in home.glob(f"{_PREFIX}*"):
            with contextlib.suppress(BlockingIOError, FileNotFoundError), _owned(earlier):
                _remove(earlier)
        folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=home))
        ownership = _owned(folder)
    with ownership:
        try:
            own = (Path("/proc/self", name).read_text() for name in ("cgroup", "mounts"))
            made = [parent / f"pulumi-kops-{folder.name}" for parent in cgroups.parents(*own)]
            (folder / _CGROUPS).write_text(json.dumps(made, default=str))
            for cgroup in made:
                cgroups.create(cgroup)
                cgroups.weigh(cgroup, _CPU_WEIGHT)
            yield Workspace(folder, made)
        finally:
            _remove(folder)


def _owned(folder: Path) -> contextlib.ExitStack:
    with contextlib.ExitStack() as stack:
        lock = stack.enter_context((folder / _OWNER).open("w"))
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return stack.pop_all()


def _remove(folder: Path) -> None:
    if (folder / _CGROUPS).exists():
        cgroups.remove(map(Path, json.loads((folder / _CGROUPS).read_text())))
    if (folder / _SANDBOX).is_symlink():
        shutil.rmtree((folder / _SANDBOX).readlink(), ignore_errors=True)
    shutil.rmtree(folder)
