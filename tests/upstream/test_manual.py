"""The manual's examples that need an account but no booted machine, typed as they are written."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from pulumi_kops import load
from pulumi_kops.sandbox.engine import inherited_environment
from pulumi_kops.sandbox.session import open_sandbox
from tests.docs.reader import Reader, with_examples
from tests.engine.harness import ROOT, Stack
from tests.engine.survey import survey
from tests.upstream.build import built_programs
from tests.upstream.kops import kops_in

pytestmark = pytest.mark.upstream


@pytest.fixture
def account(programs):
    with open_sandbox(programs=programs) as sandbox:
        yield sandbox


def machines(account, region):
    return {each["InstanceId"] for each in survey(account, region)["instances"]}


def test_a_newcomer_installs_creates_and_patches_a_cluster(account, tmp_path):
    pulumis = {key: value for key, value in account.environment.items() if "PULUMI_" in key}
    outside = inherited_environment() | pulumis | {"PATH": account.environment["PATH"]}
    outside["PIP_COMPILE"] = "false"  # which would take minutes, for SDKs that are not used here
    Reader(tmp_path, outside).types("docs/getting-started.md", 0, {"URL": ROOT})
    spec = tmp_path / "cluster/cluster.yaml"
    spec.write_text(re.sub(r"(kubernetesVersion: 1\.\d+)\.\d+", r"\1.0", spec.read_text()))
    reader = Reader(spec.parent, account.environment)

    reader.types("docs/getting-started.md", 1)
    shown = reader.types("docs/getting-started.md", 2)

    first = machines(account, "eu-west-1")
    assert [shown.count(machine) >= 2 for machine in first] == [True] * 6
    assert (spec.parent / "cluster.svg").exists()

    for words in (["init", "--quiet"], ["add", "cluster.yaml"]):
        subprocess.run(["git", *words], cwd=spec.parent, check=True)
    patched = reader.types("docs/patching.md", 0)

    assert "+  kubernetesVersion: " in patched
    assert first.isdisjoint(machines(account, "eu-west-1"))


@pytest.fixture
def reader(account, tmp_path):
    return Reader(with_examples(tmp_path), account.environment)


def test_the_dev_stack_sleeps_and_wakes(account, reader):
    Stack(account, reader.folder).up()
    before = machines(account, "us-east-1")

    said = reader.types("docs/sleep.md", 0)

    after = machines(account, "us-east-1")
    assert "the cluster goes to sleep" in said
    assert (len(after), before & after) == (len(before), set())


def test_the_prod_stack_meets_the_production_policies(account, reader):
    reader.environment = reader.environment | {"PULUMI_STACK": "prod"}

    said = reader.types("docs/policies.md", 0)

    assert re.search(r"Policies:\s+✅ ", said)


def test_an_example_stack_is_given_the_example_plugins(account, reader):
    stack = Stack(account, reader.folder)
    plain = stack.preview()["create"]

    reader.types("docs/plugins.md", 0)

    assert stack.preview()["create"] > plain


def test_a_spec_that_kops_exports_is_migrated_and_planned(account, tmp_path):
    with kops_in(account) as kops:
        flags = ("--networking=cilium", "--dns=none")
        kops.run("create", "--filename=-", given=kops.describe("old.example.com", *flags))
        path = f"{kops.program.parent}:{kops.environment['PATH']}"

        said = Reader(tmp_path, kops.environment | {"PATH": path}).types(
            "docs/coming-from-kops.md", 0
        )

    assert len(load(tmp_path / "new.yaml").instance_groups) == 6
    assert "LaunchTemplate" in said


def test_the_sandbox_runs_an_update_with_the_readers_own_pulumi(tmp_path):
    [own] = built_programs().glob("pulumi-*")
    outside = inherited_environment()
    outside["PATH"] = f"{Path(sys.executable).parent}:{outside['PATH']}"
    reader = Reader(with_examples(tmp_path), outside)

    said = reader.types("docs/sandbox.md", 1, {"/opt/pulumi": own, " up": " up -y"})

    assert str(own) in said
    assert re.search(r"\+ \d+ created", said)
