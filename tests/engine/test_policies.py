"""The policy pack on the real engine. The lifecycle's tests run it on `dev` and `prod`."""

import json
import re
import shutil

import pytest

from tests.engine.harness import ROOT, Stack
from tests.manual import blocks
from tests.planning import STACKS
from tests.policy.test_check import check

pytestmark = pytest.mark.engine

PACK = ["--policy-pack", str(ROOT / "policies")]
BAD_SETTINGS = """spec:
  sshAccess: ['::/0']
  kubelet: {anonymousAuth: true}
  cloudControllerManager: {image: example.com/cloud-controller-manager:v1.31.1}
"""
BAD_PROGRAM = """
import pulumi_aws as aws
from pulumi_kops import Cluster, load

cluster = Cluster("main", load("spec.yaml"))
ssh = {"protocol": "tcp", "from_port": 22, "to_port": 22, "cidr_blocks": ["0.0.0.0/0"]}
aws.ec2.SecurityGroup("by-hand", vpc_id=cluster.network.vpc_id, ingress=[ssh])
"""


def findings(output):
    """(level, rule, resource) for each violation that the engine printed."""
    pattern = r"\[(mandatory|advisory)\]\s+(\S+)[^\n]*\n[^\n]*\n\s*(\S+): .* Fix: "
    return set(re.findall(pattern, output))


def project(sandbox, folder, program):
    (folder / "program.py").write_text(program)
    return Stack.of_program(sandbox, folder, folder / "program.py", {"aws:region": "us-east-1"})


def test_a_bad_stack_is_stopped_at_its_first_preview_with_the_findings_of_check(sandbox, tmp_path):
    spec = (STACKS / "dev.yaml").read_text().replace("spec:\n", BAD_SETTINGS, 1)
    spec = spec.replace("dev.example.com", "bad.example.com")
    (tmp_path / "spec.yaml").write_text(spec)
    stack = project(sandbox, tmp_path, BAD_PROGRAM)

    exemptions = [
        {"cluster": "bad.example.com", "resource": "firewall-nodes-*", "reason": "a honeypot"},
        {"resource": "long-gone", "reason": "it was needed once"},
    ]
    profile = tmp_path / "profile.json"
    profile.write_text(json.dumps({"ssh-open-to-world": {"exemptions": exemptions}}))

    said = stack.pulumi("up", "--yes", *PACK, f"--policy-pack-config={profile}", fails=True)

    _, checked = check(spec, "--profile", str(profile), "--name", "main")
    offline = {(each["level"], each["rule"], each["resource"]) for each in checked}
    assert not any(name.startswith("main-firewall-nodes") for _, _, name in findings(said))
    assert set(re.findall(r"exemption for (.*) matches no resource", said)) == {"'long-gone'"}
    assert findings(said) == offline | {("mandatory", "ssh-open-to-world", "by-hand")}
    tagged = [{"Name": "tag:KubernetesCluster", "Values": ["bad.example.com"]}]
    assert sandbox.cloud.client("ec2", "us-east-1").describe_vpcs(Filters=tagged)["Vpcs"] == []


def test_a_stack_with_no_cluster_passes_all_but_the_rule_from_the_docs(sandbox, tmp_path):
    pack = shutil.copytree(ROOT / "policies", tmp_path / "pack")
    [example] = blocks("docs/policies.md", "python")
    (pack / "__main__.py").write_text(example)
    volume = (
        'aws.ebs.Volume("data", availability_zone="us-east-1a", encrypted=True, type="gp2", size=1)'
    )
    stack = project(sandbox, tmp_path, f"import pulumi_aws as aws\n{volume}\n")

    said = stack.pulumi("preview", "--policy-pack", str(pack))

    assert findings(said) == {("advisory", "old-volume-type", "data")}
