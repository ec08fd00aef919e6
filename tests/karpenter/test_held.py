"""That no upgrade replaces Karpenter's machines rests on this behaviour of the engine."""

import json
from pathlib import Path

import pytest

from tests.engine.harness import Stack

pytestmark = pytest.mark.engine


def test_a_value_is_held_until_its_condition_changes(sandbox, tmp_path):
    stack = Stack.of_program(sandbox, tmp_path, Path(__file__).with_name("held_program.py"))

    def update(**given):
        (tmp_path / "given.json").write_text(json.dumps(given))
        stack.up("--refresh")

    update(held=("first", 1), released=("first", 1))
    update(held=("second", 1), released=("second", 2))

    assert stack.outputs() == {"held": "first", "released": "second"}
