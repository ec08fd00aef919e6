"""A living cluster, as the operations see it: its account, its bucket and its API."""

import json
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypedDict

from pulumi_kops import layout
from pulumi_kops.agent.generations import ROTATION, files_at
from pulumi_kops.agent.protocol import Caller, Credentials
from pulumi_kops.ops.access import published
from pulumi_kops.ops.access.account import Account, explained, ignoring
from pulumi_kops.ops.access.certificates import issue, issue_admin, public_parts
from pulumi_kops.ops.access.handle import ClusterHandle, Settings
from pulumi_kops.ops.access.kubernetes import Kubernetes
from pulumi_kops.ops.access.record import Record, parse_record

if TYPE_CHECKING:
    from mypy_boto3_s3.type_defs import GetObjectOutputTypeDef

_PAUSES_FOR_A_MISSING_OBJECT = (1, 2, 4, 8, 15)


class OwnBucket(TypedDict):
    Bucket: str
    ExpectedBucketOwner: str


@dataclass
class Connection:
    handle: ClusterHandle
    say: Callable[[str], None] = lambda line: None
    """Receives progress, a line at a time."""
    sleep: Callable[[float], None] = time.sleep
    clock: Callable[[], float] = time.monotonic
    acts_as: Caller | None = None
    """Who calls Kubernetes, if not an admin."""
    sign_in: Callable[[ClusterHandle], Account] = Account

    @property
    def name(self) -> str:
        return self.handle.name

    @property
    def settings(self) -> Settings:
        return self.handle.settings

    @cached_property
    def aws(self) -> Account:
        return self.sign_in(self.handle)

    @cached_property
    def kubernetes(self) -> Kubernetes:
        api = Kubernetes(self.handle.endpoint, layout.internal_api_name(self.name), self._sign_in)
        api.promote = self._become_admin if self.acts_as else None
        return api

    def _sign_in(self) -> Credentials:
        if self.acts_as:
            if found := published.credentials(self, self.acts_as):
                return found
            if not self._become_admin():
                raise published.why_none(self, self.acts_as)
        return self.admin("pulumi-kops", timedelta(hours=1))

    def _become_admin(self) -> bool:
        """Whoever may read the CA's key is not held to what the agents publish."""
        with ignoring("AccessDenied"):
            if self.read_json(layout.KEYS_KEY):
                self.acts_as = None
        return not self.acts_as

    @cached_property
    def public_keys(self) -> dict[str, str]:
        """The certificates and public keys among `keys`, for which no secret need be read."""
        with ignoring("AccessDenied"):
            if self.record:
                return self.record.public_keys
        return public_parts(self.keys)

    @cached_property
    def record(self) -> Record | None:
        """None if the cluster was last updated by release 0.1.0."""
        with ignoring("NoSuchKey"):
            url = f"s3://{self.handle.bucket}/{layout.RECORD_KEY}"
            return parse_record(self.get(layout.RECORD_KEY)["Body"].read(), url)
        return None

    @cached_property
    def keys(self) -> dict[str, str]:
        """At the stages that were declared last. Machines a stage away accept them too."""
        return files_at(self.stored_keys, self.stored_keys.get(ROTATION))

    @cached_property
    def stored_keys(self) -> dict[str, str]:
        with explained(f"cannot read s3://{self.handle.bucket}/{layout.KEYS_KEY}"):
            return dict(json.load(self.get_existing(layout.KEYS_KEY)["Body"]))

    def admin(self, user: str, lifetime: timedelta) -> Credentials:
        return issue_admin(self.keys["ca.crt"], self.keys["ca.key"], user, lifetime)

    def person(self, user: str, groups: Sequence[str], lifetime: timedelta) -> Credentials:
        return issue(self.keys["ca.crt"], self.keys["ca.key"], user, groups, lifetime)

    @property
    def bucket(self) -> OwnBucket:
        """The arguments that aim a call to S3 at the cluster's bucket."""
        return {"Bucket": self.handle.bucket, "ExpectedBucketOwner": self.handle.account_id}

    def get(self, key: str) -> "GetObjectOutputTypeDef":
        return self.aws.s3.get_object(**self.bucket, Key=key)

    def get_existing(self, key: str) -> "GetObjectOutputTypeDef":
        """For some minutes after versioning is turned on, S3 may deny that an object exists."""
        for pause in _PAUSES_FOR_A_MISSING_OBJECT:
            with ignoring("NoSuchKey"):
                return self.get(key)
            self.sleep(pause)
        return self.get(key)

    def read_json(self, key: str) -> Any:
        """None if there is no such object."""
        with ignoring("NoSuchKey"):
            return json.load(self.get(key)["Body"])
        return None

    def write_json(self, key: str, document: object) -> None:
        self.aws.s3.put_object(
            **self.bucket,
            Key=key,
            Body=json.dumps(document),
            ContentType="application/json",
            ServerSideEncryption="AES256",  # as the agent writes its records
        )
