"""What the AWS cloud controller manager needs."""

from collections.abc import Iterator

from pulumi_kops.aws.permissions.statement import Scope, Statement, allow

_ELB = "elasticloadbalancing"
_READ_EC2 = """
    DescribeAvailabilityZones DescribeInstanceTopology DescribeInstances DescribeRegions
    DescribeRouteTables DescribeSecurityGroups DescribeSubnets DescribeVpcs
"""
_READ_ELB = """
    DescribeListeners DescribeLoadBalancerAttributes DescribeLoadBalancerPolicies
    DescribeLoadBalancers DescribeTargetGroupAttributes DescribeTargetGroups DescribeTargetHealth
"""
_CHANGE_EC2 = """
    AuthorizeSecurityGroupIngress DeleteSecurityGroup ModifyInstanceAttribute
    RevokeSecurityGroupIngress
"""
_CHANGE_ELB = """
    AddTags ApplySecurityGroupsToLoadBalancer AttachLoadBalancerToSubnets ConfigureHealthCheck
    CreateLoadBalancerListeners CreateLoadBalancerPolicy DeleteListener DeleteLoadBalancer
    DeleteLoadBalancerListeners DeleteTargetGroup DeregisterInstancesFromLoadBalancer
    DeregisterTargets DetachLoadBalancerFromSubnets ModifyListener ModifyLoadBalancerAttributes
    ModifyTargetGroup ModifyTargetGroupAttributes RegisterInstancesWithLoadBalancer
    RegisterTargets SetLoadBalancerPoliciesForBackendServer SetLoadBalancerPoliciesOfListener
    SetSecurityGroups
"""


def cloud_controller_statements(scope: Scope) -> Iterator[Statement]:
    yield allow("autoscaling", "DescribeAutoScalingGroups DescribeTags")
    yield allow("ec2", _READ_EC2)
    yield allow(_ELB, _READ_ELB)
    for_balancers = {"StringEquals": {"iam:AWSServiceName": f"{_ELB}.amazonaws.com"}}
    yield allow("iam", "CreateServiceLinkedRole", condition=for_balancers)

    yield allow("ec2", _CHANGE_EC2, condition=scope.tagged)
    yield allow(_ELB, _CHANGE_ELB, condition=scope.tagged)
    controller = scope.spec.cluster.spec.cloud_controller_manager
    if scope.spec.pod_network == "kubenet" or controller.configure_cloud_routes:
        yield allow("ec2", "CreateRoute DeleteRoute", condition=scope.tagged)

    creation = "CreateListener CreateLoadBalancer CreateTargetGroup"
    yield allow(_ELB, creation, condition=scope.tagging)
    yield allow(_ELB, "AddTags", condition=scope.tagging_on(_ELB, creation))
    yield allow("ec2", "CreateSecurityGroup", condition=scope.tagging)
    yield allow("ec2", "CreateTags", condition=scope.tagging_on("ec2", "CreateSecurityGroup"))
    # The call is authorised against the VPC too, where the request's tags do not count.
    yield allow("ec2", "CreateSecurityGroup", [f"arn:{scope.spec.partition}:ec2:*:*:vpc/*"])
