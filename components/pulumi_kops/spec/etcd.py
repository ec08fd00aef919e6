"""etcd clusters and their members."""

import re
from collections.abc import Sequence
from typing import Annotated, ClassVar, Literal

from pulumi_kops.spec.base import Model
from pulumi_kops.spec.states import (
    UNSUPPORTED,
    Implied,
    NoEffect,
    Retired,
    States,
    When,
    each,
    equals,
    unsupported,
)
from pulumi_kops.spec.values import Count, Duration, Name, Positive, matching
from pulumi_kops.spec.volumes import Disk, VolumeType

S3Url = Annotated[
    str, matching(r"s3://[a-z0-9][a-z0-9.-]+(/\S*)?", "an S3 address", "s3://BUCKET/PREFIX")
]
_NO_MANAGER = NoEffect("etcd runs as a systemd unit here, without etcd-manager")


class EtcdMemberSpec(Model):
    name: Name
    instance_group: str
    """The control-plane group whose machine runs this member."""
    volume_type: VolumeType = "gp3"
    volume_size: Positive = 20
    """In GiB."""
    volume_iops: Count | None = None
    volume_throughput: Count | None = None
    """In MiB/s."""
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


class EtcdBackups(Model):
    backup_store: S3Url | None = None
    """Where snapshots go; by default the cluster's own bucket."""

    states: ClassVar[States] = {"image": _NO_MANAGER}


class EtcdManager(Model):
    backup_interval: Duration = "15m"
    backup_retention_days: Positive = 90

    states: ClassVar[States] = {
        **each("discoveryPollInterval image logLevel", _NO_MANAGER),
        **unsupported("env listenClientHTTPURLs listenMetricsURLs"),
    }


class EtcdClusterSpec(Model):
    name: Literal["main", "events", "cilium", "leases"]
    etcd_members: Sequence[EtcdMemberSpec]
    backups: EtcdBackups = EtcdBackups.empty()
    manager: EtcdManager = EtcdManager.empty()

    states: ClassVar[States] = {
        **each(
            "enableEtcdTLS enableTLSAuth",
            (
                Implied("etcd always uses mutual TLS", when=equals(True)),
                NoEffect("etcd always uses mutual TLS"),
            ),
        ),
        **each("cpuRequest memoryRequest", NoEffect("etcd is not a pod here, so has no requests")),
        "image": NoEffect("etcd is installed from its release archive, not run from an image"),
        "provider": _NO_MANAGER,
        "version": (
            Retired(
                "etcd before 3.5 is no longer maintained",
                "delete the key to take the default",
                when=When("before 3.5", lambda v: bool(re.match(r"v?(2|3\.[0-4])\.", str(v)))),
            ),
            UNSUPPORTED,
        ),
        **unsupported("heartbeatInterval leaderElectionTimeout"),
    }
