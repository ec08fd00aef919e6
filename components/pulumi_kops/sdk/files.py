"""Loads only what a program uses of a provider's SDK.

An SDK loads a service when it is first named, but then all of it: `ec2` alone has 200 files, of
which a cluster needs 20. A name that is not where its spelling says loads the whole service.
"""

import importlib
import os
import re
from types import ModuleType
from typing import Any

from pulumi_kops.sdk.types import INPUT_TYPES, OUTPUT_TYPES, define_types_on_demand, input_types

_ENUMS = "_enums"
_SUFFIX = re.compile(r"(Args|Result|_output)$")


class _Service(ModuleType):
    """Such as `pulumi_aws.ec2`, whose `__init__` only gathers the names of its files."""

    def __getattr__(self, name: str) -> Any:
        if name == OUTPUT_TYPES:
            return importlib.import_module(f"{self.__name__}.{name}")
        for file in _likely_homes(self, name):
            importlib.import_module(f"{self.__name__}.{file}")
            vars(self).update(input_types(self.__name__, [name]))
            if name in vars(self):
                return vars(self)[name]
        _load_whole(self)
        return getattr(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        """Python binds each file that anybody imports, which would hide a function of its name."""
        super().__setattr__(name, value)
        if isinstance(value, ModuleType) and name != OUTPUT_TYPES:
            vars(self).update({key: vars(value)[key] for key in vars(value).get("__all__", ())})

    def __dir__(self) -> list[str]:
        _load_whole(self)
        return dir(self)


def load_file_by_file(*services: ModuleType) -> None:
    """Those that the program has loaded already stay as they are."""
    for service in services:
        if type(service).__name__ == "_LazyModule":
            service.__class__ = _Service
            define_types_on_demand(service)


def _likely_homes(service: ModuleType, name: str) -> list[str]:
    """`Vpc` and `VpcArgs` are in `vpc`, and `GetAmiResult` and `get_ami_output` in `get_ami`."""
    [folder] = service.__path__
    files = {_folded(each): each.removesuffix(".py") for each in os.listdir(folder)}  # noqa: PTH208
    wanted = [_SUFFIX.sub("", name), INPUT_TYPES if "Args" in name else _ENUMS]
    return [files[key] for each in wanted if (key := _folded(f"{each}.py")) in files]


def _folded(name: str) -> str:
    return name.replace("_", "").lower()


def _load_whole(service: ModuleType) -> None:
    spec = service.__spec__
    assert spec
    assert spec.loader
    service.__class__ = ModuleType
    spec.loader.exec_module(service)
    vars(service).update(input_types(service.__name__))
