"""Sets up the Pulumi engine: its backend, its plugins and the environment in which it runs."""

import contextlib
import os
import shlex
import socket
import sys
from collections.abc import Iterator
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from pulumi_kops.sandbox.processes import running
from pulumi_kops.sandbox.programs import KUBECTL, KUBERNETES_PROVIDER, PULUMI
from pulumi_kops.sandbox.settings import FOLDER_VARIABLE, Settings

_PLUGINS = ("aws", "kubernetes", "random", "tls")
_CALLER = Path(__file__).with_name("plugins") / "caller.py"
# A release of the engine brings these, which it prefers to take from the PATH.
_PYTHON_HELPERS = (
    "pulumi-language-python",
    "pulumi-analyzer-policy-python",
    "pulumi-resource-pulumi-python",
)
_REAL_PREFIXES = ("AWS_", "HELM_", "KUBE", "PULUMI_", "TF_")
# Without cached bytecode, every command compiles Pulumi's very large SDKs again.
_UNWANTED = ("ALL_PROXY", "GRPC_PROXY", "NO_GRPC_PROXY", "PYTHONDONTWRITEBYTECODE")


def prepare(settings: Settings) -> dict[str, str]:
    """Install the launchers, and return the complete environment for a command."""
    launchers = settings.work / "bin"
    _write_script(launchers / PULUMI, f'{shlex.join(_python("launcher"))} "$@"')
    for program in _own_commands(settings):
        _write_script(launchers / program.name, f'{shlex.quote(str(program))} "$@"')
    for package in _PLUGINS:
        with contextlib.suppress(PackageNotFoundError):
            # The engine looks for exactly the version that the installed SDK asks for.
            folder = f"plugins/resource-{package}-v{version(f'pulumi_{package}')}"
            plugin = settings.pulumi_home / folder / f"pulumi-resource-{package}"
            _write_script(plugin, _plugin_command(package, settings))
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
        # With an empty kubeconfig, kubectl would try whatever listens on localhost:8080.
        "KUBERNETES_MASTER": "http://127.0.0.1:0",
        "KUBECACHEDIR": str(settings.work / "kubectl-cache"),
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",  # the engine asks pip for the plugins, every time
        "PULUMI_HOME": str(settings.pulumi_home),
        "PULUMI_BACKEND_URL": settings.state.as_uri(),
        "PULUMI_CONFIG_PASSPHRASE": "sandbox",
        "PULUMI_PYTHON_CMD": sys.executable,
        "PULUMI_SKIP_UPDATE_CHECK": "true",
        "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
    }


@contextlib.contextmanager
def serving_plugins(settings: Settings, environment: dict[str, str]) -> Iterator[None]:
    """Nothing waits for the plugins to load: early callers queue on the listening socket."""
    with contextlib.ExitStack() as stack:
        with socket.create_server(str(settings.plugin_socket), family=socket.AF_UNIX) as listener:
            command = [*_python("plugins"), str(listener.fileno())]
            log = settings.logs / "plugins.log"
            stack.enter_context(running(command, log, environment, [listener]))
        yield


def inherited_environment() -> dict[str, str]:
    """This process's environment, without all that could lead to a real account or cluster."""
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(_REAL_PREFIXES) and name.upper() not in _UNWANTED
    }


def _own_commands(settings: Settings) -> list[Path]:
    engine, kubectl = settings.programs.find(PULUMI), settings.programs.find(KUBECTL)
    helpers = [engine.resolve().with_name(name) for name in _PYTHON_HELPERS] if engine else []
    return [program for program in (*helpers, kubectl) if program and program.exists()]


def _plugin_command(package: str, settings: Settings) -> str:
    if package != "kubernetes" or not (own := settings.programs.find(KUBERNETES_PROVIDER)):
        caller = [sys.executable, "-I", "-S", str(_CALLER), str(settings.plugin_socket), package]
        return shlex.join(caller)
    # With the user's home, Helm would read their registry logins and fill their cache.
    unset = [f"-uXDG_{kind}_HOME" for kind in ("CACHE", "CONFIG", "DATA")]
    variables = [f"HOME={settings.temporary}", f"SSL_CERT_FILE={settings.chart_authority}"]
    return f'{shlex.join(["env", *unset, "-uDOCKER_CONFIG", *variables, str(own)])} "$@"'


def _python(module: str) -> list[str]:
    return [sys.executable, "-P", "-m", f"pulumi_kops.sandbox.{module}"]


def _write_script(path: Path, command: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\nexec {command}\n")
    path.chmod(0o755)
