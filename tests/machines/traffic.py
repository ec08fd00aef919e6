"""Three clients that call the API all the while, and count how it went.

Only kubectl sends anything twice, and only as client-go does for every program.
"""

import contextlib
import itertools
import json
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

import yaml

from pulumi_kops.sandbox.kubeclient import ApiError, Client
from pulumi_kops.sandbox.machines.image.containers import BUSYBOX
from tests.machines.harness import repeatedly

SECRETS = "/api/v1/namespaces/default/secrets"


def kubeconfig(live):
    return yaml.safe_load(live.sandbox.settings.kubeconfig.read_text())


def start_the_pod(live):
    """busybox has no TLS that checks certificates, so the pod borrows its machine's Python."""
    labels = {"app": "token-user"}
    folders = {"usr": "/usr", "lib": "/usr/lib", "lib64": "/usr/lib64"}
    program = Path(__file__).with_name("token_user.py").read_text()
    container = {
        "name": "caller",
        "image": BUSYBOX,
        "command": ["/usr/bin/python3", "-c", program],
        "volumeMounts": [{"name": n, "mountPath": f"/{n}", "readOnly": True} for n in folders],
    }
    volumes = [
        {"name": name, "hostPath": {"path": path, "type": "DirectoryOrCreate"}}
        for name, path in folders.items()
    ]
    pod = {"containers": [container], "volumes": volumes}
    template = {"metadata": {"labels": labels}, "spec": pod}
    spec = {"selector": {"matchLabels": labels}, "template": template}
    metadata = {"name": "token-user"}
    deployment = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec}
    account = "--serviceaccount=default:default"
    live.kubectl("create", "rolebinding", "token-user", "--clusterrole=edit", account)
    live.kubectl("apply", "--filename=-", given=json.dumps(deployment))
    live.until(lambda: _of_pods(live))


@contextlib.contextmanager
def calling(live):
    """Yields a dictionary that afterwards has each client's count of its outcomes.

    The clients keep the kubeconfig that they began with. No write that passed may be lost.
    """
    tallies = {"new connections": Counter(), "kubectl": Counter()}
    written, before = set(), _of_pods(live)
    with (
        _on_new_connections(live, tallies["new connections"], written),
        _on_one_connection(live, tallies["kubectl"], written),
    ):
        yield tallies
    # A pod that is shut out could not have stored that.
    live.until(lambda: live.kubectl("logs", "deployment/token-user", "--tail=1") == "ok\n", 30)
    tallies["the pod"] = _of_pods(live) - before
    for client, tally in tallies.items():
        print(f"{client}: {dict(tally)}")
    stored = {each["metadata"]["name"] for each in live.api.request("GET", SECRETS)["items"]}
    assert written - stored == set()


def assert_none_failed(tallies):
    assert {client: list(tally) for client, tally in tallies.items()} == {
        client: ["ok"] for client in tallies
    }
    assert min(tally["ok"] for tally in tallies.values()) > 10


def _of_pods(live):
    found = live.get("configmaps", "--selector=app=token-user")["items"]
    return sum((Counter(json.loads(each["data"]["tally"])) for each in found), Counter())


def _secrets():
    prefix = f"write-{time.time_ns()}"
    for name in (f"{prefix}-{number}" for number in itertools.count()):
        content = {"metadata": {"name": name}, "stringData": {"key": name}}
        yield name, {"apiVersion": "v1", "kind": "Secret", **content}


@contextlib.contextmanager
def _on_new_connections(live, tally, written):
    """So each write is read back from any server."""
    config, secrets = kubeconfig(live), _secrets()

    def write():
        name, secret = next(secrets)
        try:
            Client(config, live.sandbox.settings).request("POST", SECRETS, secret)
            written.add(name)
            tally["ok"] += 1
            Client(config, live.sandbox.settings).request("GET", f"{SECRETS}/{name}")
            tally["ok"] += 1
        except ApiError as error:
            tally[f"{time.strftime('%T')} {error}"] += 1

    with repeatedly(write, 1) as crashes:
        yield
    assert not any(crashes)


@contextlib.contextmanager
def _on_one_connection(live, tally, written):
    """kubectl creates each object as it reads it, and keeps its connection as a controller does."""
    command, secrets = ["kubectl", "create", "--validate=false", "-oname", "-f-"], _secrets()
    with tempfile.TemporaryFile("w+") as said:
        options = {"stdout": said, "stderr": said, "env": live.sandbox.environment, "text": True}
        with subprocess.Popen(command, stdin=subprocess.PIPE, **options) as run:

            def write():
                # It reads 4 KiB before it begins.
                print(json.dumps(next(secrets)[1]).ljust(4096), file=run.stdin, flush=True)

            with repeatedly(write, 1) as sent:
                yield
        said.seek(0)
        lines = said.read().splitlines()
    created = {line.removeprefix("secret/") for line in lines if line.startswith("secret/")}
    written |= created
    tally["ok"] = len(created)
    if len(created) != len(sent):
        tally["\n".join(each for each in lines if not each.startswith("secret/"))] += 1
