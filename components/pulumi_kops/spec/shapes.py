"""What a field's annotation says about the YAML that it takes."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import SecretStr, TypeAdapter

from pulumi_kops.spec.base import Model, fields_by_key


class Shape:
    """A block (`model`), a list (`item`), a map (`key` and `item`), or else a single value."""

    def __init__(self, annotation: Any, metadata: Sequence[Any] = ()) -> None:
        self.type, self.checks = _unwrapped(annotation, tuple(metadata))
        origin, arguments = get_origin(self.type), get_args(self.type)
        is_model = not origin and isinstance(self.type, type) and issubclass(self.type, Model)
        self.model: type[Model] | None = self.type if is_model else None
        self.key = Shape(arguments[0]) if origin in (Mapping, dict) else None
        self.item = Shape(arguments[-1]) if origin in (Mapping, dict, Sequence, list) else None
        self.choices: tuple[Any, ...] = arguments if origin is Literal else ()

    @property
    def takes_text(self) -> bool:
        """Whether the value is made from the scalar's text, not from YAML's guess at its type."""
        if self.choices:
            return all(isinstance(choice, str) for choice in self.choices)
        return self.type in (str, int, float, bool, SecretStr)

    @cached_property
    def adapter(self) -> TypeAdapter[Any]:
        if not self.checks:
            return _plain_adapter(self.type, self.choices)
        annotation: Any = Annotated[self.type, *self.checks]
        return TypeAdapter(annotation)


@cache
def _plain_adapter(type_: Any, _order_of_choices: tuple[Any, ...]) -> TypeAdapter[Any]:
    return TypeAdapter(type_)


def _unwrapped(annotation: Any, checks: tuple[Any, ...]) -> tuple[Any, tuple[Any, ...]]:
    """Without `Annotated` and `| None`."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _unwrapped(arguments[0], (*arguments[1:], *checks))
    if origin in (Union, UnionType) and len(arguments) == 2 and NoneType in arguments:
        return _unwrapped(arguments[arguments[0] is NoneType], checks)
    return annotation, checks


@cache
def shape_of(model: type[Model], name: str) -> Shape:
    field = model.model_fields[name]
    return Shape(field.annotation, field.metadata)


def blocks_of(model: type[Model], path: str = "") -> Iterator[tuple[str, type[Model]]]:
    """The model and every block below it, each with its path, such as `spec.subnets[]`."""
    yield path, model
    for key, name in fields_by_key(model).items():
        shape, below = shape_of(model, name), f"{path}.{key}".lstrip(".")
        while shape.item:
            shape, below = shape.item, below + (".*" if shape.key else "[]")
        if shape.model:
            yield from blocks_of(shape.model, below)
