"""What more than one of the cluster's programs needs."""

from collections.abc import Iterator

from pulumi_kops.aws.permissions.statement import Scope, Statement, allow

ELB = "elasticloadbalancing"
PULL_IMAGES = allow(
    "ecr", "GetAuthorizationToken BatchCheckLayerAvailability BatchGetImage GetDownloadUrlForLayer"
)


def volume_keys(scope: Scope) -> Statement:
    """For any key: the account's default for EBS can be a key of its own, which no spec names."""
    through_ec2 = {"StringEquals": {"kms:ViaService": f"ec2.{scope.spec.region}.amazonaws.com"}}
    actions = (
        "CreateGrant Decrypt DescribeKey GenerateDataKeyWithoutPlaintext ReEncryptFrom ReEncryptTo"
    )
    return allow("kms", actions, condition=through_ec2)


def balancer_creation(scope: Scope) -> Iterator[Statement]:
    """To make load balancers and their security groups, all with the cluster's tag."""
    for_balancers = {"StringEquals": {"iam:AWSServiceName": f"{ELB}.amazonaws.com"}}
    yield allow("iam", "CreateServiceLinkedRole", condition=for_balancers)
    creation = "CreateListener CreateLoadBalancer CreateRule CreateTargetGroup"
    yield allow(ELB, creation, condition=scope.tagging)
    yield allow(ELB, "AddTags", condition=scope.tagging_on(ELB, creation))
    yield allow("ec2", "CreateSecurityGroup", condition=scope.tagging)
    yield allow("ec2", "CreateTags", condition=scope.tagging_on("ec2", "CreateSecurityGroup"))
    # The call is authorised against the VPC too, where the request's tags do not count.
    yield allow("ec2", "CreateSecurityGroup", [f"arn:{scope.spec.partition}:ec2:*:*:vpc/*"])
