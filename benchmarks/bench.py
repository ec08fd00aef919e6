"""What the benchmarks share: one sandbox and one deployed stack, each made when first needed."""

import contextlib
import tempfile
from functools import cached_property
from pathlib import Path

from benchmarks.measuring import Command, run
from pulumi_kops.sandbox.session import Sandbox, open_sandbox

HA = Path(__file__).with_name("ha.yaml")
EXPORTED = "state.json"
CLUSTERS = """
from pathlib import Path
from pulumi_kops import Cluster, load

for file in Path().glob("c*.yaml"):
    Cluster(file.stem, load(file))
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

    def pulumi(self, folder: Path, *words: str) -> Command:
        # The sandbox would have Go collect less garbage, which no user and no baseline gets.
        environment = self.sandbox.environment | {"GOGC": "100"}
        return Command(["pulumi", *words, "--non-interactive"], folder, environment)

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
