"""The examples that work on the repository itself, typed as they are written into a copy of it."""

import os
import re
import shutil
import subprocess
from functools import partial
from http.server import SimpleHTTPRequestHandler

import pytest

from pulumi_kops.node.downloads import ARCHITECTURES, PINS_FILE, pins
from pulumi_kops.sandbox.engine import inherited_environment
from pulumi_kops.sandbox.httpd import serving_http
from pulumi_kops.sandbox.processes import listen, port_of
from pulumi_kops.spec.machine.features import GATES_FILE
from tests.docs.reader import Reader
from tests.manual import ROOT
from tests.upstream.build import built_programs

pytestmark = pytest.mark.upstream

# In place of the whole suite, which `make test` itself has run
_FEW_TESTS = "--override-ini testpaths=tests/docs/test_commands_are_run.py"


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    copy = tmp_path_factory.mktemp("clone")
    listed = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True)
    for name in filter(None, listed.split("\0")):
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, copy / name)
    subprocess.run(["git", "init", "--quiet"], cwd=copy, check=True)  # or ruff ignores no file
    return Reader(copy, inherited_environment() | {"PYTEST_ADDOPTS": _FEW_TESTS})


@pytest.fixture
def installed(reader):
    subprocess.run(["make", "install"], cwd=reader.folder, env=reader.environment, check=True)


def test_the_readmes_commands_need_nothing_but_a_clone(reader):
    said = reader.types("README.md", 0)

    assert len(re.findall(r"^i-\w+ +Ready ", said, re.MULTILINE)) == 3
    assert (reader.folder / "dev.svg").exists()
    assert re.search(r"=+ \d+ passed", said)


@pytest.mark.usefixtures("installed")
def test_a_contributor_runs_one_parts_tests_and_then_all(reader):
    said = reader.types("CONTRIBUTING.md", 0)

    assert len(re.findall(r"=+ \d+ passed", said)) == 2


@pytest.mark.usefixtures("installed")
def test_the_benchmarks_that_are_named_print_their_ratios(reader):
    said = reader.types("docs/performance.md", 0)

    measured = re.findall(r"^\| .*`(validate|tofu plan)`.* \| \d+\.\d\d \(", said, re.MULTILINE)
    assert measured == ["validate", *["tofu plan"] * 3]


@pytest.mark.usefixtures("installed")
def test_a_minors_lists_are_renewed(reader, tmp_path):
    checksums, gates = (reader.folder / each.relative_to(ROOT) for each in (PINS_FILE, GATES_FILE))
    checksums.write_text(re.sub(r"kubelet 1\.36\.0 .*\n", "", checksums.read_text()))
    gates.write_text(re.sub(r"(?m)^([-01FT]{4})[01FT] ", r"\1- ", gates.read_text()))
    assert gates.read_text() != GATES_FILE.read_text()
    for architecture in ARCHITECTURES:
        published = tmp_path / f"release/v1.36.0/bin/linux/{architecture}/kubelet.sha256"
        published.parent.mkdir(parents=True)
        published.write_text(pins()["kubelet", "1.36.0", architecture])
    [programs] = built_programs().glob("kubernetes-1.36-*")
    own = {"PATH": f"{reader.folder}/.venv/bin:{os.environ['PATH']}", "no_proxy": "127.0.0.1"}
    files = partial(SimpleHTTPRequestHandler, directory=tmp_path)

    with listen() as listener, serving_http(listener, files):
        values = {" upstream ": f" http://127.0.0.1:{port_of(listener)} ", "FOLDER": programs}
        Reader(reader.folder, reader.environment | own).types("docs/architecture.md", 1, values)

    assert checksums.read_text() == PINS_FILE.read_text()
    assert gates.read_text() == GATES_FILE.read_text()
