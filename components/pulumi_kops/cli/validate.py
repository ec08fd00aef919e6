"""`pulumi-kops validate`"""

from datetime import date

import typer

from pulumi_kops.cli.planning import PluginFolder, PluginSettings, SpecPaths, loaded_plugins


def validate(
    paths: SpecPaths, plugins: PluginFolder = None, plugin_settings: PluginSettings = None
) -> None:
    """Check a spec, and list everything that is wrong with it."""
    from pulumi_kops.spec import SpecError, load
    from pulumi_kops.spec.channels import upgrade_notes

    try:
        spec = load(*paths)
    except SpecError as error:
        typer.echo(error, err=True)
        if outdated := sum(
            bool(p.migration) and "unknown key" not in p.reason for p in error.problems
        ):
            typer.echo(f"`pulumi-kops migrate` can put {outdated} of these right.", err=True)
        raise typer.Exit(1) from None
    warnings = list(spec.warnings)
    if enabled := loaded_plugins(plugins, plugin_settings):
        from pulumi_kops.plugins.extension import extend

        warnings += extend(spec, enabled).warnings
    notes = upgrade_notes(spec.channel, spec.kubernetes_version, date.today())
    for message in (*warnings, *notes):
        typer.echo(message, err=True)
    typer.echo(
        f"{spec.name} is valid: Kubernetes {spec.kubernetes_version} in {spec.region}, "
        f"{len(spec.instance_groups)} instance groups"
    )
