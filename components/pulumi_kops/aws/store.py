"""Where a cluster keeps things outside itself: a bucket and a log group."""

import base64
import hashlib
from collections.abc import Iterator
from typing import Any, NotRequired

import pulumi
import pulumi_aws as aws

from pulumi_kops import layout
from pulumi_kops.aws.tags import OwnedArgs, owned
from pulumi_kops.component import Component, after, check_args, child_of
from pulumi_kops.iam import document
from pulumi_kops.node.user_data import StoredObject

# An object takes ten tags at most, and a provider may have more.
WITHOUT_DEFAULT_TAGS: "aws.s3.BucketObjectv2OverrideProviderArgsDict" = {
    "default_tags": {"tags": {}}
}

_LOG_RETENTION_DAYS = 30
_DAYS_TO_UNDELETE = 7


class ClusterStoreArgs(OwnedArgs):
    bucket_name: pulumi.Input[str]
    protect_data: NotRequired[bool]
    """Refuse to delete the bucket. On unless turned off; then destroy empties and deletes it."""
    kms_key_arn: NotRequired[pulumi.Input[str]]
    """Encrypts whatever is written from now on, in place of S3's own key."""


class ClusterStore(Component):
    """A private, encrypted, versioned bucket, and the log group that machines write to."""

    bucket: pulumi.Output[str]
    """Whatever uses it is created after the bucket has been locked down."""
    log_group: pulumi.Output[str]

    def __init__(
        self, name: str, args: ClusterStoreArgs, opts: pulumi.ResourceOptions | None = None
    ) -> None:
        check_args(name, ClusterStoreArgs, args)
        super().__init__("ClusterStore", name, opts)
        protect = args.get("protect_data", True)
        guarded = child_of(self, protect=protect or None)
        tags = owned(args, args["cluster_name"])
        bucket = aws.s3.Bucket(
            f"{name}-bucket",
            bucket=args["bucket_name"],
            force_destroy=not protect,
            tags=tags,
            opts=guarded,
        )
        private = aws.s3.BucketPublicAccessBlock(
            f"{name}-private",
            bucket=bucket.bucket,
            block_public_acls=True,
            block_public_policy=True,
            ignore_public_acls=True,
            restrict_public_buckets=True,
            opts=guarded,
        )
        encryption = aws.s3.BucketServerSideEncryptionConfiguration(
            f"{name}-encryption",
            bucket=bucket.bucket,
            rules=[_encryption_rule(args.get("kms_key_arn"))],
            opts=guarded,
        )
        versioning = aws.s3.BucketVersioning(
            f"{name}-versioning",
            bucket=bucket.bucket,
            versioning_configuration={"status": "Enabled"},
            opts=guarded,
        )
        aws.s3.BucketPolicy(
            f"{name}-tls-only",
            bucket=bucket.bucket,
            policy=bucket.arn.apply(_tls_only),
            opts=guarded,
        )
        aws.s3.BucketLifecycleConfiguration(
            f"{name}-lifecycle",
            bucket=after(bucket.bucket, versioning),
            rules=list(_lifecycle_rules()),
            opts=guarded,
        )
        self.bucket = after(bucket.bucket, private, encryption, versioning)
        self.log_group = aws.cloudwatch.LogGroup(
            f"{name}-logs",
            name=layout.log_group(args["cluster_name"]),
            retention_in_days=_LOG_RETENTION_DAYS,
            tags=tags,
            opts=child_of(self),
        ).name
        self.register_outputs({"bucket": self.bucket, "log_group": self.log_group})


def put_object(
    name: str,
    bucket: pulumi.Input[str],
    key: str,
    content: pulumi.Input[bytes],
    kms_key_arn: pulumi.Input[str],
    opts: pulumi.ResourceOptions,
) -> pulumi.Output[StoredObject]:
    """Store `content`, as a secret, in a new version of `key`. What is returned is no secret."""
    # Even the agent: to show a diff of its base64, the engine would compute for minutes.
    data: pulumi.Output[bytes] = pulumi.Output.secret(content)
    stored = aws.s3.BucketObjectv2(
        name,
        bucket=bucket,
        key=key,
        content_base64=data.apply(lambda known: base64.b64encode(known).decode()),
        # Named though it is the bucket's default, so that what was stored without it is rewritten.
        server_side_encryption="aws:kms",
        kms_key_id=kms_key_arn,
        override_provider=WITHOUT_DEFAULT_TAGS,
        opts=opts,
    )
    digest = data.apply(lambda known: hashlib.sha256(known).hexdigest())
    # S3 calls a version "null" if it was written before versioning took effect.
    return pulumi.Output.unsecret(pulumi.Output.all(stored.version_id, digest)).apply(
        lambda both: StoredObject(key, both[0] or "null", both[1])
    )


def put_record(
    name: str,
    bucket: pulumi.Input[str],
    key: str,
    text: pulumi.Input[str],
    opts: pulumi.ResourceOptions,
) -> pulumi.Resource:
    """Store JSON that holds no secret, and that is read without the bucket's KMS key."""
    return aws.s3.BucketObjectv2(
        name,
        bucket=bucket,
        key=key,
        content=text,
        content_type="application/json",
        server_side_encryption="AES256",
        override_provider=WITHOUT_DEFAULT_TAGS,
        opts=opts,
    )


def _encryption_rule(kms_key_arn: pulumi.Input[str] | None) -> Any:
    if kms_key_arn is None:
        return {"apply_server_side_encryption_by_default": {"sse_algorithm": "AES256"}}
    default = {"sse_algorithm": "aws:kms", "kms_master_key_id": kms_key_arn}
    # With a bucket key, KMS would not learn which object it is asked about.
    return {"apply_server_side_encryption_by_default": default, "bucket_key_enabled": False}


def _lifecycle_rules() -> Iterator[Any]:
    expiry = {
        "status": "Enabled",
        "noncurrent_version_expiration": {"noncurrent_days": _DAYS_TO_UNDELETE},
    }
    for prefix in (layout.BACKUPS_PREFIX, layout.DISCOVERY_PREFIX, layout.STATE_PREFIX):
        yield expiry | {
            "id": prefix.rstrip("/"),
            "filter": {"prefix": prefix},
            "expiration": {"expired_object_delete_marker": True},
            "abort_incomplete_multipart_upload": {"days_after_initiation": 1},
        }
    # Machines and launch templates name versions of the agent and the configs, for any time.
    yield expiry | {"id": "unused", "filter": {"tag": {"key": layout.UNUSED_TAG, "value": "true"}}}


def _tls_only(bucket_arn: str) -> str:
    statement = {
        "Effect": "Deny",
        "Principal": "*",
        "Action": "s3:*",
        "Resource": [bucket_arn, f"{bucket_arn}/*"],
        "Condition": {"Bool": {"aws:SecureTransport": "false"}},
    }
    return document([statement])
