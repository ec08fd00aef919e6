"""An instance's role and credentials, and the check of a request's signature."""

import hashlib
import hmac
import re
import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import parse_qsl, quote, urlsplit

from moto.ec2.models import ec2_backends
from moto.iam.models import iam_backends
from werkzeug import Request

from pulumi_kops.sandbox.cloud.inventory import in_use

_SECRET = secrets.token_bytes(32)
_SKEW = timedelta(minutes=15)
_AUTHORIZATION = re.compile(
    r"AWS4-HMAC-SHA256 Credential=(?P<key>\w+)/(?P<scope>\d{8}/(?P<region>[\w-]+)/"
    r"(?P<service>[\w-]+)/aws4_request), ?SignedHeaders=(?P<names>[^,]+), ?Signature=(?P<sum>\w+)"
)


class Refusal(Exception):
    """Its arguments are an error's code and its message."""


@dataclass(frozen=True)
class Caller:
    instance: Any
    role: Any
    """Both as moto holds them."""

    @property
    def access_key(self) -> str:
        return f"ASIA{self._derived('key')[:16].upper()}"

    @property
    def secret_key(self) -> str:
        return self._derived("secret")[:40]

    @property
    def token(self) -> str:
        return self._derived("token")

    @property
    def arn(self) -> str:
        session = f"assumed-role/{self.role.name}/{self.instance.id}"
        return f"arn:{self.role.partition}:sts::{self.role.account_id}:{session}"

    def _derived(self, purpose: str) -> str:
        return hmac.digest(_SECRET, f"{purpose}/{self.instance.id}".encode(), "sha256").hex()


@dataclass(frozen=True)
class Signed:
    caller: Caller
    service: str
    region: str


def instances() -> Iterator[Any]:
    """In every state: credentials outlast their instance."""
    for ec2 in in_use(ec2_backends):
        for reservation in ec2.reservations.values():
            yield from reservation.instances


def caller_of(instance: Any) -> Caller | None:
    wanted = (instance.iam_instance_profile or {}).get("Arn")
    profiles = (p for iam in in_use(iam_backends) for p in iam.instance_profiles.values())
    roles = (role for profile in profiles if profile.arn == wanted for role in profile.roles)
    return next((Caller(instance, role) for role in roles), None)


def authenticate(request: Request) -> Signed:
    given = _AUTHORIZATION.fullmatch(request.headers.get("Authorization", ""))
    if not given:
        raise Refusal("MissingAuthenticationToken", "Request is missing Authentication Token")
    owners = (i for i in instances() if Caller(i, None).access_key == given["key"])
    caller = next(map(caller_of, owners), None)
    if not caller or request.headers.get("X-Amz-Security-Token") != caller.token:
        message = "The security token included in the request is invalid."
        raise Refusal("InvalidClientTokenId", message)
    stamp = request.headers.get("X-Amz-Date", "")
    if not _is_recent(stamp):
        raise Refusal("SignatureDoesNotMatch", f"Signature expired: {stamp}")
    canonical = _canonical(request, given["names"], given["service"])
    text = "\n".join(["AWS4-HMAC-SHA256", stamp, given["scope"], _sha256(canonical.encode())])
    signature = f"AWS4{caller.secret_key}".encode()
    for part in (*given["scope"].split("/"), text):
        signature = hmac.digest(signature, part.encode(), "sha256")
    if signature.hex() != given["sum"]:
        message = "The request signature we calculated does not match the signature you provided."
        raise Refusal("SignatureDoesNotMatch", message)
    return Signed(caller, given["service"], given["region"])


def _is_recent(stamp: str) -> bool:
    try:
        return abs(datetime.now(UTC) - datetime.strptime(stamp, "%Y%m%dT%H%M%S%z")) < _SKEW
    except ValueError:
        return False


def _canonical(request: Request, names: str, service: str) -> str:
    url = urlsplit(request.environ["RAW_URI"])
    pairs = parse_qsl(url.query, keep_blank_values=True)
    encoded = sorted((quote(key, safe=""), quote(value, safe="")) for key, value in pairs)
    values = {name: " ".join(request.headers.get(name, "").split()) for name in names.split(";")}
    payload, declared = _sha256(request.get_data()), request.headers.get("X-Amz-Content-Sha256", "")
    unsigned = service == "s3" and "UNSIGNED-PAYLOAD" in declared
    return "\n".join(
        [
            request.method,
            url.path if service == "s3" else quote(url.path),
            "&".join(f"{key}={value}" for key, value in encoded),
            "".join(f"{name}:{value}\n" for name, value in values.items()),
            names,
            declared if unsigned else payload,
        ]
    )


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
