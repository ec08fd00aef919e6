"""What a cluster cannot be rebuilt without: its keys, its bucket and etcd's volumes."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import pulumi

from pulumi_kops import layout, lifecycle
from pulumi_kops.agent.generations import ROTATION
from pulumi_kops.authorities import CertificateAuthorities
from pulumi_kops.aws import lookups, names
from pulumi_kops.aws.bucket_key import declare_key, key_policy
from pulumi_kops.aws.etcd import EtcdCluster
from pulumi_kops.aws.instance_group import InstanceGroup
from pulumi_kops.aws.permissions.policies import Policies
from pulumi_kops.aws.store import ClusterStore, put_object
from pulumi_kops.cluster.context import Context
from pulumi_kops.cluster.given_keys import given_keys
from pulumi_kops.cluster.key_guard import GuardedKeys
from pulumi_kops.cluster.node_pool import NodePool
from pulumi_kops.component import after
from pulumi_kops.node.user_data import StoredObject
from pulumi_kops.spec import EtcdClusterSpec


class Data:
    def __init__(self, context: Context) -> None:
        self._context = context
        spec, protect = context.spec, context.protect_data
        given = given_keys(spec, context.keys)
        stages = {key: str(stage) for key, stage in context.stages.items()}
        self.authorities = CertificateAuthorities(
            context.name("keys"),
            {**given, "protect_data": protect, "rotation": stages},
            context.child(),
        )
        self._key_arn = declare_key(
            context.name("bucket-key"),
            context.owned,
            _key_policy(context),
            context.child(protect=protect or None, delete_before_replace=True),  # see KeyGuard
        )
        # A key leaves the state only through the bucket, or as the published key of tokens.
        self.guarded = GuardedKeys(context, given, self.authorities, self._key_arn)
        self.token_key = after(self.authorities.service_account_public_key, self.guarded.guard)
        self.store = ClusterStore(
            context.name("store"),
            {
                **context.owned,
                "bucket_name": context.bucket_name,
                "protect_data": protect,
                "kms_key_arn": self._key_arn,
            },
            context.child(depends_on=[self.guarded.guard]),
        )
        declared = {ROTATION: context.rotation} if context.rotation else {}
        if context.keys and (inherited := context.keys.files.get(layout.KOPS_ENCRYPTION)):
            declared[layout.KOPS_ENCRYPTION] = inherited
        files = pulumi.Output.all(**self.authorities.stored, **declared)
        keys = files.apply(lambda known: json.dumps(known, sort_keys=True).encode())
        self.stored_keys = self.put("keys", layout.KEYS_KEY, keys, protect=protect)
        self.etcd: dict[str, EtcdCluster] = {
            etcd.name: self._etcd(etcd) for etcd in context.settings.etcd_clusters
        }

    def put(
        self, name: str, key: str, content: pulumi.Input[bytes], *, protect: bool = False
    ) -> pulumi.Output[StoredObject]:
        options = self._context.child(protect=protect or None)
        title = self._context.name(name)
        return put_object(title, self.store.bucket, key, content, self._key_arn, options)

    @property
    def key_arn(self) -> pulumi.Output[str]:
        return self._key_arn

    def await_room(self, handle: pulumi.Output[dict[str, Any]], after: pulumi.Resource) -> None:
        """`after` is the control plane's roll, so that the machines that stay are asked."""
        context = self._context
        sizes: dict[str, dict[str, int]] = {
            etcd.name: {member.name: member.disk.size for member in etcd.etcd_members}
            for etcd in context.settings.etcd_clusters
        }
        options = context.child(depends_on=[after, *self.etcd.values()])
        lifecycle.EtcdRoom(context.name("etcd-room"), handle, sizes, options)

    def clear_out(
        self,
        handle: pulumi.Output[dict[str, Any]],
        groups: Mapping[str, InstanceGroup],
        pools: Mapping[str, NodePool],
        after: Sequence[pulumi.Resource],
    ) -> None:
        """`after` is all else: the rolls free old configs, and a destroy must begin with this."""
        versions = {name: group.launch_template_version for name, group in groups.items()}
        versions |= {name: pool.launch for name, pool in pools.items()}
        lifecycle.BucketUpkeep(
            self._context.name("bucket-upkeep"),
            {"handle": handle, "key_arn": self._key_arn, "template_versions": versions},
            self._context.child(depends_on=after),
        )

    def _etcd(self, etcd: EtcdClusterSpec) -> EtcdCluster:
        context = self._context
        return EtcdCluster(
            context.name(f"etcd-{etcd.name}"),
            {
                **context.owned,
                "spec": etcd,
                "zones": {m.instance_group: context.spec.zone_of(m) for m in etcd.etcd_members},
                "protect_data": context.protect_data,
            },
            context.child(),
        )


def _key_policy(context: Context) -> pulumi.Output[str]:
    spec = context.spec
    iam_roles: dict[str, list[pulumi.Input[str]]] = {}
    for group in spec.groups("ControlPlane", "APIServer", "Node"):
        # Our own role too: its machines run on for a while after a group has left it.
        own = iam_roles.setdefault(group.spec.role, [names.role_name(spec.name, group.spec.role)])
        if profile := group.spec.iam.profile:
            own.append(lookups.profile_role(context.parent, profile))
    return pulumi.Output.all(lookups.account_id(context.parent), iam_roles).apply(
        lambda known: key_policy(Policies.of(spec, known[0], None).scope, known[1])
    )
