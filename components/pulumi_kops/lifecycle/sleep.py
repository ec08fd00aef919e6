"""Exists while a cluster sleeps. The rolls wake it."""

from typing import Any

import pulumi
from pulumi import dynamic

from pulumi_kops.errors import KopsError
from pulumi_kops.lifecycle.step import Properties, connected, show
from pulumi_kops.lifecycle.watchful import Watchful
from pulumi_kops.ops.access.waiting import listed
from pulumi_kops.ops.sleep.falling import fall_asleep, still_awake


class SleepProvider(Watchful):
    serialize_as_secret_always = False

    def vet(self, olds: Properties, news: Properties) -> dynamic.CheckResult:
        if not olds:
            show("the cluster goes to sleep: every pod is stopped, and every machine ends")
        return dynamic.CheckResult(news, [])

    def create(self, props: Properties) -> dynamic.CreateResult:
        with connected(props) as cluster:
            fall_asleep(cluster)
        return dynamic.CreateResult(cluster.name, props)

    def has_work(self, id_: str, olds: Properties, news: Properties) -> bool:
        """A wake that failed leaves this resource in the state, and machines running."""
        if pulumi.contains_unknowns(news):
            return True
        try:
            with connected(news) as cluster:
                if not (awake := still_awake(cluster)):
                    return False
            show(f"these machines should sleep, and will end:{listed(list(map(str, awake)))}")
        except KopsError as error:
            show(f"the cluster could not be looked at: {error}")
        return True

    def update(self, _id: str, _olds: Properties, _news: Properties) -> dynamic.UpdateResult:
        return dynamic.UpdateResult(self.create(_news).outs)


class Sleep(dynamic.Resource, module="kops", name="Sleep"):
    def __init__(
        self, name: str, handle: pulumi.Output[dict[str, Any]], opts: pulumi.ResourceOptions
    ) -> None:
        super().__init__(SleepProvider(), name, {"handle": handle}, opts)
