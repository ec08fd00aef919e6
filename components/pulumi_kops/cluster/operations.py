"""The steps of `pulumi up` and `pulumi destroy` that act on the living cluster, in their order."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pulumi

from pulumi_kops import lifecycle
from pulumi_kops.aws import lookups
from pulumi_kops.aws.instance_group import InstanceGroup
from pulumi_kops.aws.names import queue_name
from pulumi_kops.cluster.connectivity import Connectivity
from pulumi_kops.cluster.context import Context
from pulumi_kops.cluster.data import Data
from pulumi_kops.cluster.groups import Revision, for_a_roll, revision_of, revision_tags
from pulumi_kops.cluster.guard import guard
from pulumi_kops.cluster.record import declare_record
from pulumi_kops.component import check_args
from pulumi_kops.ops.intent import OperationsArgs, settings_of
from pulumi_kops.spec import InstanceGroupSpec
from pulumi_kops.spec.issuers import has_service_account_roles, published_issuer


class Operations:
    handle: pulumi.Output[dict[str, Any]]

    def __init__(self, context: Context, args: OperationsArgs) -> None:
        check_args("operations", OperationsArgs, args)
        self._spec, self._args = context.spec, args
        self._settings = settings_of(context.spec, args, queue_name(context.spec.name))
        if context.takeover:
            progress = {"takeover": context.takeover.progress}
            self._settings = self._settings.model_copy(update=progress)
        self.auto_roll = args.get("auto_roll", True)
        self._revisions: dict[str, Revision] = {}
        self._servers: dict[str, Any] = {}
        self._account: dict[str, Any] = {
            "name": self._spec.name,
            "region": self._spec.region,
            "account_id": lookups.account_id(context.parent),
        }
        context = replace(context, asleep=self._settings.asleep)
        account = lifecycle.account_handle(context.parent, **self._account)
        self.guard = guard(context, account, args.get("confirmed", ()))
        self.asleep = context.asleep
        self._context = replace(context, guard=self.guard)

    def sweep(self, connectivity: Connectivity, bucket: pulumi.Input[str]) -> lifecycle.Sweep:
        """Every machine must depend on it, so that it is deleted after them."""
        context = self._context
        # Without the endpoint, so that the control plane boots while the load balancer is made.
        early = lifecycle.cluster_handle(
            context.parent, **self._account, bucket=bucket, settings=self._settings
        )
        self.handle = pulumi.Output.all(early, connectivity.api.endpoint).apply(
            lambda known: {**known[0], "endpoint": known[1]}
        )
        scope = {
            "vpc_id": connectivity.network.vpc_id,
            "security_group_ids": list(connectivity.firewall.group_ids.values()),
            "pod_cidr": self._spec.pod_cidr,
            "hosted_zone_id": connectivity.hosted_zone_id,
            "delete_volumes": self._args.get("delete_volumes", False),
        }
        blocked = [connectivity.network, connectivity.firewall]
        return lifecycle.Sweep(
            context.name("sweep"), early, scope, context.child(depends_on=blocked)
        )

    def record(self, connectivity: Connectivity, data: Data) -> pulumi.Resource:
        """The first roll must depend on it, since it is wanted most when a roll has failed."""
        return declare_record(
            self._context,
            data.authorities,
            **self._account,
            bucket=data.store.bucket,
            endpoint=connectivity.api.endpoint,
            settings=self._settings.model_dump(),
        )

    def machine_tags(
        self,
        group: str,
        spec: InstanceGroupSpec,
        key_name: pulumi.Input[str] | None,
        node_config: pulumi.Output[str] | None,
        renewals: Sequence[pulumi.Output[str | None]],
    ) -> dict[str, pulumi.Input[str]]:
        """They tell whether a machine is up to date. `spec` has the cluster's defaults in it."""
        parent = self._context.parent
        revision = revision_of(parent, self._spec, spec, key_name, node_config, renewals)
        self._revisions[group] = revision
        return revision_tags(self._spec, spec, revision)

    def roll_servers(
        self, groups: Mapping[str, InstanceGroup], after: Sequence[pulumi.Resource]
    ) -> pulumi.Resource:
        """Workers must depend on it, so that no kubelet is newer than an API server."""
        self._servers = self._described(groups)
        return lifecycle.ControlPlaneRoll(
            self._context.name("control-plane-roll"),
            self._roll_inputs(groups=self._servers),
            self._context.child(depends_on=[*groups.values(), *after]),
        )

    def api_ready(self, servers_rolled: pulumi.Resource) -> lifecycle.ApiReady:
        options = self._context.child(depends_on=[servers_rolled])
        issuer = published_issuer(self._spec)
        if issuer and (self.auto_roll or has_service_account_roles(self._spec)):
            name = self._context.name("issuer-ready")
            signing = lifecycle.IssuerReady(name, self.handle, issuer, options)
            options = self._context.child(depends_on=[servers_rolled, signing])
        return lifecycle.ApiReady(self._context.name("api-ready"), self.handle, options)

    def roll_workers(
        self, groups: Mapping[str, pulumi.Resource], after: Sequence[pulumi.Resource]
    ) -> pulumi.Resource:
        """The last step, which ends when the cluster is healthy. `after` holds the add-ons."""
        return lifecycle.WorkerRoll(
            self._context.name("worker-roll"),
            self._roll_inputs(
                groups=self._described(groups),
                servers=self._servers,
            ),
            self._context.child(depends_on=[*groups.values(), *after]),
        )

    def _roll_inputs(self, **inputs: Any) -> dict[str, Any]:
        return {
            "handle": self.handle,
            "automatic": self.auto_roll,
            "protected": self._context.protect_data,
            "limits": {group.name: list(group.spec.sizes) for group in self._spec.groups()},
            **inputs,
        }

    def _described(self, groups: Mapping[str, pulumi.Resource]) -> dict[str, Any]:
        return {
            name: for_a_roll(
                self._spec,
                name,
                group,
                self._revisions[name],
                rolls=self.auto_roll and self._settings.groups[name].drain_and_terminate,
            )
            for name, group in groups.items()
        }
