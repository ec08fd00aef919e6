"""What the add-ons' controllers need, by their service accounts in kube-system."""

from collections.abc import Iterator, Sequence

from pulumi_kops.aws.names import cut
from pulumi_kops.aws.permissions.shared import ELB, balancer_creation, volume_keys
from pulumi_kops.aws.permissions.statement import Scope, Statement, allow

_BALANCER_READ_EC2 = """
    DescribeAccountAttributes DescribeAvailabilityZones DescribeInstances DescribeInternetGateways
    DescribeNetworkInterfaces DescribeRouteTables DescribeSecurityGroups DescribeSubnets
    DescribeVpcPeeringConnections DescribeVpcs GetSecurityGroupsForVpc
"""
_BALANCER_READ = """
    DescribeCapacityReservation DescribeListenerAttributes DescribeListenerCertificates
    DescribeListeners DescribeLoadBalancerAttributes DescribeLoadBalancers DescribeRules
    DescribeSSLPolicies DescribeTags DescribeTargetGroupAttributes DescribeTargetGroups
    DescribeTargetHealth DescribeTrustStores
"""
_BALANCER_CHANGE_EC2 = """
    AuthorizeSecurityGroupIngress DeleteSecurityGroup RevokeSecurityGroupIngress
"""
_BALANCER_CHANGE = """
    AddListenerCertificates AddTags DeleteListener DeleteLoadBalancer DeleteRule DeleteTargetGroup
    DeregisterTargets ModifyCapacityReservation ModifyListener ModifyListenerAttributes
    ModifyLoadBalancerAttributes ModifyRule ModifyTargetGroup ModifyTargetGroupAttributes
    RegisterTargets RemoveListenerCertificates RemoveTags SetIpAddressType SetRulePriorities
    SetSecurityGroups SetSubnets
"""
_WEB_ACL = "AssociateWebACL DisassociateWebACL GetWebACL GetWebACLForResource"


def queue_name(cluster: str) -> str:
    return f"{cut(cluster.replace('.', '-'), 75)}-nth"


def addon_statements(scope: Scope) -> dict[str, list[Statement]]:
    settings = scope.spec.cluster.spec
    dns, certificates = settings.external_dns, settings.cert_manager
    wanted = {
        "ebs-csi-controller-sa": (True, _volumes(scope)),
        "aws-load-balancer-controller": (
            settings.aws_load_balancer_controller.enabled,
            _load_balancers(scope),
        ),
        "aws-node-termination-handler": (
            settings.node_termination_handler.uses_queue,
            _interruptions(scope),
        ),
        "cluster-autoscaler": (settings.cluster_autoscaler.enabled, _scaling(scope)),
        "external-dns": (dns and dns.enabled, _records(scope, [str(scope.hosted_zone_id)])),
        "cert-manager": (
            certificates.enabled and certificates.hosted_zone_ids,
            _records(scope, certificates.hosted_zone_ids, only="TXT"),
        ),
    }
    return {account: list(statements) for account, (on, statements) in wanted.items() if on}


def _volumes(scope: Scope) -> Iterator[Statement]:
    yield allow(
        "ec2",
        "DescribeAvailabilityZones DescribeInstanceTypes DescribeInstances DescribeSnapshots "
        "DescribeTags DescribeVolumeStatus DescribeVolumes DescribeVolumesModifications",
    )
    yield allow("ec2", "AttachVolume DetachVolume", condition=scope.tagged)
    # The driver's own tag keeps etcd's volumes out of its reach.
    its_own = scope.tagged["StringEquals"] | {"aws:ResourceTag/ebs.csi.aws.com/cluster": "true"}
    changes, creation = "DeleteVolume ModifyVolume CopyVolumes", "CreateVolume CopyVolumes"
    if scope.spec.cluster.spec.snapshot_controller.enabled:
        changes, creation = f"{changes} CreateSnapshot DeleteSnapshot", f"{creation} CreateSnapshot"
    yield allow("ec2", changes, condition={"StringEquals": its_own})
    yield allow("ec2", creation, condition=scope.tagging)
    yield allow("ec2", "CreateTags", condition=scope.tagging_on("ec2", creation))
    # Restoring is authorised against the snapshot too, where the request's tags do not count.
    yield allow("ec2", "CreateVolume", [f"arn:{scope.spec.partition}:ec2:*:*:snapshot/*"])
    yield volume_keys(scope)


def _load_balancers(scope: Scope) -> Iterator[Statement]:
    own = scope.spec.cluster.spec.aws_load_balancer_controller
    yield allow("acm", "DescribeCertificate ListCertificates")
    yield allow("cognito-idp", "DescribeUserPoolClient")
    yield allow("ec2", _BALANCER_READ_EC2)
    yield allow(ELB, _BALANCER_READ)
    yield allow("ec2", _BALANCER_CHANGE_EC2, condition=scope.tagged)
    yield allow(ELB, _BALANCER_CHANGE, condition=scope.tagged)
    yield allow(
        "ec2", "CreateTags DeleteTags", [scope.arn("ec2", "security-group/*")], scope.tagged
    )
    yield from balancer_creation(scope)
    if own.enable_waf or own.enable_wafv2:
        yield allow(ELB, "SetWebACL")
    if own.enable_waf:
        yield allow("waf-regional", _WEB_ACL)
    if own.enable_wafv2:
        yield allow("wafv2", _WEB_ACL)
    if own.enable_shield:
        protection = "CreateProtection DeleteProtection DescribeProtection GetSubscriptionState"
        yield allow("shield", protection)


def _interruptions(scope: Scope) -> Iterator[Statement]:
    yield allow("autoscaling", "DescribeAutoScalingInstances DescribeTags")
    yield allow("ec2", "DescribeInstances")
    yield allow("autoscaling", "CompleteLifecycleAction", condition=scope.tagged)
    queue = scope.arn("sqs", queue_name(scope.spec.name))
    yield allow("sqs", "DeleteMessage ReceiveMessage", [queue])


def _scaling(scope: Scope) -> Iterator[Statement]:
    yield allow(
        "autoscaling",
        "DescribeAutoScalingGroups DescribeAutoScalingInstances DescribeLaunchConfigurations "
        "DescribeScalingActivities DescribeTags",
    )
    yield allow(
        "ec2",
        "DescribeImages DescribeInstanceTypes DescribeLaunchTemplateVersions "
        "GetInstanceTypesFromInstanceRequirements",
    )
    changes = "SetDesiredCapacity TerminateInstanceInAutoScalingGroup"
    yield allow("autoscaling", changes, condition=scope.tagged)


def _records(scope: Scope, zone_ids: Sequence[str], only: str | None = None) -> Iterator[Statement]:
    zones = [scope.global_arn("route53", f"hostedzone/{zone}") for zone in zone_ids]
    types = {"ForAllValues:StringEquals": {"route53:ChangeResourceRecordSetsRecordTypes": [only]}}
    yield allow("route53", "ChangeResourceRecordSets", zones, types if only else None)
    yield allow("route53", "ListResourceRecordSets", zones)
    yield allow("route53", "GetChange ListHostedZones ListHostedZonesByName ListTagsForResources")
