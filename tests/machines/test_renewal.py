import pytest

from pulumi_kops import layout
from pulumi_kops.agent import paths
from tests.machines.harness import is_ready

pytestmark = pytest.mark.machines

KUBELET_PORT = 10250
PORTS = {
    "ControlPlane": (layout.API_PORT, layout.JOIN_PORT, *layout.ETCD_PORTS["main"], KUBELET_PORT),
    "Node": (KUBELET_PORT,),
}
# The machines share the host's clock, so only the agent's view of it moves.
AGENT_NINE_MONTHS_ON = f"""
import sys, time, types
sys.path.insert(0, "{paths.AGENT}")
from pulumi_kops.agent import main, pki
pki.time = types.SimpleNamespace(time=lambda: time.time() + 270 * 86400)
main.main()
"""


def serials(cluster, machine, role):
    """Of the certificates that the machine serves, and of all but the CAs' on its disk."""
    address = cluster.instances()[machine].private_ip
    served = (
        f"openssl s_client -connect {address}:{port} 2>/dev/null | openssl x509 -noout -serial"
        for port in PORTS[role]
    )
    stored = (
        f"find {paths.PKI} -name '*.pem' -o -name '*.crt' ! -name '*ca.crt'"
        " | xargs -n1 openssl x509 -noout -serial -in"
    )
    return set(cluster.on(machine, "\n".join([*served, stored])).split())


def ready_static_pods(cluster, machine):
    pods = cluster.get("pods", "--namespace=kube-system", "--selector=tier=control-plane")["items"]
    own = (pod for pod in pods if pod["spec"]["nodeName"] == machine and is_ready(pod))
    return {pod["metadata"]["uid"] for pod in own}


def test_every_certificate_is_renewed_unattended_and_the_cluster_works_on(cluster):
    control_plane, worker = (cluster.machines(role)[0] for role in PORTS)
    roles = {control_plane: "ControlPlane", worker: "Node"}
    old_pods = cluster.until(lambda: ready_static_pods(cluster, control_plane))

    def in_use():
        return set().union(*(serials(cluster, machine, role) for machine, role in roles.items()))

    old_serials = in_use()
    for machine in roles:
        script = f"systemctl stop {paths.AGENT_UNIT}; cat >/run/later.py"
        script += "; systemd-run --unit=later python3 /run/later.py boot"
        cluster.on(machine, script, AGENT_NINE_MONTHS_ON)
    try:
        cluster.until(lambda: len(in_use() - old_serials) == len(old_serials))
        cluster.until(lambda: len(ready_static_pods(cluster, control_plane) - old_pods) == 3)
    finally:
        for machine in roles:
            cluster.on(machine, f"systemctl stop later; systemctl start {paths.AGENT_UNIT}")

    for health in (f"/api/v1/nodes/{machine}/proxy/healthz" for machine in roles):
        cluster.until(lambda path=health: cluster.kubectl("get", "--raw", path) == "ok")
    cluster.until(in_use)  # the agent's join server is back
    cluster.await_settled()
