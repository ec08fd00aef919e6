"""Dynamic resources that run operations during `pulumi up`.

Stacks store each provider class by its import path: never move or rename one.
"""

from pulumi_kops.lifecycle.api_ready import ApiReady
from pulumi_kops.lifecycle.handle import cluster_handle

__all__ = ["ApiReady", "cluster_handle"]
