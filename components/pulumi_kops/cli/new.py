"""`pulumi-kops new`"""

from typing import Annotated

import typer


def new(
    name: Annotated[str, typer.Argument(help="The cluster's name, such as prod.example.com.")],
    zones: Annotated[
        list[str],
        typer.Option(
            metavar="A,B,C", help="Availability zones. Three give a highly available control plane."
        ),
    ],
    kubernetes_version: Annotated[
        str | None, typer.Option(metavar="VERSION", help="By default the newest supported one.")
    ] = None,
) -> None:
    """Print a starting spec for a private cluster."""
    from pulumi_kops.spec.starter import starter_spec

    typer.echo(starter_spec(name, zones, kubernetes_version), nl=False)
