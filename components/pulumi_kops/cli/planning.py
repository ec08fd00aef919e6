"""What the commands that work on a plan share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from pulumi_kops.plan import Resource

SpecPaths = Annotated[
    list[Path], typer.Argument(metavar="PATH...", help="Spec files, folders of them, or `-`.")
]


def planned(paths: list[Path]) -> "list[Resource]":
    from pulumi_kops.plan import plan
    from pulumi_kops.spec import load_for_plan

    spec = load_for_plan(*paths)
    for warning in spec.warnings:
        typer.echo(warning, err=True)
    return plan(spec)
