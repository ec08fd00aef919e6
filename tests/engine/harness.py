"""Drives the real `pulumi` and `kubectl` in a sandbox."""

import json
import subprocess
import tempfile
import time
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
_ENGINE_SETTINGS = {
    "PULUMI_DEBUG_COMMANDS": "true",  # for --event-log
    # Write the state once, not after each step: no command here is killed halfway.
    "PULUMI_EXPERIMENTAL": "true",
    "PULUMI_SKIP_CHECKPOINTS": "true",
}


class Stack:
    def __init__(self, sandbox, project=ROOT, name="dev"):
        self.sandbox, self.project, self.name = sandbox, project, name
        self.events = []  # the engine's, of the last command that returned steps

    @classmethod
    def of_program(cls, sandbox, folder, program, config=None):
        """Make `folder` a project whose program is the given file."""
        project = {"name": folder.name, "runtime": "python"}
        (folder / "Pulumi.yaml").write_text(json.dumps(project))
        (folder / "Pulumi.dev.yaml").write_text(json.dumps({"config": config or {}}))
        (folder / "__main__.py").write_text(program.read_text())
        return cls(sandbox, folder)

    def pulumi(self, *arguments, fails=False):
        """Return the command's stdout; with `fails`, insist on failure and add its stderr."""
        flags = ["--stack", self.name, "--non-interactive", "--color=never"]
        return self._run(["pulumi", *arguments, *flags], fails)

    def run(self, command):
        return self._run(command, fails=False)

    def configure(self, **values):
        pairs = [f"--plaintext={key}={value}" for key, value in values.items()]
        self.pulumi("config", "set-all", *pairs)

    def preview(self, *flags):
        return self._steps("preview", *flags)

    def up(self, *flags):
        return self._steps("up", "--yes", "--skip-preview", *flags)

    def refresh(self):
        return self._steps("refresh", "--yes", "--skip-preview")

    def destroy(self, *flags):
        return self._steps("destroy", "--yes", "--skip-preview", *flags)

    def outputs(self):
        return json.loads(self.pulumi("stack", "output", "--json", "--show-secrets"))

    def resources(self):
        """As the backend's file has them, which takes no engine to read."""
        project = yaml.safe_load((self.project / "Pulumi.yaml").read_text())["name"]
        file = self.sandbox.settings.state / f".pulumi/stacks/{project}/{self.name}.json"
        return json.loads(file.read_text())["checkpoint"]["latest"]["resources"]

    def kubectl(self, kubeconfig, *arguments):
        """Return the parsed answer to a command, such as `get nodes`."""
        with tempfile.NamedTemporaryFile("w") as file:
            print(kubeconfig, file=file, flush=True)
            command = ["kubectl", f"--kubeconfig={file.name}", "--output=json", *arguments]
            return json.loads(self._run(command, fails=False))

    def _steps(self, *arguments):
        """What the engine did or would do, as {operation: {"type::name"}}, changes only."""
        with tempfile.NamedTemporaryFile("r") as log:
            self.pulumi(*arguments, "--diff", f"--event-log={log.name}")
            self.events = [json.loads(line) for line in log]
        steps = {}
        # Only the outcome of a refresh tells whether it found anything.
        kind = "resOutputsEvent" if arguments[0] == "refresh" else "resourcePreEvent"
        for step in (event[kind]["metadata"] for event in self.events if kind in event):
            if step["op"] not in ("same", "read"):
                name = step["urn"].split("::", 3)[3]
                steps.setdefault(step["op"], set()).add(f"{step['type']}::{name}")
        return steps

    def _run(self, command, fails):
        environment = self.sandbox.environment | _ENGINE_SETTINGS
        result = subprocess.run(
            command, cwd=self.project, env=environment, capture_output=True, text=True, timeout=900
        )
        said = result.stdout + result.stderr
        assert bool(result.returncode) == fails, f"{command}\n{said[-6000:]}\n{self._faults()}"
        return said if fails else result.stdout

    def _faults(self):
        log = self.sandbox.settings.logs / "fleet.log"
        return log.read_text()[-2000:] if log.exists() else ""


def eventually(probe, timeout=60):
    """Return `probe`'s first true result. The fleet follows the mock a moment behind."""
    deadline = time.monotonic() + timeout
    while not (result := probe()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.3)
    return result
