"""A plan as people read it."""

from collections import defaultdict
from collections.abc import Sequence

from rich.text import Text
from rich.tree import Tree

from pulumi_kops.plan.recorder import Resource

# What is worth a glance, by the last word of the resource's type.
_SUMMARIES = {
    "BucketObjectv2": "{key}",
    "Group": "{minSize} to {maxSize} machines",
    "LaunchTemplate": "{instanceType}",
    "Listener": "{protocol} {port}",
    "Record": "{type} {name}",
    "Subnet": "{availabilityZone} {cidrBlock}",
    "Volume": "{size} GiB {type} in {availabilityZone}",
    "Vpc": "{cidrBlock}",
}


def tree(resources: Sequence[Resource]) -> Tree:
    children = defaultdict(list)
    urns = {resource.urn for resource in resources}
    for resource in resources:
        children[resource.parent if resource.parent in urns else ""].append(resource)

    def grow(branch: Tree, parent: str) -> Tree:
        for resource in sorted(children[parent], key=lambda each: (each.name, each.type)):
            grow(branch.add(_line(resource)), resource.urn)
        return branch

    return grow(Tree("", hide_root=True), "")


def _line(resource: Resource) -> Text:
    package, *_, kind = resource.type.split(":")
    if resource.id is None:
        return Text.assemble((resource.name, "bold"), "  ", (kind, "cyan"))
    summary = _SUMMARIES.get(kind, "").format_map(defaultdict(str, resource.inputs)).strip()
    parts = [
        Text(resource.name),
        Text(f"{package}:{kind}", "dim"),
        Text(summary, "green"),
        Text("protected" if resource.protect else "", "yellow"),
    ]
    return Text("  ").join(part for part in parts if part)
