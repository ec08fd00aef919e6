"""Installs the package as users do, into new environments outside the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pulumi_kops.sandbox import tools
from tests.engine.harness import ROOT

pytestmark = pytest.mark.engine

UV = [sys.executable, "-m", "uv", "--quiet"]
LOCKED = ["--constraint", ROOT / "requirements.lock"]
JOURNEY = f"""
set -eu
pulumi new {ROOT}/templates/cluster --generate-only --yes --name first
pulumi-kops new first.example.com --zones us-east-1a > cluster.yaml
pulumi stack init dev
pulumi config set aws:region us-east-1
pulumi up --yes --skip-preview --policy-pack ../policies
pulumi-kops status
"""
MISTAKE = """
from pulumi_kops import Cluster, load
Cluster("dev", load("dev.yaml"), protect_data="yes").kubeconfig.apply(str.upper)
"""


def run(*command, cwd=ROOT, venv=None, fails=False):
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    if venv:
        environment["PATH"] = f"{venv / 'bin'}{os.pathsep}{os.defpath}"
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert bool(result.returncode) == fails, (result.stdout + result.stderr)[-6000:]
    return result.stdout


def install(venv, requirement):
    run(*UV, "venv", "--seed", "--python", sys.executable, venv)  # Pulumi asks pip for the plugins
    run(*UV, "pip", "install", "--python", venv, *LOCKED, requirement)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(*UV, "build", "--wheel", "--out-dir", folder)
    [built] = folder.glob("*.whl")
    return built


def test_the_core_has_types_and_nothing_of_the_sandbox(wheel, tmp_path):
    venv = tmp_path / "venv"
    install(venv, wheel)
    (tmp_path / "program.py").write_text(MISTAKE)
    # Reading the SDKs whole takes minutes, and they are not what is tested here.
    (tmp_path / "mypy.ini").write_text(
        "[mypy]\n[mypy-pulumi_aws.*,pulumi_kubernetes.*,botocore.*]\nfollow_imports = skip\n"
    )

    installed = json.loads(run(*UV, "pip", "list", "--python", venv, "--format=json"))
    mypy = [sys.executable, "-m", "mypy", f"--python-executable={venv}/bin/python", "program.py"]
    said = run(*mypy, cwd=tmp_path, fails=True)

    assert not {each["name"] for each in installed} & {"moto", "py-rattler", "pulumi-policy"}
    [error] = re.findall(r"error: (.*)", said)
    assert '"protect_data" to "Cluster" has incompatible type "str"' in error


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_new_user_gets_a_cluster_that_passes_the_policies(source, wheel, tmp_path):
    url = wheel.as_uri() if source == "wheel" else f"git+{ROOT.as_uri()}"
    venv, project = tmp_path / "venv", tmp_path / "project"
    install(venv, f"pulumi-kops[sandbox] @ {url}")
    shutil.copytree(ROOT / "policies", tmp_path / "policies")
    project.mkdir()

    said = run(
        venv / "bin/pulumi-kops", "sandbox", "--", "sh", "-c", JOURNEY, cwd=project, venv=venv
    )

    assert "api-open-to-world" in said
    assert "first.example.com" in said.rpartition("Duration")[2]


def test_the_workflow_is_valid():
    prefix = tools.install(["actionlint"], print)

    assert run(Path(prefix, "bin/actionlint"), *ROOT.glob(".github/workflows/*")) == ""
