"""Instance profiles."""

from typing import Any

from moto.core.responses import ActionResult
from moto.iam.responses import IamResponse

from pulumi_kops.sandbox.cloud.patches import define


@define(IamResponse, "list_instance_profile_tags")
def _list_instance_profile_tags(self: Any) -> ActionResult:
    profile = self.backend.get_instance_profile(self._get_param("InstanceProfileName"))
    return ActionResult({"Tags": profile.tags, "IsTruncated": False})
