"""A whole cluster."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pulumi
import pulumi_kubernetes as k8s

from pulumi_kops.agent.generations import TOKENS
from pulumi_kops.authorities import CA_HOURS, CertificateAuthorities, administrator
from pulumi_kops.aws.api_access import ApiAccess
from pulumi_kops.aws.bastion_access import BastionAccess
from pulumi_kops.aws.etcd import EtcdCluster
from pulumi_kops.aws.firewall import Firewall
from pulumi_kops.aws.instance_group import InstanceGroup
from pulumi_kops.aws.limits import refuse_oversized
from pulumi_kops.aws.network import Network
from pulumi_kops.aws.role import InstanceRole, ServiceAccountRole
from pulumi_kops.aws.store import ClusterStore
from pulumi_kops.cluster import applications, preflight
from pulumi_kops.cluster.addons import Addons
from pulumi_kops.cluster.adopted import adoption_of
from pulumi_kops.cluster.alarms import check_topics, declare_alarms
from pulumi_kops.cluster.connectivity import Connectivity
from pulumi_kops.cluster.context import Context
from pulumi_kops.cluster.data import Data
from pulumi_kops.cluster.declared_access import DeclaredAccess
from pulumi_kops.cluster.destroy_lock import Descendants, DestroyLock
from pulumi_kops.cluster.given_keys import check_saved
from pulumi_kops.cluster.hosting import Hosting
from pulumi_kops.cluster.identities import Identities
from pulumi_kops.cluster.live_objects import LiveObjects
from pulumi_kops.cluster.machines import Machines
from pulumi_kops.cluster.operations import Operations
from pulumi_kops.cluster.own_objects import read_own_objects
from pulumi_kops.cluster.plugins import PluginResources
from pulumi_kops.cluster.quiet import quiet
from pulumi_kops.cluster.session_manager import with_session_manager
from pulumi_kops.cluster.settings import Settings
from pulumi_kops.cluster.sleep import provider_settings
from pulumi_kops.cluster.tagging import tag_what_runs
from pulumi_kops.component import Component, restored
from pulumi_kops.errors import KopsError
from pulumi_kops.kube.cloud_controller import CloudControllerManager
from pulumi_kops.ops.access.kubeconfig import render_kubeconfig
from pulumi_kops.ops.intent import OperationsArgs
from pulumi_kops.ops.rotation.declared import declared_stages
from pulumi_kops.ops.saved_keys import SavedKeys
from pulumi_kops.plugins import Plugins
from pulumi_kops.plugins.extension import Extension, extend
from pulumi_kops.spec import Spec, check
from pulumi_kops.spec.problems import refuse_errors


class Cluster(Component):
    """A Kubernetes cluster on AWS, as its kOps spec describes it.

    With `protect_data`, Pulumi refuses to delete or replace etcd's volumes, the keys and the
    bucket with its backups. To destroy a cluster, turn it off and run `pulumi up` first.

    `alarm_topics` are the ARNs of the SNS topics that hear when backups stop or etcd fills up.
    `session_manager` gives the machines' roles what a shell through Systems Manager needs.
    `keys` are those of a lost cluster, from `load_keys`, so that its snapshots can be restored.
    `rotation` has the stage of each key that is or was rotated, such as `{"all": "trust 2"}`.
    """

    kubeconfig: pulumi.Output[str]
    """Secret. Known once the API answers."""
    kubernetes_provider: k8s.Provider
    """What uses it starts after the add-ons, unless the program must bring the pod network."""
    endpoint: pulumi.Output[str]

    network: Network
    firewall: Firewall
    api: ApiAccess
    bastion: BastionAccess | None
    roles: dict[str, InstanceRole]
    """By the spec's role: `ControlPlane`, `APIServer`, `Node` or `Bastion`."""
    service_account_roles: dict[tuple[str, str], ServiceAccountRole]
    """Those that follow from the spec, by namespace and service account."""
    authorities: CertificateAuthorities
    store: ClusterStore
    etcd: dict[str, EtcdCluster]
    instance_groups: dict[str, InstanceGroup]
    """Not Karpenter's, which have no Auto Scaling group."""
    cloud_controller: CloudControllerManager
    """Unset while a cluster that has come from kOps keeps that one's."""
    plugin_outputs: dict[str, dict[str, pulumi.Output[Mapping[str, str]]]]
    """The outputs of the plugins' CloudFormation stacks, by plugin and stack."""
    addons: Mapping[str, pulumi.ComponentResource]
    """By name, for `depends_on`."""

    def __init__(
        self,
        name: str,
        spec: Spec,
        opts: pulumi.ResourceOptions | None = None,
        *,
        protect_data: bool = True,
        operations: OperationsArgs | None = None,
        plugins: Plugins | None = None,
        session_manager: bool = False,
        alarm_topics: Sequence[pulumi.Input[str]] = (),
        keys: SavedKeys | None = None,
        rotation: Mapping[str, str] | None = None,
    ) -> None:
        spec = with_session_manager(spec, session_manager)
        extension = _extended_if_valid(spec, plugins)
        everything, access = Descendants(), DeclaredAccess()
        noting = pulumi.ResourceOptions(transformations=[everything, access.note, quiet])
        super().__init__("Cluster", name, pulumi.ResourceOptions.merge(opts, noting))
        preflight.refuse_other_region(self, spec)
        if (completed := preflight.with_existing_subnets(self, spec)) is not spec:
            extension = _extended_if_valid(completed, plugins)
        spec = extension.spec
        adoption, takeover = adoption_of(self, extension)
        if adoption:
            keys = keys or adoption.keys
        check_topics(alarm_topics, spec.region)
        stages = declared_stages(rotation)
        check_saved(keys, spec, stages)
        preflight.refuse_what_aws_rules_out(self, spec)
        for warning in (*spec.warnings, *extension.warnings):
            pulumi.log.warn(str(warning), resource=self)

        context = Context(self, name, extension, read_own_objects(self, spec), protect_data, keys)
        context = replace(context, stages=stages, takeover=takeover)
        steps = Operations(context, operations or {})
        context = replace(context, guard=steps.guard, asleep=steps.asleep)
        Settings(context)
        connectivity = Connectivity(context)
        data = Data(context)
        identities = Identities(context, connectivity.hosted_zone_id, data.token_key)
        added = PluginResources(context, extension, connectivity, identities, data)
        machines = Machines(context, connectivity, identities, data, steps, added)
        self.network, self.firewall = connectivity.network, connectivity.firewall
        self.api, self.bastion = connectivity.api, connectivity.bastion
        self.authorities, self.store, self.etcd = data.authorities, data.store, data.etcd
        self.roles, self.service_account_roles = identities.roles, identities.service_account_roles
        self._spec_name, self._issuer = spec.name, identities.issuer

        # AWS must find a new key of tokens before any machine has it.
        published = [self._issuer] if self._issuer and stages[TOKENS].step else []
        first = [*self.etcd.values(), *published]
        servers = machines.declare("ControlPlane", "APIServer", depends_on=first)
        record, live = steps.record(connectivity, data), LiveObjects(context, data.store.bucket)
        servers_rolled = steps.roll_servers(servers, after=[record, *live.stored])
        data.await_room(steps.handle, after=servers_rolled)
        workers = machines.declare("Node", depends_on=[servers_rolled])
        workers |= machines.declare("Bastion")
        self.instance_groups = servers | workers
        ready = steps.api_ready(servers_rolled)
        live.await_applied(steps.handle, ready)
        if not (takeover and takeover.is_moving):  # etcd-manager's backups would not count
            declare_alarms(context, alarm_topics, data.store.log_group, steps.handle, ready)

        self._connect(context, ready.endpoint)
        addons = Addons(
            context,
            connectivity,
            identities,
            groups=self.instance_groups,
            provider=self.kubernetes_provider,
            handle=steps.handle,
            ready=ready,
        )
        self.addons = addons.installed
        if addons.cloud_controller:
            self.cloud_controller = addons.cloud_controller
        pools = machines.declare_node_pools(self.addons, self.kubernetes_provider, ready)
        in_cluster = context.child(
            providers=[self.kubernetes_provider],
            deleted_with=ready,
            depends_on=[*self.addons.values()],
        )
        self.kubernetes_provider = applications.provider_for_applications(
            spec, self.kubernetes_provider, everything
        )
        installed = added.finish(self.instance_groups, in_cluster)
        self.plugin_outputs = added.outputs
        rolled = steps.roll_workers(
            {**workers, **pools},
            after=[ready, *addons.first, *self.addons.values(), *installed],
        )
        identities.hand_over(data, rolled=rolled)
        tag_what_runs(context, steps.handle, spec.groups(), self.instance_groups, after=rolled)
        tolerated = (operations or {}).get("tolerated", ())
        of_kops = takeover.tolerated if takeover else ()
        access.record(context, data.store.bucket, [*tolerated, *of_kops])
        data.clear_out(steps.handle, self.instance_groups, pools, after=[*everything])
        if adoption:
            adoption.finish(name, steps.handle, data.store.bucket, everything)
        DestroyLock(context, everything)
        self.register_outputs(
            {"handle": steps.handle, "endpoint": self.endpoint, "kubeconfig": self.kubeconfig}
        )
        parts = (context, connectivity, identities, data, machines)
        self._hosting = Hosting(*parts, servers_rolled, ready, rolled, everything)

    def for_node_groups(self) -> pulumi.Output[dict[str, Any]]:
        """To export, for a `NodeGroup` in another stack. It holds no secret.

        From then on, the cluster cannot be destroyed while another stack has such a group.
        """
        return self._hosting.published

    @property
    def issuer_url(self) -> pulumi.Output[str]:
        """The issuer of service accounts' tokens. Needs `serviceAccountIssuerDiscovery`."""
        url = applications.issuer_of(self._spec_name, self._issuer).url
        return pulumi.Output.from_input(restored(self, url))

    @property
    def oidc_provider_arn(self) -> pulumi.Output[str]:
        """IAM's identity provider for that issuer. Needs `enableAWSOIDCProvider`."""
        return applications.oidc_provider_of(self._spec_name, self._issuer)

    def _connect(self, context: Context, endpoint: pulumi.Output[str]) -> None:
        authorities = self.authorities

        def kubeconfig(certificate: pulumi.Output[str], key: pulumi.Output[str]) -> Any:
            parts = pulumi.Output.all(
                cluster=context.spec.name,
                endpoint=endpoint,
                ca_certificate=authorities.ca_certificate,
                client_certificate=certificate,
                client_key=key,
            )
            return pulumi.Output.secret(parts.apply(lambda all_: render_kubeconfig(**all_)))

        self.endpoint = endpoint
        self.kubeconfig = kubeconfig(authorities.admin_certificate, authorities.admin_key)
        # A refresh uses these before the program could renew them. They never leave the state,
        # which has the CA's key too.
        lasting = administrator(context.name("provider"), authorities, CA_HOURS, context.child())
        self.kubernetes_provider = k8s.Provider(
            context.name("kubernetes"),
            **provider_settings(context, kubeconfig(*lasting)),
            # Without it, a kubeconfig that is unknown in a preview would replace every object.
            cluster_identifier=context.spec.name,
            enable_config_map_mutable=True,  # else an edited one is deleted under its pods
            opts=context.child(),
        )


def _extended_if_valid(spec: Spec, plugins: Plugins | None) -> Extension:
    if not isinstance(spec, Spec):
        raise KopsError(f"'spec' must be a Spec, such as load() returns, not {type(spec).__name__}")
    # What the spec was accepted with; only the reading for an offline plan accepts an error.
    accepted = {(each.document, each.path) for each in spec.warnings if each.plannable}
    refuse_errors(p for p in check(spec) if not (p.plannable and (p.document, p.path) in accepted))
    extension = extend(spec, plugins)
    refuse_oversized(extension.spec)
    return extension
