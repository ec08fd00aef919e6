"""The plan of a spec."""

from pulumi_kops.cluster.component import Cluster
from pulumi_kops.plan.answers import Account
from pulumi_kops.plan.recorder import Resource, record
from pulumi_kops.plugins import Plugins
from pulumi_kops.spec import Spec


def plan(
    spec: Spec, plugins: Plugins | None = None, *, for_policies: bool = False
) -> list[Resource]:
    name = spec.name.partition(".")[0]
    return record(
        lambda: Cluster(name, spec, plugins=plugins),
        Account.assumed_by(spec),
        for_policies=for_policies,
    )
