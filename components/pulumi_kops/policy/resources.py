"""Resources as rules see them, from the engine or from an offline plan alike."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


class _Unknown:
    """A value that a preview does not know yet. Looking inside it finds nothing."""

    def get(self, _key: str, _default: Any = None) -> Any:
        return self

    def __iter__(self) -> Iterator[Any]:
        return iter(())

    def __contains__(self, _item: object) -> bool:
        return False

    def __repr__(self) -> str:
        return "UNKNOWN"


UNKNOWN: Any = _Unknown()


@dataclass(frozen=True)
class Resource:
    type: str
    name: str
    urn: str
    inputs: Mapping[str, Any]
    """By their names on the wire, in camel case. Any value may be `UNKNOWN`."""
    protect: bool = False
    provider_inputs: Mapping[str, Any] = field(default_factory=dict)
    parent: str | None = None
    property_dependencies: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @property
    def kind(self) -> str:
        """The type without its file name: `aws:ec2:Vpc` for `aws:ec2/vpc:Vpc`."""
        package, module, name = self.type.split(":", 2)
        return f"{package}:{module.partition('/')[0]}:{name}"

    def get(self, *path: str) -> Any:
        """The input at `path`, or None."""
        value: Any = self.inputs
        for key in path:
            value = None if value is None else value.get(key)
        return value

    def each(self, *path: str) -> list[Any]:
        """The known items of the list at `path`."""
        return [item for item in self.get(*path) or () if item is not UNKNOWN]

    @property
    def tags(self) -> Mapping[str, Any]:
        tags = self.get("tags")
        if isinstance(tags, list):  # an Auto Scaling group's
            return {tag.get("key"): tag.get("value") for tag in self.each("tags")}
        return tags if isinstance(tags, Mapping) else {}


class Stack:
    """Finds resources by kind and by reference. Ids are unknown at first; dependencies are not."""

    def __init__(self, resources: Iterable[Resource]) -> None:
        self._by_urn = {resource.urn: resource for resource in resources}
        self._by_kind: defaultdict[str, list[Resource]] = defaultdict(list)
        for resource in self._by_urn.values():
            self._by_kind[resource.kind].append(resource)

    def __iter__(self) -> Iterator[Resource]:
        return iter(self._by_urn.values())

    def of(self, *kinds: str) -> list[Resource]:
        return [resource for kind in kinds for resource in self._by_kind[kind]]

    def sources(self, resource: Resource, key: str, kind: str) -> list[Resource]:
        """The resources of `kind` that the input `key` comes from."""
        urns = resource.property_dependencies.get(key, ())
        return [found for urn in urns if (found := self._by_urn.get(urn)) and found.kind == kind]

    def ancestor(self, resource: Resource, kind: str) -> Resource | None:
        parent = self._by_urn.get(resource.parent or "")
        return parent if parent is None or parent.kind == kind else self.ancestor(parent, kind)


def is_off(value: Any) -> bool:
    """Whether a switch, which some resources take as text, is known to be unset or false."""
    return value is not UNKNOWN and not is_on(value)


def is_on(value: Any) -> bool:
    return value in (True, "true")


def parsed(value: Any) -> Any:
    """A document that may be given as JSON text; an empty one if it is unknown or malformed."""
    try:
        document = json.loads(value) if isinstance(value, str | bytes) else value
    except ValueError:
        return {}
    return document if isinstance(document, Mapping) else {}


def listed(value: Any) -> list[Any]:
    """IAM writes a list of one item either way."""
    return value if isinstance(value, list) else [] if value is None else [value]
