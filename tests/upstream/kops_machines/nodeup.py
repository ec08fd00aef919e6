"""Runs on a machine in the place of kOps' nodeup and etcd-manager, and lays it out as they do.

It has the agent's modules at hand for plumbing, and is told the rest by `plan.json`.
"""

import asyncio
import base64
import json
import sys
import time
import urllib.request
from pathlib import Path

from pulumi_kops.agent import devices, disk, host, hosts, paths, pki, records, systemd
from pulumi_kops.agent.aws import ec2
from pulumi_kops.agent.aws.session import Session
from pulumi_kops.agent.config import Mount, NodeConfig
from pulumi_kops.agent.forwarder import Forwarder, Probe
from pulumi_kops.agent.https import Server
from pulumi_kops.agent.install import install
from pulumi_kops.agent.kube import kubelet
from pulumi_kops.agent.kube.kubeconfig import kubeconfig_of
from pulumi_kops.agent.machine import Machine
from pulumi_kops.agent.process import run

FILES = "http://198.18.0.1:8002/kops"
SRV = "/srv/kubernetes"
PORTS = {"main": (4001, 2380), "events": (4002, 2381)}
BOTH = "serverAuth,clientAuth"


def patiently(action):
    while True:
        try:
            return action()
        except Exception as error:
            print(f"waiting: {error!r}", flush=True)
            time.sleep(1)


def fetched(name):
    with urllib.request.urlopen(f"{FILES}/{name}", timeout=5) as reply:
        return json.load(reply)


def issue(path, ca, subject, usage="clientAuth", *names):
    key = pki.new_key()
    profile = pki.Profile(subject, usage, names)
    disk.write(path, key + pki.sign(f"{SRV}/{ca}.crt", pki.public_half(key), profile))
    return path


def kubeconfig(path, server, certificate):
    cluster = {"server": f"https://{server}", "certificate-authority": f"{SRV}/kubernetes-ca.crt"}
    user = dict.fromkeys(("client-certificate", "client-key"), certificate)
    disk.write(path, kubeconfig_of("local", cluster, user))
    return path


def component(name, server):
    certificate = issue(f"{SRV}/{name}.pem", "kubernetes-ca", f"/CN=system:{name}")
    return kubeconfig(f"{SRV}/{name}.kubeconfig", server, certificate)


def static_pod(plan, name, flags, program=None, **more):
    container = {
        "name": name,
        "image": f"registry.k8s.io/{name}:v{plan['version']}",
        "command": [program or name, *(f"--{key}={value}" for key, value in flags.items())],
        "volumeMounts": [{"name": "srv", "mountPath": SRV}],
        **more,
    }
    pod = {
        "containers": [container],
        "hostNetwork": True,
        "priorityClassName": "system-cluster-critical",
        "volumes": [{"name": "srv", "hostPath": {"path": SRV}}],
    }
    metadata = {"name": name, "namespace": "kube-system", "labels": {"k8s-app": name}}
    manifest = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod}
    disk.write(f"{paths.MANIFESTS}/{name}.manifest", json.dumps(manifest))


def member_name(etcd, member):
    return f"etcd-{member}" if etcd == "main" else f"etcd-{etcd}-{member}"


def etcd_volumes(machine, etcd):
    """By member."""
    tags = {
        f"tag:kubernetes.io/cluster/{machine.config.cluster.name}": ["owned"],
        "tag-key": [f"k8s.io/etcd/{etcd}"],
    }
    found = ec2.volumes(machine.session, tags)
    return {each.tags[f"k8s.io/etcd/{etcd}"].partition("/")[0]: each for each in found}


def mount_volume(machine, etcd, member):
    volume, name = etcd_volumes(machine, etcd)[member], {"main": "u", "events": "v"}[etcd]
    if volume.attached_to != machine.id:
        ec2.attach(machine.session, volume.id, machine.id, f"/dev/xvd{name}")
    device, folder = devices.of_volume(volume.id, f"/dev/xvd{name}"), f"/mnt/master-{volume.id}"
    devices.mount(device, Mount(str(device), folder))
    return Path(folder)


