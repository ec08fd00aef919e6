"""`pulumi-kops migrate`"""

import typer

from pulumi_kops.cli.planning import Overlays, SpecPaths

_NEW_CLUSTER = (
    "This spec builds a new cluster. If the old one still runs in the same AWS account, change "
    "metadata.name: clusters of one name claim each other's resources."
)


def migrate(paths: SpecPaths, overlays: Overlays = None) -> None:
    """Print an old spec brought up to date, and list each change with its reason.

    The result builds a new cluster. To take over a running one, use `adopt`.
    """
    from pulumi_kops.spec import Problem, SpecError
    from pulumi_kops.spec.migrate import migrate as migrate_sources
    from pulumi_kops.spec.reading.overlays import read_spec

    unreadable: list[Problem] = []
    sources, layers = read_spec(paths, overlays or (), unreadable)
    if unreadable:
        raise SpecError(unreadable)
    result = migrate_sources(sources, layers)
    typer.echo(result.text.encode(), nl=False)  # a spec is UTF-8, whatever the locale
    for message in (*result.changes, *result.problems):
        typer.echo(message, err=True)
    if result.changes:
        typer.echo(_NEW_CLUSTER, err=True)
    if errors := sum(not problem.warning for problem in result.problems):
        typer.echo(f"The printed spec is not valid yet; problems left for you: {errors}.", err=True)
        raise typer.Exit(1)
