"""A metadata service, and an AWS that checks signatures with botocore, on the loopback."""

import hashlib
import json
import re
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from botocore.auth import S3SigV4Auth, SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from pulumi_kops.agent import records
from pulumi_kops.agent.aws.session import Session
from pulumi_kops.agent.config import NodeConfig
from pulumi_kops.agent.machine import Machine
from pulumi_kops.node.config import Provisioned, node_config
from tests.spec.support import loaded

ACCOUNT = "123456789012"
REGION = "eu-west-1"
CLUSTER = "test.example.com"
BUCKET = "the-bucket"
SECRET = "secret/key"


class Request(NamedTuple):
    method: str
    path: str
    headers: dict
    body: bytes

    @property
    def signed(self):
        """Whether the signature is the one that botocore makes."""
        found = re.search(
            r"Credential=(\w+)/\d+/([\w-]+)/(\w+)/.*SignedHeaders=(.*), Signature=(\w+)",
            self.headers["authorization"],
        )
        key, region, service, names, signature = found.groups()
        headers = {name: self.headers[name] for name in names.split(";")}
        request = AWSRequest(
            self.method, f"http://{headers['host']}{self.path}", headers, self.body
        )
        request.context["timestamp"] = headers["x-amz-date"]
        signer = (S3SigV4Auth if service == "s3" else SigV4Auth)(
            Credentials(key, SECRET), service, region
        )
        text = signer.string_to_sign(request, signer.canonical_request(request))
        return signer.signature(text, request) == signature


@contextmanager
def serving(server):
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield server.server_address[1]
    finally:
        server.shutdown()
        server.server_close()


@contextmanager
def web(answer):
    """`answer` turns a Request into a status, a body and, optionally, headers."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            headers = {name.lower(): value for name, value in self.headers.items()}
            status, reply, *more = answer(Request(self.command, self.path, headers, body))
            data = reply.encode() if isinstance(reply, str) else reply
            self.send_response(status)
            for name, value in {"Content-Length": len(data), **dict(*more)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)

        do_PUT = do_POST = do_PATCH = do_GET

        def log_message(self, *_):
            pass

    with serving(ThreadingHTTPServer(("127.0.0.1", 0), Handler)) as port:
        yield f"http://127.0.0.1:{port}"


class MetadataService:
    def __init__(self):
        self.identity = {
            "instanceId": "i-0a1",
            "accountId": ACCOUNT,
            "region": REGION,
            "availabilityZone": f"{REGION}a",
        }
        keys = {"AccessKeyId": "ASIAKEY", "SecretAccessKey": SECRET, "Token": "to/ken=="}
        self.values = {
            "iam/security-credentials/": "role",
            "iam/security-credentials/role": json.dumps(keys),
            "local-ipv4": "127.0.0.1",
        }

    def __call__(self, request):
        if (request.method, request.path) == ("PUT", "/latest/api/token"):
            return 200, "the-token"
        if request.headers.get("x-aws-ec2-metadata-token") != "the-token":
            return 401, ""
        if request.path == "/latest/dynamic/instance-identity/document":
            return 200, json.dumps(self.identity)
        value = self.values.get(request.path.removeprefix("/latest/meta-data/"))
        return (404, "") if value is None else (200, value)


def config_of(group="nodes", **changes):
    spec = loaded(**changes)
    text = node_config(spec, spec.group(group), Provisioned(BUCKET))
    return records.loads(NodeConfig, text)


def machine_of(group="nodes", **changes):
    return Machine(config_of(group, **changes), Session())


def make_ca(certificate):
    certificate.parent.mkdir(parents=True, exist_ok=True)
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=ca"
    files = ["-out", certificate, "-keyout", certificate.with_suffix(".key"), "-days", "3650"]
    subprocess.run([*command.split(), *files], check=True, capture_output=True)


def sealed(data):
    """As etcd ends a snapshot."""
    return data + hashlib.sha256(data).digest()


class Clock:
    """Stands in for the `time` module."""

    def __init__(self, now=0.0):
        self.now = now

    def time(self):
        return self.now

    monotonic = time

    def sleep(self, seconds):
        self.now += seconds

    def __getattr__(self, name):
        return getattr(__import__("time"), name)
