"""What the node agent and the kubelet need, by role."""

from collections.abc import Iterator
from urllib.parse import urlsplit

from pulumi_kops import layout
from pulumi_kops.iam import ELB, PULL_IMAGES, Scope, Statement, allow, deny, volume_keys
from pulumi_kops.node.repository import file_repository

# Ours and kOps'. A backup store may hold other things too, which stay within reach.
_BACKUP_NAMES = ("_etcd-*.db", "/etcd.backup.gz")


def machine_statements(scope: Scope, role: str) -> Iterator[Statement]:
    yield from _every_machine(scope, role)
    if role == "Node":
        private = (layout.SECRETS_PREFIX, layout.STATE_PREFIX, layout.BACKUPS_PREFIX)
        configs = (layout.config_key(other, "*") for other in layout.SERVER_ROLES)
        yield kept_out(scope, *(f"{prefix}*" for prefix in private), *configs)
    else:
        yield allow("s3", "GetObject", scope.objects(layout.KEYS_KEY))
    if role == "ControlPlane":
        yield from _etcd(scope)
        yield from _api_record(scope)
        if scope.spec.load_balancer:  # to come back after a roll that was killed
            yield allow(ELB, "RegisterTargets", condition=scope.tagged)
    else:
        yield allow("s3", "GetObject", scope.objects(f"{layout.DISCOVERY_PREFIX}*"))
        yield _listing(scope, scope.bucket, layout.DISCOVERY_PREFIX)
    if scope.spec.is_ipv6:
        yield allow("ec2", "AssignIpv6Addresses", condition=scope.tagged_as(role))
    if scope.spec.cluster.spec.networking.uses_vpc_addresses:
        yield allow("ec2", "DescribeInstanceTypes")  # for the kubelet's limit of pods


def kept_out(scope: Scope, *keys: str) -> Statement:
    """From these keys of the bucket, and from the backups, whatever policy someone attaches."""
    stores = (etcd.backups.backup_store for etcd in scope.spec.cluster.spec.etcd_clusters)
    backups = [_under(scope, store) + end for store in stores if store for end in _BACKUP_NAMES]
    return deny("s3", "*", resources=[*scope.objects(*keys), *backups])


def _every_machine(scope: Scope, role: str) -> Iterator[Statement]:
    spec = scope.spec
    pinned = scope.objects(layout.AGENT_KEY, layout.config_key(role, "*"))
    yield allow("s3", "GetObjectVersion", pinned)
    streams = scope.arn("logs", f"log-group:{layout.log_group(spec.name)}:*")
    yield allow("logs", "CreateLogStream PutLogEvents", [streams])
    # For `pulumi_kops.metadata`; the control plane also checks and labels nodes with the first.
    yield allow("ec2", "DescribeInstances")
    yield allow(ELB, "DescribeLoadBalancers DescribeTags")
    if spec.cluster.spec.iam.allow_container_registry:
        yield PULL_IMAGES
    repository = file_repository(spec.cluster.spec.assets.file_repository)
    if repository and repository.startswith("s3://"):
        yield allow("s3", "GetObject", [_under(scope, repository)])
    pools = (spec.warm_pool_of(group) for group in spec.groups() if group.spec.role == role)
    if any(pool and pool.enable_lifecycle_hook for pool in pools):
        yield allow("autoscaling", "CompleteLifecycleAction", condition=scope.tagged)


def _etcd(scope: Scope) -> Iterator[Statement]:
    own = (layout.DISCOVERY_PREFIX, layout.STATE_PREFIX, layout.BACKUPS_PREFIX)
    yield allow("s3", "GetObject PutObject", scope.objects(*(f"{prefix}*" for prefix in own)))
    yield allow("s3", "DeleteObject", scope.objects(f"{layout.BACKUPS_PREFIX}*"))
    # Without a condition, so that S3 says "missing", not "denied", of a missing record.
    yield allow("s3", "ListBucket", [scope.global_arn("s3", scope.bucket)])
    yield allow("ec2", "DescribeVolumes")
    yield allow("ec2", "AttachVolume", condition=scope.tagged)
    for etcd in scope.spec.cluster.spec.etcd_clusters:
        if store := etcd.backups.backup_store:
            url = urlsplit(store)
            yield allow("s3", "GetObject PutObject DeleteObject", [_under(scope, store)])
            yield _listing(scope, url.netloc, url.path.strip("/"))
    yield volume_keys(scope)


def _api_record(scope: Scope) -> Iterator[Statement]:
    if scope.hosted_zone_id and scope.spec.api_name and not scope.spec.load_balancer:
        zone = scope.global_arn("route53", f"hostedzone/{scope.hosted_zone_id}")
        names = {"route53:ChangeResourceRecordSetsNormalizedRecordNames": [scope.spec.api_name]}
        yield allow(
            "route53", "ChangeResourceRecordSets", [zone], {"ForAllValues:StringEquals": names}
        )


def _listing(scope: Scope, bucket: str, prefix: str) -> Statement:
    condition = {"StringLike": {"s3:prefix": f"{prefix}*"}}
    return allow("s3", "ListBucket", [scope.global_arn("s3", bucket)], condition)


def _under(scope: Scope, url: str) -> str:
    return scope.global_arn("s3", f"{url.removeprefix('s3://').rstrip('/')}/*")
