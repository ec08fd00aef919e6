"""The instance metadata service, version 2 only. It knows a machine by its address."""

import json
import time
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from http import HTTPStatus
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug import Request, Response

from pulumi_kops.sandbox.cloud.application import LOCK
from pulumi_kops.sandbox.machines.aws.identity import Caller, caller_of, instances
from pulumi_kops.sandbox.machines.network import METADATA_PORT

_TOKEN = "X-aws-ec2-metadata-token"
_LIFETIME = f"{_TOKEN}-ttl-seconds"
_LONGEST_SECONDS = 21_600


def with_metadata(aws: WSGIApplication) -> WSGIApplication:
    def serve(environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        if int(environ["SERVER_PORT"]) != METADATA_PORT:
            return aws(environ, start)
        return _answer(Request(environ))(environ, start)

    return serve


def _answer(request: Request) -> Response:
    if (request.method, request.path) == ("PUT", "/latest/api/token"):
        seconds = request.headers.get(_LIFETIME, 0, type=int)
        if not 0 < seconds <= _LONGEST_SECONDS:
            return Response(status=HTTPStatus.BAD_REQUEST)
        token = f"{request.remote_addr}/{int(time.time()) + seconds}"
        return Response(token, headers={_LIFETIME: str(seconds)})
    holder, _, expiry = request.headers.get(_TOKEN, "").partition("/")
    if holder != request.remote_addr or not expiry.isdecimal() or int(expiry) < time.time():
        return Response(status=HTTPStatus.UNAUTHORIZED)
    with LOCK:
        running = (
            i for i in instances() if i.state == "running" and i.private_ip_address == holder
        )
        known: dict[str, Any] = next(map(_documents, running), {})
    found = known.get(request.path.removeprefix("/latest/").rstrip("/"))
    if not found:
        return Response(status=HTTPStatus.NOT_FOUND)
    return Response(found if isinstance(found, str) else json.dumps(found))


def _documents(instance: Any) -> dict[str, Any]:
    ec2 = instance.ec2_backend
    identity = {
        "accountId": ec2.account_id,
        "architecture": instance.architecture,
        "availabilityZone": instance.availability_zone,
        "imageId": instance.image_id,
        "instanceId": instance.id,
        "instanceType": instance.instance_type,
        "privateIp": instance.private_ip_address,
        "region": ec2.region_name,
    }
    values = {
        "ami-id": instance.image_id,
        "autoscaling/target-lifecycle-state": "InService",
        "hostname": instance.private_dns_name,
        "instance-id": instance.id,
        "instance-type": instance.instance_type,
        "local-hostname": instance.private_dns_name,
        "local-ipv4": instance.private_ip_address,
        "placement/availability-zone": instance.availability_zone,
        "placement/region": ec2.region_name,
        "public-ipv4": instance.nics[0].public_ip,
    }
    if caller := caller_of(instance):
        values["iam/security-credentials"] = caller.role.name
        values[f"iam/security-credentials/{caller.role.name}"] = _credentials(caller)
    documents = {f"meta-data/{path}": value for path, value in values.items()}
    return documents | {"dynamic/instance-identity/document": identity}


def _credentials(caller: Caller) -> dict[str, str]:
    return {
        "Code": "Success",
        "Type": "AWS-HMAC",
        "AccessKeyId": caller.access_key,
        "SecretAccessKey": caller.secret_key,
        "Token": caller.token,
        "Expiration": f"{datetime.now(UTC) + timedelta(hours=6):%Y-%m-%dT%H:%M:%SZ}",
    }