def name_members(machine):
    """A member that has no manager is found by whoever holds its volume."""
    cluster = machine.config.cluster.name
    running = ec2.instances(machine.session, {"instance-state-name": ["running"]})
    addresses = {each.id: each.private_ip for each in running}
    lines = [
        f"{addresses[volume.attached_to]} {member_name(etcd, member)}.internal.{cluster}"
        for etcd in PORTS
        for member, volume in etcd_volumes(machine, etcd).items()
        if volume.attached_to in addresses
    ]
    hosts.keep("etcd-manager", lines)


def start_etcd(machine, plan, etcd):
    member, (client, peer) = machine.instance.zone[-1], PORTS[etcd]
    folder, token = patiently(lambda: mount_volume(machine, etcd, member)), plan["tokens"][etcd]
    if is_new := not (folder / "state").exists():
        (folder / "state").write_bytes(base64.b64decode(plan["states"][etcd]))
    suffix, name = f".internal.{machine.config.cluster.name}", member_name(etcd, member)
    names, peers_ca = (name, name + suffix, "127.0.0.1"), f"etcd-peers-ca-{etcd}"
    as_peer = issue(f"{folder}/pki/{token}/peers/me.pem", peers_ca, f"/CN={name}", BOTH, *names)
    as_server = issue(
        f"{folder}/pki/{token}/clients/server.pem", "etcd-clients-ca", f"/CN={name}", BOTH, *names
    )
    members = [member_name(etcd, each) for each in "abc"]
    flags = {
        "name": name,
        "data-dir": folder / "data" / token,
        "initial-cluster": ",".join(f"{each}=https://{each}{suffix}:{peer}" for each in members),
        "initial-cluster-state": "new" if is_new else "existing",
        "initial-cluster-token": token,
        "initial-advertise-peer-urls": f"https://{name}{suffix}:{peer}",
        "advertise-client-urls": f"https://{name}{suffix}:{client}",
        "listen-peer-urls": f"https://0.0.0.0:{peer}",
        "listen-client-urls": f"https://0.0.0.0:{client}",
        # Not kOps' defaults, at which a busy host would hold one election after another
        "heartbeat-interval": 250,
        "election-timeout": 2500,
    }
    for side, pair, ca in (("", as_server, "etcd-clients-ca"), ("peer-", as_peer, peers_ca)):
        flags |= {f"{side}cert-file": pair, f"{side}key-file": pair}
        flags |= {f"{side}trusted-ca-file": f"{SRV}/{ca}.crt", f"{side}client-cert-auth": "true"}
    command = [f"{paths.BIN}/etcd", *(f"--{key}={value}" for key, value in flags.items())]
    systemd.install(f"{name}.service", systemd.service(name, command))
    systemd.start(f"{name}.service")


