"""AWS clients that act as the stack's AWS provider does, and only in the cluster's account."""

import contextlib
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

from botocore.exceptions import BotoCoreError, ClientError

from pulumi_kops.ops.access.handle import AccountHandle, AwsAccess
from pulumi_kops.ops.errors import OperationError

if TYPE_CHECKING:
    from mypy_boto3_autoscaling import AutoScalingClient
    from mypy_boto3_cloudwatch import CloudWatchClient
    from mypy_boto3_ec2 import EC2Client
    from mypy_boto3_elb import ElasticLoadBalancingClient
    from mypy_boto3_elbv2 import ElasticLoadBalancingv2Client
    from mypy_boto3_logs import CloudWatchLogsClient
    from mypy_boto3_route53 import Route53Client
    from mypy_boto3_s3 import S3Client
    from mypy_boto3_sqs import SQSClient
    from mypy_boto3_ssm import SSMClient

_C = TypeVar("_C")

ANY_ACCOUNT = "*"  # in a handle: the one that the credentials are for
_SHARED_SECONDS = 60  # short, since a tool may renew the credentials' file during a long update
_LATELY: dict[str, tuple["Account", float]] = {}


class _Client(Generic[_C]):
    """An account's client for the service that the attribute is named after."""

    def __set_name__(self, owner: type, service: str) -> None:
        self._service = service

    def __get__(self, account: "Account", owner: type) -> _C:
        return cast(_C, account.client(self._service))


class Account:
    autoscaling: "_Client[AutoScalingClient]" = _Client()
    cloudformation: _Client[Any] = _Client()
    cloudwatch: "_Client[CloudWatchClient]" = _Client()
    ec2: "_Client[EC2Client]" = _Client()
    elb: "_Client[ElasticLoadBalancingClient]" = _Client()
    elbv2: "_Client[ElasticLoadBalancingv2Client]" = _Client()
    iam: _Client[Any] = _Client()
    logs: "_Client[CloudWatchLogsClient]" = _Client()
    route53: "_Client[Route53Client]" = _Client()
    s3: "_Client[S3Client]" = _Client()
    sqs: "_Client[SQSClient]" = _Client()
    ssm: "_Client[SSMClient]" = _Client()

    def __init__(self, handle: AccountHandle) -> None:
        # Not above: a Pulumi program names this class, and botocore's sessions are slow to import.
        from pulumi_kops.ops.access.sessions import Session

        access = handle.access
        with explained(f"cannot sign in to AWS for {handle.name}"):
            try:
                self._session = Session(access, handle.region)
            except ClientError:
                # Keys in a stack's state can have expired by the time it is destroyed.
                if (keyless := _without_keys(access)) == access:
                    raise
                self._session = Session(keyless, handle.region)
        self.id = found = self._session.account_id
        if handle.account_id not in (found, ANY_ACCOUNT):
            raise OperationError(
                f"{handle.name} lives in AWS account {handle.account_id}, but these credentials "
                f"are for {found}. Fix: use the credentials that the stack is deployed with."
            )

    def client(self, service: str) -> object:
        return self._session.client(service)


def signed_in_lately(handle: AccountHandle) -> Account:
    """For the many short steps of one Pulumi command, which would each sign in again."""
    known = handle.model_dump_json(include=set(AccountHandle.model_fields))
    account, since = _LATELY.get(known, (None, 0))
    if not account or time.monotonic() - since > _SHARED_SECONDS:
        account = Account(handle)
        _LATELY[known] = account, time.monotonic()
    return account


@contextlib.contextmanager
def explained(what_failed: str) -> Iterator[None]:
    """Turn AWS's errors into ones that are shown without a traceback."""
    try:
        yield
    except (BotoCoreError, ClientError) as error:
        raise OperationError(f"{what_failed}: {error}") from error


@contextlib.contextmanager
def ignoring(*codes: str) -> Iterator[None]:
    try:
        yield
    except ClientError as error:
        if error.response.get("Error", {}).get("Code") not in codes:
            raise


def tags_of(described: Any, key: str = "Tags") -> dict[str, str]:
    return {tag["Key"]: tag.get("Value", "") for tag in described.get(key, [])}


def _without_keys(access: AwsAccess) -> AwsAccess:
    expiring = ["access_key", "secret_key", "token", "assume_role_with_web_identity"]
    return access.model_copy(update=dict.fromkeys(expiring))
