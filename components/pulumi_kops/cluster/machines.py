"""A cluster's instance groups, and what each is told at boot."""

import hashlib
from collections.abc import Mapping, Sequence

import pulumi
import pulumi_aws as aws

from pulumi_kops import layout
from pulumi_kops.addons.controllers.karpenter import Karpenter
from pulumi_kops.aws.firewall_rules import security_group_of
from pulumi_kops.aws.instance_group import InstanceGroup, InstanceGroupArgs
from pulumi_kops.aws.names import cut
from pulumi_kops.aws.tags import owned
from pulumi_kops.cluster.connectivity import Connectivity
from pulumi_kops.cluster.context import Context
from pulumi_kops.cluster.data import Data
from pulumi_kops.cluster.groups import with_cluster_defaults
from pulumi_kops.cluster.identities import Identities
from pulumi_kops.cluster.node_pool import NodePool
from pulumi_kops.cluster.operations import Operations
from pulumi_kops.cluster.plugins import PluginResources
from pulumi_kops.cluster.sleep import sleep_step, without_machines
from pulumi_kops.component import after
from pulumi_kops.node.archive import agent_archive
from pulumi_kops.node.config import Provisioned, node_config
from pulumi_kops.node.contributions import Contributions
from pulumi_kops.node.user_data import StoredObject, bastion_user_data, user_data
from pulumi_kops.spec import InstanceGroup as GroupDocument
from pulumi_kops.spec.labels import Role

_SERVERS = ("ControlPlane", "APIServer")


