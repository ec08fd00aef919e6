"""Rolls a cluster's machines, within the update that made them stale."""

import contextlib
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import pulumi
from pulumi import dynamic

from pulumi_kops.errors import KopsError
from pulumi_kops.lifecycle.step import Properties, Step, connected, is_asleep, show
from pulumi_kops.lifecycle.unfinished import begin_search, unfinished_work
from pulumi_kops.lifecycle.watchful import Watchful, prepare_to_look
from pulumi_kops.ops.access.connection import Connection
from pulumi_kops.ops.health.survey import Surveyor
from pulumi_kops.ops.roll import removal, updates
from pulumi_kops.ops.roll.revision import DIGEST_MARK
from pulumi_kops.ops.sleep import waking

_PREVIEW = "preview"  # an input that is never stored: the engine tells a provider no such thing


class _RollProvider(Watchful, Step):
    """Besides the revisions, `groups` holds the templates' versions. These only ever grow, so a
    spec that is reverted after a failed roll differs from the last one that succeeded."""

    def vet(self, olds: Properties, news: Properties) -> dynamic.CheckResult:
        # Only this is given the last update's inputs, whether or not the step ran in it.
        unlocking = olds.get("protected", True) and not news.get("protected", True)
        return dynamic.CheckResult({**news, "unlocking": unlocking}, [])

    def has_work(self, id_: str, olds: Properties, news: Properties) -> bool:
        if is_asleep(news):
            return False
        if reason := _reason_to_wake(news):
            show(reason)
            return True
        # Wholly unknown when the engine asks what another resource's replacement would entail.
        groups = news["groups"] if isinstance(news["groups"], Mapping) else {}
        for line in announcements(olds["groups"], groups):
            show(line)
        return self.has_work_awake(olds, news)

    def has_work_awake(self, olds: Properties, news: Properties) -> bool:
        raise NotImplementedError

    def update(self, _id: str, _olds: Properties, _news: Properties) -> dynamic.UpdateResult:
        with connected(_news) as cluster:
            self.carry_out(cluster, _olds, _news)
        return dynamic.UpdateResult(_news)

    def run(self, cluster: Connection, inputs: Properties) -> None:
        self.carry_out(cluster, {}, inputs)

    def carry_out(self, cluster: Connection, olds: Properties, news: Properties) -> None:
        raise NotImplementedError


class ControlPlaneRollProvider(_RollProvider):
    triggers = ("groups",)
    _is_preview = False

    def vet(self, olds: Properties, news: Properties) -> dynamic.CheckResult:
        inputs = dict(news)
        self._is_preview = inputs.pop(_PREVIEW, False)
        return super().vet(olds, inputs)

    def has_work_awake(self, olds: Properties, news: Properties) -> bool:
        is_due = self.is_due(olds, news)
        if self._is_preview and not (is_due or news["unlocking"] or pulumi.contains_unknowns(news)):
            begin_search(news)  # for the workers' roll, while the engine compares the add-ons
        return is_due

    def create(self, props: Properties) -> dynamic.CreateResult:
        # Nothing is stale yet, and the workers can boot side by side with the control plane.
        return dynamic.CreateResult(props["handle"]["name"], props)

    def carry_out(self, cluster: Connection, olds: Properties, news: Properties) -> None:
        slept = waking.start_servers(cluster, news["limits"])
        # After a sleep every machine is new, so the update answers for all of them.
        updates.update_servers(cluster, _update({} if slept else olds, news))
        if slept:
            waking.start_workers(cluster, news["limits"], slept)


class WorkerRollProvider(_RollProvider):
    triggers = ("groups", "servers")

    def read(self, id_: str, props: Properties) -> dynamic.ReadResult:
        prepare_to_look()  # this is among a refresh's last reads, and the program starts next
        return super().read(id_, props)

    def has_work_awake(self, olds: Properties, news: Properties) -> bool:
        is_due = self.is_due(olds, news)
        if pulumi.contains_unknowns(news["handle"]) or not isinstance(news["groups"], Mapping):
            return is_due
        lines: list[str] = []
        try:
            if removed := _to_vacate(olds["groups"], news["groups"]):
                lines = _drains(news, removed)
            # A dead cluster must get through the update that lets it be destroyed.
            elif not is_due and not news.get("unlocking"):
                lines = unfinished_work(news)
        except KopsError as error:
            lines = [f"the cluster could not be looked at: {error}"]
        for line in lines:
            show(line)
        return is_due or bool(lines)

    def carry_out(self, cluster: Connection, olds: Properties, news: Properties) -> None:
        slept = waking.finish(cluster, news["limits"])
        updates.update_workers(cluster, _update({} if slept else olds, news))
        # Pulumi deletes a removed group at the end of the update, with no thought for its pods.
        if removed := _to_vacate(_groups(olds), _groups(news)):
            removal.vacate(cluster, removed)


