"""Three real etcd members on the loopback, as the agent's code sees them."""

import base64
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from pulumi_kops import layout
from pulumi_kops.agent import paths, pki
from pulumi_kops.agent.etcd.client import Endpoint, host_name
from pulumi_kops.agent.etcd.server import EtcdServer
from pulumi_kops.agent.etcd.volumes import Seat
from pulumi_kops.sandbox.processes import free_ports
from pulumi_kops.sandbox.tools import TOOLS, install
from tests.agent.support import make_ca

QUOTA = 4 << 20
ADDRESSES = {"a": "127.0.0.1", "b": "127.0.0.2", "c": "127.0.0.3"}


def until(probe):
    deadline = time.monotonic() + 60
    while not (found := probe()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return found


def put(endpoint, key, size):
    key, value = (base64.b64encode(each).decode() for each in (key.encode(), bytes(size)))
    endpoint._call("kv/put", key=key, value=value)


def keys(endpoint):
    found = endpoint._call("kv/range", key="AA==", range_end="AA==", keys_only=True)
    return sorted(base64.b64decode(each["key"]).decode() for each in found["kvs"])


@contextmanager
def three_members(folder, monkeypatch):
    """Yields each member's `EtcdServer` and its process, by name."""
    client, peer = free_ports(2)
    monkeypatch.setitem(layout.ETCD_PORTS, "main", (client, peer))
    make_ca(Path(paths.ETCD_CA))
    names = (*(host_name("main", name) for name in ADDRESSES), *ADDRESSES.values())
    profile = pki.Profile("/CN=member", "serverAuth,clientAuth", names)
    pki.keep_issued(paths.ETCD_CLIENT, paths.ETCD_CA, profile, "i-1")
    peers = {name: f"http://{address}:{peer}" for name, address in ADDRESSES.items()}
    environment = {"ETCD_QUOTA_BACKEND_BYTES": str(QUOTA)}
    servers, processes = {}, {}
    with ExitStack() as stack:
        for name, address in ADDRESSES.items():
            (folder / name).mkdir()
            servers[name] = EtcdServer(Seat("main", name, "vol", folder / name), environment)
            servers[name].endpoint = Endpoint("main", name, address)
            flags = {
                "name": name,
                "data-dir": folder / name / "data",
                "initial-cluster": ",".join(f"{each}={url}" for each, url in peers.items()),
                **dict.fromkeys(("initial-advertise-peer-urls", "listen-peer-urls"), peers[name]),
                "advertise-client-urls": f"https://{address}:{client}",
                "listen-client-urls": f"https://{address}:{client}",
                **dict.fromkeys(("cert-file", "key-file"), paths.ETCD_CLIENT),
                "trusted-ca-file": paths.ETCD_CA,
                "election-timeout": 2500,
            }
            command = [
                install(TOOLS, print) / "bin/etcd",
                *(f"--{k}={v}" for k, v in flags.items()),
            ]
            log = stack.enter_context((folder / f"{name}.log").open("w"))
            processes[name] = stack.enter_context(
                subprocess.Popen(command, env=environment, stderr=log)
            )
            stack.callback(processes[name].kill)
        until(lambda: all(each.endpoint.healthy() for each in servers.values()))
        yield servers, processes
