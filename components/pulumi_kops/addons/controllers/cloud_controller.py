"""The AWS cloud controller, as a spec asks for it.

`validate` needs only its permissions, so `ccm` is imported where it is used.
"""

from collections.abc import Iterator

from pulumi_kops import layout
from pulumi_kops.addons.controller import ClusterController
from pulumi_kops.addons.permissions import balancer_creation
from pulumi_kops.iam import ELB, Scope, Statement, allow
from pulumi_kops.kube_objects import Json
from pulumi_kops.node import rendering
from pulumi_kops.spec import Spec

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


def has_ccm(spec: Spec) -> bool:
    """Whether the spec's cloud has a cloud controller. The Kubernetes version plays no part."""
    from pulumi_kops.ccm import PROVIDERS

    return spec.cluster.spec.cloud_provider in PROVIDERS


class CloudController(ClusterController):
    name = account = "aws-cloud-controller-manager"

    def is_installed(self) -> bool:
        return False  # `CloudControllerManager` installs it, with `component_args`

    def permissions(self, scope: Scope) -> Iterator[Statement]:
        yield allow("autoscaling", "DescribeAutoScalingGroups DescribeTags")
        yield allow("ec2", _READ_EC2)
        yield allow(ELB, _READ_ELB)
        # AWS itself calls these in the controller's name, for an account's first load balancer.
        yield allow("ec2", "DescribeAccountAttributes DescribeInternetGateways")

        yield allow("ec2", _CHANGE_EC2, condition=scope.tagged)
        yield allow(ELB, _CHANGE_ELB, condition=scope.tagged)
        if self._makes_routes:
            yield allow("ec2", "CreateRoute DeleteRoute", condition=scope.tagged)
        yield from balancer_creation(scope)

    @property
    def _makes_routes(self) -> bool:
        routes = self.settings.cloud_controller_manager.configure_cloud_routes
        return self.spec.pod_network == "kubenet" if routes is None else routes

    def component_args(self) -> Json:
        from pulumi_kops.ccm import Aws
        from pulumi_kops.ccm.values import present

        spec, own = self.spec, self.settings.cloud_controller_manager
        cpu = own.cpu_request and {"requests": {**Aws.requests, "cpu": str(own.cpu_request)}}
        args = {
            "cloud": Aws(**self._cloud_settings()),
            "kubernetes_version": str(spec.kubernetes_version),
            "image": self.mirrored(own.image or Aws.image(str(spec.kubernetes_version))),
            "cluster_name": own.cluster_name or spec.name,
            "pod_cidr": own.cluster_cidr or spec.pod_cidr,
            "routes": self._makes_routes,
            "replicas": 1 if own.leader_election.leader_elect is False else self.replicas,
            "api_endpoint": f"127.0.0.1:{layout.LOCAL_API_PORT}",
            "flags": present(self._flags()),
            "tolerations": self.tolerations,
            "env": self.proxy,
            "resources": cpu,
        }
        return present(args)

    def _cloud_settings(self) -> Json:
        spec, config = self.spec, self.settings.cloud_config
        families = ["ipv6", "ipv4"] if spec.is_ipv6 else []
        return {
            "role_arn": self.token.role_arn,
            "region": spec.region,
            "cluster_id": spec.name,
            "node_ip_families": config.node_ip_families or families,
            "disable_security_group_ingress": config.disable_security_group_ingress,
            "elb_security_group": config.elb_security_group,
            "nlb_security_group_mode": config.nlb_security_group_mode,
        }

    def _flags(self) -> Json:
        own = self.settings.cloud_controller_manager
        return {
            "v": own.log_level,
            "controllers": ",".join(own.controllers) or None,
            "allocate-node-cidrs": own.allocate_node_cidrs,
            "cidr-allocator-type": own.cidr_allocator_type,
            "allow-untagged-cloud": own.allow_untagged_cloud,
            "concurrent-node-syncs": own.concurrent_node_syncs,
            "node-status-update-frequency": own.node_status_update_frequency,
            "enable-leader-migration": own.enable_leader_migration,
            **rendering.flags(own.leader_election),
        }
