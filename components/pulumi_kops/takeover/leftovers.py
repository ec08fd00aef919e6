"""Finds, and in the end deletes, what kOps has made in AWS that no cluster of ours has."""

from collections.abc import Iterator
from typing import Any

from pulumi_kops import layout
from pulumi_kops.adoption.finders import record_set
from pulumi_kops.aws.interruption import EVENTS, drain_hook_name, rule_name
from pulumi_kops.ops.access import inventory
from pulumi_kops.ops.access.account import Account, ignoring, tags_of
from pulumi_kops.ops.access.connection import Connection
from pulumi_kops.ops.access.declaration import OWN_KEY, Declaration
from pulumi_kops.ops.health.templates import Templates
from pulumi_kops.spec import Spec
from pulumi_kops.takeover.found import KopsCluster
from pulumi_kops.takeover.legacy import DnsRecord, Leftovers, Legacy
from pulumi_kops.takeover.rights import drop_rights

_KOPS_TARGET = "1"  # its id for the queue of interruptions, which we name `queue`


def leftovers_of(cluster: KopsCluster, spec: Spec) -> Leftovers:
    pairs = cluster.aws.ec2.describe_key_pairs(Filters=[inventory.owned_by(cluster.name)])
    return Leftovers(
        target_groups=[
            each["TargetGroupArn"]
            for balancer in cluster.api_balancers
            for each in _target_groups(cluster.aws, balancer["LoadBalancerArn"])
            if each["Port"] == layout.JOIN_PORT
        ],
        # kOps ends a name with the key's fingerprint, and we with a digest that has no colon.
        key_pairs=[each["KeyName"] for each in pairs["KeyPairs"] if ":" in each["KeyName"]],
        rules=sorted(_rules_between_groups(cluster)),
        records=list(_records(spec)),
    )


def clear_after_machines(cluster: Connection, legacy: Legacy) -> None:
    """What only kOps' machines have needed."""
    aws = cluster.aws
    for arn in legacy.leftovers.target_groups:
        with ignoring("TargetGroupNotFound"):
            _delete_target_group(aws, arn)
    for name in legacy.leftovers.key_pairs:
        aws.ec2.delete_key_pair(KeyName=name)
    in_use, templates = set(), Templates(aws)
    for group in inventory.autoscaling_groups(aws, cluster.name):
        in_use |= {each.id for each in [templates.of_group(group)] if each}
        if (name := tags_of(group).get(layout.GROUP_TAG, "")) in legacy.seats:
            with ignoring("ValidationError"):  # a machine that waits for it keeps its volumes
                aws.autoscaling.delete_lifecycle_hook(
                    AutoScalingGroupName=group["AutoScalingGroupName"],
                    LifecycleHookName=drain_hook_name(name),
                )
    for id_ in sorted({each.id for each in legacy.templates.values()} - in_use):
        with ignoring("InvalidLaunchTemplateId.NotFound"):
            aws.ec2.delete_launch_template(LaunchTemplateId=id_)
    events: Any = aws.client("events")
    for event in EVENTS:
        with ignoring("ResourceNotFoundException"):
            events.remove_targets(Rule=rule_name(cluster.name, event), Ids=[_KOPS_TARGET])


def clear_after_addons(cluster: Connection, legacy: Legacy) -> None:
    """What kOps' add-ons may need too: its rights, its firewall rules and its names for the API."""
    aws = cluster.aws
    drop_rights(aws, cluster.name)
    declared = Declaration.model_validate(cluster.read_json(OWN_KEY))
    for rule in _rules_of(aws, list(declared.groups)):
        id_ = rule["SecurityGroupRuleId"]
        if id_ in legacy.leftovers.rules and id_ not in declared.rules:
            aws.ec2.revoke_security_group_ingress(
                GroupId=rule["GroupId"], SecurityGroupRuleIds=[id_]
            )
    for record in legacy.leftovers.records:
        zone = str(legacy.hosted_zone_id)
        if found := record_set(aws, zone, record.name, record.type):
            change: Any = {"Changes": [{"Action": "DELETE", "ResourceRecordSet": found}]}
            aws.route53.change_resource_record_sets(HostedZoneId=zone, ChangeBatch=change)


def _target_groups(aws: Account, balancer: str) -> list[Any]:
    return list(aws.elbv2.describe_target_groups(LoadBalancerArn=balancer)["TargetGroups"])


def _delete_target_group(aws: Account, arn: str) -> None:
    elb = aws.elbv2
    [group] = elb.describe_target_groups(TargetGroupArns=[arn])["TargetGroups"]
    for balancer in group["LoadBalancerArns"]:
        for listener in elb.describe_listeners(LoadBalancerArn=balancer)["Listeners"]:
            if listener["Port"] == layout.JOIN_PORT:
                elb.delete_listener(ListenerArn=listener["ListenerArn"])
    elb.delete_target_group(TargetGroupArn=arn)


def _rules_between_groups(cluster: KopsCluster) -> Iterator[str]:
    """Any other that the spec does not explain may be the user's, and `status` reports it."""
    own: Any = [inventory.owned_by(cluster.name)]
    listed = cluster.aws.ec2.describe_security_groups(Filters=own)["SecurityGroups"]
    ids = [each["GroupId"] for each in listed if each["GroupName"].endswith(f".{cluster.name}")]
    for rule in _rules_of(cluster.aws, ids):
        peer = rule.get("ReferencedGroupInfo", {}).get("GroupId")
        if peer in ids and not rule.get("Description"):
            yield rule["SecurityGroupRuleId"]


def _rules_of(aws: Account, groups: list[str]) -> Iterator[Any]:
    """Those that let traffic in."""
    if groups:
        pages = aws.ec2.get_paginator("describe_security_group_rules").paginate(
            Filters=[{"Name": "group-id", "Values": groups}]
        )
        yield from (r for page in pages for r in page["SecurityGroupRules"] if not r["IsEgress"])


def _records(spec: Spec) -> Iterator[DnsRecord]:
    """dns-controller's, and the IPv6 aliases that kOps gives a balancer of either kind."""
    if not (spec.api_name and spec.load_balancer):
        return
    internal = layout.internal_api_name(spec.name)
    yield DnsRecord(name=f"kops-controller.internal.{spec.name}", type="A")
    aliases = [spec.api_name, spec.cluster.spec.topology.bastion.bastion_public_name]
    if spec.load_balancer.use_for_internal_api:
        aliases.append(internal)
    else:
        yield DnsRecord(name=internal, type="A")
    if not any(subnet.ipv6_cidr for subnet in spec.subnets):
        yield from (DnsRecord(name=name, type="AAAA") for name in aliases if name)
