"""A load balancer's targets."""

from pulumi_kops.agent.aws.session import Session

VERSION = "2015-12-01"


def register(session: Session, target_group_arn: str, instance_id: str) -> None:
    parameters = {"TargetGroupArn": target_group_arn, "Targets.member.1.Id": instance_id}
    session.query("elasticloadbalancing:RegisterTargets", VERSION, parameters)
