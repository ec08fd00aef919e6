"""Tells the documents of a file apart."""

from collections.abc import Iterator

from pulumi_kops.spec.documents import API_VERSION, KINDS
from pulumi_kops.spec.problems import Problem, closest, one_of, shown
from pulumi_kops.spec.reading.nodes import Node
from pulumi_kops.spec.reading.sources import Source

V1ALPHA1_IS_RETIRED = "v1alpha1 is retired"
_GROUPS = ("kops.k8s.io", "kops")


def flattened(node: Node) -> Iterator[Node]:
    """The documents in a plain list, or in a ClusterList and its like."""
    items = node
    if isinstance(node.value, dict) and node.text_at("kind").removesuffix("List") in ("", *KINDS):
        items = node.value.get("items", node) if node.text_at("kind").endswith("List") else node
    if isinstance(items.value, list):
        for item in items.value:
            yield from flattened(item)
    elif not items.is_null:
        yield node


def is_foreign(node: Node) -> bool:
    """Whether this is a Kubernetes object that is not kOps'."""
    kind, version = node.text_at("kind"), node.text_at("apiVersion")
    if not (kind and version) or (kind in KINDS and (kind != "Cluster" or "/" not in version)):
        return False
    return not closest(version.partition("/")[0], _GROUPS, cutoff=0.85)


def header_problem(node: Node, source: Source) -> Problem | None:
    """Why the document cannot be read as one of kOps' kinds."""
    keys = node.value if isinstance(node.value, dict) else {}
    kind, version = node.text_at("kind"), node.text_at("apiVersion")

    def problem(key: str, reason: str, fix: str, warning: bool = False) -> Problem:
        return Problem(key, reason, fix, warning, file=source.name, line=keys.get(key, node).line)

    if not keys.keys() & {"apiVersion", "kind", "metadata"}:
        if not source.named:
            return problem("", "skipped: not a kOps document", "keep it in another folder", True)
        fix = f"start it with `apiVersion: {API_VERSION}` and `kind: Cluster`"
        return problem("", "this is not a kOps document", fix)
    for key in ("apiVersion", "kind"):
        if not node.text_at(key) and (written := closest(key, keys)) not in (None, key):
            return problem(str(written), f"unknown key {shown(str(written))}", f"write {key}")
    if kind not in KINDS:
        reason = f"{shown(kind)} is not a kind of kOps document" if kind else "this key is required"
        return problem("kind", reason, f"write {closest(kind, KINDS) or one_of(KINDS)}")
    if version in (f"{group}/v1alpha1" for group in _GROUPS):
        return problem("apiVersion", V1ALPHA1_IS_RETIRED, "run `pulumi-kops migrate` on the spec")
    if version not in (f"{group}/v1alpha2" for group in _GROUPS):
        reason = f"{shown(version)} is not kOps' API version" if version else "this key is required"
        return problem("apiVersion", reason, f"write {API_VERSION}")
    return None
