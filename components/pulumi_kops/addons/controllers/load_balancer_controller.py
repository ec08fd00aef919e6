"""AWS' controller of load balancers for Services and Ingresses."""

from collections.abc import Iterator

from pulumi_kops.addons.controller import ONE_AT_A_TIME, ClusterController, resources
from pulumi_kops.addons.model import Chart
from pulumi_kops.addons.permissions import balancer_creation
from pulumi_kops.iam import ELB, Scope, Statement, allow
from pulumi_kops.kube_objects import Json, literals

_READ_EC2 = """
    DescribeAccountAttributes DescribeAvailabilityZones DescribeInstances DescribeInternetGateways
    DescribeNetworkInterfaces DescribeRouteTables DescribeSecurityGroups DescribeSubnets
    DescribeVpcPeeringConnections DescribeVpcs GetSecurityGroupsForVpc
"""
_READ = """
    DescribeCapacityReservation DescribeListenerAttributes DescribeListenerCertificates
    DescribeListeners DescribeLoadBalancerAttributes DescribeLoadBalancers DescribeRules
    DescribeSSLPolicies DescribeTags DescribeTargetGroupAttributes DescribeTargetGroups
    DescribeTargetHealth DescribeTrustStores
"""
_CHANGE_EC2 = """
    AuthorizeSecurityGroupIngress DeleteSecurityGroup RevokeSecurityGroupIngress
"""
_CHANGE = """
    AddListenerCertificates AddTags DeleteListener DeleteLoadBalancer DeleteRule DeleteTargetGroup
    DeregisterTargets ModifyCapacityReservation ModifyListener ModifyListenerAttributes
    ModifyLoadBalancerAttributes ModifyRule ModifyTargetGroup ModifyTargetGroupAttributes
    RegisterTargets RemoveListenerCertificates RemoveTags SetIpAddressType SetRulePriorities
    SetSecurityGroups SetSubnets
"""
_WEB_ACL = "AssociateWebACL DisassociateWebACL GetWebACL GetWebACLForResource"


class LoadBalancerController(ClusterController):
    name = account = "aws-load-balancer-controller"
    chart = Chart(name, "3.5.0", "https://aws.github.io/eks-charts")
    after = ("cert-manager",)
    takes_tags_in_a_flag = True

    def is_wanted(self) -> bool:
        return self.settings.aws_load_balancer_controller.enabled

    def permissions(self, scope: Scope) -> Iterator[Statement]:
        own = self.settings.aws_load_balancer_controller
        yield allow("acm", "DescribeCertificate ListCertificates")
        yield allow("cognito-idp", "DescribeUserPoolClient")
        yield allow("ec2", _READ_EC2)
        yield allow(ELB, _READ)
        yield allow("ec2", _CHANGE_EC2, condition=scope.tagged)
        yield allow(ELB, _CHANGE, condition=scope.tagged)
        yield allow("ec2", "CreateTags DeleteTags", scope.any_ec2("security-group"), scope.tagged)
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

    def values(self) -> Json:
        spec, own = self.spec, self.settings.aws_load_balancer_controller
        routable = spec.is_ipv6 or self.settings.networking.uses_vpc_addresses
        return {
            "image": self.image(f"public.ecr.aws/eks/{self.name}", tag=own.version),
            "clusterName": spec.name,
            "cluster": {"dnsDomain": self.settings.cluster_dns_domain},
            "region": spec.region,
            "vpcId": self.provisioned.vpc_id,
            "defaultTags": self.listable_tags,
            "defaultTargetType": "ip" if routable else "instance",
            "enableShield": own.enable_shield,
            "enableWaf": own.enable_waf,
            "enableWafv2": own.enable_wafv2,
            "enableCertManager": True,
            # It would claim every new Service from the cloud controller, and block them while down.
            "enableServiceMutatorWebhook": False,
            "metricsBindAddr": ":9442",
            "env": literals(self.environment()),
            "extraVolumes": self.token.volumes,
            "extraVolumeMounts": self.token.mounts,
            "hostNetwork": self.host_network,
            "nodeSelector": self.node_selector,
            "tolerations": self.tolerations,
            "replicaCount": self.replicas,
            "updateStrategy": ONE_AT_A_TIME,
            "resources": resources(own),
        }
