"""Loads only what a program uses of the AWS SDK, and does so while it would wait anyway.

The SDK loads a service when it is first named, but then all of it: `ec2` alone has 200 files, of
which a cluster needs 20. This is the only module that knows how the SDK is laid out. Where that is
not as expected, the SDK loads the whole service as it always did.
"""

import asyncio
import importlib
import os
import re
from collections.abc import Sequence
from types import ModuleType
from typing import Any

import pulumi_aws

_SERVICES = (
    *("autoscaling", "cloudformation", "cloudwatch", "ebs", "ec2", "iam", "kms", "lb"),
    *("route53", "s3", "sqs", "ssm", "vpc"),
)
_INPUT_TYPES, _OUTPUT_TYPES = "_inputs", "outputs"
_SUFFIX = re.compile(r"(Args|Result|_output)$")
_PAUSE_SECONDS = 0.01  # in which the event loop sends the requests that are ready


class _Service(ModuleType):
    """Such as `pulumi_aws.ec2`, whose `__init__` only gathers the names of its files."""

    def __getattr__(self, name: str) -> Any:
        if name == _OUTPUT_TYPES:
            return importlib.import_module(f"{self.__name__}.{name}")
        for file in _likely_homes(self, name):
            importlib.import_module(f"{self.__name__}.{file}")
            if name in vars(self):
                return vars(self)[name]
        _load_whole(self)
        return getattr(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        """Python binds each file that anybody imports, which would hide a function of its name."""
        super().__setattr__(name, value)
        if isinstance(value, ModuleType) and name != _OUTPUT_TYPES:
            vars(self).update({key: vars(value)[key] for key in vars(value).get("__all__", ())})

    def __dir__(self) -> list[str]:
        _load_whole(self)
        return dir(self)


def load_file_by_file() -> None:
    """Services that the program has loaded already stay as they are."""
    for name in _SERVICES:
        service = getattr(pulumi_aws, name)
        if type(service).__name__ == "_LazyModule":
            service.__class__ = _Service


def load_while_waiting(files: Sequence[str]) -> None:
    """Imports files such as `ec2.vpc` one by one, whenever the program waits for an answer."""

    def load() -> None:
        importlib.import_module(f"pulumi_aws.{files[0]}")
        load_while_waiting(files[1:])

    if files:
        asyncio.get_event_loop().call_later(_PAUSE_SECONDS, load)


def _likely_homes(service: ModuleType, name: str) -> list[str]:
    """`Vpc` and `VpcArgs` are in `vpc`, and `GetAmiResult` and `get_ami_output` in `get_ami`."""
    [folder] = service.__path__
    files = {_folded(each): each.removesuffix(".py") for each in os.listdir(folder)}  # noqa: PTH208
    wanted = [_SUFFIX.sub("", name), *([_INPUT_TYPES] if "Args" in name else [])]
    return [files[key] for each in wanted if (key := _folded(f"{each}.py")) in files]


def _folded(name: str) -> str:
    return name.replace("_", "").lower()


def _load_whole(service: ModuleType) -> None:
    spec = service.__spec__
    assert spec
    assert spec.loader
    service.__class__ = ModuleType
    spec.loader.exec_module(service)
