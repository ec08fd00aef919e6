"""What every part of a cluster's wiring needs."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pulumi

from pulumi_kops import layout
from pulumi_kops.agent.generations import Stages, as_text, stages_in
from pulumi_kops.aws import lookups
from pulumi_kops.aws.tags import OwnedArgs
from pulumi_kops.component import child_of
from pulumi_kops.ops.saved_keys import SavedKeys
from pulumi_kops.plugins.extension import Extension
from pulumi_kops.spec import ClusterSpec, Spec
from pulumi_kops.spec.addons.manifests import OwnObjects

if TYPE_CHECKING:
    from pulumi_kops.takeover.program import Takeover


@dataclass(frozen=True)
class Context:
    parent: pulumi.Resource
    prefix: str
    extension: Extension
    own: OwnObjects
    protect_data: bool
    keys: SavedKeys | None = None
    asleep: bool = False
    guard: pulumi.Output[pulumi.Resource] | None = None
    """Every child waits for it, so that a refused change alters nothing."""
    stages: Stages = field(default_factory=lambda: stages_in(None))
    takeover: "Takeover | None" = None

    @property
    def rotation(self) -> str:
        """Empty until a key is rotated."""
        return as_text(self.stages)

    @property
    def spec(self) -> Spec:
        return self.extension.spec

    @property
    def settings(self) -> ClusterSpec:
        return self.spec.cluster.spec

    @property
    def owned(self) -> OwnedArgs:
        return {"cluster_name": self.spec.name, "tags": self.settings.cloud_labels}

    @property
    def bucket_name(self) -> pulumi.Output[str]:
        name, region = self.spec.name, self.spec.region
        return lookups.account_id(self.parent).apply(
            lambda id_: layout.bucket_name(name, id_, region)
        )

    @property
    def hosted_zone_id(self) -> pulumi.Input[str] | None:
        if self.spec.api_name is None:
            return None
        private = self.spec.dns_type == "Private"
        return lookups.hosted_zone_id(
            self.parent, self.spec.api_name, self.settings.dns_zone, private=private
        )

    def name(self, role: str) -> str:
        return f"{self.prefix}-{role}"

    def child(self, **options: Any) -> pulumi.ResourceOptions:
        waits = [*options.pop("depends_on", ()), *([self.guard] if self.guard is not None else ())]
        return child_of(self.parent, depends_on=waits, **options)
