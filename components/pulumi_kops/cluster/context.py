"""What every part of a cluster's wiring needs."""

from dataclasses import dataclass
from typing import Any

import pulumi

from pulumi_kops.aws.tags import OwnedArgs
from pulumi_kops.component import child_of
from pulumi_kops.spec import ClusterSpec, Spec


@dataclass(frozen=True)
class Context:
    parent: pulumi.Resource
    prefix: str
    spec: Spec
    protect_data: bool
    guard: pulumi.Resource | None = None
    """Every child waits for it, so that a refused change alters nothing."""

    @property
    def settings(self) -> ClusterSpec:
        return self.spec.cluster.spec

    @property
    def owned(self) -> OwnedArgs:
        return {"cluster_name": self.spec.name, "tags": self.settings.cloud_labels}

    def name(self, role: str) -> str:
        return f"{self.prefix}-{role}"

    def child(self, **options: Any) -> pulumi.ResourceOptions:
        waits = [*options.pop("depends_on", ()), *([self.guard] if self.guard else ())]
        return child_of(self.parent, depends_on=waits, **options)
