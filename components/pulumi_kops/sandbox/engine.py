"""Sets up the Pulumi engine: its backend, its plugins and the environment in which it runs."""

import contextlib
import os
import shlex
import sys
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from pulumi_kops.sandbox.settings import FOLDER_VARIABLE, Settings

_PLUGINS = ("aws", "kubernetes", "random", "tls")
_REAL_PREFIXES = ("AWS_", "HELM_", "KUBE", "PULUMI_", "TF_")
# Without cached bytecode, every command compiles Pulumi's very large SDKs again.
_UNWANTED = ("ALL_PROXY", "GRPC_PROXY", "NO_GRPC_PROXY", "PYTHONDONTWRITEBYTECODE")


def prepare(settings: Settings) -> dict[str, str]:
    """Install the launchers, and return the complete environment for a command."""
    launchers = settings.work / "bin"
    _write_launcher(launchers / "pulumi", "pulumi_kops.sandbox.launcher", '"$@"')
    for package in _PLUGINS:
        with contextlib.suppress(PackageNotFoundError):
            # The engine looks for exactly the version that the installed SDK asks for.
            folder = f"plugins/resource-{package}-v{version(f'pulumi_{package}')}"
            plugin = settings.pulumi_home / folder / f"pulumi-resource-{package}"
            _write_launcher(plugin, "pulumi_kops.sandbox.plugins", package)
    (settings.state / ".pulumi").mkdir(parents=True)
    (settings.state / ".pulumi/meta.yaml").write_text("version: 1\n")  # stacks kept by project

    path = [launchers, Path(sys.executable).parent, settings.tools / "bin", *os.get_exec_path()]
    return {
        **inherited_environment(),
        **settings.aws_environment(),
        **settings.proxy_environment(),
        FOLDER_VARIABLE: str(settings.work),
        "PATH": os.pathsep.join(map(str, path)),
        "KUBECONFIG": str(settings.kubeconfig),
        "KUBECACHEDIR": str(settings.work / "kubectl-cache"),
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",  # the engine asks pip for the plugins, every time
        "PULUMI_HOME": str(settings.pulumi_home),
        "PULUMI_BACKEND_URL": settings.state.as_uri(),
        "PULUMI_CONFIG_PASSPHRASE": "sandbox",
        "PULUMI_PYTHON_CMD": sys.executable,
        "PULUMI_SKIP_UPDATE_CHECK": "true",
        "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
    }


def inherited_environment() -> dict[str, str]:
    """This process's environment, without all that could lead to a real account or cluster."""
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(_REAL_PREFIXES) and name.upper() not in _UNWANTED
    }


def _write_launcher(path: Path, module: str, arguments: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\nexec {shlex.quote(sys.executable)} -P -m {module} {arguments}\n")
    path.chmod(0o755)
