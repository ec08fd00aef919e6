"""Running other programs."""

import subprocess
from collections.abc import Mapping
from pathlib import Path

from pulumi_kops.agent.errors import AgentError


def run(
    *command: str | Path,
    stdin: str = "",
    timeout: float = 300,
    check: bool = True,
    env: Mapping[str, str] | None = None,
) -> str:
    """What the program printed."""
    name = " ".join(map(str, command[:4]))
    try:
        done = subprocess.run(
            command, input=stdin, capture_output=True, errors="replace", timeout=timeout, env=env
        )
    except subprocess.TimeoutExpired:
        raise AgentError(f"`{name}` did not end within {timeout:.0f} s") from None
    if check and done.returncode:
        output = "\n".join((done.stderr.strip() or done.stdout).strip().splitlines()[-8:])
        raise AgentError(f"`{name}` ended with status {done.returncode}: {output}")
    return done.stdout


def succeeds(*command: str | Path) -> bool:
    return subprocess.run(command, capture_output=True, timeout=60).returncode == 0
