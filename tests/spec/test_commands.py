import subprocess
import sys

import pytest
from typer.testing import CliRunner

from pulumi_kops.cli import app
from pulumi_kops.spec import SpecError
from pulumi_kops.spec.starter import starter_spec
from tests.spec.support import loaded, problems, spec_text


def run(*arguments, stdin=None):
    return CliRunner().invoke(app, arguments, input=stdin)


def test_validate_prints_its_verdict_and_warns_on_stderr():
    result = run("validate", "-", stdin=spec_text(cluster={"configBase": "s3://old"}))

    assert result.exit_code == 0
    assert result.stdout.startswith("test.example.com is valid")
    assert "spec.configBase: warning" in result.stderr


def test_validate_fails_on_an_old_spec_and_points_to_migrate():
    result = run("validate", "-", stdin=spec_text(cluster={"kubernetesVersion": "1.10.5"}))

    assert (result.exit_code, result.stdout) == (1, "")
    assert result.stderr.startswith("<stdin>:6: Cluster: spec.kubernetesVersion: ")
    assert "pulumi-kops migrate" in result.stderr


def test_validate_imports_no_sdk(tmp_path):
    (tmp_path / "spec.yaml").write_text(spec_text())
    program = (
        "import sys; from pulumi_kops.cli import app;"
        "app(['validate', sys.argv[1]], standalone_mode=False);"
        "print(sys.modules.keys() & {'pulumi', 'boto3', 'botocore', 'requests', 'ruamel.yaml'})"
    )

    output = subprocess.check_output([sys.executable, "-c", program, tmp_path], text=True)

    assert output.splitlines()[1:] == ["set()"]


@pytest.mark.parametrize(("size", "exit_code"), [(1, 0), (3, 1)])
def test_migrate_prints_the_spec_and_fails_if_it_is_not_valid_yet(size, exit_code):
    result = run("migrate", "-", stdin=spec_text(control_plane={"maxSize": size}))

    assert result.exit_code == exit_code
    assert "role: ControlPlane" in result.stdout
    assert "set spec.role to ControlPlane" in result.stderr


@pytest.mark.parametrize(("letters", "planes"), [("a", 1), ("ca", 1), ("acd", 3), ("abcdef", 3)])
def test_new_prints_a_private_cluster_without_problems(letters, planes):
    text = run("new", "prod", "--zones", ",".join(f"us-east-1{z}" for z in letters)).stdout

    spec = loaded(text)

    assert problems(text) == []
    assert len(spec.groups("ControlPlane")) == planes
    assert [s.type for s in spec.subnets_of(spec.group("nodes"))] == ["Private"] * len(letters)


@pytest.mark.parametrize(
    ("name", "zones", "version", "cause"),
    [
        ("a.b", ["eu-west-1"], None, "availability zone"),
        ("a.b", ["eu-west-1a", "us-east-1a"], None, "2 regions"),
        ("Prod", ["eu-west-1a"], None, "lower case"),
        ("a\nkind: x", ["eu-west-1a"], None, "not a name"),
        ("a.b", ["eu-west-1a"], "1.20.0", "older"),
    ],
)
def test_new_refuses_what_would_not_validate(name, zones, version, cause):
    with pytest.raises(SpecError, match=cause):
        starter_spec(name, zones, version)
