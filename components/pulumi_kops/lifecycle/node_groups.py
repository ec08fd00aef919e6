"""The steps of a `NodeGroup`, and the one by which its cluster stays as long as it does."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pulumi
from pulumi import dynamic

from pulumi_kops.errors import KopsError
from pulumi_kops.lifecycle.guard import signed_in
from pulumi_kops.lifecycle.rolls import announcements
from pulumi_kops.lifecycle.step import Properties, Step, connected, is_asleep, readable_errors, show
from pulumi_kops.lifecycle.watchful import Watchful
from pulumi_kops.ops.access.connection import Connection
from pulumi_kops.ops.guard import node_groups as guard
from pulumi_kops.ops.guard.living import Living
from pulumi_kops.ops.roll import node_group


class _Remembering(dynamic.ResourceProvider):
    serialize_as_secret_always = False

    def create(self, props: Properties) -> dynamic.CreateResult:
        return dynamic.CreateResult(props["cluster"], self.update("", {}, props).outs)

    def diff(self, _id: str, _olds: Properties, _news: Properties) -> dynamic.DiffResult:
        keys = _news.keys() - {"__provider"}
        return dynamic.DiffResult(any(_olds.get(key) != _news[key] for key in keys))

    def update(self, _id: str, _olds: Properties, _news: Properties) -> dynamic.UpdateResult:
        return dynamic.UpdateResult(_news)


class NodeGroupGuardProvider(_Remembering):
    def check(self, _olds: Properties, _news: Properties) -> dynamic.CheckResult:
        cluster, group = _news["cluster"], _news["group"]
        with readable_errors(cluster):
            if "group" not in _olds:
                if not pulumi.contains_unknowns(_news["account"]):
                    guard.refuse_taken_name(signed_in(_news["account"]), cluster, group)
            elif (_olds["cluster"], _olds["group"]) != (cluster, group):
                raise KopsError(
                    f"{_olds['group']} of {_olds['cluster']} cannot become {group} of {cluster}: "
                    "its machines would go undrained. Fix: declare a second NodeGroup, then "
                    "remove this one."
                )
        return dynamic.CheckResult(_news, [])

    def update(self, _id: str, _olds: Properties, _news: Properties) -> dynamic.UpdateResult:
        # Not in a preview, where a cluster of the same program has yet to be upgraded.
        with readable_errors(_news["cluster"]):
            living = Living(lambda: signed_in(_news["account"]), _news["cluster"], _news["bucket"])
            guard.refuse_newer_kubelet(living, _news["group"], _news["kubernetes_version"])
        return dynamic.UpdateResult(_news)


class NodeGroupRollProvider(Watchful, Step):
    def has_work(self, id_: str, olds: Properties, news: Properties) -> bool:
        if is_asleep(news):  # only so that the handle differs again on waking
            return not is_asleep(olds)
        groups = news["groups"] if isinstance(news["groups"], Mapping) else {}
        for line in announcements(olds["groups"], groups):
            show(line)
        # `delete` is given only what an update stored, so a new handle counts too.
        if any(olds[key] != news[key] for key in ("groups", "handle")):
            return True
        try:
            with connected(news) as cluster:
                lines = node_group.unfinished(_as_drainer(cluster))
        except KopsError as error:
            lines = [f"the group could not be looked at: {error}"]
        for line in lines:
            show(line)
        return bool(lines)

    def run(self, cluster: Connection, inputs: Properties) -> None:
        if is_asleep(inputs):
            return
        [(name, group)] = inputs["groups"].items()
        template = group["template_id"], int(group["template_version"])
        node_group.update(_as_drainer(cluster), {name: template})

    def delete(self, _id: str, _props: Properties) -> None:
        with connected(_props) as cluster:
            node_group.dissolve(_as_drainer(cluster))


def _as_drainer(cluster: Connection) -> Connection:
    return replace(cluster, acts_as="drainer")


class NodeGroupsGoneProvider(_Remembering):
    def delete(self, _id: str, _props: Properties) -> None:
        with readable_errors(_id):
            guard.refuse_to_strand(signed_in(_props["account"]), _id, _props["stack"])


class NodeGroupGuard(dynamic.Resource, module="kops", name="NodeGroupGuard"):
    def __init__(self, name: str, inputs: dict[str, Any], opts: pulumi.ResourceOptions) -> None:
        """`inputs` has the `account`, `bucket`, `cluster`, `group` and `kubernetes_version`."""
        super().__init__(NodeGroupGuardProvider(), name, inputs, opts)


class NodeGroupRoll(dynamic.Resource, module="kops", name="NodeGroupRoll"):
    """Ends when the group is healthy. Deleting it drains the group."""

    def __init__(self, name: str, inputs: dict[str, Any], opts: pulumi.ResourceOptions) -> None:
        super().__init__(NodeGroupRollProvider(), name, inputs, opts)


class NodeGroupsGone(dynamic.Resource, module="kops", name="NodeGroupsGone"):
    """Cannot be deleted while another stack has a group, and so neither can what it depends on."""

    def __init__(self, name: str, inputs: dict[str, Any], opts: pulumi.ResourceOptions) -> None:
        """`inputs` has the `account`, `cluster` and `stack`."""
        super().__init__(NodeGroupsGoneProvider(), name, inputs, opts)
