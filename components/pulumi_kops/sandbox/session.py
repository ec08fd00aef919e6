"""One sandbox, from its start to the removal of its last file."""

import contextlib
import random
import socket
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pulumi_kops.sandbox import engine, proxy, tools
from pulumi_kops.sandbox.charts import ChartSites, chart_sites
from pulumi_kops.sandbox.cloud.client import Cloud, running_cloud
from pulumi_kops.sandbox.fleet.interface import Fleet, FleetFactory, following
from pulumi_kops.sandbox.fleet.simulated import simulated_fleet
from pulumi_kops.sandbox.processes import listen, port_of
from pulumi_kops.sandbox.programs import KUBERNETES_PROVIDER, NO_PROGRAMS, Programs
from pulumi_kops.sandbox.settings import Settings


@dataclass(frozen=True)
class Sandbox:
    settings: Settings
    environment: dict[str, str]  # complete: pass it as a command's `env`
    cloud: Cloud
    fleet: Fleet


@contextlib.contextmanager
def open_sandbox(
    *,
    progress: tools.Progress = lambda line: print(line, file=sys.stderr),
    programs: Programs = NO_PROGRAMS,
    fleet: FleetFactory = simulated_fleet,
    listeners: Sequence[socket.socket] = (),
    middleware: Sequence[str] = (),
) -> Iterator[Sandbox]:
    """Start an empty AWS account, with an engine set up for it.

    `fleet` decides what its instances become. The mock AWS also serves `listeners`, and passes
    their requests through `middleware`, each the `module:function` name of a WSGI wrapper.
    """
    prefix = tools.install(tools.TOOLS, progress)
    with contextlib.ExitStack() as stack:
        enter = stack.enter_context
        folder = tempfile.TemporaryDirectory(prefix="kops-sandbox-", ignore_cleanup_errors=True)
        work = Path(enter(folder)).resolve()
        aws_listener, proxy_listener = enter(listen()), enter(listen())
        settings = Settings(prefix, work, port_of(aws_listener), port_of(proxy_listener), programs)
        settings.save()
        environment = engine.prepare(settings)
        enter(engine.serving_plugins(settings, environment))
        cloud = enter(running_cloud(settings, aws_listener, listeners, middleware))
        machines = enter(fleet(settings, cloud))
        enter(following(cloud, machines, settings.logs / "fleet.log"))
        charts = enter(chart_sites(settings)) if programs.of(KUBERNETES_PROVIDER) else ChartSites()
        enter(proxy.serving(proxy_listener, partial(_dial, cloud, machines, charts)))
        yield Sandbox(settings, environment, cloud, machines)


def _dial(cloud: Cloud, fleet: Fleet, charts: ChartSites, host: str, port: int) -> socket.socket:
    if host in charts.hosts:
        return charts.connect()
    targets = cloud.resolve(host, port)
    *others, last = random.sample(targets, len(targets))
    for target in others:
        with contextlib.suppress(OSError):  # as a health check would rule it out
            return fleet.connect(target)
    return fleet.connect(last)
