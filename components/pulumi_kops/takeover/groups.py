"""The inputs by which an instance group launches kOps' machines, or ours beside them."""

from collections.abc import Collection, Mapping
from typing import Any

from pulumi_kops import layout
from pulumi_kops.aws import purchasing
from pulumi_kops.spec import Spec
from pulumi_kops.takeover.addons import TERMINATION_HANDLER
from pulumi_kops.takeover.legacy import Legacy
from pulumi_kops.takeover.machines import OWN_NODE_LABEL
from pulumi_kops.takeover.stages import Stage

Inputs = Mapping[str, Any]

# kops-controller goes to the nodes with this label, and needs files that only kOps' machines have.
_HOSTS_KOPS_CONTROLLER = layout.NODE_LABEL_TAG_PREFIX + "kops.k8s.io/kops-controller-pki"


def of_scaling_group(
    given: Inputs, spec: Spec, legacy: Legacy, stage: Stage, kept: Collection[str]
) -> dict[str, Any]:
    tags = list(given["tags"])
    keys = {each["key"]: each["value"] for each in tags}
    if (name := keys[layout.GROUP_TAG]) not in spec.groups_by_name:  # a NodeGroup
        return {}
    if TERMINATION_HANDLER in kept and legacy.handler_tag not in (None, *keys):
        tags.append({"key": legacy.handler_tag, "value": "", "propagate_at_launch": True})
    if stage.is_last or name not in legacy.templates:  # the guard refuses a new group until then
        return {"tags": tags}
    if stage.has_moved(name):
        return {"tags": [each for each in tags if each["key"] != _HOSTS_KOPS_CONTROLLER]}
    kops, own = legacy.templates[name], legacy.leftovers.target_groups
    mixed = purchasing.mixed_instances_policy(spec.group(name).spec, kops.id, kops.version)
    return {
        "tags": tags,
        "launch_template": None if mixed else {"id": kops.id, "version": kops.version},
        "mixed_instances_policy": mixed,
        "target_group_arns": [*given["target_group_arns"], *(own if name in legacy.seats else ())],
    }


def of_launch_template(given: Inputs) -> dict[str, Any]:
    """While the cluster moves. A label in a tag is no part of a machine's revision."""
    machine, *others = given["tag_specifications"]
    tags = {key: value for key, value in machine["tags"].items() if key != _HOSTS_KOPS_CONTROLLER}
    tags[layout.NODE_LABEL_TAG_PREFIX + OWN_NODE_LABEL] = ""
    return {"tag_specifications": [{**machine, "tags": tags}, *others]}