def control_plane(machine, plan):
    disk.write("/etc/kubernetes/cloud.config", "[global]\n\n")
    disk.write(f"{SRV}/encryptionconfig.yaml", plan["encryption"])
    names = (*plan["names"], "127.0.0.1", "100.64.0.1")
    server = issue(f"{SRV}/server.pem", "kubernetes-ca", "/CN=kubernetes-master", BOTH, *names)
    etcd = issue(f"{SRV}/etcd-client.pem", "etcd-clients-ca", "/CN=kube-apiserver")
    to_kubelets = issue(f"{SRV}/kubelet-api.pem", "kubernetes-ca", "/CN=kubelet-api")
    proxy = issue(f"{SRV}/aggregator.pem", "apiserver-aggregator-ca", "/CN=aggregator")
    ca, tokens = f"{SRV}/kubernetes-ca", f"{SRV}/service-account.key"
    flags = {
        "client-ca-file": f"{ca}.crt",
        "encryption-provider-config": f"{SRV}/encryptionconfig.yaml",
        "etcd-cafile": f"{SRV}/etcd-clients-ca.crt",
        "requestheader-client-ca-file": f"{SRV}/apiserver-aggregator-ca.crt",
        **dict.fromkeys(("etcd-certfile", "etcd-keyfile"), etcd),
        **dict.fromkeys(("kubelet-client-certificate", "kubelet-client-key"), to_kubelets),
        **dict.fromkeys(("proxy-client-cert-file", "proxy-client-key-file"), proxy),
        **dict.fromkeys(("service-account-key-file", "service-account-signing-key-file"), tokens),
        **dict.fromkeys(("tls-cert-file", "tls-private-key-file"), server),
    }
    probe = {"tcpSocket": {"port": 443}, "periodSeconds": 2}
    static_pod(plan, "kube-apiserver", plan["apiServer"] | flags, readinessProbe=probe)
    signing = {
        "cluster-signing-cert-file": f"{ca}.crt",
        "cluster-signing-key-file": f"{ca}.key",
        "root-ca-file": f"{ca}.crt",
        "service-account-private-key-file": tokens,
    }
    for name, own in {
        "kube-controller-manager": plan["manager"] | signing,
        "kube-scheduler": {},
    }.items():
        static_pod(plan, name, own | {"kubeconfig": component(name, "127.0.0.1")})


def start_kubelet(machine, plan, server):
    disk.write(paths.CA, Path(SRV, "kubernetes-ca.crt").read_text())
    kubelet.install(machine)
    user = f"/O=system:nodes/CN=system:node:{machine.id}"
    kubeconfig(paths.KUBELET_KUBECONFIG, server, issue(paths.KUBELET_CLIENT, "kubernetes-ca", user))
    names = machine.id, machine.address
    issue(paths.KUBELET_SERVER, "kubernetes-ca", f"/CN={machine.id}", "serverAuth", *names)
    flags = {"conntrack-max-per-core": 0, "oom-score-adj": 0}
    flags["kubeconfig"] = component("kube-proxy", server)
    static_pod(plan, "kube-proxy", flags, "/opt/kube-proxy", securityContext={"privileged": True})
    systemd.start(kubelet.UNIT)


def prepare(machine, plan):
    config = machine.config
    for name, text in plan["keys"].items():
        disk.write(f"{SRV}/{name}", text)
    disk.write(paths.CONTAINERD_CONFIG, config.containerd)
    for file in config.files:
        disk.write(file.path, file.content)
    for unit in config.units:
        systemd.install(unit.name, unit.content)
    for each in config.downloads:
        if each.name not in ("kubeadm", "kubectl"):
            install(each, machine.session)
    host.set_up_kernel(config)
    host.start_services(config)


def run_worker(machine, plan):
    """A forwarder on the loopback stands for the load balancer's private addresses."""
    hosts.keep("nodeup", [f"127.0.0.1 {machine.api_name}"])
    start_kubelet(machine, plan, machine.api_name)

    def probe_of(address):
        return Probe(Server(address, 443, machine.api_name, paths.CA))

    asyncio.run(Forwarder(lambda: fetched("servers.json"), probe_of).serve({443: 443}))


def run_control_plane(machine, plan):
    for etcd in PORTS:
        start_etcd(machine, plan, etcd)
    patiently(lambda: name_members(machine))
    control_plane(machine, plan)
    start_kubelet(machine, plan, "127.0.0.1")
    while True:
        patiently(lambda: name_members(machine))
        time.sleep(5)


def main():
    if "--install-systemd-unit" in sys.argv:
        run("systemd-run", "--unit=kops-configuration", sys.executable, Path(sys.argv[0]).resolve())
        return
    is_worker = "InstanceGroupRole: Node" in Path("/opt/kops/conf/kube_env.yaml").read_text()
    plan = patiently(lambda: fetched("plan.json"))
    plumbing = plan["plumbing"]["Node" if is_worker else "ControlPlane"]
    machine = Machine(records.loads(NodeConfig, plumbing), Session())
    prepare(machine, plan)
    (run_worker if is_worker else run_control_plane)(machine, plan)


if __name__ == "__main__":
    main()
