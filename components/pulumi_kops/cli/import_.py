"""`pulumi-kops import`"""

from pathlib import Path
from typing import Annotated

import typer


def import_(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Files, folders of them, or `-`.")
    ],
    kubernetes_version: Annotated[
        str, typer.Option(metavar="VERSION", help="The documents name only OpenShift's.")
    ],
    zones: Annotated[
        list[str], typer.Option(metavar="A,B,C", help="Availability zones of the cluster's region.")
    ],
    domain: Annotated[str, typer.Option(help="The end of the cluster's name.")] = "k8s.local",
    image: Annotated[
        str | None, typer.Option(help="An Ubuntu or Debian image, in place of the AMIs.")
    ] = None,
) -> None:
    """Print a spec made from OpenShift cluster-operator documents."""
    from pulumi_kops.cluster_operator.conversion import converted

    text, spec = converted(paths, kubernetes_version, zones, domain, image)
    for warning in spec.warnings:
        typer.echo(warning, err=True)
    typer.echo(text, nl=False)
