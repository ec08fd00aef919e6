"""The little of the Kubernetes API that operations use."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from pulumi_kops.agent.protocol import Credentials
from pulumi_kops.ops.errors import ApiError

if TYPE_CHECKING:
    from requests import Response

PAGE_SIZE = 500


class Kubernetes:
    promote: Callable[[], bool] | None = None
    """Asked once, when a request is forbidden. True if `issue` now gives more rights."""

    def __init__(self, endpoint: str, server_name: str, issue: Callable[[], Credentials]) -> None:
        # Not above: a Pulumi program names this class, and requests is slow to import.
        from pulumi_kops.ops.access.transport import Transport

        self.endpoint = endpoint
        self._issue = issue
        self._transport = Transport(endpoint, server_name)
        self._renew()

    def request(self, method: str, path: str, body: Any = None, **query: Any) -> "Response":
        response = self._send(method, path, body, query)
        if response.status_code == 401 or (response.status_code == 403 and self._promoted()):
            self._renew()
            response = self._send(method, path, body, query)
        if response.status_code >= 500:
            self._transport.disconnect()  # so that the load balancer may choose another server
        if not response.ok:
            raise ApiError(f"{method} {path}", _reason(response), response.status_code)
        return response

    def each(self, path: str, **query: Any) -> Iterator[Any]:
        """The items of every page of a list."""
        while True:
            page = self.request("GET", path, limit=PAGE_SIZE, **query).json()
            yield from page["items"]
            if not (token := page["metadata"].get("continue")):
                return
            query["continue"] = token

    def _send(self, method: str, path: str, body: Any, query: Any) -> "Response":
        return self._transport.send(method, path, body, query)

    def _promoted(self) -> bool:
        promote, self.promote = self.promote, None
        return bool(promote and promote())

    def _renew(self) -> None:
        self._transport.use(self._issue())


def _reason(response: "Response") -> str:
    if response.headers.get("Content-Type") == "application/json":
        status = response.json()
        causes = (cause.get("message", "") for cause in status.get("details", {}).get("causes", []))
        return " ".join([status.get("message", response.reason), *causes])
    failed = [line for line in response.text.splitlines() if line.startswith("[-]")]
    return ", ".join(failed) or f"{response.status_code} {response.reason}"
