"""Rules: pure functions that yield every problem they see.

A decorator's arguments are the bare YAML keys (or kinds of document) that the rule rests on.
While one of them is unreadable the rule is skipped, so that one mistake gives one problem.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import replace
from typing import TypeVar

from pulumi_kops.spec.bundle import Spec
from pulumi_kops.spec.documents import Document, InstanceGroup
from pulumi_kops.spec.group import InstanceGroupSpec
from pulumi_kops.spec.problems import Problem

Problems = Iterator[Problem]
R = TypeVar("R")
T = TypeVar("T", bound=Hashable)


class Rules(list[tuple[R, frozenset[str]]]):
    def __call__(self, *rests_on: str) -> Callable[[R], R]:
        def register(function: R) -> R:
            self.append((function, frozenset(rests_on)))
            return function

        return register

    def despite(self, gaps: Iterable[str]) -> list[R]:
        return [function for function, rests_on in self if rests_on.isdisjoint(gaps)]


# Of the whole spec. Problems are the Cluster document's, unless `about` names another.
rule = Rules[Callable[[Spec], Problems]]()
# Of one group's spec alone.
group_rule = Rules[Callable[[InstanceGroupSpec], Problems]]()
# Of each group, with the rest of the spec at hand.
group_in_cluster_rule = Rules[Callable[[Spec, InstanceGroup], Problems]]()


def about(document: Document, problem: Problem) -> Problem:
    return replace(problem, document=document.title)


def repeats(values: Iterable[T]) -> Iterator[tuple[int, T]]:
    """The values that came before, each with its position."""
    seen: set[T] = set()
    for index, value in enumerate(values):
        if value in seen:
            yield index, value
        seen.add(value)
