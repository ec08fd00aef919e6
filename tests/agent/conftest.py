import os
import urllib.request
from contextlib import ExitStack

import boto3
import pytest

from pulumi_kops.agent import paths
from tests.agent.support import BUCKET, REGION, MetadataService, web


@pytest.fixture(autouse=True)
def _confined(monkeypatch, tmp_path):
    """No test reaches a real endpoint, or a real path of the machine."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "PULUMI_KOPS_FILE_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://endpoint.invalid")
    monkeypatch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", "http://metadata.invalid")
    monkeypatch.setenv("SSL_CERT_FILE", os.devnull)  # loading the system's CAs is slow
    for name, value in vars(paths).items():
        if name.isupper() and value.startswith("/"):
            monkeypatch.setattr(paths, name, f"{tmp_path}{value}")


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda answer: stack.enter_context(web(answer))


@pytest.fixture
def imds(serve, monkeypatch):
    service = MetadataService()
    monkeypatch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", serve(service))
    return service


@pytest.fixture
def aws(imds, serve, monkeypatch):
    """Call it with a function that answers as AWS."""
    return lambda answer: monkeypatch.setenv("AWS_ENDPOINT_URL", serve(answer))


@pytest.fixture(scope="session")
def _moto():
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield "http://{}:{}".format(*server.get_host_and_port()), boto3.Session("a", "b", None, REGION)
    server.stop()


@pytest.fixture
def moto(_moto, imds, monkeypatch):
    """An account with the cluster's bucket. Call it for a boto3 client."""
    url, session = _moto
    monkeypatch.setenv("AWS_ENDPOINT_URL", url)
    monkeypatch.setenv("MOTO_EC2_LOAD_DEFAULT_AMIS", "false")
    urllib.request.urlopen(f"{url}/moto-api/reset", b"").close()
    where = {"LocationConstraint": REGION}
    session.client("s3").create_bucket(Bucket=BUCKET, CreateBucketConfiguration=where)
    return session.client
