"""`pulumi-kops diagram`"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from pulumi_kops.cli.planning import Overlays, PluginFolder, PluginSettings, SpecPaths, plannable
from pulumi_kops.errors import KopsError


def diagram(
    paths: SpecPaths,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The .svg file to write, instead of stdout."),
    ] = None,
    theme: Annotated[
        Literal["auto", "light", "dark"], typer.Option(help="`auto` follows the viewer's.")
    ] = "auto",
    overlays: Overlays = None,
    plugins: PluginFolder = None,
    plugin_settings: PluginSettings = None,
) -> None:
    """Draw a cluster as an SVG picture."""
    from pulumi_kops.diagram import draw

    # Another suffix means that the user expects another format, or named the spec by mistake.
    if output and output.suffix.lower() not in (".svg", ""):
        raise typer.BadParameter("the picture is SVG; name a .svg file", param_hint="--output")
    spec, _ = plannable(paths, overlays, plugins, plugin_settings)
    picture = draw(spec, theme).encode()
    if output is None or output == Path("-"):
        typer.echo(picture, nl=False)
        return
    try:
        output.write_bytes(picture)
    except OSError as error:
        fix = "name a file in a folder that you can write to"
        raise KopsError(f"{output}: {error.strerror}. Fix: {fix}.") from None
