"""How the commands that act on a living cluster find it."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from pulumi_kops.ops.connection import Connection

StackOption = Annotated[
    str | None, typer.Option("--stack", "-s", help="The Pulumi stack; by default the selected one.")
]
ClusterOption = Annotated[
    str | None, typer.Option("--cluster", help="The cluster's name, if the stack has several.")
]


@contextlib.contextmanager
def connected(stack: str | None, cluster: str | None) -> Iterator["Connection"]:
    from pulumi_kops.ops.account import explained
    from pulumi_kops.ops.connection import Connection
    from pulumi_kops.ops.stack import find_cluster

    handle = find_cluster(stack, cluster)
    with explained(handle.name):
        yield Connection(handle, say=lambda line: typer.echo(line, err=True))
