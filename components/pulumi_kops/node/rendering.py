"""From a block of the spec to flags, configuration keys and patches."""

from collections.abc import Mapping, Sequence
from typing import Any

from pulumi_kops.node.documents import patched
from pulumi_kops.spec.base import Model
from pulumi_kops.spec.machine.targets import stated


def flags(block: Model) -> dict[str, str]:
    return {name: _text(value) for name, value in _values(block, "flag").items()}


def configuration(block: Model) -> dict[str, Any]:
    document: dict[str, Any] = {}
    for name, value in _values(block, "setting").items():
        document = patched(document, nested(name.split("."), value))
    return document


def _values(block: Model, kind: str) -> dict[str, Any]:
    return {
        target.name: target.convert(value) if target.convert else value
        for _, target, value in stated(block)
        if target.kind == kind
    }


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Mapping):
        return ",".join(f"{key}={_text(each)}" for key, each in sorted(value.items()))
    if isinstance(value, tuple | list):
        return ",".join(dict.fromkeys(value))
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def nested(steps: Sequence[str], value: Any) -> Any:
    for step in reversed(steps):
        value = {step: value}
    return value


def present(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value not in (None, {}, [], ())}


def resources(block: Model) -> dict[str, Any]:
    """A container's, from `cpuRequest` and its like."""

    def amounts(kind: str) -> dict[str, Any]:
        return present(
            **{name: getattr(block, f"{name}_{kind}", None) for name in ("cpu", "memory")}
        )

    return present(requests=amounts("request"), limits=amounts("limit"))


def plain(blocks: Sequence[Model]) -> list[dict[str, Any]]:
    """Blocks that are spelt as Kubernetes spells them."""
    return [block.model_dump(mode="json", by_alias=True, exclude_none=True) for block in blocks]


def pod_patch(container: str, **changes: Any) -> dict[str, Any]:
    """Changes one container of a pod's spec; empty if there is nothing to change."""
    changes = present(**changes)
    return {"containers": [{"name": container, **changes}]} if changes else {}
