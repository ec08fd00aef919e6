"""The change guard of a cluster that comes from kOps. All else in an update waits for it."""

from collections.abc import Iterator
from typing import Any

import pulumi
from pulumi import dynamic

from pulumi_kops import layout
from pulumi_kops.adoption.guard import AdoptingGuardProvider
from pulumi_kops.lifecycle.guard import signed_in
from pulumi_kops.lifecycle.step import Properties, readable_errors, show
from pulumi_kops.ops.access import inventory
from pulumi_kops.ops.access.account import Account, tags_of
from pulumi_kops.ops.access.connection import Connection
from pulumi_kops.ops.guard.living import Living
from pulumi_kops.ops.guard.model import Facts
from pulumi_kops.ops.health.templates import launched_by
from pulumi_kops.takeover import refusals
from pulumi_kops.takeover.ending import leave_kops
from pulumi_kops.takeover.legacy import Legacy
from pulumi_kops.takeover.rights import copy_rights
from pulumi_kops.takeover.stages import Stage


class TakeoverGuardProvider(AdoptingGuardProvider):
    """Its inputs add `kops`, which is the `Legacy`."""

    def check(self, _olds: Properties, _news: Properties) -> dynamic.CheckResult:
        with readable_errors(_news["facts"]["name"]):
            if found := list(_refusals(_olds if "facts" in _olds else _news, _news)):
                return dynamic.CheckResult(_news, [dynamic.CheckFailure("", it) for it in found])
        return super().check(_olds, _news)

    def create(self, props: Properties) -> dynamic.CreateResult:
        cluster, legacy, stage = props["facts"]["name"], Legacy(**props["kops"]), _stage(props)
        if not stage.is_last:
            with readable_errors(cluster):
                aws = signed_in(props["account"])
                _hold_templates(aws, cluster, legacy)
                copy_rights(aws, cluster, legacy.roles)
        return super().create(props)

    def update(self, _id: str, _olds: Properties, _news: Properties) -> dynamic.UpdateResult:
        if _stage(_news).is_last and not _stage(_olds).is_last:
            with readable_errors(_id):
                cluster = _connection(_news)
                assert cluster, "an earlier stage has stored the record"
                cluster.say = show
                leave_kops(cluster, Legacy(**_news["kops"]), _stage(_news))
        return super().update(_id, _olds, _news)


def _stage(inputs: Properties) -> Stage:
    facts = inputs["facts"]
    return Stage.parse(facts["takeover"]["stage"], inputs["kops"]["seats"], facts["name"])


def _connection(inputs: Properties) -> Connection | None:
    """None until the first update has stored the cluster's record."""
    name = inputs["facts"]["name"]
    return Living(lambda: signed_in(inputs["account"]), name, inputs["bucket"]).cluster


def _refusals(olds: Properties, news: Properties) -> Iterator[str]:
    facts, was, wanted = Facts(**news["facts"]), _stage(olds), _stage(news)
    if not was.is_last:
        yield from refusals.of_settings(Legacy(**news["kops"]), facts)
    if olds is not news and not (was.is_last and wanted.is_last):
        cluster = _connection(olds if pulumi.contains_unknowns(news) else news)
        yield from refusals.of_stage(was, wanted, cluster) if cluster else ()
    moved = (each["facts"]["takeover"]["addons"].split() for each in (olds, news))
    yield from refusals.of_addons(next(moved), next(moved), facts.pod_network, news["confirmed"])


def _hold_templates(aws: Account, cluster: str, legacy: Legacy) -> None:
    """kOps' groups launch the latest version of their templates, which is about to be ours."""
    for group in inventory.autoscaling_groups(aws, cluster):
        mixed: Any = group.get("MixedInstancesPolicy")
        kops = legacy.templates.get(tags_of(group).get(layout.GROUP_TAG, ""))
        if kops and (used := launched_by(group)) and not used[1].isdigit():
            held = {"LaunchTemplateId": kops.id, "Version": kops.version}
            change: Any = {"LaunchTemplate": held}
            if mixed:
                template = mixed["LaunchTemplate"] | {"LaunchTemplateSpecification": held}
                change = {"MixedInstancesPolicy": mixed | {"LaunchTemplate": template}}
            aws.autoscaling.update_auto_scaling_group(
                AutoScalingGroupName=group["AutoScalingGroupName"], **change
            )
