"""Closes the gaps between moto and AWS that a cluster runs into, one module a service."""

import importlib
import pkgutil
from collections.abc import Callable
from functools import partialmethod
from typing import Any

Method = Callable[..., Any]


def apply() -> None:
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")


def around(cls: type, name: str) -> Callable[[Method], None]:
    """Wrap a method in `fix(self, original, ...)`."""
    return lambda fix: setattr(cls, name, partialmethod(fix, getattr(cls, name)))


def define(cls: type, name: str) -> Callable[[Any], None]:
    """Add a method or a property, or replace one."""
    return lambda member: setattr(cls, name, member)
