"""Waiting for a cluster, and saying what for."""

from collections.abc import Callable, Sequence

from pulumi_kops.ops.connection import Connection
from pulumi_kops.ops.errors import ApiError, OperationError

_FIRST_PAUSE, _LONGEST_PAUSE = 1.0, 15.0
_REMINDER = 30.0
_SHOWN = 10


def wait_until_none(
    cluster: Connection, goal: str, obstacles: Callable[[], Sequence[str]], timeout: float
) -> None:
    """Ask for `obstacles` until there are none. An API that does not answer is one."""
    started = cluster.clock()
    remind_at = started
    while True:
        try:
            left = obstacles()
        except ApiError as error:
            left = [str(error)]
        if not left:
            return
        waited = cluster.clock() - started
        if waited >= timeout:
            raise OperationError(f"gave up waiting for {goal} after {waited:.0f}s:{listed(left)}")
        if cluster.clock() >= remind_at:
            more = f" (and {len(left) - 1} more)" if len(left) > 1 else ""
            cluster.say(f"waiting for {goal}: {left[0]}{more}")
            remind_at = cluster.clock() + _REMINDER
        # A short wait ends promptly, and a long one spares the APIs.
        cluster.sleep(min(max(waited / 20, _FIRST_PAUSE), _LONGEST_PAUSE, timeout - waited))


def wait_for_api(cluster: Connection, timeout: float) -> None:
    def obstacles() -> list[str]:
        cluster.kubernetes.request("GET", "/readyz")
        return []

    wait_until_none(cluster, f"the API of {cluster.name}", obstacles, timeout)


def listed(lines: Sequence[str]) -> str:
    more = [f"and {len(lines) - _SHOWN} more"] if len(lines) > _SHOWN else []
    return "".join(f"\n  - {line}" for line in [*lines[:_SHOWN], *more])