class ControlPlaneRoll(dynamic.Resource, module="kops", name="ControlPlaneRoll"):
    def __init__(self, name: str, inputs: dict[str, Any], opts: pulumi.ResourceOptions) -> None:
        told = {_PREVIEW: pulumi.runtime.is_dry_run() or None}
        super().__init__(ControlPlaneRollProvider(), name, inputs | told, opts)


class WorkerRoll(dynamic.Resource, module="kops", name="WorkerRoll"):
    """Ends when the whole cluster is healthy."""

    def __init__(self, name: str, inputs: dict[str, Any], opts: pulumi.ResourceOptions) -> None:
        super().__init__(WorkerRollProvider(), name, inputs, opts)


def _reason_to_wake(news: Properties) -> str | None:
    if not pulumi.contains_unknowns(news["handle"]):
        # The workers' roll says why a cluster cannot be looked at.
        with contextlib.suppress(KopsError), connected(news) as cluster:
            return waking.reason_to_wake(cluster, only_from_sleep=news.get("unlocking") is True)
    return None


def announcements(olds: Mapping[str, Any], news: Mapping[str, Any]) -> Iterator[str]:
    """Which groups will roll, and why."""
    for name in sorted(olds.keys() & news.keys()):
        old, new = olds[name]["revision"], news[name]["revision"]
        fate = "will roll" if news[name]["rolls"] else "will be out of date, and is not rolled"
        if not isinstance(new, Mapping):
            yield f"{name} may roll: its machines depend on values that are not known yet"
        elif parts := sorted(key for key in {*old, *new} if old.get(key) != new.get(key)):
            reasons = [_change(part, old.get(part), new.get(part)) for part in parts]
            # The node config's parts last: they mostly follow from the others.
            reasons.sort(key=lambda reason: reason.startswith("config."))
            yield f"{name} {fate}: {', '.join(reasons)}"
        elif left := sorted({*olds[name]["subnets"]} - {*news[name]["subnets"]}):
            yield f"{name} {fate}: its machines in subnet {', '.join(left)}"
        elif news[name]["rolls"] and _template(olds[name]) != _template(news[name]):
            yield f"{name} gets a new launch template, and rolls if more than tags or agent differ"


def _template(group: Mapping[str, Any]) -> tuple[Any, Any]:
    """Karpenter's groups have none."""
    return group.get("template_id"), group.get("template_version")


def _to_vacate(olds: Mapping[str, Any], news: Mapping[str, Any]) -> set[str]:
    """Karpenter drains a NodePool that is deleted, and until then would fill it up again."""
    return {name for name in olds.keys() - news.keys() if "template_id" in olds[name]}


def _groups(inputs: Properties) -> dict[str, Any]:
    return {**inputs.get("servers", {}), **inputs.get("groups", {})}


def _update(olds: Properties, news: Properties) -> updates.Update:
    before, after = _groups(olds), _groups(news)
    return updates.Update(
        automatic=news["automatic"],
        edited={name for name in after if after[name] != before.get(name)},
        templates={
            name: (group["template_id"], int(group["template_version"]))
            for name, group in after.items()
            if "template_id" in group
        },
    )


def _drains(news: Properties, removed: Collection[str]) -> list[str]:
    with connected(news) as cluster:
        running = [each.group for each in Surveyor(cluster).look(kubernetes=False).strays]
        policies = cluster.settings.groups
    workers = (g for name, g in news["groups"].items() if policies[name].role == "Node")
    least = int(sum(group["min_size"] for group in workers))
    return [
        f"{name} is removed: its {running.count(name)} machines will be drained, and the other "
        f"workers' minSize adds up to {least}"
        for name in sorted(removed)
    ]


def _change(part: str, old: str | None, new: str | None) -> str:
    if any(value and value.startswith(DIGEST_MARK) for value in (old, new)):
        return part
    return f"{part} {old or 'none'} -> {new or 'none'}"
