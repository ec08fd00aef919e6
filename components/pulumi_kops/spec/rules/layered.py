"""What rules need in order to judge the kubelet's settings, which come in layers."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from pulumi_kops import layout
from pulumi_kops.spec.bundle import Spec
from pulumi_kops.spec.documents import InstanceGroup
from pulumi_kops.spec.machine.kubelet import Kubelet
from pulumi_kops.spec.machine.layers import kubelet_layers, kubelet_of
from pulumi_kops.spec.machine.targets import value_at
from pulumi_kops.spec.problems import Problem


def node_groups(spec: Spec) -> tuple[InstanceGroup, ...]:
    """The groups whose machines become Nodes."""
    return spec.groups(*layout.KUBELET_ROLES)


def kubelets_stating(spec: Spec, *names: str) -> Iterator[tuple[InstanceGroup, Kubelet]]:
    """The groups for which some layer has one of these fields, with the layers joined."""
    for group in node_groups(spec):
        if any(layer.model_fields_set.intersection(names) for layer in kubelet_layers(spec, group)):
            yield group, kubelet_of(spec, group)


def in_kubelet(spec: Spec, group: InstanceGroup, problem: Problem) -> Problem:
    """A problem whose path is a key of the kubelet, moved to the layer that decides that key."""
    key, _, entry = problem.path.partition(".")

    def states_it(layer: Kubelet) -> bool:
        value: Any = value_at(layer, key)
        return value is not None and (not entry or entry in value)

    layer = next(filter(states_it, reversed(kubelet_layers(spec, group))))
    block = "masterKubelet" if layer is spec.cluster.spec.master_kubelet else "kubelet"
    document = group if layer is group.spec.kubelet else spec.cluster
    return replace(problem, path=f"spec.{block}.{problem.path}", document=document.title)


def once_per_key(problems: Iterable[Problem]) -> Iterator[Problem]:
    """The cluster's mistake is told once, not for each group. An error wins over a warning."""
    found: dict[tuple[str, str], Problem] = {}
    for problem in problems:
        first = found.setdefault((problem.document, problem.path), problem)
        if first.warning and not problem.warning:
            found[problem.document, problem.path] = problem
    return iter(found.values())
