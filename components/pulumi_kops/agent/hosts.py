"""The agent's lines in /etc/hosts."""

import threading
from collections.abc import Iterable
from pathlib import Path

from pulumi_kops.agent import disk, paths

_WRITING = threading.Lock()


def keep(purpose: str, lines: Iterable[str]) -> None:
    """They take the place of the earlier lines for that purpose."""
    mark = f"# pulumi-kops: {purpose}"
    with _WRITING:
        had = Path(paths.HOSTS).read_text().splitlines()
        others = [line for line in had if not line.endswith(mark)]
        own = sorted(f"{line} {mark}" for line in lines)
        if {*others, *own} != set(had):
            disk.write(paths.HOSTS, "\n".join([*others, *own]) + "\n")
