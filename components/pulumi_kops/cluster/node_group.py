"""A group of workers that is declared outside its cluster's spec."""

from typing import Any, NotRequired, TypedDict, cast

import pulumi

from pulumi_kops import layout, lifecycle
from pulumi_kops.aws.instance_group import InstanceGroup
from pulumi_kops.aws.interruption import wait_for_drain
from pulumi_kops.aws.store import put_object
from pulumi_kops.cluster import groups, preflight
from pulumi_kops.cluster.component import Cluster
from pulumi_kops.cluster.node_group_rules import problems_of
from pulumi_kops.cluster.offer import Offer, read_offer, refuse_other_region, this_stack
from pulumi_kops.cluster.quiet import quiet
from pulumi_kops.cluster.settings import stated_settings
from pulumi_kops.cluster.sleep import without_machines
from pulumi_kops.cluster.tagging import shared_tags, tagging_inputs
from pulumi_kops.component import Component, check_args, child_of
from pulumi_kops.errors import KopsError
from pulumi_kops.lifecycle.node_groups import NodeGroupGuard, NodeGroupRoll
from pulumi_kops.node.config import Provisioned, node_config
from pulumi_kops.node.user_data import StoredObject, check_user_data, user_data
from pulumi_kops.ops.intent import OperationsArgs, settings_of
from pulumi_kops.spec import InstanceGroup as GroupDocument
from pulumi_kops.spec import InstanceGroupSpec, Spec
from pulumi_kops.spec.documents import Metadata
from pulumi_kops.spec.problems import refuse_errors


class NodeGroupOperationsArgs(TypedDict, total=False):
    """As in a cluster's `operations`."""

    health_timeout: str
    drain_timeout: str
    settle_time: str


class NodeGroupArgs(TypedDict):
    cluster: Cluster | pulumi.Input[Any]
    """A `Cluster` of this program, or what another stack exports of its `for_node_groups()`."""
    spec: InstanceGroupSpec
    group_name: NotRequired[str]
    """Its name in the cluster; by default the resource's."""
    operations: NotRequired[NodeGroupOperationsArgs]


