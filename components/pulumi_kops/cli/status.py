"""`pulumi-kops status`"""

import enum
import json
from typing import Annotated

import typer

from pulumi_kops.cli.stacks import ClusterOption, RegionOption, StackOption, connected, show
from pulumi_kops.errors import KopsError

_UNHEALTHY, _UNREADABLE, _ASLEEP = 1, 2, 3


class Format(enum.StrEnum):
    TABLE = "table"
    JSON = "json"
    CLUSTER_OPERATOR = "cluster-operator"


def status(
    stack: StackOption = None,
    cluster: ClusterOption = None,
    region: RegionOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    shape: Annotated[
        Format,
        typer.Option("--format", help="`cluster-operator` is JSON in that project's shapes."),
    ] = Format.TABLE,
    wait: Annotated[
        bool, typer.Option("--wait", help="First wait for health, up to the stack's timeout.")
    ] = False,
) -> None:
    """Report on the cluster, and exit 1 if it is not healthy, 2 if unreadable or 3 if asleep."""
    from pulumi_kops.ops.status import observe
    from pulumi_kops.ops.status.cluster_operator import as_cluster_operator
    from pulumi_kops.ops.status.tables import tables

    try:
        with connected(stack, cluster, region, "viewer") as living:
            report = observe(living, wait=wait)
    except KopsError as error:
        typer.echo(str(error), err=True)
        raise typer.Exit(_UNREADABLE) from None
    if shape is Format.CLUSTER_OPERATOR:
        typer.echo(json.dumps(as_cluster_operator(report), indent=2))
    elif as_json or shape is Format.JSON:
        typer.echo(report.model_dump_json(by_alias=True, indent=2))
    else:
        show(*tables(report))
    if any(each.reason == "ApiOutOfReach" for each in report.conditions):
        raise typer.Exit(_UNREADABLE)
    raise typer.Exit(0 if report.healthy else _ASLEEP if report.asleep else _UNHEALTHY)
