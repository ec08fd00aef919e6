"""Takes the manual's shell examples apart, and checks each command as far as it can offline."""

import importlib.util
import re
import shlex
import subprocess
import tomllib
from pathlib import Path

import botocore.session
import typer
from botocore import xform_name
from typer.testing import CliRunner

from pulumi_kops.cli import app
from tests.manual import ROOT

OFFLINE = {"new", "validate", "plan", "check", "diagram", "migrate", "import", "ccm"}
WITH_HELP = {"pulumi", "kubectl"}  # which the real programs parse, in a test of their own
# Not ours and not at hand, so only bash checks their syntax.
SHELL = {".", "bash", "cd", "exit", "grep", "head", "mkdir", "sort", "tail"}
OTHERS = SHELL | {"git", "journalctl", "kops", "machine", "python3"}


def commands(script):
    """The words of each command, and the file that its output goes to."""
    script = script.replace("\\\n", " ").replace('"$(which pulumi-kops)"', "pulumi-kops")
    for line in re.sub(r"\w+=\$\((.*?)\)", r"\1", script).splitlines():
        lexer = shlex.shlex(line, posix=True, punctuation_chars="&|;>")
        lexer.whitespace_split = True
        words = []
        for word in (*lexer, ";"):
            if word not in ("&&", "|", ";"):
                words.append(word)
            elif words:
                yield from _unwrapped(words)
                words = []


def _unwrapped(words):
    words, output = (words[:-2], words[-1]) if ">" in words else (words, None)
    words = words[1:] if words[0] == "sudo" else words
    yield words, output
    if words[:2] == ["pulumi-kops", "sandbox"]:
        yield words[words.index("--") + 1 :], None


def check(script):
    subprocess.run(["bash", "-n"], input=script, text=True, check=True)
    for (program, *arguments), output in commands(script):
        if program == "pulumi-kops" and arguments[0] in OFFLINE:
            _run(arguments, output)
        elif program not in WITH_HELP | OTHERS:
            assert program in _PROGRAMS, f"nothing checks the command {program}"
            _PROGRAMS[program](*arguments)


def _run(arguments, output):
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, f"{arguments}: {result.output}"
    if output:
        Path(output).write_text(result.stdout, "utf-8")


def _ours(*arguments):
    command, rest = typer.main.get_command(app), list(arguments)
    while hasattr(command, "commands"):
        command = command.commands[rest.pop(0)]
    command.make_context("pulumi-kops", rest)  # raises for what the command does not take


def _aws(service, operation, *arguments):
    model = botocore.session.get_session().get_service_model(service)
    operations = {xform_name(name, "-"): name for name in model.operation_names}
    shape = model.operation_model(operations[operation]).input_shape
    given = {word[2:] for word in arguments if word.startswith("--")}
    known = {xform_name(name, "-") for name in shape.members}
    required = {xform_name(name, "-") for name in shape.required_members}
    assert required <= given <= known, f"{operation} takes {known}, and needs {required}"


def _make(target):
    assert f"\n{target}:" in (ROOT / "Makefile").read_text("utf-8")


def _pip(*words):
    assert words[:-1] in [("install",), ("install", "--upgrade", "pip")]
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = re.search(r"\[(.*)\]", words[-1])[1].split(",")
    assert set(extras) <= project["optional-dependencies"].keys()


def _python(_option, module, *_):
    assert importlib.util.find_spec(module)


def _pytest(path):
    assert (ROOT / path).exists()


_PROGRAMS = {
    "pulumi-kops": _ours,
    "aws": _aws,
    "make": _make,
    "pip": _pip,
    "python": _python,
    ".venv/bin/python": _python,
    ".venv/bin/pytest": _pytest,
}
