"""The lead passes between real etcd members, while processes that stand for API servers write."""

import socket
import ssl
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
import pytest

from pulumi_kops import layout
from pulumi_kops.agent import paths, pki
from pulumi_kops.agent.etcd.client import Endpoint, host_name
from pulumi_kops.agent.leaving import api_server, pause
from pulumi_kops.agent.leaving.handover import hand_over
from tests.agent.real_etcd import ADDRESSES, three_members, until
from tests.agent.support import config_of, make_ca
from tests.settings.binaries import free_port

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")

WRITER = """
import http.client, select, ssl, sys
context = ssl.create_default_context(cafile=sys.argv[2])
context.load_cert_chain(sys.argv[1].partition("=")[2])
etcd = http.client.HTTPSConnection(sys.argv[3], context=context)
while not select.select([sys.stdin], [], [], 0)[0]:
    etcd.request("POST", "/v3/kv/put", '{"key": "AA=="}')
    reply = etcd.getresponse()
    said = reply.read()
    print("ok" if reply.status == 200 else said, flush=True)
"""


@pytest.fixture(autouse=True)
def _own_port(monkeypatch):
    monkeypatch.setattr(layout, "PAUSE_PORT", int(free_port()))
    monkeypatch.setattr(paths, "ETCD_MEMBER", paths.ETCD_CLIENT)


@contextmanager
def as_api_server(program, *arguments):
    command = [sys.executable, "-c", program, f"--etcd-certfile={paths.ETCD_CLIENT}", *arguments]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as run:
        try:
            until(lambda: run.pid in api_server.processes())
            yield run
        finally:
            run.kill()


def start_serving(address):
    def listens():
        with socket.socket() as probe:
            return probe.connect_ex((address, layout.PAUSE_PORT)) == 0

    threading.Thread(target=pause.serve_pauses, args=(lambda: address,), daemon=True).start()
    until(listens)


def leader_among(endpoints):
    return next(each for each in endpoints if (s := each.status()).leader_id == s.member_id)


def test_no_write_is_dropped_while_the_lead_passes(tmp_path, monkeypatch):
    with three_members(tmp_path, monkeypatch) as (servers, _), ExitStack() as stack:
        every = [each.endpoint for each in servers.values()]
        for address in ADDRESSES.values():
            start_serving(address)
        urls = [f"{address}:{layout.ETCD_PORTS['main'][0]}" for address in ADDRESSES.values()]
        writers = [stack.enter_context(as_api_server(WRITER, paths.ETCD_CA, url)) for url in urls]

        assert [each.stdout.readline() for each in writers] == ["ok\n"] * 3
        for _ in range(3):
            leader = leader_among(every)
            hand_over({leader: [each for each in every if each != leader]})
            assert leader_among(every) != leader

        for each in writers:
            each.stdin.close()
        # Not `communicate`, which would skip what `readline` has buffered, even half a line.
        assert {line for each in writers for line in each.stdout} == {"ok\n"}


@pytest.fixture
def server():
    """An API server's process, and the member beside it."""
    make_ca(Path(paths.ETCD_CA))
    profile = pki.Profile("/CN=member", "serverAuth,clientAuth", (host_name("main", "a"),))
    pki.keep_issued(paths.ETCD_CLIENT, paths.ETCD_CA, profile, "i-1")
    with as_api_server("input()") as run:
        yield psutil.Process(run.pid), Endpoint("main", "a", "127.0.0.1")


def is_still(process):
    return process.status() == psutil.STATUS_STOPPED


def test_a_pause_ends_though_the_machine_that_asked_for_it_hangs(server, monkeypatch):
    process, member = server
    monkeypatch.setattr(pause, "LONGEST_SECONDS", 1)
    start_serving(member.address)

    with pause.paused([member]):
        until(lambda: is_still(process))
        until(lambda: not is_still(process))


def test_a_new_agent_ends_the_pause_of_one_that_was_killed(server):
    process, member = server
    process.suspend()
    until(lambda: is_still(process))

    start_serving(member.address)

    assert not is_still(process)


def test_a_peer_with_an_older_agent_runs_on(server):
    process, member = server

    with pause.paused([member]):
        assert not is_still(process)


def test_a_pause_takes_a_certificate(server):
    process, member = server
    start_serving(member.address)
    context = ssl.create_default_context(cafile=paths.ETCD_CA)
    plain = socket.create_connection((member.address, layout.PAUSE_PORT))

    with context.wrap_socket(plain, server_hostname=host_name("main", "a")) as line:
        with pytest.raises(ssl.SSLError, match="certificate required"):
            line.recv(1)
        assert not is_still(process)


def test_a_flag_of_the_config_is_not_overridden():
    plane = config_of("cp").control_plane
    own = {"name": "shutdown-delay-duration", "value": "20s"}
    plane.cluster_configuration["apiServer"]["extraArgs"].append(own)

    flags = api_server.stopping_gently(plane).cluster_configuration["apiServer"]["extraArgs"]

    assert [each for each in flags if each["name"] == own["name"]] == [own]
    assert {"name": "shutdown-send-retry-after", "value": "true"} in flags
