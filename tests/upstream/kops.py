"""Runs the real kOps against a sandbox's mock AWS."""

import contextlib
import hashlib
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from pulumi_kops.sandbox.httpd import Quiet, serving_http
from pulumi_kops.sandbox.machines.network import FILES_PORT, GATEWAY
from pulumi_kops.sandbox.processes import listen, port_of
from pulumi_kops.sandbox.settings import ACCESS_KEY
from pulumi_kops.sandbox.tools import cache_folder

REGION = "us-east-1"
STATE = "s3://kops-state"
FILES = f"http://{GATEWAY}:{FILES_PORT}"  # where the sandbox's machines download
RELEASE = "kops/1.37.0"  # kOps takes its own version from the end of this folder
IMAGE = "099720109477/ubuntu/images/hvm-ssd-gp3/ubuntu-noble-24.04-amd64-server-20260714"


def built_kops() -> Path | None:
    return next((cache_folder() / "upstream").glob("kops-*/kops"), None)


class _Checksums(Quiet):
    """A proxy that passes nothing on. kOps asks for the checksum of each file of its machines."""

    def __init__(self, checksum, *connection):
        self._checksum = checksum.encode()
        super().__init__(*connection)

    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Length", str(len(self._checksum)))
        self.end_headers()
        self.wfile.write(self._checksum)


class Kops:
    def __init__(self, sandbox, environment):
        self.sandbox, self.program, self.environment = sandbox, built_kops(), environment

    def run(self, *words, given="", fails=False):
        """What it prints."""
        command = [self.program, *words]
        options = {"env": self.environment, "capture_output": True, "text": True, "timeout": 300}
        done = subprocess.run(command, input=given, **options)
        assert bool(done.returncode) == fails, f"{command}\n{done.stdout}{done.stderr[-6000:]}"
        return done.stdout + done.stderr if fails else done.stdout

    def describe(self, name, *flags):
        """The documents of a cluster with three control planes, as `create cluster` makes them."""
        zones = ",".join(REGION + letter for letter in "abc")
        return self.run(
            *("create", "cluster", name, "--dry-run", "--output=yaml", "--cloud=aws"),
            *(f"--zones={zones}", f"--control-plane-zones={zones}", f"--image={IMAGE}"),
            *("--channel=none", "--kubernetes-version=1.34.3"),
            *("--control-plane-size=t3.medium", "--node-size=t3.medium"),
            f"--set=spec.assets.fileRepository={FILES}",
            *flags,
        )

    def build(self, name, documents):
        self.run("create", "--filename=-", given=documents)
        self.run("update", "cluster", name, "--yes", "--create-kube-config=false")


@contextlib.contextmanager
def kops_in(sandbox, nodeup: bytes = b"") -> Iterator[Kops]:
    """With an empty state store at `STATE`. `nodeup` is the file that its machines are to run."""
    owner, name = IMAGE.split("/", 1)
    image = {"owners": [owner], "filter": [{"name": "name", "values": [name]}]}
    sandbox.cloud.provide("data.aws_ami", image, REGION)
    sandbox.cloud.client("s3", REGION).create_bucket(Bucket=STATE.removeprefix("s3://"))
    listener, home = listen(), sandbox.settings.temporary / "kops"
    proxy = f"http://127.0.0.1:{port_of(listener)}"
    environment = sandbox.environment | {
        "AWS_REGION": REGION,
        "HOME": str(home),
        "XDG_CACHE_HOME": str(home),
        "HTTP_PROXY": proxy,
        "http_proxy": proxy,
        "KOPS_BASE_URL": f"{FILES}/{RELEASE}",
        "KOPS_FEATURE_FLAGS": "-ImageDigest",
        "KOPS_STATE_STORE": STATE,
        "S3_ENDPOINT": sandbox.settings.aws_endpoint,
        "S3_ACCESS_KEY_ID": ACCESS_KEY,
        "S3_SECRET_ACCESS_KEY": ACCESS_KEY,
    }
    with serving_http(listener, partial(_Checksums, hashlib.sha256(nodeup).hexdigest())):
        yield Kops(sandbox, environment)
