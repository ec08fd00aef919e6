"""The CloudWatch metrics that the alarms watch. CloudWatch draws them from the agents' log."""

from collections.abc import Sequence

from pulumi_kops.ops.access.connection import Connection

QUOTA_TAKEN = "EtcdQuotaTaken"


def namespace(cluster: str) -> str:
    return f"pulumi-kops/{cluster}"[:255]


def snapshots_saved(etcd: str) -> str:
    return f"Etcd{etcd.title()}SnapshotsSaved"


def begin(cluster: Connection, names: Sequence[str]) -> None:
    """Writes a first data point for each, or else a new alarm would fire on the missing data."""
    cluster.aws.cloudwatch.put_metric_data(
        Namespace=namespace(cluster.name),
        MetricData=[{"MetricName": name, "Value": 0} for name in names],
    )
