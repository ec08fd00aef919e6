"""Holding the other control planes' API servers still for a moment.

Their clients wait and notice nothing else. A pause lasts only as long as the connection that asked
for it, and it takes a certificate of etcd's CA to ask.
"""

import os
import signal
import socket
import ssl
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress

from pulumi_kops import layout
from pulumi_kops.agent import paths
from pulumi_kops.agent.etcd.client import Endpoint, host_name
from pulumi_kops.agent.https import Server
from pulumi_kops.agent.leaving import api_server

LONGEST_SECONDS = 3.0
_SIGN = b"."


@contextmanager
def paused(peers: Iterable[Endpoint]) -> Iterator[None]:
    """A peer that does not answer, as one with an older agent, is left running."""
    with ExitStack() as stack:
        lines = []
        for peer in peers:
            name = host_name(peer.etcd, peer.member)
            server = Server(peer.address, layout.PAUSE_PORT, name, paths.ETCD_CA, paths.ETCD_CLIENT)
            with suppress(OSError):
                lines.append(stack.enter_context(closing(server.connect(LONGEST_SECONDS))).sock)
        for line in lines:  # only now, so that no handshake makes a pause longer
            with suppress(OSError):
                line.sendall(_SIGN)
                line.recv(1)
        yield


def serve_pauses(address: Callable[[], str]) -> None:
    """Never returns. It first ends a pause that a killed agent has left behind."""
    _signal(api_server.processes(), signal.SIGCONT)
    family = socket.AF_INET6 if ":" in address() else socket.AF_INET
    turn = threading.Lock()
    with socket.create_server((address(), layout.PAUSE_PORT), family=family) as listener:
        while True:
            threading.Thread(target=_pause, args=(listener.accept()[0], turn), daemon=True).start()


def _pause(plain: socket.socket, turn: threading.Lock) -> None:
    with plain, suppress(OSError):
        plain.settimeout(LONGEST_SECONDS)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.verify_mode = ssl.CERT_REQUIRED
        context.load_verify_locations(paths.ETCD_CA)
        context.load_cert_chain(paths.ETCD_MEMBER)
        with context.wrap_socket(plain, server_side=True) as line, turn:
            processes = api_server.processes()
            if not line.recv(1):
                return
            try:
                _signal(processes, signal.SIGSTOP)
                line.sendall(_SIGN)
                line.recv(1)
            finally:
                _signal(processes, signal.SIGCONT)


def _signal(processes: Iterable[int], number: signal.Signals) -> None:
    for each in processes:
        with suppress(ProcessLookupError):
            os.kill(each, number)
