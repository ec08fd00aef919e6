"""Reads property names and list-ness out of the installed Pulumi SDK's type hints."""

from __future__ import annotations

import functools
import importlib
import json
import threading
import typing
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypedDict

from pulumi import _types  # private; the pulumi version is pinned

from pulumi_kops.sandbox.plugins.cache import cached


class Property(TypedDict):
    is_list: bool
    children: dict[str, Property]


Shape = dict[str, Property]

_version = functools.cache(version)
_IMPORT_LOCK = threading.Lock()  # the SDKs load submodules lazily, which is not thread-safe


def shape_of(package: str, token: str, cache: Path) -> Shape:
    """The shape of a resource, of a function's result, or of the provider's configuration."""
    path = cache / f"{package}-{_version(f'pulumi_{package}')}" / token.replace("/", ".")
    shape: Shape = json.loads(cached(path, lambda: json.dumps(_inspect(package, token)).encode()))
    return shape


def _inspect(package: str, token: str) -> Shape:
    with _IMPORT_LOCK:
        sdk = importlib.import_module(f"pulumi_{package}")
        if token.startswith("pulumi:providers:"):
            return _shape(_types.input_type_types(sdk.ProviderArgs))
        _, path, member = token.split(":")
        name = path.split("/")[0]
        module = sdk if name == "index" else getattr(sdk, {"lambda": "lambda_"}.get(name, name))
        if member[0].isupper():
            return _shape(_types.resource_types(getattr(module, member)))
        result = getattr(module, f"{member[0].upper()}{member[1:]}Result")
        return _shape(_types.output_type_types(result))


def _shape(hints: dict[str, Any]) -> Shape:
    return {
        name: Property(is_list=typing.get_origin(hint) is Sequence, children=_children(hint))
        for name, hint in hints.items()
    }


def _children(hint: Any) -> Shape:
    if arguments := typing.get_args(hint):
        return _children(_types.unwrap_type(arguments[-1]))
    if _types.is_output_type(hint):
        return _shape(_types.output_type_types(hint))
    return _shape(_types.input_type_types(hint)) if _types.is_input_type(hint) else {}
