"""What `pulumi-kops adopt` does to the stack, through Pulumi's own command."""

import json
import re
import subprocess
from collections.abc import Iterator
from typing import Any

from pulumi_kops.adoption.ticket import Ticket, config_key
from pulumi_kops.errors import KopsError

# The first that a program can tell from those which import only what matches it to the letter
UPDATING_ENGINE = (3, 182)
_GUARD = "/kops:ChangeGuard"


class Stack:
    def __init__(self, name: str | None) -> None:
        self._selection = [f"--stack={name}"] if name else []
        self.name = name or self._pulumi("stack", "--show-name").strip()

    def refuse_unless_empty(self) -> None:
        resources = (json.loads(self._pulumi("stack", "export"))["deployment"] or {}).get(
            "resources"
        )
        types = (each["type"] for each in resources or () if each.get("custom"))
        if held := [each for each in types if not each.startswith("pulumi:providers:")]:
            raise KopsError(
                f"stack {self.name} has {len(held)} resources, and only an empty stack can adopt "
                "a cluster. Fix: make one with `pulumi stack init`."
            )

    def give(self, cluster: str, ticket: Ticket) -> None:
        self._pulumi(
            "config", "set", "--secret", config_key(cluster), stdin=ticket.model_dump_json()
        )

    def configure(self, key: str, value: str) -> None:
        self._pulumi("config", "set", "--plaintext", key, value)

    def needs_two_updates(self) -> bool:
        version = re.search(r"(\d+)\.(\d+)", _run(["version"]).stdout)
        return bool(version and tuple(map(int, version.groups())) < UPDATING_ENGINE)

    def import_cluster(self, cluster: str) -> None:
        """The first of those two, for the cluster and nothing else of the program."""
        again = "Once that is mended, run `pulumi up` twice."
        preview = _run(["preview", "--json", "--show-sames", *self._selection])
        said = json.loads(preview.stdout) if preview.stdout.startswith("{") else {}
        if preview.returncode:
            errors = [d["message"] for d in said.get("diagnostics", ()) if d["severity"] == "error"]
            raise KopsError(f"{''.join(errors) or preview.stdout + preview.stderr}\n{again}")
        targets = [f"--target={each}" for each in _targets(said["steps"], cluster)]
        if not targets:
            raise KopsError(
                f"the program of stack {self.name} declares no cluster named {cluster}. Fix: give "
                f"it that cluster's spec. {again}"
            )
        done = _run(["up", "--yes", "--skip-preview", *targets, *self._selection])
        if done.returncode:
            reason = done.stdout.rpartition("Diagnostics:\n")[2] + done.stderr
            raise KopsError(f"{reason}\n{again} Do not run `pulumi destroy`.")

    def _pulumi(self, *arguments: str, stdin: str = "") -> str:
        done = _run([*arguments, *self._selection], stdin)
        if done.returncode:
            raise KopsError(f"`pulumi {' '.join(arguments[:2])}` failed: {done.stderr.strip()}")
        return done.stdout


def _targets(steps: list[Any], cluster: str) -> Iterator[str]:
    """The cluster's children, itself, and the components around it."""
    states = {step["urn"]: step["newState"] for step in steps if "newState" in step}
    for state in states.values():
        if state["type"].endswith(_GUARD) and state["inputs"]["owner"]["cluster"] == cluster:
            path, _, name = state["parent"].rpartition("::")
            yield f"{path}$**::{name}-**"
            while parent := state.get("parent"):
                yield parent
                state = states.get(parent, {})


def _run(arguments: list[str], stdin: str = "") -> subprocess.CompletedProcess[str]:
    command = ["pulumi", *arguments, "--non-interactive", "--color=never"]
    try:
        return subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8")
    except FileNotFoundError:
        raise KopsError("`pulumi` is not on the PATH. Fix: install Pulumi's command.") from None
