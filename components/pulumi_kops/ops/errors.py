"""What can go wrong while acting on a living cluster."""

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
