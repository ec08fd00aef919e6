"""A sandbox whose instances boot."""

import contextlib
import os
import shlex
import shutil
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from pulumi_kops.errors import KopsError
from pulumi_kops.node.downloads import CHECKSUMS_VARIABLE
from pulumi_kops.node.repository import REPOSITORY_VARIABLE
from pulumi_kops.sandbox.cloud.client import Cloud
from pulumi_kops.sandbox.httpd import serving_http
from pulumi_kops.sandbox.machines.commands import SYSTEM_PATH
from pulumi_kops.sandbox.machines.fleet import MachineFleet
from pulumi_kops.sandbox.machines.image.build import Image, machine_image
from pulumi_kops.sandbox.machines.image.layer import write_layer
from pulumi_kops.sandbox.machines.image.releases import CHECKSUMS
from pulumi_kops.sandbox.machines.machine import Host
from pulumi_kops.sandbox.machines.network import (
    AWS_PORT,
    ENDPOINTS,
    FILES_PORT,
    GATEWAY,
    METADATA_PORT,
    Network,
)
from pulumi_kops.sandbox.machines.repository import Files
from pulumi_kops.sandbox.machines.standins.controller import cloud_controllers
from pulumi_kops.sandbox.machines.workspace import Workspace, workspace
from pulumi_kops.sandbox.programs import NO_PROGRAMS, Programs
from pulumi_kops.sandbox.session import Sandbox, open_sandbox
from pulumi_kops.sandbox.settings import Settings
from pulumi_kops.sandbox.tools import Progress

_MIDDLEWARE = [
    "pulumi_kops.sandbox.machines.aws.metadata:with_metadata",
    "pulumi_kops.sandbox.machines.aws.guard:guarded",
]


@contextlib.contextmanager
def open_machine_sandbox(
    *,
    progress: Progress = lambda line: print(line, file=sys.stderr),
    programs: Programs = NO_PROGRAMS,
) -> Iterator[Sandbox]:
    """As `open_sandbox`. Its `fleet` is a `MachineFleet`."""
    if sys.platform != "linux" or os.geteuid() != 0:
        raise KopsError("--machines needs root on Linux. Fix: use sudo, in a virtual machine.")
    with contextlib.ExitStack() as stack:
        enter = stack.enter_context
        stack.callback(os.umask, os.umask(0o022))  # what we write, machines' users must read
        image = machine_image(progress, programs)
        run = enter(workspace())
        shutil.copytree(image.repository, run.repository, copy_function=os.link)
        network = enter(contextlib.closing(Network(image.debian)))
        files = partial(Files, image.kubernetes_versions, directory=run.repository)
        enter(serving_http(network.listen(FILES_PORT), files))
        listeners = [enter(network.listen(port)) for port in (AWS_PORT, METADATA_PORT)]
        fleet = partial(_fleet, image, run, network)
        sandbox = enter(
            open_sandbox(
                progress=progress,
                programs=programs,
                fleet=fleet,
                listeners=listeners,
                middleware=_MIDDLEWARE,
            )
        )
        sandbox.environment[REPOSITORY_VARIABLE] = f"http://{GATEWAY}:{FILES_PORT}"
        sandbox.environment[CHECKSUMS_VARIABLE] = str(image.repository / CHECKSUMS)
        yield sandbox


@contextlib.contextmanager
def _fleet(
    image: Image, run: Workspace, network: Network, settings: Settings, cloud: Cloud
) -> Iterator[MachineFleet]:
    run.adopt(settings.work)
    host = Host(
        image, run.folder / "layer", network, run, settings.logs, settings.work / "machines"
    )
    host.pids.mkdir()
    write_layer(host.layer, image.debian)
    _install_command(settings.work / "bin/machine", host.pids)
    with (
        cloud_controllers(settings, cloud, network) as controllers,
        contextlib.closing(MachineFleet(host, controllers.sync)) as fleet,
    ):
        yield fleet


def _install_command(path: Path, pids: Path) -> None:
    variables = {"PATH": SYSTEM_PATH, "HOME": "/root", **ENDPOINTS}
    environment = " ".join(f"{name}={value}" for name, value in variables.items())
    script = Path(__file__).with_name("machine.sh").read_text()
    path.write_text(
        f"#!/bin/sh\npids={shlex.quote(str(pids))}\nenvironment='{environment}'\n{script}"
    )
    path.chmod(0o755)
