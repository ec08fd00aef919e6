"""`agent.pyz boot` is the agent, and `agent.pyz forward` the forwarder."""

import argparse
import os
import threading
from pathlib import Path

from pulumi_kops import layout
from pulumi_kops.agent import log, paths, records
from pulumi_kops.agent.aws.session import Session
from pulumi_kops.agent.config import FORMAT, NodeConfig
from pulumi_kops.agent.machine import Machine


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=["boot", "forward"])
    command = parser.parse_args().command
    config = records.loads(NodeConfig, Path(paths.CONFIG).read_text())
    if config.format != FORMAT:
        parser.exit(1, f"FATAL boot: the config has format {config.format}, not {FORMAT}\n")
    os.environ.update(config.environment)
    machine = Machine(config, Session())
    # Imported late, as a zipapp compiles each module on every start.
    if command == "forward":
        from pulumi_kops.agent.forwarder import forward

        forward(machine)
    else:
        from pulumi_kops.agent.boot import boot

        log.ship_to(log.Stream(machine.session, layout.log_group(config.cluster.name)))
        boot(machine)
        threading.Event().wait()
