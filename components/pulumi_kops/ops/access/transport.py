"""HTTPS to a cluster's API, with a client certificate."""

import ssl
import tempfile
from pathlib import Path
from typing import Any

import requests
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from pulumi_kops.agent.protocol import Credentials
from pulumi_kops.ops.errors import ApiError

_TIMEOUT = (5, 60)  # to connect, to read
# Not POST: an eviction's 429 means that a budget holds, which its caller must see.
_RETRY = Retry(
    total=6,
    connect=1,
    read=1,
    other=1,
    backoff_factor=0.2,
    status_forcelist=[429],
    allowed_methods=["GET", "PATCH"],
    raise_on_status=False,
)


class Transport:
    def __init__(self, endpoint: str, server_name: str) -> None:
        self._endpoint, self._server_name = endpoint, server_name
        self._session = requests.Session()

    def use(self, credentials: Credentials) -> None:
        self.disconnect()
        self._session.mount("https://", _ClusterTls(credentials, self._server_name))

    def disconnect(self) -> None:
        self._session.close()

    def send(self, method: str, path: str, body: Any, query: Any) -> requests.Response:
        headers = {"Content-Type": "application/merge-patch+json"} if method == "PATCH" else {}
        url = self._endpoint + path
        try:
            return self._session.request(
                method, url, json=body, params=query, headers=headers, timeout=_TIMEOUT
            )
        except requests.RequestException as error:
            raise ApiError(self._endpoint, f"no answer ({_root_cause(error)})") from error


class _ClusterTls(HTTPAdapter):
    """Trusts the cluster's CA alone, whatever bundle the environment names."""

    def __init__(self, credentials: Credentials, server_name: str) -> None:
        super().__init__(max_retries=_RETRY)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # the CA may be an intermediate
        context.load_verify_locations(cadata=credentials.ca_certificate)
        with tempfile.TemporaryDirectory() as folder:  # ssl reads keys from files only
            chain = Path(folder, "admin.pem")
            chain.write_text(credentials.client_certificate + credentials.client_key)
            context.load_cert_chain(chain)
        self._tls = {"ssl_context": context, "server_hostname": server_name}

    def build_connection_pool_key_attributes(
        self, request: Any, verify: Any, cert: Any = None
    ) -> Any:
        host, _ = super().build_connection_pool_key_attributes(request, verify, cert)
        return host, self._tls

    def cert_verify(self, conn: Any, url: Any, verify: Any, cert: Any) -> None:
        """Left empty, since the base class would add the public CAs to the context."""


def _root_cause(error: BaseException) -> BaseException:
    while cause := error.__cause__ or error.__context__:
        error = cause
    return error