class Machines:
    def __init__(
        self,
        context: Context,
        connectivity: Connectivity,
        identities: Identities,
        data: Data,
        operations: Operations,
        plugins: PluginResources,
    ) -> None:
        self._context, self._spec, self._operations = context, context.spec, operations
        self._connectivity, self._identities, self._data = connectivity, identities, data
        self._plugins = plugins
        self._sweep = operations.sweep(connectivity, data.store.bucket)
        self._sleep = sleep_step(context, operations.handle)
        self._key_name = self._key_pair()
        self._joining_roles = identities.joining_roles()
        self._agent = data.put("agent", layout.AGENT_KEY, agent_archive())

    def declare(
        self, *roles: Role, depends_on: Sequence[pulumi.Resource] = ()
    ) -> dict[str, InstanceGroup]:
        context, needed_by = self._context, self._plugins.needed_by
        return {
            group.name: InstanceGroup(
                context.name(group.name),
                self._args(group),
                context.child(depends_on=[*depends_on, *self._sleep, *needed_by(group.name)]),
            )
            for group in self._spec.groups(*roles)
            if not group.spec.by_karpenter
        }

    def declare_node_pools(
        self,
        addons: Mapping[str, pulumi.Resource],
        provider: pulumi.ProviderResource,
        ready: pulumi.Resource,
    ) -> dict[str, NodePool]:
        """`ready` follows the control plane's roll. Other add-ons may wait for these workers."""
        context, needed_by = self._context, self._plugins.needed_by
        return {
            group.name: NodePool(
                context.name(group.name),
                self._spec,
                self._args(group),
                context.child(
                    providers=[provider],
                    deleted_with=ready,
                    depends_on=[ready, addons[Karpenter.name], *needed_by(group.name)],
                ),
                auto_roll=self._operations.auto_roll,
            )
            for group in self._spec.karpenter_groups
        }

    def _args(self, group: GroupDocument) -> InstanceGroupArgs:
        context, connectivity = self._context, self._connectivity
        subnets = self._spec.subnets_of(group)
        spec, config = with_cluster_defaults(self._spec, group), None
        if group.spec.role == "Bastion":
            script: pulumi.Input[bytes] | None = bastion_user_data(group)
        else:
            takeover = context.takeover
            revised = takeover.revised(group) if takeover else []
            whole = config = self._node_config(group, revised)
            if takeover:
                whole = self._node_config(group, [*revised, *takeover.unrevised(group)])
            script = self._user_data(group, whole)
        # Through the subnets, so that the group waits for the network and its template does not.
        ids = connectivity.network.subnet_ids
        subnet_ids = [after(ids[each.name], self._sweep) for each in subnets]
        renewals = self._data.guarded.renewals(group.spec.role)
        tags = self._operations.machine_tags(group.name, spec, self._key_name, config, renewals)
        if context.rotation and group.spec.role in _SERVERS:
            tags[layout.ROTATION_TAG] = context.rotation
        return {
            **context.owned,
            "group_name": group.name,
            "spec": without_machines(spec) if context.asleep else spec,
            "subnet_ids": subnet_ids,
            "security_group_ids": [connectivity.firewall.group_ids[security_group_of(group)]],
            "instance_profile_arn": self._identities.instance_profile(group),
            "key_name": self._key_name,
            "user_data": script,
            "target_group_arns": self._target_groups(group.spec.role),
            "machine_tags": tags,
            "ipv6": all(subnet.ipv6_cidr for subnet in subnets),
        }

    @property
    def agent(self) -> pulumi.Output[StoredObject]:
        return self._agent

    @property
    def key_name(self) -> pulumi.Input[str] | None:
        return self._key_name

    def _target_groups(self, role: Role) -> Sequence[pulumi.Input[str]]:
        bastion = self._connectivity.bastion
        if role == "Bastion" and bastion:
            return [bastion.target_group_arn]
        return self._connectivity.api.target_group_arns if role in _SERVERS else []

    def _node_config(
        self, group: GroupDocument, more: Sequence[Contributions]
    ) -> pulumi.Output[str]:
        is_server, issuer = group.spec.role in _SERVERS, self._identities.issuer
        keeps_record = is_server and not self._spec.load_balancer
        provisioned = pulumi.Output.all(
            bucket=self._data.store.bucket,
            hosted_zone_id=self._connectivity.hosted_zone_id if keeps_record else None,
            joining_roles=self._joining_roles if is_server else (),
            service_account_issuer=issuer.url if issuer and is_server else None,
            rotation=self._context.rotation or None if is_server else None,
        )
        made = provisioned.apply(
            lambda known: Provisioned(**{**known, "joining_roles": tuple(known["joining_roles"])})
        )
        return pulumi.Output.all(made, self._plugins.contributions(group.name)).apply(
            lambda known: node_config(self._spec, group, *known, *more)
        )

    def _user_data(self, group: GroupDocument, config: pulumi.Output[str]) -> pulumi.Output[bytes]:
        store = self._data.store
        key = layout.config_key(group.spec.role, group.name)
        stored = self._data.put(f"{group.name}-config", key, config.apply(str.encode))
        # A machine needs these to exist when it boots, though its user data does not name them.
        needed = [
            store.log_group,
            *([self._data.stored_keys] if group.spec.role in _SERVERS else []),
        ]
        ca_certificate = self._data.authorities.ca_certificate
        return pulumi.Output.all(store.bucket, self._agent, stored, ca_certificate, *needed).apply(
            lambda known: user_data(self._spec, group, *known[:4])
        )

    def _key_pair(self) -> pulumi.Input[str] | None:
        context, public_key = self._context, self._spec.ssh_public_key
        if public_key is None:
            return context.settings.ssh_key_name or None
        # A new key is a new name, so that the old pair outlives the machines that have it.
        kind, body = public_key.split()[:2]  # another comment is the same key
        digest = hashlib.sha256(body.encode()).hexdigest()[:16]
        title = cut(f"kubernetes.{self._spec.name}-{digest}", 255)
        pair = aws.ec2.KeyPair(
            context.name("ssh-key"),
            key_name=title,
            public_key=f"{kind} {body}",
            tags=owned(context.owned, self._spec.name),
            opts=context.child(delete_before_replace=False),
        )
        return after(title, pair)
