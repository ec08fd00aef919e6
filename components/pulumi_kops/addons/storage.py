"""EBS volumes and their snapshots."""

from dataclasses import replace

from pulumi_kops.addons.model import Addon, Json
from pulumi_kops.addons.target import (
    CONTROL_PLANE_LABEL,
    ONE_AT_A_TIME,
    Target,
    charted,
    flags,
    node_affinity,
    variables,
)
from pulumi_kops.spec.values import amount

_SIDECARS = {
    "attacher": "csi-attacher",
    "livenessProbe": "livenessprobe",
    "nodeDriverRegistrar": "csi-node-driver-registrar",
    "provisioner": "csi-provisioner",
    "resizer": "csi-resizer",
    "snapshotter": "csi-snapshotter",
}
_API_CLIENTS = ("attacher", "provisioner", "resizer", "snapshotter")
# These have kOps' names, which users' claims may hold. Their parameters can never change.
_STORAGE_CLASS = {
    "apiVersion": "storage.k8s.io/v1",
    "kind": "StorageClass",
    "metadata": {
        "name": "kops-csi-1-21",
        "annotations": {"storageclass.kubernetes.io/is-default-class": "true"},
    },
    "provisioner": "ebs.csi.aws.com",
    "allowVolumeExpansion": True,
    "volumeBindingMode": "WaitForFirstConsumer",
    "parameters": {"type": "gp3", "encrypted": "true"},
}
_SNAPSHOT_CLASS = {
    "name": "csi-aws-vsc",
    "annotations": {"snapshot.storage.kubernetes.io/is-default-class": "true"},
    "deletionPolicy": "Delete",
}


def storage_class(target: Target) -> Addon | None:
    wanted = target.settings.cloud_config.manage_storage_classes
    return Addon("storage-class", objects=[_STORAGE_CLASS]) if wanted else None


def ebs_csi_driver(target: Target) -> Addon | None:
    own, snapshots = (
        target.settings.cloud_config.aws_ebs_csi_driver,
        target.settings.snapshot_controller,
    )
    access = target.access("ebs-csi-controller-sa")
    if not own.managed:
        return None
    environment = access.environment
    values = {
        "image": target.image("public.ecr.aws/ebs-csi-driver/aws-ebs-csi-driver", tag=own.version),
        "sidecars": _sidecars(target),
        "controller": {
            "region": environment.pop("AWS_REGION"),
            "env": variables(environment),
            "volumes": access.volumes,
            "volumeMounts": access.mounts,
            "nodeSelector": access.node_selector,
            "tolerations": target.tolerations,
            "replicaCount": target.replicas,
            "updateStrategy": ONE_AT_A_TIME,
            "podAnnotations": own.pod_annotations,
            "k8sTagClusterId": target.spec.name,
            "extraVolumeTags": target.listable_tags,
        },
        "node": {
            "hostNetwork": own.host_network,
            "metadataSources": None if own.host_network else "kubernetes",
            "volumeAttachLimit": own.volume_attach_limit,
            "podAnnotations": own.pod_annotations,
            "kubeletPath": target.settings.kubelet.root_dir,
            "enableWindows": False,
            # Both have their health port at 9808.
            "affinity": node_affinity(CONTROL_PLANE_LABEL, "DoesNotExist")
            if own.host_network and access.host_network
            else None,
        },
        "volumeSnapshotClasses": [_SNAPSHOT_CLASS] if snapshots.install_default_class else None,
        "helmTester": {"enabled": False},
    }
    patches = access.host_network_patch("ebs-csi-controller")
    addon = charted("aws-ebs-csi-driver", values, pod_patches=patches)
    return replace(addon, after=["snapshot-controller"])


def _sidecars(target: Target) -> Json:
    own = target.settings.cloud_config.aws_ebs_csi_driver
    sidecars: Json = {
        name: {"image": target.image(f"public.ecr.aws/csi-components/{image}")}
        for name, image in _SIDECARS.items()
    }
    qps = own.kube_api_qps and f"{amount(own.kube_api_qps):f}"
    for name in _API_CLIENTS:
        limits = {"kube-api-qps": qps, "kube-api-burst": own.kube_api_burst}
        sidecars[name]["additionalArgs"] = flags(limits) or None
    sidecars["snapshotter"]["forceEnable"] = target.settings.snapshot_controller.enabled
    return sidecars


def snapshot_controller(target: Target) -> Addon | None:
    if not target.settings.snapshot_controller.enabled:
        return None
    controller = {
        "image": target.image("registry.k8s.io/sig-storage/snapshot-controller"),
        "replicaCount": target.replicas,
        "tolerations": target.tolerations,
        "priorityClassName": "system-cluster-critical",
    }
    return charted("snapshot-controller", {"controller": controller})
