"""`make test` runs no benchmark, so nothing else in it would notice one that cannot start."""

from importlib import import_module
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[1] / "benchmarks"
MODULES = sorted({file.stem for file in FOLDER.glob("*.py")} - {"flat"})  # a Pulumi program


@pytest.mark.parametrize("name", MODULES)
def test_a_benchmark_finds_what_it_imports(name):
    assert Path(import_module(f"benchmarks.{name}").__file__).parent == FOLDER
