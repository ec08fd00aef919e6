"""Stands for Session Manager, which the mock lacks: its API, and the plugin that `aws` starts.

A session reaches the booted machine through the sandbox's `machine` command.
"""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys

from pulumi_kops.sandbox.httpd import Quiet, serving_http
from pulumi_kops.sandbox.processes import listen, port_of

READY = "Waiting for connections"


@contextlib.contextmanager
def session_manager(folder):
    """Puts the plugin into `folder`, and gives the variable that leads `aws` to the API."""
    plugin = folder / "session-manager-plugin"
    plugin.write_text(f'#!/bin/sh\nexec {sys.executable} -P {__file__} "$@"\n')
    plugin.chmod(0o755)
    with listen() as listener, serving_http(listener, _Sessions):
        yield {"AWS_ENDPOINT_URL_SSM": f"http://127.0.0.1:{port_of(listener)}"}


class _Sessions(Quiet):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b'{"SessionId": "own", "TokenValue": "", "StreamUrl": ""}')


def _start(request):
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # `aws` ignores Ctrl-C, which a child inherits
    entering = ["machine", request["Target"], "bash"]
    if request.get("DocumentName") != "AWS-StartPortForwardingSession":
        os.execvp(entering[0], entering)
    [far], [near] = (request["Parameters"][key] for key in ("portNumber", "localPortNumber"))
    relay = f"exec 3<>/dev/tcp/127.0.0.1/{far}; cat <&3 & cat >&3; kill $!"
    with socket.create_server(("127.0.0.1", int(near))) as listener:
        print(READY, flush=True)
        while True:
            with listener.accept()[0] as client:
                subprocess.Popen([*entering, "-c", relay], stdin=client, stdout=client)


if __name__ == "__main__" and sys.argv[1:] != ["--version"]:
    _start(json.loads(sys.argv[5]))
