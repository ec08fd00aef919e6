"""What the engine starts as a plugin. The real one is forked for it, and lives as long as it does.

This runs without site-packages, to start at once.
"""

import contextlib
import marshal
import os
import socket
import sys


def main(address: str, package: str) -> None:
    engine = os.getppid()
    with socket.socket(socket.AF_UNIX) as plugin:
        plugin.connect(address)
        socket.send_fds(plugin, [b"\0"], [sys.stdout.fileno(), sys.stderr.fileno()])
        plugin.sendall(marshal.dumps((package, os.getcwd(), dict(os.environ))))  # noqa: PTH109
        plugin.settimeout(1)
        while os.getppid() == engine:  # an engine that is killed cannot end its plugins
            with contextlib.suppress(TimeoutError):
                plugin.recv(1)
                sys.exit(f"the sandbox's {package} plugin has ended")


if __name__ == "__main__":
    main(*sys.argv[1:])
