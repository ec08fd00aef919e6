"""Forwards ports of the loopback interface to a healthy control plane.

It passes bytes on and never sees inside TLS. It has a unit of its own, so that the agent can
crash without cutting the kubelet off.
"""

import asyncio
import http.client
import random
import re
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from enum import IntEnum
from functools import partial

from pulumi_kops import layout
from pulumi_kops.agent import discovery, paths
from pulumi_kops.agent.https import Server
from pulumi_kops.agent.log import say
from pulumi_kops.agent.machine import Machine

_STRIKES = 2  # failed probes in a row before a server's connections are cut
_TIMEOUT = 3
_SHUTTING_DOWN = re.compile(rb"\[-\]shutdown failed|apiserver is shutting down")


class Health(IntEnum):
    READY = 0
    LEAVING = 1
    """It still answers, and closes each connection itself once no request is left on it."""
    UNREADY = 2
    DEAD = 3


class Probe:
    """Keeps its connection, as a thousand machines' handshakes would be a load of their own."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._connection: http.client.HTTPConnection | None = None

    def __call__(self) -> Health:
        try:
            if not (self._connection and self._connection.sock):
                self._connection = self._server.connect(_TIMEOUT)
            self._connection.request("GET", "/readyz")
            reply = self._connection.getresponse()
            said = reply.read()
        except (OSError, http.client.HTTPException):
            if self._connection:
                self._connection.close()
            return Health.DEAD
        # A server that takes no anonymous probes cannot say more than that it is there.
        if reply.status in (200, 401, 403):
            return Health.READY
        return Health.LEAVING if _SHUTTING_DOWN.search(said) else Health.UNREADY


@dataclass
class _Backend:
    address: str
    health: Health = Health.DEAD
    connections: set[asyncio.StreamWriter] = field(default_factory=set)

    def cut(self) -> None:
        for writer in self.connections:
            writer.transport.abort()


class Forwarder:
    def __init__(
        self,
        find: Callable[[], Iterable[str]],
        probe_of: Callable[[str], Callable[[], Health]],
        preferred: str | None = None,
        pause: float = 2,
    ) -> None:
        self._find = find
        self._probe_of = probe_of
        self._preferred = preferred
        self._pause = pause
        self._backends: dict[str, _Backend] = {}
        self._watchers: dict[str, asyncio.Task[None]] = {}
        self._changed = time.monotonic()

    async def serve(self, ports: Mapping[int, int], known: Iterable[str] = ()) -> None:
        """`ports` maps a local port to the control planes' port."""
        for local, remote in ports.items():
            await asyncio.start_server(partial(self._forward, remote), "127.0.0.1", local)
        self._track(known)
        while True:
            asked = time.monotonic()
            try:
                self._track(await asyncio.to_thread(self._find))
            except Exception as error:  # the known addresses may still be right
                say("ERROR", "forwarder", str(error))
            luck = random.uniform(0.5, 1)
            while time.monotonic() - asked < luck * self._discovery_pause(asked):
                await asyncio.sleep(self._pause / 4)

    def _discovery_pause(self, asked: float) -> float:
        healths = [backend.health for backend in self._backends.values()]
        if self._changed > asked:
            return self._pause / 2
        if Health.READY not in healths:
            return self._pause * (1 if asked - self._changed < 300 else 5)
        return self._pause * (5 if any(healths) else 150)

    def _track(self, addresses: Iterable[str]) -> None:
        wanted = set(addresses)
        if not wanted:
            return
        for address in wanted - self._backends.keys():
            self._backends[address] = backend = _Backend(address)
            self._watchers[address] = asyncio.create_task(self._watch(backend))
        for address in self._backends.keys() - wanted:
            self._watchers.pop(address).cancel()
            self._backends.pop(address).cut()

    def _any_ready(self) -> bool:
        return any(backend.health is Health.READY for backend in self._backends.values())

    async def _watch(self, backend: _Backend) -> None:
        probe, strikes = self._probe_of(backend.address), 0
        while True:
            health = await asyncio.to_thread(probe)
            if health is not backend.health:
                say("INFO", "forwarder", f"{backend.address} is {health.name.lower()}")
                backend.health, self._changed = health, time.monotonic()
            strikes = 0 if health in (Health.READY, Health.LEAVING) else strikes + 1
            # A watch on a dead machine hears nothing and would never end by itself.
            if strikes >= _STRIKES and (health is Health.DEAD or self._any_ready()):
                backend.cut()
            await asyncio.sleep(self._pause if self._any_ready() else self._pause / 2)

    def _candidates(self) -> list[_Backend]:
        def rank(backend: _Backend) -> tuple[Health, bool, float]:
            return backend.health, backend.address != self._preferred, random.random()

        return sorted(self._backends.values(), key=rank)

    async def _forward(
        self, port: int, client_reader: asyncio.StreamReader, client: asyncio.StreamWriter
    ) -> None:
        for backend in self._candidates():
            try:
                dial = asyncio.open_connection(backend.address, port)
                server_reader, server = await asyncio.wait_for(dial, _TIMEOUT)
            except (OSError, asyncio.TimeoutError):
                continue
            backend.connections |= {client, server}
            await asyncio.gather(_pipe(client_reader, server), _pipe(server_reader, client))
            backend.connections -= {client, server}
            break
        client.close()


async def _pipe(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while data := await reader.read(1 << 16):
            writer.write(data)
            await writer.drain()
    writer.close()


def forward(machine: Machine) -> None:
    config, source = machine.config, discovery.Discovery(machine.bucket)

    def find() -> list[str]:
        if found := source.read():
            discovery.remember(found)
        return [each.address for each in found]

    def probe_of(address: str) -> Probe:
        return Probe(Server(address, config.cluster.api_port, machine.api_name, paths.CA))

    ports = {layout.LOCAL_API_PORT: config.cluster.api_port}
    if config.role == "APIServer":
        ports |= {layout.ETCD_PORTS[name][0]: layout.ETCD_PORTS[name][0] for name in config.etcd}
    own = machine.address if config.role == "ControlPlane" else None
    known = [each.address for each in discovery.remembered()]
    asyncio.run(Forwarder(find, probe_of, own).serve(ports, known))
