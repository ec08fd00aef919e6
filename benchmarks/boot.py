"""`python -m benchmarks.boot`: from launch to five Ready nodes, as a ratio to plain kubeadm.

It needs root. Each side has a sandbox of its own, and they take turns.
"""

import shlex
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.bench import ROOT
from pulumi_kops import layout
from pulumi_kops.node.downloads import PROGRAMS, repository_path
from pulumi_kops.node.repository import REPOSITORY_VARIABLE
from pulumi_kops.sandbox.fleet.boot import Bucket
from pulumi_kops.sandbox.fleet.pki import KeyPair, issue
from pulumi_kops.sandbox.kubeclient import ApiError, Client, administrator
from pulumi_kops.sandbox.machines.session import open_machine_sandbox
from pulumi_kops.sandbox.session import Sandbox
from pulumi_kops.spec.versions import release_of

SPEC = ROOT / "tests/machines/cluster.yaml"
VERSION = "1.34.3"
ROUNDS = 5
BAR = 1.3
PATIENCE_SECONDS = 600


def with_the_agent(sandbox: Sandbox) -> float:
    """The clock starts with the first instance, and `pulumi up` runs on beside the boot."""
    options = {"cwd": ROOT, "env": sandbox.environment, "stdout": subprocess.DEVNULL}
    subprocess.run(["pulumi", "config", "set", "spec", SPEC], check=True, **options)
    with subprocess.Popen(["pulumi", "up", "--yes", "--skip-preview"], **options) as up:
        inventory = sandbox.cloud.inventory()
        while not inventory.instances:
            if up.poll() is not None:
                sys.exit("pulumi up started no instance")
            time.sleep(0.25)
            inventory = sandbox.cloud.inventory(after=inventory.revision)
        launched, first = time.monotonic(), inventory.instances[0]
        bucket = Bucket(sandbox.cloud.client("s3"))
        config = bucket.config_of(first)
        keys = bucket.keys(config)
        [balancer] = sandbox.cloud.client("elbv2").describe_load_balancers()["LoadBalancers"]
        name = layout.internal_api_name(config.cluster.name)
        authority = KeyPair(keys["ca.crt"], keys["ca.key"])
        return await_five_nodes(sandbox, balancer["DNSName"], name, authority) - launched


def with_plain_kubeadm(sandbox: Sandbox) -> float:
    ec2 = sandbox.cloud.client("ec2")
    vpc = ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    subnet = ec2.create_subnet(VpcId=vpc, CidrBlock="10.0.0.0/24")["Subnet"]["SubnetId"]
    group = ec2.create_security_group(VpcId=vpc, GroupName="open", Description="open")["GroupId"]
    anything = {"IpProtocol": "-1", "IpRanges": [{"CidrIp": "0.0.0.0/0"}]}
    ec2.authorize_security_group_ingress(GroupId=group, IpPermissions=[anything])
    authority, addresses = issue("CN=kubernetes"), [f"10.0.0.{n}" for n in range(11, 16)]
    release = release_of(VERSION)
    versions = {"containerd": release.containerd, "runc": release.runc, "etcd": release.etcd}
    versions |= {"cni-plugins": release.cni_plugins, "kubeadm": VERSION, "kubelet": VERSION}
    variables = {
        name.upper().replace("-", "_"): repository_path(
            PROGRAMS[name].url.format(v=v, arch="amd64")
        )
        for name, v in versions.items()
    }
    variables |= {"FILES": sandbox.environment[REPOSITORY_VARIABLE], "VERSION": VERSION}
    variables |= {"CA": authority.certificate, "KEY": authority.key, "PAUSE": release.pause}
    variables |= {"SERVERS": " ".join(addresses[:3])}
    script = Path(__file__).with_name("plain_kubeadm.sh").read_text()
    launched = time.monotonic()
    for address in addresses:
        lines = (f"{k}={shlex.quote(v)}" for k, v in (variables | {"ADDRESS": address}).items())
        ec2.run_instances(
            ImageId="ami-00000000",
            MinCount=1,
            MaxCount=1,
            SubnetId=subnet,
            PrivateIpAddress=address,
            SecurityGroupIds=[group],
            UserData="\n".join(["#!/bin/bash", *lines, script]),
        )
    return await_five_nodes(sandbox, addresses[0], "kubernetes", authority) - launched


def await_five_nodes(sandbox: Sandbox, host: str, name: str, authority: KeyPair) -> float:
    client = Client(administrator(f"https://{host}", name, authority), sandbox.settings)
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        try:
            nodes = client.request("GET", "/api/v1/nodes")["items"]
        except ApiError:
            nodes = []
        states = [(c["type"], c["status"]) for node in nodes for c in node["status"]["conditions"]]
        if states.count(("Ready", "True")) == 5:
            return time.monotonic()
        time.sleep(0.5)
    sys.exit("five nodes did not become Ready")


def seconds(boot: Callable[[Sandbox], float]) -> float:
    with open_machine_sandbox() as sandbox:
        taken = boot(sandbox)
    print(f"{boot.__name__}: {taken:.0f} s", file=sys.stderr)
    return taken


def main(rounds: int) -> None:
    pairs = [(seconds(with_plain_kubeadm), seconds(with_the_agent)) for _ in range(rounds)]
    ratio = statistics.median(ours / plain for plain, ours in pairs)
    plain, ours = map(statistics.median, zip(*pairs, strict=True))
    measured = f"{ratio:.2f} times plain kubeadm ({ours:.0f} s / {plain:.0f} s)"
    print(f"Launch to five Ready nodes: {measured}; the bar is {BAR}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else ROUNDS)
