"""What the AWS cloud controller manager needs."""

from collections.abc import Iterator

from pulumi_kops.aws.permissions.shared import ELB, balancer_creation
from pulumi_kops.aws.permissions.statement import Scope, Statement, allow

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
    yield allow(ELB, _READ_ELB)
    # AWS itself calls these in the controller's name, for an account's first load balancer.
    yield allow("ec2", "DescribeAccountAttributes DescribeInternetGateways")

    yield allow("ec2", _CHANGE_EC2, condition=scope.tagged)
    yield allow(ELB, _CHANGE_ELB, condition=scope.tagged)
    controller = scope.spec.cluster.spec.cloud_controller_manager
    if scope.spec.pod_network == "kubenet" or controller.configure_cloud_routes:
        yield allow("ec2", "CreateRoute DeleteRoute", condition=scope.tagged)
    yield from balancer_creation(scope)
