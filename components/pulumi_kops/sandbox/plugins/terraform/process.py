"""Starts a Terraform provider binary and connects to it."""

import os
import subprocess
from pathlib import Path

import grpc

_HANDSHAKE = {
    # A public constant of the protocol: without it the binary prints a usage note and exits.
    "TF_PLUGIN_MAGIC_COOKIE": "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2",
    "PLUGIN_PROTOCOL_VERSIONS": "5",
}
_TUNING = {
    "TF_LOG_SDK": "off",
    # Else they log every request, and private keys too.
    **{f"TF_LOG_PROVIDER_{name}": "off" for name in ("AWS", "RANDOM", "TLS")},
    "TF_LOG_AWS_BASE": "off",
}


def launch(binary: Path, environment: dict[str, str], log: Path) -> grpc.Channel:
    """Start `binary` with only the given environment.

    The child stays in this process group, which is killed when the plugin ends.
    """
    collecting = {"GOGC": os.environ.get("GOGC", "100")}  # the same as the engine's
    with log.open("ab") as stderr:
        process = subprocess.Popen(
            [binary],
            env=_HANDSHAKE | _TUNING | collecting | environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=stderr,
            text=True,
        )
    assert process.stdout is not None
    greeting = process.stdout.readline().split("|")  # core|protocol|network|address|grpc|
    if greeting[1:3] != ["5", "unix"]:
        raise RuntimeError(f"{binary.name} did not start; see {log}")
    return grpc.insecure_channel(
        f"unix:{greeting[3]}",
        options=[
            ("grpc.max_receive_message_length", -1),
            ("grpc.default_authority", "localhost"),
            ("grpc.enable_http_proxy", 0),
        ],
    )
