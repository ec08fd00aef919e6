import pytest

from pulumi_kops import layout
from pulumi_kops.agent import paths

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


def test_every_certificate_is_renewed_unattended_and_the_cluster_works_on(cluster):
    roles = {cluster.machines(role)[0]: role for role in PORTS}
    before = {machine: serials(cluster, machine, role) for machine, role in roles.items()}

    for machine in roles:
        later = f"systemctl stop {paths.AGENT_UNIT}; cat >/run/later.py"
        cluster.on(
            machine,
            f"{later}; systemd-run -u later python3 /run/later.py boot",
            AGENT_NINE_MONTHS_ON,
        )
    try:
        for machine, role in roles.items():
            cluster.until(lambda m=machine, r=role: not serials(cluster, m, r) & before[m])
        cluster.await_settled()
    finally:
        for machine in roles:
            cluster.on(machine, f"systemctl stop later; systemctl start {paths.AGENT_UNIT}")

    for machine, role in roles.items():
        assert len(serials(cluster, machine, role)) == len(before[machine])
        health = f"/api/v1/nodes/{machine}/proxy/healthz"
        cluster.until(lambda path=health: cluster.kubectl("get", "--raw", path) == "ok")
    cluster.await_settled()
