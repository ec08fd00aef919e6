"""What can go wrong while acting on a living cluster."""

from collections.abc import Iterator
from contextlib import contextmanager

from pulumi_kops.errors import KopsError


class OperationError(KopsError):
    """An operation was refused, or could not finish."""


class ApiError(OperationError):
    """The Kubernetes API refused a request. `status` is None when it did not answer."""

    def __init__(self, request: str, reason: str, status: int | None = None) -> None:
        super().__init__(f"{request}: {reason}")
        self.reason, self.status = reason, status


class WaitError(OperationError):
    """What was waited for did not happen in time."""


@contextmanager
def ignoring_status(*statuses: int) -> Iterator[None]:
    """Leaves the block if the Kubernetes API answers with one of these."""
    try:
        yield
    except ApiError as error:
        if error.status not in statuses:
            raise
