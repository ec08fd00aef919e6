"""The steps of `pulumi up` that a move has beside, or in place of, the usual ones."""

from functools import partial
from typing import Any

import pulumi
from pulumi import dynamic

from pulumi_kops.agent.generations import SECRETS
from pulumi_kops.lifecycle.step import Properties, Step, connected, show
from pulumi_kops.lifecycle.watchful import Watchful
from pulumi_kops.ops.access.connection import Connection
from pulumi_kops.ops.access.waiting import patiently
from pulumi_kops.ops.errors import OperationError
from pulumi_kops.ops.guard.living import Living
from pulumi_kops.ops.rotation.traces import rewrite_secrets
from pulumi_kops.takeover import addons, leftovers, seats
from pulumi_kops.takeover.legacy import Legacy
from pulumi_kops.takeover.stages import Stage


class IdleProvider(Step):
    """For the steps that would wait for reports from kOps' machines, or roll them."""

    def run(self, cluster: Connection, inputs: Properties) -> None:
        pass


class MoveProvider(Watchful, Step):
    """In place of the control plane's roll. Its inputs add `stage` and `kops`."""

    triggers = ("groups", "stage")

    def create(self, props: Properties) -> dynamic.CreateResult:
        """An import needs no API, and replaces nothing."""
        return dynamic.CreateResult(props["handle"]["name"], props)

    def has_work(self, id_: str, olds: Properties, news: Properties) -> bool:
        lines: list[str] = []
        if not pulumi.contains_unknowns(news["handle"]):
            with connected(news) as cluster:
                lines = seats.moves(cluster, _stage(news, cluster))
        for line in lines:
            show(line)
        return bool(lines) or self.is_due(olds, news)

    def run(self, cluster: Connection, inputs: Properties) -> None:
        mover = seats.Seats(cluster, Legacy(**inputs["kops"]), _stage(inputs, cluster))
        mover.move(stale_too=inputs["automatic"])


class AddonHandoverProvider(Step):
    triggers = ("releases",)

    def run(self, cluster: Connection, inputs: Properties) -> None:
        """`releases` has each moved add-on, with its Helm release if it has one."""
        for name, release in sorted(inputs["releases"].items()):
            patiently(cluster, partial(addons.make_way, cluster.kubernetes, name, release))


class KopsLeftoversProvider(Step):
    triggers = ("keeps_addons",)

    def create(self, props: Properties) -> dynamic.CreateResult:
        with connected(props) as cluster:
            living = Living(lambda: cluster.aws, cluster.name, cluster.handle.bucket)
            if any(each.kops_etcd for each in living.server_configs):
                raise OperationError(
                    "a control plane still stores Secrets as kOps did. Fix: replace it with "
                    "`pulumi-kops roll`, then run `pulumi up` again."
                )
            rewrite_secrets(cluster, living.stages[SECRETS].signer)
        return super().create(props)

    def run(self, cluster: Connection, inputs: Properties) -> None:
        legacy = Legacy(**inputs["kops"])
        leftovers.clear_after_machines(cluster, legacy)
        if not inputs["keeps_addons"]:
            leftovers.clear_after_addons(cluster, legacy)

    def delete(self, _id: str, _props: Properties) -> None:
        if _props["keeps_addons"]:
            with connected(_props) as cluster:
                leftovers.clear_after_addons(cluster, Legacy(**_props["kops"]))


class AddonHandover(dynamic.Resource, module="kops", name="AddonHandover"):
    def __init__(self, name: str, inputs: dict[str, Any], opts: pulumi.ResourceOptions) -> None:
        super().__init__(AddonHandoverProvider(), name, inputs, opts)


class KopsLeftovers(dynamic.Resource, module="kops", name="KopsLeftovers"):
    def __init__(self, name: str, inputs: dict[str, Any], opts: pulumi.ResourceOptions) -> None:
        super().__init__(KopsLeftoversProvider(), name, inputs, opts)


def _stage(inputs: Properties, cluster: Connection) -> Stage:
    return Stage.parse(inputs["stage"], inputs["kops"]["seats"], cluster.name)
