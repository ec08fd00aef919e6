"""Waits with the plugins' code loaded, and forks a plugin for each `caller` that the engine starts.

Pulumi's own plugins are compiled, and a Python would take half a second to start in their place.
"""

import contextlib
import gc
import marshal
import os
import signal
import socket
import sys
import threading
import traceback

from pulumi_kops.collector import collect_rarely
from pulumi_kops.sandbox.plugins.bridge.provider import BridgedProvider
from pulumi_kops.sandbox.plugins.kube.provider import KubernetesProvider
from pulumi_kops.sandbox.plugins.server import serve
from pulumi_kops.sandbox.settings import Settings


def main(listener: socket.socket) -> None:
    collect_rarely()
    gc.freeze()  # or each plugin's first collection would copy all of the memory
    signal.signal(signal.SIGCHLD, _reap)
    while True:
        with listener.accept()[0] as caller:
            if os.fork() == 0:
                listener.close()
                try:
                    _become_plugin(caller)
                except Exception:
                    traceback.print_exc()
                os._exit(1)


def _reap(*_: object) -> None:
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _become_plugin(caller: socket.socket) -> None:
    os.setsid()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    _, streams, _, _ = socket.recv_fds(caller, 1, 2)
    for theirs, own in zip(streams, (sys.stdout, sys.stderr), strict=True):
        os.dup2(theirs, own.fileno())
        os.close(theirs)
    package, folder, environment = marshal.load(caller.makefile("rb"))
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    threading.Thread(target=_end_with, args=(caller,), daemon=True).start()
    settings = Settings.from_environment()
    is_bridged = package != KubernetesProvider.package
    serve(BridgedProvider(package, settings) if is_bridged else KubernetesProvider(settings))


def _end_with(caller: socket.socket) -> None:
    try:
        caller.recv(1)
    finally:
        os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    main(socket.socket(fileno=int(sys.argv[1])))
