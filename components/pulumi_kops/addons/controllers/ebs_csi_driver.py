"""EBS volumes."""

from collections.abc import Iterator

from pulumi_kops import layout
from pulumi_kops.addons.controller import ONE_AT_A_TIME, ClusterController
from pulumi_kops.addons.model import Chart
from pulumi_kops.addons.permissions import TAG_NEW_IN_EC2
from pulumi_kops.iam import Scope, Statement, allow, volume_keys
from pulumi_kops.kube_objects import CONTROL_PLANE_LABEL, Json, arguments, node_affinity, variables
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
_MADE_BY_THE_DRIVER = {"aws:ResourceTag/ebs.csi.aws.com/cluster": "true"}
# It learns a type's most IOPS from a dry run's error. If that is denied, gp3 ends at 16,000.
_DRY_RUN = {
    "StringEquals": {"aws:RequestTag/CSIVolumeName": "IopsLimitDryRun"},
    "ForAllValues:StringEquals": {"aws:TagKeys": "CSIVolumeName"},
}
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


class StorageClass(ClusterController):
    name = "storage-class"

    def is_wanted(self) -> bool:
        return self.settings.cloud_config.manage_storage_classes

    def objects(self) -> list[Json]:
        return [_STORAGE_CLASS]


class EbsCsiDriver(ClusterController):
    name = "aws-ebs-csi-driver"
    chart = Chart(name, "2.63.1", "https://kubernetes-sigs.github.io/aws-ebs-csi-driver")
    account, patched_deployment = "ebs-csi-controller-sa", "ebs-csi-controller"
    after = ("snapshot-controller",)
    takes_tags_in_a_flag = True

    def is_installed(self) -> bool:
        return self.settings.cloud_config.aws_ebs_csi_driver.managed

    def permissions(self, scope: Scope) -> Iterator[Statement]:
        yield allow(
            "ec2",
            "DescribeAvailabilityZones DescribeInstanceTypes DescribeInstances DescribeSnapshots "
            "DescribeTags DescribeVolumeStatus DescribeVolumes DescribeVolumesModifications",
        )
        # Also volumes that it did not make, as a hand-written PersistentVolume names them.
        etcds = (layout.ETCD_TAG_PREFIX + etcd.name for etcd in self.settings.etcd_clusters)
        not_etcds = {"Null": {f"aws:ResourceTag/{tag}": "true" for tag in etcds}}
        yield allow("ec2", "AttachVolume DetachVolume", condition=scope.tagged | not_etcds)
        creation, changes = "CreateVolume CopyVolumes", "DeleteVolume ModifyVolume"
        if self.settings.snapshot_controller.enabled:
            creation, changes = f"{creation} CreateSnapshot", f"{changes} DeleteSnapshot"
        # Creating is authorised against its source too. The driver's own tag keeps etcd's volumes
        # and their snapshots out of its reach.
        its_own = {"StringEquals": scope.tagged["StringEquals"] | _MADE_BY_THE_DRIVER}
        yield allow("ec2", f"{creation} {changes}", condition=its_own)
        yield allow("ec2", creation, condition=scope.tagging)
        yield TAG_NEW_IN_EC2
        yield allow("ec2", "CreateVolume", scope.any_ec2("volume"), _DRY_RUN)
        yield volume_keys(scope)

    def values(self) -> Json:
        own = self.settings.cloud_config.aws_ebs_csi_driver
        snapshot_class = self.settings.snapshot_controller.install_default_class
        return {
            "image": self.image(f"public.ecr.aws/ebs-csi-driver/{self.name}", tag=own.version),
            "sidecars": self._sidecars(),
            "controller": {
                "region": self.spec.region,
                "env": variables(self.environment(region=False)),
                "volumes": self.token.volumes,
                "volumeMounts": self.token.mounts,
                "nodeSelector": self.node_selector,
                "tolerations": self.tolerations,
                "replicaCount": self.replicas,
                "updateStrategy": ONE_AT_A_TIME,
                "podAnnotations": own.pod_annotations,
                "k8sTagClusterId": self.spec.name,
                "extraVolumeTags": self.listable_tags,
            },
            "node": {
                "hostNetwork": own.host_network,
                "metadataSources": None if own.host_network else "kubernetes",
                "volumeAttachLimit": own.volume_attach_limit,
                "podAnnotations": own.pod_annotations,
                "kubeletPath": self.settings.kubelet.root_dir,
                "enableWindows": False,
                # Both have their health port at 9808.
                "affinity": node_affinity(CONTROL_PLANE_LABEL, operator="DoesNotExist")
                if own.host_network and self.host_network
                else None,
            },
            "volumeSnapshotClasses": [_SNAPSHOT_CLASS] if snapshot_class else None,
            "helmTester": {"enabled": False},
        }

    def _sidecars(self) -> Json:
        own = self.settings.cloud_config.aws_ebs_csi_driver
        sidecars: Json = {
            name: {"image": self.image(f"public.ecr.aws/csi-components/{image}")}
            for name, image in _SIDECARS.items()
        }
        qps = own.kube_api_qps and f"{amount(own.kube_api_qps):f}"
        for name in _API_CLIENTS:
            limits = {"kube-api-qps": qps, "kube-api-burst": own.kube_api_burst}
            sidecars[name]["additionalArgs"] = arguments(limits) or None
        sidecars["snapshotter"]["forceEnable"] = self.settings.snapshot_controller.enabled
        return sidecars
