"""etcd clusters and their members."""

from collections.abc import Sequence
from typing import Literal

from pulumi_kops.spec.base import Model
from pulumi_kops.spec.volumes import Disk, VolumeType


class EtcdMemberSpec(Model):
    name: str
    instance_group: str
    volume_type: VolumeType = "gp3"
    volume_size: int = 20
    volume_iops: int | None = None
    volume_throughput: int | None = None
    encrypted_volume: bool = True
    kms_key_id: str | None = None

    @property
    def disk(self) -> Disk:
        return Disk.of(
            self.volume_type,
            self.volume_size,
            self.volume_iops,
            self.volume_throughput,
            encrypted=self.encrypted_volume,
            key=self.kms_key_id,
        )


class EtcdClusterSpec(Model):
    name: Literal["main", "events", "cilium", "leases"]
    etcd_members: Sequence[EtcdMemberSpec]
