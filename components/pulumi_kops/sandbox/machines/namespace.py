"""Network namespaces that have no name, and so end with their last user."""

import contextlib
import ctypes
import os
from collections.abc import Iterator
from pathlib import Path

_CLONE_NEWNET = 0x40000000
_OWN = Path("/proc/thread-self/ns/net")
_libc = ctypes.CDLL(None, use_errno=True)


class Namespace:
    def __init__(self) -> None:
        with _returning():
            _check(_libc.unshare(_CLONE_NEWNET))
            self._file = _OWN.open("rb")

    @property
    def path(self) -> str:
        return f"/proc/{os.getpid()}/fd/{self._file.fileno()}"

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        """For this thread alone. The sockets and processes that it makes meanwhile stay inside."""
        with _returning():
            _check(_libc.setns(self._file.fileno(), _CLONE_NEWNET))
            yield

    def close(self) -> None:
        self._file.close()


@contextlib.contextmanager
def _returning() -> Iterator[None]:
    with _OWN.open("rb") as home:
        try:
            yield
        finally:
            _check(_libc.setns(home.fileno(), _CLONE_NEWNET))


def _check(result: int) -> None:
    if result:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
