"""The sandbox's `pulumi` command: makes a project's stacks ready, then runs the real engine.

The engine writes its passphrase's salt into a stack's config file, and the user's file may name a
real secrets provider. So the engine is given a copy, and the work tree stays as it is.
"""

import argparse
import hashlib
import json
import os
import sys
from pathlib import Path
from typing import Any

import yaml

from pulumi_kops.sandbox.settings import Settings

_TAKE_CONFIG_FILE = {
    *("config", "import", "logs", "watch", "refresh"),
    *("up", "update", "preview", "pre", "destroy", "down", "dn"),
}
_ENCRYPTION_KEYS = ("secretsprovider", "encryptedkey", "encryptionsalt")
_SUFFIXES = (".yaml", ".yml")


class Project:
    def __init__(self, file: Path, settings: Settings) -> None:
        document = yaml.safe_load(file.read_bytes())
        self._name: str = document["name"]
        self._originals = file.parent / document.get("stackConfigDir", "")
        key = f"{self._name}-{hashlib.sha1(bytes(file)).hexdigest()}"  # as the engine names it
        self._workspace = settings.pulumi_home / "workspaces" / f"{key}-workspace.json"
        self._copies = settings.work / "config" / key
        self._states = settings.state / ".pulumi/stacks" / self._name

    def prepare(self) -> None:
        """Do what `stack init` and `stack select` would, without the seconds that they take."""
        if self._copies.exists():
            return
        for folder in (self._copies, self._states, self._workspace.parent):
            folder.mkdir(parents=True, exist_ok=True)
        stacks = sorted(self._config_files(), key=lambda stack: (stack != "dev", stack))
        for stack in stacks:
            state = self._states / f"{stack}.json"
            checkpoint = {"stack": f"organization/{self._name}/{stack}"}
            if not state.exists():
                state.write_text(json.dumps({"version": 3, "checkpoint": checkpoint}))
        if stacks:
            self._workspace.write_text(json.dumps({"stack": stacks[0]}))

    def selected_stack(self) -> str:
        saved = json.loads(self._workspace.read_text()) if self._workspace.exists() else {}
        by_backend = saved.get("stacks", {})  # as a newer engine keeps it; here there is one
        return str(next(iter(by_backend.values()), saved.get("stack", "")))

    def config_copy(self, stack: str) -> Path:
        """The stack's config file in the sandbox, taken again whenever the original is edited."""
        copy, original = self._copies / f"Pulumi.{stack}.yaml", self._config_files().get(stack)
        if original and not (copy.exists() and copy.stat().st_mtime >= original.stat().st_mtime):
            document = _without_secrets(original)
            if copy.exists() and (salt := yaml.safe_load(copy.read_bytes()).get("encryptionsalt")):
                document["encryptionsalt"] = salt
            copy.write_text(yaml.safe_dump(document))
        return copy

    def _config_files(self) -> dict[str, Path]:
        files = (file for file in self._originals.glob("Pulumi.*.*") if file.suffix in _SUFFIXES)
        return {file.stem.removeprefix("Pulumi."): file for file in files}


class _TextLoader(yaml.SafeLoader):
    """Leaves 1.30 and `no` as they are written, where YAML 1.1 would make 1.3 and false."""


def _as_written(_loader: _TextLoader, node: yaml.Node) -> bool | str:
    return {"true": True, "false": False}.get(node.value.lower(), str(node.value))


for _tag in ("bool", "float", "timestamp"):
    _TextLoader.add_constructor(f"tag:yaml.org,2002:{_tag}", _as_written)


def _without_secrets(file: Path) -> dict[str, Any]:
    document = yaml.load(file.read_bytes(), _TextLoader) or {}
    config = document.get("config") or {}
    for key in [key for key, value in config.items() if _is_encrypted(value)]:
        del config[key]
        print(
            f"sandbox: {file.name}: {key} is encrypted with your real key, and is left out. "
            f"Give it a value here with `pulumi config set --secret {key}`.",
            file=sys.stderr,
        )
    return {key: value for key, value in document.items() if key not in _ENCRYPTION_KEYS}


def _is_encrypted(value: Any) -> bool:
    if isinstance(value, dict):
        return list(value) == ["secure"] or any(map(_is_encrypted, value.values()))
    return isinstance(value, list) and any(map(_is_encrypted, value))


def engine_arguments(arguments: list[str], settings: Settings) -> list[str]:
    """Prepare the project that `arguments` act on, and return the engine's own arguments."""
    parser = argparse.ArgumentParser("pulumi", add_help=False, allow_abbrev=False)
    for flags in (["-C", "--cwd"], ["-s", "--stack"], ["--config-file"], ["--color"], ["-v"]):
        parser.add_argument(*flags, nargs="?")
    options, rest = parser.parse_known_args(arguments)
    words = [word for word in rest if not word.startswith("-")]
    start = Path(options.cwd or ".").resolve()
    files = (folder / f"Pulumi{end}" for folder in (start, *start.parents) for end in _SUFFIXES)
    file = next(filter(Path.is_file, files), None)
    if file is None or not words:
        return arguments
    project = Project(file, settings)
    project.prepare()

    stack = options.stack or os.environ.get("PULUMI_STACK") or project.selected_stack()
    added = []
    if words[0] in _TAKE_CONFIG_FILE and stack and not options.config_file:
        added.append(f"--config-file={project.config_copy(stack.rpartition('/')[2])}")
    if words[:2] == ["stack", "rm"] or (words[0] == "destroy" and "--remove" in rest):
        added.append("--preserve-config" if words[0] == "stack" else "--remove=false")
    end = arguments.index("--") if "--" in arguments else len(arguments)
    return [*arguments[:end], *added, *arguments[end:]]


def main() -> None:
    settings = Settings.from_environment()
    try:
        arguments = engine_arguments(sys.argv[1:], settings)
    except (yaml.YAMLError, AttributeError, KeyError, TypeError) as error:
        sys.exit(f"sandbox: Pulumi.yaml or a stack's config file is malformed: {error}")
    os.environ.setdefault("GOGC", "400")  # the engine is short-lived, so it may collect less
    os.execv(settings.program("pulumi"), [str(settings.program("pulumi")), *arguments])


if __name__ == "__main__":
    main()
