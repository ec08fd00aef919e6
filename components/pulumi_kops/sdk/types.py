"""Defines only those of a service's input and output types that a program comes to use.

Each kind has one file. Those of `ec2` hold 1,200 classes, of which a cluster needs a tenth.
"""

import re
import sys
from collections.abc import Iterable
from importlib.machinery import SOURCE_SUFFIXES, FileFinder, SourceFileLoader
from itertools import pairwise
from pathlib import Path
from types import ModuleType
from typing import Any

INPUT_TYPES, OUTPUT_TYPES = "_inputs", "outputs"
_CLASS = re.compile(r"\n(?:@.+\n)*class (\w+)")
_QUOTED = re.compile(r"'([A-Z]\w+Args(?:Dict)?)'")  # how an annotation names an input type


def define_types_on_demand(service: ModuleType) -> None:
    [folder] = service.__path__
    sys.path_importer_cache[folder] = FileFinder(folder, (_Loader, SOURCE_SUFFIXES))


def input_types(service: str, names: Iterable[str] | None = None) -> dict[str, Any]:
    """What `from ._inputs import *` no longer brings: these of them, or all."""
    module = sys.modules.get(f"{service}.{INPUT_TYPES}")
    if not isinstance(module, _Types):
        return {}
    known = module._sources.keys() if names is None else module._sources.keys() & names
    return {name: getattr(module, name) for name in known}


class _Types(ModuleType):
    _sources: dict[str, str]

    def __getattr__(self, name: str) -> Any:
        if name not in self._sources:
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        # With those that it names, which Python looks up in this dictionary and not through here
        missing = [name]
        for each in missing:
            named = self._sources.keys() & _QUOTED.findall(self._sources[each])
            missing += named.difference(missing, vars(self))
        for each in reversed(missing):
            exec(compile(self._sources[each], f"<{self.__name__}.{each}>", "exec"), vars(self))
        return vars(self)[name]

    def __dir__(self) -> list[str]:
        return sorted({*vars(self), *self._sources})


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        service, _, file = self.name.rpartition(".")
        source = Path(self.path).read_text(encoding="utf-8")
        if not (file in (INPUT_TYPES, OUTPUT_TYPES) and self._put_off_classes(module, source)):
            super().exec_module(module)
            vars(module).update(input_types(service, _QUOTED.findall(source)))
        elif file == INPUT_TYPES:
            vars(module)["__all__"] = []

    def _put_off_classes(self, module: ModuleType, source: str) -> bool:
        """Runs what stands before the first. False if the file exports more than classes."""
        classes = list(_CLASS.finditer(source))
        edges = [0, *(each.start() for each in classes), len(source)]
        head, *bodies = (source[start:end] for start, end in pairwise(edges))
        sources = dict(zip((each[1] for each in classes), bodies, strict=True))
        exec(compile(head, self.path, "exec"), vars(module))
        if sources.keys() != set(module.__all__):
            return False
        vars(module)["_sources"], module.__class__ = sources, _Types
        return True
