"""An HTTPS proxy whose whole world is the mock AWS. It never looks a name up outside."""

import contextlib
import selectors
import socket
from collections.abc import Callable, Iterator
from http import HTTPStatus
from urllib.parse import urlsplit

from pulumi_kops.sandbox.httpd import Quiet, serving_http

Dial = Callable[[str, int], socket.socket]
"""Connects to a host and port, or raises OSError with the reason."""


@contextlib.contextmanager
def serving(listener: socket.socket, dial: Dial) -> Iterator[None]:
    class Tunnel(Quiet):
        def do_CONNECT(self) -> None:
            try:
                address = urlsplit(f"//{self.path}")
                upstream = dial(address.hostname or "", address.port or 443)
            except (OSError, ValueError) as error:
                # Clients show only the status line, so the reason goes there.
                self.send_error(HTTPStatus.BAD_GATEWAY, f"sandbox: {error}")
                return
            with upstream, contextlib.suppress(OSError):
                self.send_response(HTTPStatus.OK)
                self.end_headers()
                relay(self.connection, upstream)

    with serving_http(listener, Tunnel):
        yield


def relay(left: socket.socket, right: socket.socket) -> None:
    """Copy bytes both ways until either side closes."""
    with selectors.DefaultSelector() as selector:
        for source, sink in ((left, right), (right, left)):
            source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            selector.register(source, selectors.EVENT_READ, (source, sink))
        while True:
            for key, _ in selector.select():
                source, sink = key.data
                if not (data := source.recv(1 << 16)):
                    return
                sink.sendall(data)
