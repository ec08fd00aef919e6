"""The `pulumi-kops` command."""

import os
import sys
from typing import Annotated, Any

import typer

from pulumi_kops.cli.adopt import adopt
from pulumi_kops.cli.ccm import ccm
from pulumi_kops.cli.check import check
from pulumi_kops.cli.diagram import diagram
from pulumi_kops.cli.dump import dump
from pulumi_kops.cli.etcd import etcd
from pulumi_kops.cli.import_ import import_
from pulumi_kops.cli.keys import keys
from pulumi_kops.cli.kubeconfig import kubeconfig
from pulumi_kops.cli.logs import logs
from pulumi_kops.cli.migrate import migrate
from pulumi_kops.cli.new import new
from pulumi_kops.cli.plan import plan
from pulumi_kops.cli.roll import roll
from pulumi_kops.cli.sandbox import sandbox
from pulumi_kops.cli.status import status
from pulumi_kops.cli.upgrade import upgrade
from pulumi_kops.cli.validate import validate
from pulumi_kops.collector import collect_rarely
from pulumi_kops.errors import KopsError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

_PANELS: dict[str, list[Any]] = {
    "Specs": [new, validate, plan, check, diagram, upgrade, migrate, import_],
    "Running clusters": [status, kubeconfig, roll, logs, dump, adopt],
    "Other clusters": [ccm],
}
for panel, commands in _PANELS.items():
    for command in commands:
        app.command(command.__name__.rstrip("_"), rich_help_panel=panel)(command)
app.add_typer(etcd, name="etcd", rich_help_panel="Running clusters")
app.add_typer(keys, name="keys", rich_help_panel="Running clusters")
app.command(rich_help_panel="Trying things", context_settings={"allow_interspersed_args": False})(
    sandbox
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"pulumi-kops {version('pulumi-kops')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Self-managed Kubernetes on AWS from a kOps cluster spec."""


def main() -> None:
    collect_rarely()
    # No command wants pydantic's plugins, for which it would search every installed package.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    try:
        app()
    except KopsError as error:
        sys.exit(str(error))
