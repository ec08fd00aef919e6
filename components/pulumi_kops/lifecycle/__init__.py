"""Dynamic resources that run operations during `pulumi up`.

Stacks store each provider class by its import path: never move or rename one.
"""

# ruff: noqa: E402

from pulumi_kops.collector import collect_rarely_in

collect_rarely_in("pulumi.dynamic")  # the engine's process for these resources, and before the rest

from pulumi_kops.lifecycle.api_ready import ApiReady
from pulumi_kops.lifecycle.etcd_room import EtcdRoom
from pulumi_kops.lifecycle.guard import ChangeGuard
from pulumi_kops.lifecycle.handle import account_handle, cluster_handle
from pulumi_kops.lifecycle.issuer_ready import IssuerReady
from pulumi_kops.lifecycle.key_guard import KeyGuard
from pulumi_kops.lifecycle.metrics import MetricsStart
from pulumi_kops.lifecycle.objects_applied import ObjectsApplied
from pulumi_kops.lifecycle.rolls import ControlPlaneRoll, WorkerRoll
from pulumi_kops.lifecycle.sweep import Sweep
from pulumi_kops.lifecycle.tags import RunningTags
from pulumi_kops.lifecycle.upkeep import BucketUpkeep

__all__ = [
    "ApiReady",
    "BucketUpkeep",
    "ChangeGuard",
    "ControlPlaneRoll",
    "EtcdRoom",
    "IssuerReady",
    "KeyGuard",
    "MetricsStart",
    "ObjectsApplied",
    "RunningTags",
    "Sweep",
    "WorkerRoll",
    "account_handle",
    "cluster_handle",
]
