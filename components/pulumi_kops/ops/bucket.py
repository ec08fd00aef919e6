"""Keeps old secrets from lying in the cluster's bucket."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING

from pulumi_kops import layout
from pulumi_kops.ops.access import inventory
from pulumi_kops.ops.access.account import ignoring, tags_of
from pulumi_kops.ops.access.connection import Connection
from pulumi_kops.ops.errors import ApiError
from pulumi_kops.ops.health.node_pools import node_classes
from pulumi_kops.ops.health.templates import launched_by, origin_of

if TYPE_CHECKING:
    from mypy_boto3_s3.type_defs import ObjectVersionTypeDef, TaggingTypeDef

_LARGEST_COPY = 5 * 2**30
_COPIES_AT_ONCE = 8


def expire_unused_versions(cluster: Connection) -> None:
    """Tags the old configs and agents that no machine can ask for.

    The bucket deletes those once they have been out of date for a week, so a machine that EC2
    does not list yet still finds its own.
    """
    prefixes = (layout.CONFIG_PREFIX, layout.AGENT_KEY)
    old = [each for p in prefixes for each in _versions(cluster, p) if not each["IsLatest"]]
    if not old:
        return
    try:
        held = _user_data_of_karpenter(cluster)
    except ApiError as error:
        cluster.say(f"keeping old configs, since Karpenter may still launch with them: {error}")
        return
    in_use = "\n".join([*held, *map(inventory.unpacked, _user_data_in_use(cluster))])
    s3 = cluster.aws.s3
    unused: TaggingTypeDef = {"TagSet": [{"Key": layout.UNUSED_TAG, "Value": "true"}]}
    for key, version in ((each["Key"], each["VersionId"]) for each in old):
        with ignoring("NoSuchVersion"):  # it has just expired
            if version in in_use:
                s3.delete_object_tagging(**cluster.bucket, Key=key, VersionId=version)
            else:
                s3.put_object_tagging(**cluster.bucket, Key=key, VersionId=version, Tagging=unused)


def encrypt_old_secrets(cluster: Connection, key_arn: str) -> None:
    """Encrypts with the KMS key what was stored before the bucket had that key."""
    for each in _versions(cluster, layout.KEYS_KEY):
        if not each["IsLatest"]:  # keys that were once replaced may be all that opens a backup
            _encrypt(cluster, key_arn, each, f"{layout.SECRETS_PREFIX}earlier/{each['VersionId']}")
    # Deleted backups are left to expire, so that they can still be brought back until then.
    backups = [each for each in _versions(cluster, layout.BACKUPS_PREFIX) if each["IsLatest"]]
    with ThreadPoolExecutor(_COPIES_AT_ONCE) as pool:
        list(pool.map(partial(_encrypt, cluster, key_arn), backups))


def _encrypt(
    cluster: Connection, key_arn: str, version: "ObjectVersionTypeDef", new_key: str | None = None
) -> None:
    s3, key, plain = cluster.aws.s3, version["Key"], version["VersionId"]
    if _has_kms_key(cluster, version):
        return
    if version["Size"] > _LARGEST_COPY:
        cluster.say(f"{key} is too large for S3 to copy, and stays without the KMS key")
        return
    s3.copy_object(
        **cluster.bucket,
        Key=new_key or key,
        CopySource={"Bucket": cluster.handle.bucket, "Key": key, "VersionId": plain},
        ServerSideEncryption="aws:kms",
        SSEKMSKeyId=key_arn,
    )
    s3.delete_object(**cluster.bucket, Key=key, VersionId=plain)


def _has_kms_key(cluster: Connection, version: "ObjectVersionTypeDef") -> bool:
    head = cluster.aws.s3.head_object(
        **cluster.bucket, Key=version["Key"], VersionId=version["VersionId"]
    )
    return head.get("ServerSideEncryption") == "aws:kms"


def _versions(cluster: Connection, prefix: str) -> list["ObjectVersionTypeDef"]:
    pages = cluster.aws.s3.get_paginator("list_object_versions").paginate(
        **cluster.bucket, Prefix=prefix
    )
    return [version for page in pages for version in page.get("Versions", [])]


def _user_data_of_karpenter(cluster: Connection) -> list[str]:
    """A node class keeps its agent until its group changes, even while it has no machine."""
    if not any(policy.launched_by for policy in cluster.settings.groups.values()):
        return []
    return [each["spec"].get("userData", "") for each in node_classes(cluster.kubernetes)]


def _user_data_in_use(cluster: Connection) -> Iterator[str]:
    """Of what each group launches, and of each machine, even a stopped or detached one."""
    aws, launched = cluster.aws, set()
    for group in inventory.autoscaling_groups(aws, cluster.name):
        if template := launched_by(group):
            launched |= {template, (template[0], "$Latest")}
    seen = set()
    for id_, version in sorted(launched):
        found = aws.ec2.describe_launch_template_versions(LaunchTemplateId=id_, Versions=[version])
        for each in found["LaunchTemplateVersions"]:
            seen.add((id_, str(each["VersionNumber"])))
            yield each["LaunchTemplateData"].get("UserData", "")
    # A machine's template may be gone, so one machine of each version is asked itself.
    for instance in inventory.instances(aws, cluster.name):
        own = instance["InstanceId"]
        origin = origin_of(tags_of(instance), own)
        if origin not in seen:
            answer = aws.ec2.describe_instance_attribute(InstanceId=own, Attribute="userData")
            if user_data := answer.get("UserData", {}).get("Value"):
                seen.add(origin)
                yield user_data
