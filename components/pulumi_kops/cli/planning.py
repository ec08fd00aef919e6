"""What the commands that work on a plan share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from pulumi_kops.spec import Spec

SpecPaths = Annotated[
    list[Path], typer.Argument(metavar="PATH...", help="Spec files, folders of them, or `-`.")
]


def plannable(paths: list[Path]) -> "Spec":
    from pulumi_kops.spec import load_for_plan

    spec = load_for_plan(*paths)
    for warning in spec.warnings:
        typer.echo(warning, err=True)
    return spec
