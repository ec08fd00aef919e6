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
        raise _failure(name, done.returncode, done.stderr.strip() or done.stdout)
    return done.stdout


def run_logged(program: Path, log: Path, timeout: float) -> None:
    """For one that may leave a process running, which would hold a pipe open for ever."""
    log.touch(0o600)
    with log.open("wb") as file:
        try:
            status = subprocess.call(
                [program], stdin=subprocess.DEVNULL, stdout=file, stderr=file, timeout=timeout
            )
        except subprocess.TimeoutExpired:
            raise AgentError(f"`{program}` did not end within {timeout:.0f} s") from None
    if status:
        raise _failure(str(program), status, log.read_text(errors="replace"))


def succeeds(*command: str | Path) -> bool:
    return subprocess.run(command, capture_output=True, timeout=60).returncode == 0


def _failure(name: str, status: int, output: str) -> AgentError:
    last_lines = "\n".join(output.strip().splitlines()[-8:])
    return AgentError(f"`{name}` ended with status {status}: {last_lines}")
