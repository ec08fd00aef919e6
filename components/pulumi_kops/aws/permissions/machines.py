"""What the node agent and the kubelet need, by role."""

from collections.abc import Iterator

from pulumi_kops import layout
from pulumi_kops.aws.permissions.statement import Scope, Statement, allow

_ECR_PULL = "GetAuthorizationToken BatchCheckLayerAvailability BatchGetImage GetDownloadUrlForLayer"


def machine_statements(scope: Scope, role: str) -> Iterator[Statement]:
    if role == "Bastion":
        return
    yield from _every_machine(scope, role)
    yield from _worker(scope) if role == "Node" else _control_plane(scope)


def _every_machine(scope: Scope, role: str) -> Iterator[Statement]:
    readable = scope.objects(
        layout.AGENT_KEY, layout.config_key(role, "*"), f"{layout.DISCOVERY_PREFIX}*"
    )
    yield allow("s3", "GetObject GetObjectVersion", readable)
    yield allow("ec2", "DescribeInstances")
    streams = scope.arn("logs", f"log-group:{layout.log_group(scope.spec.name)}:*")
    yield allow("logs", "CreateLogStream PutLogEvents", [streams])
    if scope.spec.cluster.spec.iam.allow_container_registry:
        yield allow("ecr", _ECR_PULL)


def _worker(scope: Scope) -> Iterator[Statement]:
    # Holds even when someone attaches a policy that reads all of S3.
    private = scope.objects(f"{layout.SECRETS_PREFIX}*", f"{layout.BACKUPS_PREFIX}*")
    yield {**allow("s3", "*", private), "Effect": "Deny"}


def _control_plane(scope: Scope) -> Iterator[Statement]:
    own = (layout.DISCOVERY_PREFIX, layout.STATE_PREFIX, layout.BACKUPS_PREFIX)
    yield allow("s3", "GetObject", scope.objects(layout.KEYS_KEY))
    yield allow("s3", "GetObject PutObject DeleteObject", scope.objects(*(f"{p}*" for p in own)))
    yield allow("s3", "ListBucket", [scope.global_arn("s3", scope.bucket)])
    yield allow("ec2", "DescribeVolumes")
    yield allow("ec2", "AttachVolume", condition=scope.tagged)
    if scope.hosted_zone_id and not scope.spec.load_balancer:
        zone = scope.global_arn("route53", f"hostedzone/{scope.hosted_zone_id}")
        yield allow("route53", "ChangeResourceRecordSets", [zone])
