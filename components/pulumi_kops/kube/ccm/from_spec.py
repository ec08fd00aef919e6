"""The cloud controller that a kOps spec asks for."""

import pulumi

from pulumi_kops import layout
from pulumi_kops.ccm import Aws
from pulumi_kops.ccm.catalogue import PROVIDERS
from pulumi_kops.ccm.values import present
from pulumi_kops.kube.ccm.component import CloudControllerManagerArgs
from pulumi_kops.node.settings import rendering
from pulumi_kops.spec import Spec

# One leader and one standby; a third control plane leaves room for either during a drain.
_MAX_REPLICAS = 2


def has_ccm(spec: Spec) -> bool:
    """Whether the spec's cloud has a cloud controller. The Kubernetes version plays no part."""
    return spec.cluster.spec.cloud_provider in PROVIDERS


def ccm_args(spec: Spec, role_arn: pulumi.Input[str] | None = None) -> CloudControllerManagerArgs:
    """With `role_arn`, the controller assumes that role and not the control plane's."""
    own = spec.cluster.spec.cloud_controller_manager
    control_planes = spec.groups("ControlPlane")
    routes = own.configure_cloud_routes
    args: CloudControllerManagerArgs = {
        "cloud": _cloud(spec, role_arn),
        "kubernetes_version": str(spec.kubernetes_version),
        "image": _image(spec),
        "cluster_name": own.cluster_name or spec.name,
        "routes": spec.pod_network == "kubenet" and not spec.is_ipv6 if routes is None else routes,
        "replicas": _replicas(spec),
        "api_endpoint": f"127.0.0.1:{layout.LOCAL_API_PORT}",
        "flags": _flags(spec),
        "tolerations": [
            {"key": key, "operator": "Exists"}
            for key in sorted({t.key for group in control_planes for t in group.spec.own_taints})
        ],
    }
    if pod_cidr := own.cluster_cidr or spec.pod_cidr:
        args["pod_cidr"] = pod_cidr
    if own.cpu_request is not None:
        args["resources"] = {"requests": {**Aws.requests, "cpu": str(own.cpu_request)}}
    return args


def _cloud(spec: Spec, role_arn: pulumi.Input[str] | None) -> Aws:
    config = spec.cluster.spec.cloud_config
    return Aws(
        role_arn=None if role_arn is None else pulumi.Output.from_input(role_arn),
        region=spec.region,
        cluster_id=spec.name,
        node_ip_families=config.node_ip_families or (["ipv6", "ipv4"] if spec.is_ipv6 else []),
        disable_security_group_ingress=config.disable_security_group_ingress,
        elb_security_group=config.elb_security_group,
        nlb_security_group_mode=config.nlb_security_group_mode,
    )


def _replicas(spec: Spec) -> int:
    if spec.cluster.spec.cloud_controller_manager.leader_election.leader_elect is False:
        return 1
    return min(_MAX_REPLICAS, len(spec.groups("ControlPlane")))


def _image(spec: Spec) -> str:
    version = spec.kubernetes_version
    if spec.cluster.spec.cloud_config.nlb_security_group_mode:
        # Older controllers ignore the mode. kOps, too, runs a newer one on every version.
        version = max(version, version.parse("1.35.0"))
    image = spec.cluster.spec.cloud_controller_manager.image or Aws.image(str(version))
    return spec.cluster.spec.assets.mirrored(image)


def _flags(spec: Spec) -> dict[str, str | int | bool]:
    own = spec.cluster.spec.cloud_controller_manager
    return present(
        {
            "v": own.log_level,
            "controllers": ",".join(own.controllers) or None,
            "allocate-node-cidrs": own.allocate_node_cidrs,
            "cidr-allocator-type": own.cidr_allocator_type,
            "allow-untagged-cloud": own.allow_untagged_cloud,
            "concurrent-node-syncs": own.concurrent_node_syncs,
            "node-status-update-frequency": own.node_status_update_frequency,
            "enable-leader-migration": own.enable_leader_migration,
            **rendering.flags(own.leader_election),
        }
    )
