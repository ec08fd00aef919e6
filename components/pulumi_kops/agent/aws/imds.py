"""The instance metadata service, version 2 only."""

import json
import os
import threading
import time
import urllib.error
import urllib.request
from dataclasses import dataclass, field
from functools import cached_property

_DEFAULT_ENDPOINT = "http://169.254.169.254"
_ROLES = "meta-data/iam/security-credentials/"
# The service hands out new credentials at least five minutes before the old ones expire.
_CREDENTIALS_KEPT_SECONDS = 120


@dataclass(frozen=True)
class Credentials:
    access_key: str
    secret_key: str = field(repr=False)
    token: str = field(repr=False)


@dataclass(frozen=True)
class Identity:
    instance_id: str
    account_id: str
    region: str
    zone: str


class Imds:
    def __init__(self) -> None:
        endpoint = os.environ.get("AWS_EC2_METADATA_SERVICE_ENDPOINT", _DEFAULT_ENDPOINT)
        self._base = f"{endpoint.rstrip('/')}/latest/"
        self._direct = urllib.request.OpenerDirector()  # no proxy, and no CAs to load
        self._direct.add_handler(urllib.request.HTTPHandler())
        self._direct.add_handler(urllib.request.HTTPErrorProcessor())
        self._direct.add_handler(urllib.request.HTTPDefaultErrorHandler())
        self._lock = threading.Lock()
        self._credentials: tuple[float, Credentials] | None = None

    def get(self, path: str) -> str:
        token = self._send("PUT", "api/token", {"X-aws-ec2-metadata-token-ttl-seconds": "60"})
        return self._send("GET", path, {"X-aws-ec2-metadata-token": token})

    def find(self, path: str) -> str | None:
        try:
            return self.get(path)
        except urllib.error.HTTPError as error:
            if error.code == 404:
                return None
            raise

    @cached_property
    def identity(self) -> Identity:
        document = json.loads(self.get("dynamic/instance-identity/document"))
        keys = ("instanceId", "accountId", "region", "availabilityZone")
        return Identity(*(document[key] for key in keys))

    def credentials(self) -> Credentials:
        with self._lock:
            now = time.monotonic()
            if not self._credentials or now - self._credentials[0] > _CREDENTIALS_KEPT_SECONDS:
                keys = json.loads(self.get(_ROLES + self.get(_ROLES).strip()))
                fresh = Credentials(keys["AccessKeyId"], keys["SecretAccessKey"], keys["Token"])
                self._credentials = now, fresh
            return self._credentials[1]

    def _send(self, method: str, path: str, headers: dict[str, str]) -> str:
        request = urllib.request.Request(self._base + path, headers=headers, method=method)
        with self._direct.open(request, timeout=5) as reply:
            return str(reply.read().decode())
