"""The worker's side. It renews its certificates by joining again."""

import random
from dataclasses import asdict

from pulumi_kops import layout
from pulumi_kops.agent import discovery, disk, paths, pki
from pulumi_kops.agent.errors import AgentError, Waiting
from pulumi_kops.agent.https import HttpError, Server
from pulumi_kops.agent.join.claim import Claim, prove
from pulumi_kops.agent.machine import Machine


def keep_joined(machine: Machine) -> None:
    if not pki.due([paths.KUBELET_CLIENT, paths.KUBELET_SERVER], machine.id):
        return
    addresses = [each.address for each in discovery.remembered()]
    if not addresses:
        discovery.Discovery(machine.bucket).read()  # logs why, if the forwarder cannot read it
        raise Waiting("no control plane has published its address")
    # A kubelet that starts before the API would back off for longer than this wait.
    if not Server("127.0.0.1", layout.LOCAL_API_PORT, machine.api_name, paths.CA).passes("/readyz"):
        port = machine.config.cluster.api_port
        raise Waiting(f"no API server is ready on port {port} of {', '.join(addresses)}")
    failures = []
    for address in random.sample(addresses, len(addresses)):
        try:
            join(machine, Server(address, layout.JOIN_PORT, machine.api_name, paths.CA))
            return
        except HttpError as error:
            failures.append(str(error))
    raise AgentError("; ".join(sorted(failures)))


def join(machine: Machine, server: Server) -> None:
    client_key, server_key = pki.new_key(), pki.new_key()
    claim = Claim(
        machine.config.cluster.name,
        machine.id,
        server.call("GET", "/challenge")["challenge"],
        pki.public_half(client_key),
        pki.public_half(server_key),
    )
    granted = server.call("POST", "/join", asdict(prove(machine.session, claim)), timeout=45)
    disk.write(paths.KUBELET_SERVER, server_key + granted["server"], 0o600)
    disk.write(paths.KUBELET_CLIENT, client_key + granted["client"], 0o600)
