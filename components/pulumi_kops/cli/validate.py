"""`pulumi-kops validate`"""

import typer

from pulumi_kops.cli.planning import SpecPaths


def validate(paths: SpecPaths) -> None:
    """Check a spec, and list everything that is wrong with it."""
    from pulumi_kops.spec import load

    spec = load(*paths)
    for warning in spec.warnings:
        typer.echo(warning, err=True)
    typer.echo(
        f"{spec.name} is valid: Kubernetes {spec.kubernetes_version} in {spec.region}, "
        f"{len(spec.instance_groups)} instance groups"
    )
