"""Parts of `additionalUserData` that cloud-init would lose without a word."""

from pulumi_kops.spec.group import InstanceGroupSpec
from pulumi_kops.spec.machine.files import SCRIPT, UserData
from pulumi_kops.spec.problems import Problem
from pulumi_kops.spec.rules.registry import Problems, group_rule, repeats

_TEMPLATE = "## template: jinja"
# cloud-init takes a script that starts like one of these for a part of that other type.
_OTHER_TYPES = ("#cloud-", "#include", "#part-handler", _TEMPLATE)


def _why_idle(part: UserData) -> tuple[str, str, str] | None:
    """The key, the reason and the fix."""
    start = part.content.lstrip().lower()
    if part.type == "text/upstart-job":
        return "type", "has no effect: cloud-init no longer knows Upstart", "use hooks"
    if part.type == SCRIPT and not (part.is_script or start.startswith(_OTHER_TYPES)):
        return "content", "a script runs only if it starts with #!", "start it with #!/bin/sh"
    if part.type != SCRIPT and start.startswith(_TEMPLATE):
        return "type", "cloud-init fills in no template of this type", f"write {SCRIPT}"
    return None


@group_rule("additionalUserData", "name", "type", "content")
def user_data_parts_take_effect(group: InstanceGroupSpec) -> Problems:
    parts = group.additional_user_data
    for index, part in enumerate(parts):
        if idle := _why_idle(part):
            key, reason, fix = idle
            yield Problem(f"spec.additionalUserData[{index}].{key}", reason, fix, warning=True)
    # Each script becomes a file of its name, in the folder where `runcmd` becomes one too.
    scripts = [index for index, part in enumerate(parts) if part.is_script]
    for position, name in repeats(["runcmd", *(parts[index].name for index in scripts)]):
        path = f"spec.additionalUserData[{scripts[position - 1]}].name"
        reason = f"cloud-init has another script named {name}, and would run only one"
        yield Problem(path, reason, "rename it", plannable=True)
