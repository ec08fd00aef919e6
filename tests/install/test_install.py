"""Installs the package as users do, into new environments outside the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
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
    return venv


def packages_of(venv):
    return Path(sysconfig.get_path("purelib", "venv", {"base": venv}))


def lend_bytecode(venv):
    """Compiling the SDKs takes longer than the update. Python uses only what fits its source."""
    ours, theirs = packages_of(sys.prefix), packages_of(venv)
    for cache in ours.rglob("__pycache__"):
        if (same := theirs / cache.relative_to(ours)).parent.exists():
            same.mkdir(exist_ok=True)
            for file in cache.glob("*.pyc"):  # not what another test is just writing
                shutil.copyfile(file, same / file.name)


@pytest.fixture(scope="module")
def from_wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(*UV, "build", "--wheel", "--out-dir", folder)
    [wheel] = folder.glob("*.whl")
    return install(folder / "venv", f"pulumi-kops[sandbox] @ {wheel.as_uri()}")


@pytest.fixture(scope="module")
def from_git(tmp_path_factory):
    """The core alone, from a repository that has the work tree as its one commit."""
    repository = tmp_path_factory.mktemp("repository")
    run("git", "init", repository)
    git = ["git", f"--git-dir={repository}/.git", f"--work-tree={ROOT}"]
    run(*git, "add", "--all")
    run(*git, "-c", "user.name=test", "-c", "user.email=", "commit", "--no-gpg-sign", "-nm", "All")
    return install(tmp_path_factory.mktemp("git"), f"pulumi-kops @ git+{repository.as_uri()}")


def test_the_core_has_types_and_nothing_of_the_sandbox(from_git, tmp_path):
    venv = from_git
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


def test_git_installs_the_same_bytes_as_the_wheel(from_git, from_wheel):
    """So the next test speaks for both."""

    def contents(venv):
        root = packages_of(venv)
        [about] = root.glob("pulumi_kops-*.dist-info")
        files = [*(root / "pulumi_kops").rglob("*"), about / "METADATA", about / "entry_points.txt"]
        kept = (file for file in files if file.is_file() and file.suffix != ".pyc")
        return {str(file.relative_to(root)): file.read_bytes() for file in kept}

    git, wheel = contents(from_git), contents(from_wheel)
    spec = run(from_git / "bin/pulumi-kops", "new", "first.example.com", "--zones=us-east-1a")

    assert "pulumi_kops/py.typed" in git
    assert [name for name in git | wheel if git.get(name) != wheel.get(name)] == []
    assert "name: first.example.com" in spec


def test_a_new_user_gets_a_cluster_that_passes_the_policies(from_wheel, tmp_path):
    venv, project = from_wheel, tmp_path / "project"
    lend_bytecode(venv)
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
