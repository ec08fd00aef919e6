"""The `pulumi-kops` command."""

import os
import sys

from pulumi_kops.collector import collect_rarely
from pulumi_kops.errors import KopsError


def main() -> None:
    collect_rarely()
    # No command wants pydantic's plugins, for which it would search every installed package.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    from pulumi_kops.cli.commands import application

    try:
        application(sys.argv[1:2])()
    except KopsError as error:
        sys.exit(str(error))


def __getattr__(name: str) -> object:
    """`app` has every command."""
    if name != "app":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from pulumi_kops.cli.commands import application

    return application()
