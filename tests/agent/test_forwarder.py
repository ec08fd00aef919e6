import asyncio
import http.client
import sys
from contextlib import asynccontextmanager
from types import SimpleNamespace

import pytest

from pulumi_kops.agent.forwarder import Forwarder, Health, Probe
from pulumi_kops.sandbox.processes import free_ports

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs two loopback addresses")

A, B = "127.0.0.1", "127.0.0.2"
PAUSE = 0.01


async def until(condition):
    async with asyncio.timeout(20):
        while not await condition():
            await asyncio.sleep(PAUSE)


@asynccontextmanager
async def forwarding(preferred=None):
    """Two control planes, each of which says its address and then keeps the connection."""

    async def greet(reader, writer):
        writer.write(writer.get_extra_info("sockname")[0].encode() + b"\n")
        await reader.read()
        writer.close()

    def find():
        if world.published is None:
            raise OSError("S3 is down")
        return world.published

    async def connect():
        reader, writer = await asyncio.open_connection(A, local)
        writers.append(writer)
        return (await reader.readline()).decode().strip(), reader

    async def settle_on(address):
        async def always():
            return {(await connect())[0] for _ in range(12)} == {address}

        await until(always)

    (local, remote), writers = free_ports(2), []
    world = SimpleNamespace(published=[A, B], connect=connect, settle_on=settle_on)
    world.health = {A: Health.READY, B: Health.READY}
    world.servers = {each: await asyncio.start_server(greet, each, remote) for each in (A, B)}
    forwarder = Forwarder(find, lambda each: lambda: world.health[each], preferred, PAUSE)
    task = asyncio.create_task(forwarder.serve({local: remote}, known=[A]))
    while not forwarder._backends:  # it listens first
        await asyncio.sleep(PAUSE)
    yield world
    task.cancel()
    for closable in (*world.servers.values(), *writers):
        closable.close()


def test_the_local_server_is_preferred_only_while_it_is_ready():
    async def scenario():
        async with forwarding(preferred=B) as world:
            await world.settle_on(B)
            world.health[B] = Health.UNREADY
            await world.settle_on(A)

    asyncio.run(scenario())


def test_a_connection_to_a_dead_server_is_cut():
    async def scenario():
        async with forwarding(preferred=A) as world:
            await world.settle_on(A)
            _, watch = await world.connect()
            world.health[A] = Health.DEAD
            assert await asyncio.wait_for(watch.read(), 20) == b""

    asyncio.run(scenario())


def test_a_server_that_is_leaving_gets_no_new_connections_and_keeps_those_it_has():
    async def scenario():
        async with forwarding(preferred=A) as world:
            await world.settle_on(A)
            _, request = await world.connect()
            world.health[A] = Health.LEAVING
            await world.settle_on(B)
            await asyncio.sleep(10 * PAUSE)
            assert not request.at_eof()

    asyncio.run(scenario())


@pytest.mark.parametrize(
    ("status", "said", "health"),
    [
        (500, "[+]etcd ok\n[-]shutdown failed: reason withheld\n", Health.LEAVING),
        (503, '{"message":"apiserver is shutting down"}', Health.LEAVING),
        (500, "[-]etcd failed: reason withheld\n[+]shutdown ok\n", Health.UNREADY),
    ],
)
def test_a_probe_tells_a_server_that_leaves_from_one_that_ails(serve, status, said, health):
    address = serve(lambda _: (status, said)).removeprefix("http://")
    server = SimpleNamespace(connect=lambda _: http.client.HTTPConnection(address))

    assert Probe(server)() is health


def test_a_refused_connection_goes_to_the_next_server_before_any_probe_notices():
    async def scenario():
        async with forwarding(preferred=B) as world:
            await world.settle_on(B)
            world.servers[B].close()
            assert (await world.connect())[0] == A

    asyncio.run(scenario())


def test_a_replaced_control_plane_is_followed_and_an_outage_of_the_bucket_is_survived():
    async def scenario():
        async with forwarding() as world:
            world.published = [A]
            world.health[B] = Health.DEAD
            await world.settle_on(A)
            world.published, world.health = [B], {A: Health.DEAD, B: Health.READY}
            await world.settle_on(B)
            world.published, world.health[B] = None, Health.UNREADY
            await asyncio.sleep(10 * PAUSE)
            assert (await world.connect())[0] == B

    asyncio.run(scenario())
