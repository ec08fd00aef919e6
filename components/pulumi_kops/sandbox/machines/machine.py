"""One instance, running as systemd in namespaces of its own."""

import contextlib
import socket
import subprocess
import sys
import threading
import time
import traceback
import weakref
from dataclasses import dataclass
from pathlib import Path

import psutil

from pulumi_kops.sandbox.cloud.model import Instance
from pulumi_kops.sandbox.machines import cgroups
from pulumi_kops.sandbox.machines.commands import SYSTEM_PATH
from pulumi_kops.sandbox.machines.console import Console
from pulumi_kops.sandbox.machines.disk import Disk
from pulumi_kops.sandbox.machines.image.build import Image
from pulumi_kops.sandbox.machines.namespace import Namespace
from pulumi_kops.sandbox.machines.network import Network
from pulumi_kops.sandbox.machines.workspace import Workspace
from pulumi_kops.sandbox.processes import Service, running

_UNSHARE = ("unshare", "--pid", "--mount", "--uts", "--ipc", "--fork", "--kill-child")
_INIT = (sys.executable, "-I", "-S", str(Path(__file__).with_name("init.py")))
_ORDERLY_REBOOT = 39  # SIGRTMIN+5, to systemd


@dataclass(frozen=True)
class Host:
    """What all machines share."""

    image: Image
    layer: Path
    network: Network
    workspace: Workspace
    consoles: Path
    pids: Path
    """A file for each machine that is up, named by its id, with the host's pid of its systemd."""


class Machine:
    """Once switched on, it boots again whenever its systemd ends, until it is switched off."""

    def __init__(self, instance: Instance, host: Host) -> None:
        self.instance = instance
        self.console = host.consoles / f"{instance.id}.log"
        self.disk = Disk(host.workspace.folder / instance.id, instance, host.image.containerd)
        self._host = host
        self._cgroups = [parent / instance.id for parent in host.workspace.cgroups]
        self._off = threading.Event()
        self._power: threading.Thread | None = None
        self._systemd: psutil.Process | None = None
        self._connections: weakref.WeakSet[socket.socket] = weakref.WeakSet()
        self._lock = threading.Lock()

    @property
    def is_on(self) -> bool:
        return self._power is not None and not self._off.is_set()

    def switch_on(self) -> None:
        if not self.is_on:
            self.await_off()
            self._off.clear()
            self._power = threading.Thread(target=self._keep_booted, daemon=True)
            self._power.start()

    def switch_off(self) -> None:
        """As a power cut: no shutdown, and peers hear nothing."""
        self._off.set()

    def await_off(self) -> None:
        if self._power:
            self._power.join()

    def reboot(self) -> None:
        if systemd := self._systemd:
            with contextlib.suppress(psutil.NoSuchProcess):
                systemd.send_signal(_ORDERLY_REBOOT)

    def connect(self, port: int, mark: int) -> socket.socket:
        connection = self._host.network.connect(self.instance.private_ip, port, mark)
        with self._lock:
            self._connections.add(connection)
        return connection

    def _keep_booted(self) -> None:
        while not self._off.is_set():
            try:
                self._boot_and_wait()
            except Exception:
                with self.console.open("a") as console:
                    traceback.print_exc(file=console)
                self._off.wait(5)

    def _boot_and_wait(self) -> None:
        host, name = self._host, self.instance.id
        lower = f"{host.layer}:{host.image.debian.root}"
        with contextlib.ExitStack() as stack:
            console = stack.enter_context(contextlib.closing(Console(self.console)))
            arguments = (self.disk.folder, lower, console.device, *self._cgroups)
            command = [*_UNSHARE, *_INIT, *map(str, arguments)]
            stack.callback(cgroups.remove, self._cgroups)
            for cgroup in self._cgroups:
                cgroups.create(cgroup)
            self.disk.prepare_boot()
            namespace = stack.enter_context(contextlib.closing(Namespace()))
            stack.callback(self._disconnect)
            host.network.plug(name, self.instance.private_ip, namespace)
            with namespace.entered():
                service = stack.enter_context(running(command, self.console, {"PATH": SYSTEM_PATH}))
            self._systemd = _systemd_of(service)
            stack.callback(self._cut_power, service, self._systemd)
            (host.pids / name).write_text(str(self._systemd.pid))
            while service.process.poll() is None and not self._off.is_set():
                console.copy(timeout=0.3)

    def _cut_power(self, service: Service, systemd: psutil.Process) -> None:
        (self._host.pids / self.instance.id).unlink(missing_ok=True)
        self._disconnect()  # first, or the dying processes would close their connections
        with contextlib.suppress(psutil.NoSuchProcess):
            systemd.kill()
        while True:
            with contextlib.suppress(subprocess.TimeoutExpired):
                service.process.wait(1)
                return
            for cgroup in self._cgroups:
                cgroups.thaw(cgroup)

    def _disconnect(self) -> None:
        self._host.network.unplug(self.instance.id)
        with self._lock:
            for connection in self._connections:  # a load balancer resets its clients too
                with contextlib.suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)


def _systemd_of(service: Service) -> psutil.Process:
    """Until it is systemd, the process still has the host's root."""
    parent = psutil.Process(service.process.pid)
    while service.process.poll() is None:
        with contextlib.suppress(psutil.Error):
            for child in parent.children():
                if child.name() == "systemd":
                    return child
        time.sleep(0.1)
    raise ChildProcessError("the machine did not reach systemd")
