"""The spec's settings for machines, as contributions."""

from collections.abc import Iterator

from pulumi_kops.node.contributions import Contributions
from pulumi_kops.spec import InstanceGroup, Spec


def contributions(spec: Spec, group: InstanceGroup) -> Iterator[Contributions]:
    """What is laid over the defaults, in order."""
    yield Contributions(file_repository=spec.cluster.spec.assets.file_repository)
