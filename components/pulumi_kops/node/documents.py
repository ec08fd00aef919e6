"""Merging JSON documents."""

from collections.abc import Mapping
from typing import Any


def patched(document: Mapping[str, Any], patch: Mapping[str, Any]) -> dict[str, Any]:
    """A JSON merge patch: mappings merge at every depth, and None removes a key."""
    result = dict(document)
    for key, value in patch.items():
        if value is None:
            result.pop(key, None)
        elif isinstance(value, Mapping):
            before = result.get(key)
            result[key] = patched(before if isinstance(before, Mapping) else {}, value)
        else:
            result[key] = value
    return result


def without_nulls(document: Mapping[str, Any]) -> dict[str, Any]:
    return patched({}, document)
