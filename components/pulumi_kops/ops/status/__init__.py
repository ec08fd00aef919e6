"""The state of a living cluster, as typed data."""

from pulumi_kops.ops.status.gather import cluster_status, observe
from pulumi_kops.ops.status.model import ClusterStatus

__all__ = ["ClusterStatus", "cluster_status", "observe"]