class NodeGroup(Component):
    """Workers that join a cluster, take its version and its settings for workers, and roll
    themselves. They need none of the cluster's keys."""

    instance_group: InstanceGroup
    kubernetes_version: str

    def __init__(
        self, name: str, args: NodeGroupArgs, opts: pulumi.ResourceOptions | None = None
    ) -> None:
        _check(name, args)
        opts = pulumi.ResourceOptions.merge(opts, pulumi.ResourceOptions(transformations=[quiet]))
        super().__init__("NodeGroup", name, opts, stated_settings(args["spec"]))
        self._prefix, self._offer = name, self._offer_of(name, args["cluster"])
        self._spec = self._checked_spec(args.get("group_name", name), args["spec"])
        [self._group] = self._spec.instance_groups
        self.kubernetes_version = str(self._spec.kubernetes_version)
        settings = settings_of(self._spec, cast(OperationsArgs, args.get("operations", {})))
        self._policy = settings.groups[self._group.name]
        handle = lifecycle.cluster_handle(
            self,
            **self._account,
            bucket=self._offer.provided["bucket"],
            settings=settings.model_copy(
                update={"node_group": self._group.name, "asleep": self._offer.terms.asleep}
            ),
        )
        revision = self._declare_machines(self._guard())
        self._tag_what_runs(handle, after=self._roll(handle, revision))
        self.register_outputs({"kubernetes_version": self.kubernetes_version})

    def _offer_of(self, name: str, cluster: Cluster | pulumi.Input[Any]) -> Offer:
        if not isinstance(cluster, Cluster):
            return read_offer(self, name, cluster)
        offer = cluster._hosting.offer
        refuse_other_region(self, name, offer.cluster.name, offer.terms.region)
        return offer

    def _checked_spec(self, group_name: str, own: InstanceGroupSpec) -> Spec:
        terms = self._offer.terms
        if not own.image and (image := terms.images.get(own.architecture)):
            own = own.model_copy(update={"image": image})
        metadata = Metadata.model_construct(name=group_name)
        group = GroupDocument.model_construct(metadata=metadata, spec=own)
        spec = Spec(self._offer.cluster, [group])
        problems = problems_of(spec, terms)
        refuse_errors(problems)
        check_user_data(spec)
        problems += preflight.type_problems(self, spec)
        refuse_errors(problems)
        for warning in problems:
            pulumi.log.warn(str(warning), resource=self)
        return spec

    @property
    def _account(self) -> dict[str, Any]:
        account_id = self._offer.provided["account_id"]
        return {"name": self._spec.name, "region": self._spec.region, "account_id": account_id}

    def _guard(self) -> pulumi.Resource:
        inputs = {
            "account": lifecycle.account_handle(self, **self._account),
            "bucket": self._offer.provided["bucket"],
            "cluster": self._spec.name,
            "group": self._group.name,
            "kubernetes_version": self.kubernetes_version,
        }
        options = child_of(self, depends_on=[*self._offer.launch_after])
        return NodeGroupGuard(f"{self._prefix}-guard", inputs, options)

    def _declare_machines(self, guard: pulumi.Resource) -> groups.Revision:
        spec, group, provided = self._spec, self._group, self._offer.provided
        own, subnets = groups.with_cluster_defaults(spec, group), spec.subnets_of(group)
        config = pulumi.Output.from_input(provided["bucket"]).apply(
            lambda bucket: node_config(spec, group, Provisioned(bucket))
        )
        revision = groups.revision_of(
            self, spec, own, provided["key_name"], config, provided["renewals"]
        )
        marks = {layout.NODE_GROUP_TAG: this_stack()}
        marks |= {layout.AUTOSCALED_TAG: spec.name} if own.autoscale else {}
        self.instance_group = InstanceGroup(
            self._prefix,
            {
                "cluster_name": spec.name,
                "tags": {**spec.cluster.spec.cloud_labels, **marks},
                "group_name": group.name,
                "spec": without_machines(own) if self._offer.terms.asleep else own,
                "subnet_ids": [provided["subnet_ids"][each.name] for each in subnets],
                "security_group_ids": [provided["security_group_id"]],
                "instance_profile_arn": provided["instance_profile_arn"],
                "key_name": provided["key_name"],
                "user_data": self._user_data(config, guard),
                "machine_tags": groups.revision_tags(spec, own, revision),
                "ipv6": all(subnet.ipv6_cidr for subnet in subnets),
            },
            child_of(self, depends_on=[guard]),
        )
        return revision

    def _user_data(
        self, config: pulumi.Output[str], guard: pulumi.Resource
    ) -> pulumi.Output[bytes]:
        provided = self._offer.provided
        stored = put_object(
            f"{self._prefix}-config",
            provided["bucket"],
            layout.config_key("Node", self._group.name),
            config.apply(str.encode),
            provided["bucket_key_arn"],
            child_of(self, depends_on=[guard]),
        )
        agent = pulumi.Output.from_input(provided["agent"]).apply(
            lambda fields: StoredObject(**fields)
        )
        parts = pulumi.Output.all(provided["bucket"], agent, stored, provided["ca_certificate"])
        return parts.apply(lambda known: user_data(self._spec, self._group, *known))

    def _roll(
        self, handle: pulumi.Output[dict[str, Any]], revision: groups.Revision
    ) -> pulumi.Resource:
        offer, name, machines = self._offer, self._group.name, self.instance_group
        needed = [machines, *offer.roll_after]
        if offer.terms.drains_by_queue:
            scaled = machines.autoscaling_group_name
            needed += [wait_for_drain(f"{self._prefix}-drain", name, scaled, child_of(self))]
        rolls = self._policy.drain_and_terminate
        return NodeGroupRoll(
            f"{self._prefix}-roll",
            {
                "handle": pulumi.Output.all(handle, offer.provided["endpoint"]).apply(
                    lambda known: {**known[0], "endpoint": known[1]}
                ),
                "groups": {
                    name: groups.for_a_roll(self._spec, name, machines, revision, rolls=rolls)
                },
            },
            child_of(self, depends_on=needed, deleted_with=offer.goes_with),
        )

    def _tag_what_runs(self, handle: pulumi.Output[dict[str, Any]], after: pulumi.Resource) -> None:
        shared, machines = shared_tags(self, self._spec), {self._group.name: self.instance_group}
        inputs = tagging_inputs(handle, shared, [self._group], machines)
        options = child_of(self, depends_on=[after])
        lifecycle.RunningTags(f"{self._prefix}-running-tags", inputs, options)


def _check(name: str, args: NodeGroupArgs) -> None:
    check_args(name, NodeGroupArgs, args)
    check_args(f"{name}: operations", NodeGroupOperationsArgs, args.get("operations", {}))
    if not isinstance(args["spec"], InstanceGroupSpec):
        given = type(args["spec"]).__name__
        raise KopsError(f"{name}: 'spec' must be an InstanceGroupSpec, not {given}")
