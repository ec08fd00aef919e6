"""kubeadm's documents."""

import hashlib
from typing import Any

from pulumi_kops import layout
from pulumi_kops.agent import paths, records
from pulumi_kops.agent.config import Addons, ControlPlane, Document
from pulumi_kops.kube_objects import kube_object
from pulumi_kops.node.contributions import Contributions, Flags, flag_pairs
from pulumi_kops.node.documents import patched, without_nulls
from pulumi_kops.spec import Spec

DEFAULT_IMAGE_REPOSITORY = "registry.k8s.io"

_COMPONENTS = {
    "ControlPlane": ("kube-apiserver", "kube-controller-manager", "kube-scheduler"),
    "APIServer": ("kube-apiserver",),
}


def control_plane(spec: Spec, role: str, given: Contributions) -> ControlPlane | None:
    if role not in _COMPONENTS:
        return None
    components = _COMPONENTS[role]
    patches = {name: patch for name, patch in given.pod_patches.items() if name in components}
    configuration = patched(_cluster_configuration(spec, given), given.cluster_configuration)
    return ControlPlane(configuration, components, patches)


def addons(given: Contributions) -> Addons:
    wanted = tuple(name for name, on in given.kubeadm_addons.items() if on)
    absent = given.kubeadm_addons.keys() - wanted
    patches = tuple(p for p in given.object_patches if p["metadata"]["name"] not in absent)
    if "kube-proxy" in wanted:
        patches = (_restart_on_change(given.kube_proxy_config), *patches)
    return Addons(wanted, given.kube_proxy_config, given.objects, patches)


def _restart_on_change(kube_proxy: Document) -> Document:
    digest = hashlib.sha256(records.dumps(kube_proxy).encode()).hexdigest()
    template = {"metadata": {"annotations": {"pulumi-kops/inputs": digest}}}
    return kube_object("DaemonSet", "kube-proxy", spec={"template": template})


def _cluster_configuration(spec: Spec, given: Contributions) -> Document:
    cluster = spec.cluster.spec
    names = (
        "127.0.0.1",
        layout.internal_api_name(spec.name),
        spec.api_name,
        cluster.master_public_name,
        cluster.master_internal_name,
        *cluster.additional_sans,
    )
    return without_nulls(
        {
            "apiVersion": "kubeadm.k8s.io/v1beta4",
            "kind": "ClusterConfiguration",
            "clusterName": spec.name,
            "kubernetesVersion": f"v{spec.kubernetes_version}",
            "controlPlaneEndpoint": f"127.0.0.1:{layout.LOCAL_API_PORT}",
            "encryptionAlgorithm": "ECDSA-P256",
            "imageRepository": given.image_repository or DEFAULT_IMAGE_REPOSITORY,
            "networking": {
                "dnsDomain": cluster.cluster_dns_domain,
                "podSubnet": spec.pod_cidr,
                "serviceSubnet": spec.service_cidr,
            },
            "etcd": {
                "external": {
                    "endpoints": [f"https://127.0.0.1:{layout.ETCD_PORTS['main'][0]}"],
                    "caFile": paths.ETCD_CA,
                    "certFile": paths.ETCD_CLIENT,
                    "keyFile": paths.ETCD_CLIENT,
                }
            },
            "apiServer": _component("kube-apiserver", given.api_server_flags, given)
            | {"certSANs": sorted({name.lower() for name in names if name})},
            "controllerManager": _component(
                "kube-controller-manager", given.controller_manager_flags, given
            ),
            "scheduler": _component("kube-scheduler", given.scheduler_flags, given),
        }
    )


def _component(name: str, flags: Flags, given: Contributions) -> dict[str, Any]:
    volumes = {
        (each.mount_path or each.path): each for each in given.host_paths if each.component == name
    }
    return {
        "extraArgs": [{"name": flag, "value": value} for flag, value in flag_pairs(flags)],
        "extraEnvs": [{"name": k, "value": v} for k, v in sorted(given.environment.items())],
        "extraVolumes": [
            {
                "name": f"host-{hashlib.sha256(mount_path.encode()).hexdigest()[:10]}",
                "hostPath": each.path,
                "mountPath": mount_path,
                "pathType": each.type,
                "readOnly": each.read_only,
            }
            for mount_path, each in sorted(volumes.items())
        ],
    }
