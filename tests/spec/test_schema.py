from pathlib import Path

import pytest

from pulumi_kops.spec.base import Model, fields_by_key, states_by_key
from pulumi_kops.spec.documents import KINDS
from pulumi_kops.spec.shapes import blocks_of
from tests.spec import reference

_LINES = Path(__file__).with_name("kops_keys.txt").read_text().splitlines()[1:]
KOPS_KEYS = {block: set(keys) for block, *keys in map(str.split, _LINES)}
BLOCKS = {
    f"{kind}:{path}": model
    for kind, root in KINDS.items()
    for path, model in blocks_of(root)
    if path.startswith("spec")
}


def test_every_key_of_kops_is_a_field_or_has_a_state():
    unclassified = [
        f"{block}.{key}"
        for block, model in BLOCKS.items()
        for key in KOPS_KEYS.get(block, set()) - fields_by_key(model).keys()
        if all(state.when for state in states_by_key(model).get(key, ()))
    ]

    assert unclassified == []


def test_every_field_is_spelt_as_kops_spells_it():
    invented = [
        f"{block}.{key}"
        for block, model in BLOCKS.items()
        if block in KOPS_KEYS
        for key in fields_by_key(model).keys() - KOPS_KEYS[block]
    ]

    assert invented == []


def test_no_field_is_hidden_by_a_state_for_all_its_values():
    hidden = [
        f"{block}.{key}"
        for block, model in BLOCKS.items()
        for key in fields_by_key(model)
        if any(state.when is None for state in states_by_key(model).get(key, ()))
    ]

    assert hidden == []


@pytest.mark.parametrize("kind", ["field_validators", "model_validators"])
def test_no_model_has_a_validator_that_the_reader_would_skip(kind):
    shared = getattr(Model.__pydantic_decorators__, kind).keys()

    assert [
        b for b, m in BLOCKS.items() if getattr(m.__pydantic_decorators__, kind).keys() - shared
    ] == []


def test_the_reference_page_is_current():
    assert reference.PAGE.read_text() == reference.page(), "run `python -m tests.spec.reference`"
