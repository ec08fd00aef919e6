"""Puts the commands together."""

import importlib
import keyword
from collections.abc import Collection
from typing import Annotated

import typer

# Each command is the function, or the group, that has the name of its module.
_PANELS = {
    "Specs": "new validate plan check diagram upgrade migrate import",
    "Running clusters": "status kubeconfig roll logs dump adopt etcd keys",
    "Other clusters": "ccm",
    "Trying things": "sandbox",
}
_COMMANDS = {name: panel for panel, names in _PANELS.items() for name in names.split()}
_SETTINGS = {"sandbox": {"allow_interspersed_args": False}}


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"pulumi-kops {version('pulumi-kops')}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Self-managed Kubernetes on AWS from a kOps cluster spec."""


def application(asked_for: Collection[str] = ()) -> typer.Typer:
    """With only that command, since each takes time to load. With all if there is no such one."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_options)
    for name in _COMMANDS.keys() & asked_for or _COMMANDS:
        own, panel = f"{name}_" if keyword.iskeyword(name) else name, _COMMANDS[name]
        command = getattr(importlib.import_module(f"{__package__}.{own}"), own)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, rich_help_panel=panel)
        else:
            app.command(name, rich_help_panel=panel, context_settings=_SETTINGS.get(name))(command)
    return app
