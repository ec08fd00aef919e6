"""A whole cluster."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pulumi
import pulumi_kubernetes as k8s

from pulumi_kops.authorities import CertificateAuthorities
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
from pulumi_kops.cluster.adopted import adoption_of
from pulumi_kops.cluster.context import Context
from pulumi_kops.cluster.declared_access import DeclaredAccess
from pulumi_kops.cluster.destroy_lock import Descendants
from pulumi_kops.cluster.given_keys import check_saved
from pulumi_kops.cluster.own_objects import read_own_objects
from pulumi_kops.cluster.quiet import quiet
from pulumi_kops.cluster.session_manager import with_session_manager
from pulumi_kops.component import Component, restored
from pulumi_kops.errors import KopsError
from pulumi_kops.kube.cloud_controller import CloudControllerManager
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
        stages = declared_stages(rotation)
        check_saved(keys, spec, stages)
        preflight.refuse_what_aws_rules_out(self, spec)
        for warning in (*spec.warnings, *extension.warnings):
            pulumi.log.warn(str(warning), resource=self)

        context = Context(self, name, extension, read_own_objects(self, spec), protect_data, keys)
        context = replace(context, stages=stages, takeover=takeover)
        # Imported late, so that it can load while the questions above wait for the providers.
        from pulumi_kops.cluster.assembly import assemble

        self._hosting = assemble(
            self,
            context,
            operations=operations or {},
            alarm_topics=alarm_topics,
            adoption=adoption,
            everything=everything,
            access=access,
        )
        self._issuing = spec.name, self._hosting.identities.issuer

    def for_node_groups(self) -> pulumi.Output[dict[str, Any]]:
        """To export, for a `NodeGroup` in another stack. It holds no secret.

        From then on, the cluster cannot be destroyed while another stack has such a group.
        """
        return self._hosting.published

    @property
    def issuer_url(self) -> pulumi.Output[str]:
        """The issuer of service accounts' tokens. Needs `serviceAccountIssuerDiscovery`."""
        url = applications.issuer_of(*self._issuing).url
        return pulumi.Output.from_input(restored(self, url))

    @property
    def oidc_provider_arn(self) -> pulumi.Output[str]:
        """IAM's identity provider for that issuer. Needs `enableAWSOIDCProvider`."""
        return applications.oidc_provider_of(*self._issuing)


def _extended_if_valid(spec: Spec, plugins: Plugins | None) -> Extension:
    if not isinstance(spec, Spec):
        raise KopsError(f"'spec' must be a Spec, such as load() returns, not {type(spec).__name__}")
    # What the spec was accepted with; only the reading for an offline plan accepts an error.
    accepted = {(each.document, each.path) for each in spec.warnings if each.plannable}
    refuse_errors(p for p in check(spec) if not (p.plannable and (p.document, p.path) in accepted))
    extension = extend(spec, plugins)
    refuse_oversized(extension.spec)
    return extension
