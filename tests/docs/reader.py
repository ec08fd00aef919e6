"""Types the manual's shell examples, as they are written, into a real shell."""

import contextlib
import os
import shutil
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tests.manual import ROOT, blocks

_PATIENCE_SECONDS = 900


@dataclass
class Reader:
    folder: Path
    environment: dict[str, str]

    def types(self, page, number, values=None, answers="", after=""):
        """What a page's example prints. `values` replace its placeholders.

        With `after`, only the lines below that text are typed.
        """
        done = subprocess.run(
            _shell(page, number, values, after),
            input=answers,
            timeout=_PATIENCE_SECONDS,
            **self._options(),
        )
        assert done.returncode == 0, f"{page}, example {number}:\n{done.stdout[-6000:]}"
        return done.stdout

    def follows(self, page, number, values, until):
        """Presses Ctrl-C at the first line that holds `until`. False if none comes."""
        with self.leaves_running(page, number, values, until) as seen:
            return seen

    @contextlib.contextmanager
    def leaves_running(self, page, number, values, until):
        """As `follows`, but presses Ctrl-C only when the block ends."""
        command = ["timeout", "120", *_shell(page, number, values)]
        with subprocess.Popen(command, start_new_session=True, **self._options()) as shell:
            try:
                yield any(until in line for line in shell.stdout)
            finally:
                os.killpg(shell.pid, signal.SIGINT)

    def _options(self):
        agreeing = self.environment | {"PULUMI_SKIP_CONFIRMATIONS": "true"}
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return {"cwd": self.folder, "env": agreeing, **streams}


def with_examples(folder):
    """Copies what the manual's examples use of the repository, since some write files."""
    shutil.copy(ROOT / "Pulumi.yaml", folder)
    for part in ("stacks", "examples", "policies"):
        shutil.copytree(ROOT / part, folder / part)
    return folder


def _shell(page, number, values, after=""):
    script = blocks(page, "sh")[number]
    script = script[script.index(after) + len(after) :]
    for placeholder, value in (values or {}).items():
        assert placeholder in script
        script = script.replace(placeholder, str(value))
    return ["bash", "-e", "-o", "pipefail", "-c", script]
