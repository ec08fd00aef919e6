"""`pulumi-kops adopt`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pulumi_kops.cli.stacks import StackOption, connected
from pulumi_kops.errors import KopsError

if TYPE_CHECKING:
    from pulumi_kops.adoption.stack import Stack
    from pulumi_kops.adoption.ticket import Ticket


def adopt(
    cluster: Annotated[str, typer.Option("--cluster", help="The cluster's metadata.name.")],
    region: Annotated[str, typer.Option("--region", help="The cluster's AWS region.")],
    state: Annotated[
        str | None, typer.Option("--state", help="kOps' state store, to take one of its clusters.")
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Only report, and change nothing.")
    ] = False,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The spec to write; by default CLUSTER.yaml."),
    ] = None,
    stack: StackOption = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
) -> None:
    """Give an empty stack a running cluster: one of kOps', or one of ours whose state is lost."""
    from pulumi_kops.adoption.stack import Stack

    if output and not state:
        raise KopsError("only a cluster of kOps' has a spec to write. Fix: leave out --output.")
    adopter = None if check else Stack(stack)
    if adopter:
        adopter.refuse_unless_empty()
    if state:
        _from_kops(adopter, cluster, region, state, output or Path(f"{cluster}.yaml"), yes)
    else:
        _from_another_stack(adopter, cluster, region, yes)


def _from_kops(
    adopter: "Stack | None", cluster: str, region: str, state: str, output: Path, yes: bool
) -> None:
    from pulumi_kops.takeover.candidate import looked_at
    from pulumi_kops.takeover.stages import OLD_ENGINE

    with looked_at(cluster, region, state) as candidate:
        typer.echo("\n".join(candidate.description()))
        if candidate.obstacles:
            raise typer.Exit(1)
        if not adopter:
            typer.echo("Nothing stands in the way. To begin, run this again without --check.")
            return
        ticket = candidate.ticket()
    if adopter.needs_two_updates():
        raise KopsError(OLD_ENGINE)
    candidate.refuse_to_overwrite(output)
    _ask(f"Write {output}, and give the cluster to stack {adopter.name}?", yes)
    candidate.write_spec(output)
    _give(adopter, cluster, ticket)
    typer.echo(
        f"Have the program load {output}, and run `pulumi up` in stack {adopter.name} to import "
        "the cluster. From then on, nobody may run `kops update` or `kops rolling-update`."
    )


def _from_another_stack(adopter: "Stack | None", cluster: str, region: str, yes: bool) -> None:
    from pulumi_kops.adoption.fitness import Candidate

    with connected(None, cluster, region) as living:
        candidate = Candidate(living)
        typer.echo("\n".join(candidate.description()))
        candidate.refuse_if_unfit()
        if not adopter:
            return
        ticket = candidate.ticket()
    if imports_now := adopter.needs_two_updates():
        typer.echo("Pulumi before 3.182 needs an update that only imports; this command runs it.")
    _ask(f"Give it to stack {adopter.name}, and refuse its owner from then on?", yes)
    _give(adopter, cluster, ticket)
    if imports_now:
        adopter.import_cluster(cluster)
    typer.echo(f"Run `pulumi up` in stack {adopter.name} to finish.")


def _ask(question: str, yes: bool) -> None:
    if not yes:
        typer.confirm(question, abort=True, err=True)


def _give(adopter: "Stack", cluster: str, ticket: "Ticket") -> None:
    adopter.give(cluster, ticket)
    if ticket.kops:
        from pulumi_kops.takeover.stages import config_of

        for key, value in config_of(cluster, ticket.kops).items():
            adopter.configure(key, value)
    typer.echo("Keep the stack's config file, which now holds the cluster's keys as a secret.")
