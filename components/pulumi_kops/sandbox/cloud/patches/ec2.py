"""Launch templates and instances."""

from typing import Any

from moto.ec2.models.launch_templates import LaunchTemplate, LaunchTemplateBackend
from moto.ec2.utils import parse_user_data

from pulumi_kops.sandbox.cloud.patches import Method, around


@around(LaunchTemplateBackend, "create_launch_template")
def _keep_own_tags_out_of_template_data(
    self: Any, original: Method, name: str, description: str, data: Any, tags: Any
) -> Any:
    specifications = data.pop("TagSpecifications", [])
    if kept := [spec for spec in specifications if spec["ResourceType"] != "launch-template"]:
        data["TagSpecifications"] = kept
    return original(self, name, description, data, tags)


@around(LaunchTemplate, "create_version")
def _parse_user_data_of_new_versions(self: Any, original: Method, data: Any, *args: Any) -> Any:
    if isinstance(data.get("UserData"), str | bytes):
        data["UserData"] = parse_user_data(data["UserData"])
    return original(self, data, *args)
