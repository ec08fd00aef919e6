"""Requests to the cluster's own servers: by address, with its CAs, and never through a proxy."""

import http.client
import json
import socket
import ssl
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from pulumi_kops.agent.errors import AgentError


class HttpError(AgentError):
    """A server refused or, with status 0, could not be reached."""

    def __init__(self, server: "Server", status: int, text: str) -> None:
        outcome = f"answered {status}" if status else "cannot be reached"
        super().__init__(f"{server.address} port {server.port} {outcome}: {text}")
        self.status = status
        self.text = text


@dataclass(frozen=True)
class Server:
    address: str
    port: int
    name: str
    """What its certificate must say."""
    ca: str
    client_certificate: str | None = None

    def connect(self, timeout: float) -> http.client.HTTPConnection:
        own = self.client_certificate
        context = _context(Path(self.ca).read_text(), own, own and Path(own).read_text())
        plain = socket.create_connection((self.address, self.port), min(timeout, 3))
        plain.settimeout(timeout)
        connection = http.client.HTTPConnection(self.name, self.port)
        connection.auto_open = 0  # it would dial the name, and without TLS
        connection.sock = context.wrap_socket(plain, server_hostname=self.name)
        return connection

    @contextmanager
    def open(
        self, method: str, path: str, body: object = None, timeout: float = 10
    ) -> Iterator[http.client.HTTPResponse]:
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        data = None if body is None else json.dumps(body).encode()
        try:
            with closing(self.connect(timeout)) as connection:
                connection.request(method, path, data, {"Content-Type": kind})
                with connection.getresponse() as reply:
                    if reply.status >= 300:
                        raise HttpError(self, reply.status, _reason(reply.read(1 << 16)))
                    yield reply
        except (OSError, http.client.HTTPException) as error:
            raise HttpError(self, 0, str(error)) from error

    def call(self, method: str, path: str, body: object = None, timeout: float = 10) -> Any:
        with self.open(method, path, body, timeout) as reply:
            return json.load(reply)

    def find(self, path: str) -> Any:
        """None if there is no such thing."""
        try:
            return self.call("GET", path)
        except HttpError as error:
            if error.status == 404:
                return None
            raise

    def check(self, path: str) -> None:
        with self.open("GET", path, timeout=3):
            pass

    def passes(self, path: str) -> bool:
        try:
            self.check(path)
        except HttpError:
            return False
        return True


@lru_cache(maxsize=16)
def _context(ca: str, certificate: str | None, _its_content: str | None) -> ssl.SSLContext:
    """Kept, as waiting steps connect often. A renewed certificate gets a new one."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(cadata=ca)
    if certificate:
        context.load_cert_chain(certificate)
    return context


def _reason(body: bytes) -> str:
    text = body.decode(errors="replace")
    try:
        return str(json.loads(text)["message"])
    except (ValueError, KeyError, TypeError):
        # Kubernetes' health endpoints also list every check that passes.
        return "; ".join(line for line in text.splitlines() if not line.startswith("[+]"))[:500]
