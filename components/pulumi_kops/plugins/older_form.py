"""Rewrites the `spec.configuration` form as the `spec.cluster` form, keeping its line numbers."""

import re

from pulumi_kops.spec.reading.nodes import Node

_RENAMED = {"node": "machine", "controller-manager": "controllerManager", "inline": "content"}
_UNWRAPPED = ("append", "contents", "storage")
_FREE_FORM = ("values", "config", "nodeLabels", "featureGates")
_SPELLINGS = (
    (r"^spec\.cluster", "spec.configuration"),
    (r"\.machine\.", ".node."),
    (r"\.controllerManager", ".controller-manager"),
    (r"(stacks\.\w+\.\w+)(?=\.(content|source))", r"\1.append"),
    (r"\](?=\.(content|source))", "].contents"),
    (r"\.files\b", ".storage.files"),
    (r"\.content$", ".inline"),
)


def as_cluster_form(configuration: Node) -> Node:
    if isinstance(configuration.value, list):
        return configuration._replace(value=[as_cluster_form(n) for n in configuration.value])
    if not isinstance(configuration.value, dict):
        return configuration
    written = configuration.value
    entries: dict[str, Node] = {}
    for key, node in written.items():
        child = node if key in _FREE_FORM else as_cluster_form(node)
        moved = {_RENAMED.get(key, key): child}
        if key in _UNWRAPPED and (child.is_null or isinstance(child.value, dict)):
            moved = child.value if isinstance(child.value, dict) else {}
        # A key that would overwrite another stays, and is reported as unknown.
        clashes = (moved.keys() - {key}) & (written.keys() | entries.keys())
        entries |= {key: node} if clashes else moved
    if "inline" in written and configuration.text_at("inline"):
        entries.pop("source", None)  # in this form the inline text wins
    return configuration._replace(value=entries)


def spelt(path: str) -> str:
    """A path of the cluster form, as the configuration form has it."""
    for pattern, replacement in _SPELLINGS:
        path = re.sub(pattern, replacement, path)
    return path
