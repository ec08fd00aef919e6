"""How the machine itself reaches the API."""

from typing import Any

from pulumi_kops import layout
from pulumi_kops.agent import paths
from pulumi_kops.agent.https import Server
from pulumi_kops.agent.kube.kubeconfig import kubeconfig_of
from pulumi_kops.agent.machine import Machine


def api(machine: Machine, certificate: str) -> Server:
    """A machine that runs an API server uses it alone, and so never meets an older one."""
    config = machine.config
    port = config.cluster.api_port if config.control_plane else layout.LOCAL_API_PORT
    return Server("127.0.0.1", port, machine.api_name, paths.CA, certificate)


def is_ready(node_or_pod: Any) -> bool:
    conditions = node_or_pod.get("status", {}).get("conditions", ())
    return any((each["type"], each["status"]) == ("Ready", "True") for each in conditions)


def kubeconfig(server: Server) -> str:
    cluster = {
        "server": f"https://{server.address}:{server.port}",
        "certificate-authority": server.ca,
    }
    user = dict.fromkeys(("client-certificate", "client-key"), server.client_certificate)
    return kubeconfig_of("local", cluster, user)
