"""The real Kubernetes programs, and what they say of themselves."""

import re
import socket
import ssl
import subprocess
import time
import urllib.request
from contextlib import contextmanager

from pulumi_kops.sandbox.processes import free_ports
from pulumi_kops.sandbox.tools import install

# conda-forge's newest build of each minor.
VERSIONS = ("1.32.3", "1.33.4", "1.34.3")


def programs(version):
    packages = (f"kubernetes-server =={version}", f"kubernetes-node =={version}")
    return install(packages, print) / "bin"


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    return done.returncode, done.stdout + done.stderr


def admission_plugins(folder):
    _, text = run(folder / "kube-apiserver", "--help")
    return set(re.search(r"list of admission plugins: ([\w, ]+)\.", text)[1].split(", "))


@contextmanager
def unanswered_url():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


def free_port():
    return free_ports(1)[0]


@contextmanager
def _idle_scheduler(folder):
    """It serves its metrics while it waits for an API server."""
    with unanswered_url() as url:
        port = free_port()
        command = [
            folder / "kube-scheduler",
            f"--master={url}",
            "--authorization-always-allow-paths=/metrics",
            "--bind-address=127.0.0.1",
            f"--secure-port={port}",
        ]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            try:
                yield f"https://127.0.0.1:{port}"
            finally:
                process.kill()


def feature_gates(folder):
    """Every gate's default, and whether it is locked to that."""
    defaults = _schedulers_gates(folder)
    locked = _locked_gates(folder, defaults)
    return {name: (on, name in locked) for name, on in (_listed_gates(folder) | defaults).items()}


def _listed_gates(folder):
    """`--help` leaves out the stable and the deprecated ones."""
    _, text = run(folder / "kube-controller-manager", "--help")
    found = re.findall(r"(\w+)=true\|false \(\w+ - default=(\w+)\)", text)
    return {name: default == "true" for name, default in found}


def _schedulers_gates(folder):
    """Since 1.36, it lacks one that all the other programs have."""
    opener = urllib.request.build_opener(
        urllib.request.ProxyHandler({}),
        urllib.request.HTTPSHandler(context=ssl._create_unverified_context()),
    )
    deadline = time.monotonic() + 60
    with _idle_scheduler(folder) as url:
        while True:
            try:
                text = opener.open(f"{url}/metrics", timeout=10).read().decode()
                break
            except OSError:
                assert time.monotonic() < deadline
                time.sleep(0.1)
    found = re.findall(r'kubernetes_feature_enabled\{name="(\w+)".*\} ([01])', text)
    return {name: value == "1" for name, value in found}


def _locked_gates(folder, defaults):
    flipped = ",".join(f"{name}={str(not on).lower()}" for name, on in defaults.items())
    _, text = run(folder / "kube-scheduler", f"--feature-gates={flipped}", "--version")
    return set(re.findall(r"cannot set feature gate (\w+) to \w+, feature is locked", text))
