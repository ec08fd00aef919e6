"""What can go wrong while acting on a living cluster."""

from pulumi_kops.errors import KopsError


class OperationError(KopsError):
    """An operation was refused, or could not finish."""


class ApiError(OperationError):
    """The Kubernetes API refused a request. `status` is None when it did not answer."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status
