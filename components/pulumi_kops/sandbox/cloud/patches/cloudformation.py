"""Managed policies, which moto's CloudFormation creates but neither changes nor deletes."""

from typing import Any

from moto.iam.models import ManagedPolicy

from pulumi_kops.sandbox.cloud.patches import define


@define(ManagedPolicy, "delete")
def _delete(self: Any, _account_id: str, _region: str) -> None:
    iam = self.backend
    for holder in (*iam.roles.values(), *iam.groups.values(), *iam.users.values()):
        if self.arn in holder.managed_policies:
            self.detach_from(holder)
    iam.managed_policies.pop(self.arn, None)


@define(ManagedPolicy, "update_from_cloudformation_json")
def _update(original_resource: Any, new_resource_name: str, **given: Any) -> ManagedPolicy:
    original_resource.delete(given["account_id"], given["region_name"])
    return ManagedPolicy.create_from_cloudformation_json(original_resource.name, **given)
