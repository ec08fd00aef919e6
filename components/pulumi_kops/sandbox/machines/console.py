"""A machine's serial console, kept in a file. The journal writes only to a real terminal."""

import os
import select
import tty
from pathlib import Path


class Console:
    def __init__(self, log: Path) -> None:
        self._log = log
        self._ours, self._theirs = os.openpty()
        tty.setraw(self._theirs)
        self.device = os.ttyname(self._theirs)

    def copy(self, timeout: float) -> None:
        """Append what the machine has written, or writes in this time."""
        with select.epoll() as poll:
            poll.register(self._ours, select.EPOLLIN)
            if poll.poll(timeout):
                with self._log.open("ab") as log:
                    log.write(os.read(self._ours, 1 << 16).replace(b"\r", b""))

    def close(self) -> None:
        os.close(self._ours)
        os.close(self._theirs)
