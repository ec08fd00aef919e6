"""Dataclasses as JSON, with keys in camel case: the form of all that is kept in the bucket."""

import dataclasses
import functools
import json
import re
import types
from collections.abc import Mapping
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

T = TypeVar("T")

_type_hints = functools.cache(get_type_hints)


def dumps(record: object) -> str:
    return json.dumps(record, default=_fields, indent=1, sort_keys=True) + "\n"


def loads(kind: type[T], text: str | bytes) -> T:
    """Unknown keys are skipped, since machines of two versions meet during a roll."""
    record: T = _build(kind, json.loads(text))
    return record


def is_unset(record: Any, field: dataclasses.Field[Any]) -> bool:
    factory = field.default_factory
    default = field.default if factory is dataclasses.MISSING else factory()
    return bool(getattr(record, field.name) == default)


@functools.cache
def key_of(field: dataclasses.Field[Any]) -> str:
    return re.sub(r"_(.)", lambda match: match[1].upper(), field.name)


def _fields(record: Any) -> dict[str, Any]:
    return {key_of(field): getattr(record, field.name) for field in dataclasses.fields(record)}


def _build(kind: Any, value: Any) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is types.UnionType:  # only ever `X | None`
        return None if value is None else _build(arguments[0], value)
    if origin is tuple:
        return tuple(_build(arguments[0], item) for item in value)
    if origin is Mapping:
        return {key: _build(arguments[1], item) for key, item in value.items()}
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        hints = _type_hints(kind)
        given = (field for field in dataclasses.fields(kind) if key_of(field) in value)
        return kind(
            **{field.name: _build(hints[field.name], value[key_of(field)]) for field in given}
        )
    return value
