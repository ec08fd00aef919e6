"""Logins to ECR Public, which Helm uses for a chart although none is needed."""

import json
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from pulumi_kops.addons.model import Addon

_REGISTRY = "public.ecr.aws"


def login_warnings(addons: Sequence[Addon]) -> Iterator[str]:
    """The provider always uses a stored login, and does not say so when that has expired."""
    charts = (release.chart.name for addon in addons for release in addon.releases)
    if not any(chart.startswith(f"oci://{_REGISTRY}/") for chart in charts):
        return
    for command, path in _files().items():
        if _has_login(path):
            yield (
                f"{path} has a login to {_REGISTRY}, which lasts 12 hours. After that, fetching a "
                f"chart from there fails with 403. Fix: run `{command} logout {_REGISTRY}`."
            )


def _files() -> dict[str, Path]:
    usual = "~/Library/Preferences" if sys.platform == "darwin" else "~/.config"
    helm = os.environ.get("HELM_CONFIG_HOME") or f"{os.environ.get('XDG_CONFIG_HOME', usual)}/helm"
    folders = {
        "docker": os.environ.get("DOCKER_CONFIG") or "~/.docker",
        "helm registry": f"{helm}/registry",
    }
    return {tool: Path(folder, "config.json").expanduser() for tool, folder in folders.items()}


def _has_login(path: Path) -> bool:
    """A credential helper signs in anew each time."""
    try:
        config = json.loads(path.read_bytes())
        return _REGISTRY in config["auths"] and _REGISTRY not in config.get("credHelpers", {})
    except (OSError, ValueError, LookupError, TypeError):  # another program's file, if it is there
        return False
