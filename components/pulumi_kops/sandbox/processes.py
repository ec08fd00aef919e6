"""Background programs that end when the sandbox does, however it ends."""

import contextlib
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pulumi_kops.errors import KopsError

# A watcher reads a pipe from this process, and ends the program's group when the pipe closes.
# So even SIGKILL, which runs no clean-up here, leaves nothing behind.
_WATCHER = ["/bin/sh", "-c", 'read _; kill -9 "-$0"']


@dataclass(frozen=True)
class Service:
    process: subprocess.Popen[bytes]
    log: Path

    def wait_until(self, is_ready: Callable[[], bool], timeout: float = 180) -> None:
        deadline = time.monotonic() + timeout
        while self.process.poll() is None and time.monotonic() < deadline:
            if is_ready():
                return
            time.sleep(0.2)
        last_lines = "\n".join(self.log.read_text(errors="replace").splitlines()[-15:])
        raise KopsError(f"the sandbox's {self.log.stem} did not start. It said:\n{last_lines}")


@contextlib.contextmanager
def running(
    command: Sequence[str | Path],
    log: Path,
    environment: Mapping[str, str],
    sockets: Sequence[socket.socket] = (),
) -> Iterator[Service]:
    """Run `command` in a process group of its own, which Ctrl-C does not reach."""
    with log.open("ab") as output:
        process = subprocess.Popen(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=[inherited.fileno() for inherited in sockets],
            start_new_session=True,
        )
    watcher = subprocess.Popen(
        [*_WATCHER, str(process.pid)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    # SIGKILL, since kube-apiserver is slow to drain and etcd recovers from its log.
    with process, watcher:
        try:
            yield Service(process, log)
        finally:
            watcher.kill()
            process.kill()


def listen() -> socket.socket:
    """A listening socket on a free loopback port."""
    return socket.create_server(("127.0.0.1", 0), backlog=256)


def port_of(listener: socket.socket) -> int:
    port: int = listener.getsockname()[1]
    return port


def free_ports(count: int) -> list[int]:
    """For programs that cannot inherit a socket."""
    return [_reserved_port() for _ in range(count)]


def _reserved_port() -> int:
    """The side that ends a connection lingers on its port for a while. Meanwhile the system
    offers that port to nobody, but a server that asks for it with SO_REUSEADDR gets it."""
    with listen() as listener, socket.create_connection(listener.getsockname()) as client:
        listener.accept()[0].close()
        client.recv(1)  # until the close has arrived
        return port_of(listener)
