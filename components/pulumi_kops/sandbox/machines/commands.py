"""Running the host's programs."""

import os
import subprocess
from pathlib import Path

from pulumi_kops.errors import KopsError

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def run(*command: str | Path, given: str = "") -> str:
    """Return what the command prints. `given` is its input."""
    environment = os.environ | {
        "PATH": SYSTEM_PATH,
        "LC_ALL": "C",
        "DEBIAN_FRONTEND": "noninteractive",
    }
    done = subprocess.run(command, input=given, env=environment, capture_output=True, text=True)
    if done.returncode:
        last_lines = "\n".join((done.stderr or done.stdout).splitlines()[-15:])
        raise KopsError(f"`{' '.join(map(str, command))}` failed:\n{last_lines}")
    return done.stdout


def run_contained(*command: str | Path) -> str:
    """Its processes and mounts end with it, and it ends with us."""
    unshare = ("unshare", "--pid", "--mount-proc", "--fork", "--kill-child")
    return run("setpriv", "--pdeathsig=KILL", *unshare, *command)
