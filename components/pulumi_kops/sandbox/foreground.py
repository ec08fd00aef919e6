"""Runs the user's command as a shell would, and ends whatever it leaves running."""

import contextlib
import ctypes
import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from types import FrameType

import psutil

from pulumi_kops.errors import KopsError

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_GRACE_SECONDS = 10
_PR_SET_CHILD_SUBREAPER = 36


@contextlib.contextmanager
def supervising() -> Iterator[None]:
    """Turn stop signals into an orderly exit, and end every descendant afterwards.

    This takes over the whole process, so it is for the command line and not for libraries.
    """
    if sys.platform == "linux":  # orphans become our children, and so can be found
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    for number in _STOP_SIGNALS:
        signal.signal(number, _exit)
    try:
        yield
    finally:
        while descendants := psutil.Process().children(recursive=True):
            for process in descendants:
                with contextlib.suppress(psutil.Error):
                    process.kill()
            if psutil.wait_procs(descendants, timeout=_GRACE_SECONDS)[1]:
                break  # another user's process, such as one under sudo


def run(command: Sequence[str], environment: Mapping[str, str]) -> int:
    """Run `command` to its end, passing signals on, and return its exit code."""
    try:
        process = subprocess.Popen(command, env=environment)
    except OSError as error:
        raise KopsError(f"cannot run {command[0]!r}: {error.strerror}") from error

    def forward(number: int, _frame: FrameType | None) -> None:
        if number != signal.SIGINT:
            signal.alarm(_GRACE_SECONDS)
        elif _owns_terminal():
            return  # the command got this Ctrl-C too, and a second would abort Pulumi's clean-up
        for member in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error, OSError):
                if member.pid == process.pid or os.getpgid(member.pid) == os.getpgrp():
                    member.send_signal(number)

    signal.signal(signal.SIGALRM, lambda *_: process.kill())
    for number in _STOP_SIGNALS:
        signal.signal(number, forward)
    code = process.wait()
    return code if code >= 0 else 128 - code


def _exit(number: int, _frame: FrameType | None) -> None:
    raise SystemExit(128 + number)


def _owns_terminal() -> bool:
    for descriptor in (0, 1, 2):
        with contextlib.suppress(OSError):
            return os.tcgetpgrp(descriptor) == os.getpgrp()
    return False
