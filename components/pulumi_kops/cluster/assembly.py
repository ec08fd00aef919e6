"""Declares the parts of a cluster whose spec has passed every check, each after what it needs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pulumi
import pulumi_kubernetes as k8s

from pulumi_kops.agent.generations import TOKENS
from pulumi_kops.authorities import CA_HOURS, administrator
from pulumi_kops.cluster import applications
from pulumi_kops.cluster.addons import Addons
from pulumi_kops.cluster.alarms import check_topics, declare_alarms
from pulumi_kops.cluster.connectivity import Connectivity
from pulumi_kops.cluster.context import Context
from pulumi_kops.cluster.data import Data
from pulumi_kops.cluster.declared_access import DeclaredAccess
from pulumi_kops.cluster.destroy_lock import Descendants, DestroyLock
from pulumi_kops.cluster.hosting import Hosting
from pulumi_kops.cluster.identities import Identities
from pulumi_kops.cluster.live_objects import LiveObjects
from pulumi_kops.cluster.machines import Machines
from pulumi_kops.cluster.operations import Operations
from pulumi_kops.cluster.plugins import PluginResources
from pulumi_kops.cluster.settings import Settings
from pulumi_kops.cluster.sleep import provider_settings
from pulumi_kops.cluster.tagging import tag_what_runs
from pulumi_kops.ops.access.kubeconfig import render_kubeconfig
from pulumi_kops.ops.intent import OperationsArgs
from pulumi_kops.sdk.engine import send_what_is_declared

if TYPE_CHECKING:
    from pulumi_kops.adoption.program import Adoption
    from pulumi_kops.cluster.component import Cluster


def assemble(
    cluster: "Cluster",
    context: Context,
    *,
    operations: OperationsArgs,
    alarm_topics: Sequence[pulumi.Input[str]],
    adoption: "Adoption | None",
    everything: Descendants,
    access: DeclaredAccess,
) -> Hosting:
    """Gives `cluster` its attributes and its outputs."""
    spec, takeover = context.spec, context.takeover
    check_topics(alarm_topics, spec.region)
    steps = Operations(context, operations)
    context = replace(context, guard=steps.guard, asleep=steps.asleep)
    Settings(context)
    connectivity = Connectivity(context)
    data = Data(context)
    send_what_is_declared()  # the guard has answered by now, so the engine can start on these
    identities = Identities(context, connectivity.hosted_zone_id, data.token_key)
    added = PluginResources(context, connectivity, identities, data)
    machines = Machines(context, connectivity, identities, data, steps, added)
    cluster.network, cluster.firewall = connectivity.network, connectivity.firewall
    cluster.api, cluster.bastion = connectivity.api, connectivity.bastion
    cluster.authorities, cluster.store, cluster.etcd = data.authorities, data.store, data.etcd
    cluster.roles = identities.roles
    cluster.service_account_roles = identities.service_account_roles

    # AWS must find a new key of tokens before any machine has it.
    published = [identities.issuer] if identities.issuer and context.stages[TOKENS].step else []
    first = [*cluster.etcd.values(), *published]
    servers = machines.declare("ControlPlane", "APIServer", depends_on=first)
    record, live = steps.record(connectivity, data), LiveObjects(context, data.store.bucket)
    servers_rolled = steps.roll_servers(servers, after=[record, *live.stored])
    data.await_room(steps.handle, after=servers_rolled)
    workers = machines.declare("Node", depends_on=[servers_rolled])
    workers |= machines.declare("Bastion")
    cluster.instance_groups = servers | workers
    ready = steps.api_ready(servers_rolled)
    live.await_applied(steps.handle, ready)
    if not (takeover and takeover.is_moving):  # etcd-manager's backups would not count
        declare_alarms(context, alarm_topics, data.store.log_group, steps.handle, ready)

    send_what_is_declared()
    _connect(cluster, context, ready.endpoint)
    addons = Addons(
        context,
        connectivity,
        identities,
        groups=cluster.instance_groups,
        provider=cluster.kubernetes_provider,
        handle=steps.handle,
        ready=ready,
    )
    cluster.addons = addons.installed
    if addons.cloud_controller:
        cluster.cloud_controller = addons.cloud_controller
    pools = machines.declare_node_pools(cluster.addons, cluster.kubernetes_provider, ready)
    in_cluster = context.child(
        providers=[cluster.kubernetes_provider],
        deleted_with=ready,
        depends_on=[*cluster.addons.values()],
    )
    cluster.kubernetes_provider = applications.provider_for_applications(
        spec, cluster.kubernetes_provider, everything
    )
    installed = added.finish(cluster.instance_groups, in_cluster)
    cluster.plugin_outputs = added.outputs
    rolled = steps.roll_workers(
        {**workers, **pools},
        after=[ready, *addons.first, *cluster.addons.values(), *installed],
    )
    identities.hand_over(data, rolled=rolled)
    tag_what_runs(context, steps.handle, spec.groups(), cluster.instance_groups, after=rolled)
    tolerated = operations.get("tolerated", ())
    of_kops = takeover.tolerated if takeover else ()
    access.record(context, data.store.bucket, [*tolerated, *of_kops])
    data.clear_out(steps.handle, cluster.instance_groups, pools, after=[*everything])
    if adoption:
        adoption.finish(context.prefix, steps.handle, data.store.bucket, everything)
    DestroyLock(context, everything)
    cluster.register_outputs(
        {"handle": steps.handle, "endpoint": cluster.endpoint, "kubeconfig": cluster.kubeconfig}
    )
    parts = (context, connectivity, identities, data, machines)
    return Hosting(*parts, servers_rolled, ready, rolled, everything)


def _connect(cluster: "Cluster", context: Context, endpoint: pulumi.Output[str]) -> None:
    authorities = cluster.authorities

    def kubeconfig(certificate: pulumi.Output[str], key: pulumi.Output[str]) -> Any:
        parts = pulumi.Output.all(
            cluster=context.spec.name,
            endpoint=endpoint,
            ca_certificate=authorities.ca_certificate,
            client_certificate=certificate,
            client_key=key,
        )
        return pulumi.Output.secret(parts.apply(lambda all_: render_kubeconfig(**all_)))

    cluster.endpoint = endpoint
    cluster.kubeconfig = kubeconfig(authorities.admin_certificate, authorities.admin_key)
    # A refresh uses these before the program could renew them. They never leave the state,
    # which has the CA's key too.
    lasting = administrator(context.name("provider"), authorities, CA_HOURS, context.child())
    cluster.kubernetes_provider = k8s.Provider(
        context.name("kubernetes"),
        **provider_settings(context, kubeconfig(*lasting)),
        # Without it, a kubeconfig that is unknown in a preview would replace every object.
        cluster_identifier=context.spec.name,
        enable_config_map_mutable=True,  # else an edited one is deleted under its pods
        opts=context.child(),
    )
