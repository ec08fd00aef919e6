"""The cluster's side of a `NodeGroup`. It declares nothing unless another stack is invited."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, get_args

import pulumi

from pulumi_kops import layout, lifecycle
from pulumi_kops.addons.controllers.termination_handler import TerminationHandler
from pulumi_kops.aws import lookups
from pulumi_kops.aws.firewall_rules import security_group_of
from pulumi_kops.cluster.connectivity import Connectivity
from pulumi_kops.cluster.context import Context
from pulumi_kops.cluster.data import Data
from pulumi_kops.cluster.identities import Identities
from pulumi_kops.cluster.machines import Machines
from pulumi_kops.cluster.offer import Offer, Provided, Terms, Whereabouts, this_stack
from pulumi_kops.component import after, restored
from pulumi_kops.errors import KopsError
from pulumi_kops.lifecycle.node_groups import NodeGroupsGone
from pulumi_kops.spec.images import Architecture
from pulumi_kops.spec.machine.layers import nvidia_of
from pulumi_kops.spec.workers import workers_part


@dataclass(frozen=True)
class Hosting:
    context: Context
    connectivity: Connectivity
    identities: Identities
    data: Data
    machines: Machines
    servers_rolled: pulumi.Resource
    api_ready: pulumi.Resource
    workers_rolled: pulumi.Resource
    everything: Sequence[pulumi.Resource]

    @cached_property
    def offer(self) -> Offer:
        if (takeover := self.context.takeover) and takeover.is_moving:
            raise KopsError(
                f"{self.context.spec.name} takes no NodeGroup while it moves from kOps. Fix: add "
                'it at the stage "finished".'
            )
        return Offer(
            workers_part(self.context.spec),
            self._terms(),
            restored(self.context.parent, self._provided()),
            launch_after=[self.servers_rolled],
            roll_after=[self.workers_rolled],
            goes_with=self.api_ready,
        )

    @cached_property
    def published(self) -> pulumi.Output[dict[str, Any]]:
        context, spec = self.context, self.context.spec
        # After that roll, so that no group learns of a version before the API servers run it.
        text = pulumi.Output.all(self.offer.text(), self.servers_rolled.urn)
        self.data.put("offer", layout.OFFER_KEY, text.apply(lambda known: known[0].encode()))
        where: dict[str, Any] = {"name": spec.name, "region": spec.region}
        account_id = lookups.account_id(context.parent)
        account = lifecycle.account_handle(context.parent, **where, account_id=account_id)
        gone = NodeGroupsGone(
            context.name("node-groups-gone"),
            {"account": account, "cluster": spec.name, "stack": this_stack()},
            context.child(depends_on=[*self.everything]),
        )
        return after(account_id, gone).apply(
            lambda id_: Whereabouts(**where, account_id=id_, stack=this_stack()).model_dump()
        )

    def _terms(self) -> Terms:
        spec, additions = self.context.spec, self.context.extension.groups
        workers, version = spec.groups("Node"), spec.kubernetes_version
        images = {each: spec.channel.image(version, each) for each in get_args(Architecture)}
        pools = map(spec.warm_pool_of, workers)
        plugins = {name for g in workers if g.name in additions for name in additions[g.name].needs}
        return Terms(
            region=spec.region,
            asleep=self.context.asleep,
            images={architecture: image for architecture, image in images.items() if image},
            group_names=sorted(spec.groups_by_name),
            completes_warm_pool_hooks=any(pool and pool.enable_lifecycle_hook for pool in pools),
            drains_by_queue=bool(TerminationHandler(spec).events()),
            offers_gpus=any(nvidia_of(spec, group) for group in spec.groups()),
            plugins=sorted(plugins),
        )

    def _provided(self) -> Provided:
        spec, connectivity, data = self.context.spec, self.connectivity, self.data
        usual = [group for group in spec.groups("Node") if not group.spec.security_group_override]
        if not usual or "Node" not in self.identities.roles:
            raise KopsError(
                f"a NodeGroup uses the role and the security group that {spec.name} makes for its "
                "workers, and it makes them only for a group of its own. Fix: add a group of role "
                "Node without iam.profile and securityGroupOverride; its maxSize may be 0."
            )
        return {
            "account_id": lookups.account_id(self.context.parent),
            "endpoint": connectivity.api.endpoint,
            "bucket": data.store.bucket,
            "bucket_key_arn": data.key_arn,
            "agent": self.machines.agent.apply(asdict),
            "ca_certificate": data.authorities.ca_certificate,
            "renewals": data.guarded.renewals("Node"),
            "subnet_ids": connectivity.network.subnet_ids,
            "security_group_id": connectivity.firewall.group_ids[security_group_of(usual[0])],
            "instance_profile_arn": self.identities.roles["Node"].instance_profile_arn,
            "key_name": self.machines.key_name,
        }
