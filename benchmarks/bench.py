"""What the benchmarks share: one sandbox and one deployed stack, each made when first needed."""

import contextlib
import os
import re
import shutil
import sys
import tempfile
from functools import cached_property
from pathlib import Path

from benchmarks.measuring import Command, run
from pulumi_kops.sandbox.launcher import engine_arguments
from pulumi_kops.sandbox.programs import PULUMI
from pulumi_kops.sandbox.session import Sandbox, open_sandbox

ROOT = Path(__file__).parents[1]
HA = Path(__file__).with_name("ha.yaml")
EXPORTED = "state.json"
CLUSTERS = """
from pathlib import Path
from pulumi_kops import Cluster, load

for file in Path().glob("c*.yaml"):
    Cluster(file.stem, load(file))
"""
_IDLE = """
from pulumi import dynamic

class Idle(dynamic.ResourceProvider):
    def diff(self, *_):
        return dynamic.DiffResult(changes=False)

"""


class Bench(contextlib.ExitStack):
    @cached_property
    def work(self) -> Path:
        return Path(self.enter_context(tempfile.TemporaryDirectory()))

    @cached_property
    def sandbox(self) -> Sandbox:
        return self.enter_context(open_sandbox())

    @cached_property
    def deployed(self) -> Path:
        """The project of `ha.yaml`, which also holds the exported state."""
        folder = self.project("ha", HA.read_text())
        run(self.pulumi(folder, "up", "--yes", "--skip-preview"))
        run(self.pulumi(folder, "stack", "export", "--show-secrets", f"--file={EXPORTED}"))
        return folder

    @cached_property
    def flat(self) -> Path:
        """The same project and stack, so the same state, with `flat.py` as its program."""
        folder = shutil.copytree(self.deployed, self.work / "flat")
        shutil.copy(Path(__file__).with_name("flat.py"), folder / "__main__.py")
        return folder

    @cached_property
    def idle_package(self) -> Path:
        """For PYTHONPATH: a copy of the package whose dynamic providers load and check nothing."""
        copy = shutil.copytree(ROOT / "components", self.work / "idle")
        for file in copy.glob("pulumi_kops/lifecycle/*.py"):
            names = re.findall(r"^class (\w+Provider)\b", file.read_text(), re.MULTILINE)
            file.write_text(_IDLE + "".join(f"{name} = Idle\n" for name in names))
        return copy

    @cached_property
    def python(self) -> Path:
        """Has what Getting started installs, and none of the sandbox's or the tests' packages."""
        venv, uv = self.work / "venv", [sys.executable, "-m", "uv"]
        run(Command([*uv, "venv", f"--python={sys.executable}", venv]))
        options = [f"--python={venv}", "--compile-bytecode", "--constraint=requirements.lock"]
        run(Command([*uv, "pip", "install", *options, "pip", ".[policy]"], ROOT))
        return venv / "bin/python"

    def pulumi(self, folder: Path, *words: str) -> Command:
        """The engine as users run it: by itself, and with their Python."""
        settings, inside = self.sandbox.settings, self.sandbox.environment
        arguments = engine_arguments([*words, "--non-interactive", f"--cwd={folder}"], settings)
        own = {
            "PATH": f"{self.python.parent}{os.pathsep}{inside['PATH']}",
            "PULUMI_PYTHON_CMD": str(self.python),
        }
        return Command([settings.program(PULUMI), *arguments], folder, inside | own)

    def sandboxed_pulumi(self, folder: Path, *words: str) -> Command:
        """The sandbox's own command, which prepares the project and uses this Python."""
        # It would have Go collect less garbage, which no user and no baseline gets.
        environment = self.sandbox.environment | {"GOGC": "100"}
        return Command([PULUMI, *words, "--non-interactive"], folder, environment)

    def project(self, name: str, *specs: str) -> Path:
        folder = self.work / name
        folder.mkdir()
        (folder / "Pulumi.yaml").write_text(f"name: {name}\nruntime: python\n")
        (folder / "Pulumi.dev.yaml").write_text("config:\n  aws:region: eu-west-1\n")
        (folder / "__main__.py").write_text(CLUSTERS)
        for index, spec in enumerate(specs):
            named = spec.replace("prod.example", f"c{index}.example")
            (folder / f"c{index}.yaml").write_text(named)
        return folder
