"""Words for unknown keys and for values of the wrong kind."""

from functools import cache

from pydantic import ValidationError

from pulumi_kops.spec.base import Model, fields_by_key, states_by_key
from pulumi_kops.spec.problems import Invalid, Problem, closest, one_of, shown
from pulumi_kops.spec.reading.nodes import Node
from pulumi_kops.spec.shapes import Shape, blocks_of
from pulumi_kops.spec.states import move_to, remove, replace_with

_EXPECTED = {int: "a whole number", float: "a number", bool: "true or false"}
_BOUNDS = {"ge": "at least", "gt": "more than", "le": "at most", "lt": "less than"}


def unknown_key(
    path: str, key: str, model: type[Model], root: type[Model]
) -> tuple[Problem, str | None]:
    """The problem, and the key that was probably meant."""
    reason = f"unknown key {shown(key)}"
    homes = _homes(root).get(key.lower())
    meant = closest(key, [*fields_by_key(model), *states_by_key(model)], 0.9 if homes else 0.8)
    if meant:
        # kOps dropped misspelt keys, so putting one into force could open what was closed.
        migration = move_to(f".{meant}") if meant.lower() == key.lower() else remove
        return Problem(path, reason, f"did you mean {meant}?", migration=migration), meant
    if homes:
        fix = f"move it under {one_of(homes[:3])}, or delete it"
        return Problem(path, f"{reason} at this depth", fix, migration=remove), None
    fix = "delete it; docs/spec-reference.md lists the keys"
    return Problem(path, reason, fix, migration=remove, plannable=True), None


@cache
def _homes(root: type[Model]) -> dict[str, list[str]]:
    homes: dict[str, list[str]] = {}
    for path, model in blocks_of(root):
        for key in fields_by_key(model):
            homes.setdefault(key.lower(), []).append(path or "the document's root")
    return homes


def wrong_shape(path: str, shape: Shape, node: Node) -> Problem:
    found = {dict: "a mapping", list: "a list"}.get(type(node.value), "a single value")
    if node.is_null:
        found = "nothing"
    if shape.model or shape.key:
        wanted, fix = "a mapping", "write `key: value` lines below it, indented, or {}"
    elif shape.item:
        wanted, fix = "a list", "write each item on a line of its own, after `- `"
    else:
        wanted = _EXPECTED.get(shape.type, "a single value")
        fix = "write it on the key's line, quoted if it holds `: ` or starts with [ or {"
    return Problem(path, f"expected {wanted}, found {found}", fix)


def wrong_value(path: str, shape: Shape, text: str, error: ValidationError) -> Problem:
    details = error.errors()[0]
    context = details.get("ctx", {})
    if isinstance(cause := context.get("error"), Invalid):
        return Problem(path, cause.reason, cause.fix)
    if shape.choices:
        reason = f"{shown(text)} is not one of the choices"
        meant = meant_choice(shape, text)
        same_word = meant and meant.lower() == text.lower()
        fix = f"write {meant if same_word else one_of(shape.choices)}"
        return Problem(path, reason, fix, migration=replace_with(meant) if same_word else None)
    for name, words in _BOUNDS.items():
        if name in context:
            return Problem(path, f"{text[:30]} is out of range", f"write {words} {context[name]}")
    if expected := _EXPECTED.get(shape.type):
        return Problem(path, f"{shown(text)} is not {expected}", f"write {expected}")
    return Problem(path, details["msg"], "see docs/spec-reference.md")


def meant_choice(shape: Shape, text: str) -> str | None:
    return closest(text, map(str, shape.choices)) if shape.takes_text else None
