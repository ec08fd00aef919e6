"""Writes docs/spec-reference.md from the models: `python -m tests.spec.reference`."""

import ast
import inspect
import json
import sys
from collections import defaultdict
from functools import cache
from itertools import pairwise
from pathlib import Path

from pulumi_kops.spec.base import Model, fields_by_key, states_by_key
from pulumi_kops.spec.changes import Refused, Staged, changes_by_key
from pulumi_kops.spec.documents import KINDS
from pulumi_kops.spec.machine.targets import targets_of
from pulumi_kops.spec.shapes import blocks_of, shape_of
from pulumi_kops.spec.states import Implied, NoEffect, Retired, Unsupported, remove
from pulumi_kops.spec.versions import NEWEST, SUPPORTED

PAGE = Path(__file__).parents[2] / "docs/spec-reference.md"
CHANGES = Path(__file__).parents[1] / "settings/changes.txt"

_HEAD = """\
# Spec reference

Every key of kOps' `kops.k8s.io/v1alpha2`, and what becomes of it. [spec.md](spec.md) explains how
specs are read. This page is generated from the models by `python -m tests.spec.reference`.

The first table of a block lists the keys that are honoured. In Python their names are in snake
case. The second lists the other keys, and the exceptional values of honoured ones:

| State | `validate` and `pulumi up` | `migrate` |
|---|---|---|
| implied | accept it: it says what holds anyway | keeps it |
| no effect | warn | removes it |
| retired, unsupported | refuse it | removes or rewrites it, as the table says |

"A change" says what another value does to a running cluster. [changes.md](changes.md) has the safe
way for each that is refused or staged.

| A change | Meaning |
|---|---|
| in place | `pulumi up` updates AWS resources or add-ons, and the machines stay |
| rolls | it replaces the machines that the key applies to. The preview names their groups |
| staged | it takes several updates, and the preview refuses to leave one out |
| refused | the preview refuses it, in the cases that the cell names |
| one value | the key takes a single value, or must repeat another key |
"""
_STATES = {
    Implied: "implied",
    NoEffect: "no effect",
    Retired: "retired",
    Unsupported: "unsupported",
}
_TYPES = {int: "integer", float: "number", bool: "boolean"}


@cache
def _module_notes(module):
    """The docstrings below attributes, by class and attribute."""
    return {
        (owner.name, field.target.id): " ".join(note.value.value.split())
        for owner in ast.parse(inspect.getsource(sys.modules[module])).body
        if isinstance(owner, ast.ClassDef)
        for field, note in pairwise(owner.body)
        if isinstance(field, ast.AnnAssign) and isinstance(note, ast.Expr)
    }


def note_of(model, name):
    bases = (base for base in model.__mro__ if issubclass(base, Model))
    notes = (_module_notes(base.__module__).get((base.__name__, name)) for base in bases)
    target = targets_of(model).get(name)
    goes_to = target and f"Sets `{'--' * (target.kind == 'flag')}{target.name}`."
    return " ".join(filter(None, (next(filter(None, notes), ""), goes_to)))


def _type(shape):
    if shape.key:
        return f"map of {_type(shape.item)}"
    if shape.item:
        return f"list of {_type(shape.item)}"
    if shape.choices:
        return ", ".join(f"`{choice}`" for choice in shape.choices)
    if shape.model:
        return "block" if fields_by_key(shape.model) or states_by_key(shape.model) else "`{}`"
    return _TYPES.get(shape.type, "text" if shape.takes_text else "value")


def _default(field):
    if field.is_required():
        return "required"
    is_stated = isinstance(field.default, str | int | float) and field.default != ""
    return f"`{json.dumps(field.default).strip(chr(34))}`" if is_stated else ""


def _table(heads, rows):
    lines = [heads, ["---"] * len(heads), *rows]
    return ["", *("| " + " | ".join(c.replace("|", "\\|") for c in line) + " |" for line in lines)]


def _state_row(state, keys, has_narrower):
    names = ", ".join(f"`{key}`" for key in keys)
    values = state.when.text if state.when else "others" if has_narrower else "any"
    text = state.reason
    if isinstance(state, Retired | Unsupported):
        action = {None: "leaves it to you", remove: "removes it"}.get(
            state.migration, "rewrites it"
        )
        text += f". Fix: {state.fix}. `migrate` {action}"
    # So that the page outlasts a new Kubernetes.
    text = text.replace(f", {SUPPORTED}", "").replace(NEWEST.kubernetes, "the newest")
    return [names, values, _STATES[type(state)], f"{text}."]


def _change(model, key, paths):
    """A block's own keys say it for the block."""
    if mark := changes_by_key(model).get(key):
        return f"**{ {Refused: 'refused', Staged: 'staged'}[type(mark)] }**: {mark.way}"
    effects = {_effects().get(f"{path}.{key}") for path in paths} - {None}
    return "rolls" if "rolls" in effects else min(effects, default="" if paths else "in place")


@cache
def _effects():
    return dict(line.split(maxsplit=1) for line in CHANGES.read_text().splitlines())


def _section(model, title, paths):
    lines = ["", f"## {title}"]
    fields = [
        [
            f"`{key}`",
            _type(shape_of(model, name)),
            _default(model.model_fields[name]),
            _change(model, key, paths),
            note_of(model, name),
        ]
        for key, name in sorted(fields_by_key(model).items())
    ]
    if fields:
        lines += _table(["Key", "Type", "Default", "A change", "Notes"], fields)
    keys_by_state = defaultdict(list)
    for key, states in sorted(states_by_key(model).items()):
        for index, state in enumerate(states):
            keys_by_state[state, index > 0].append(key)
    rows = [_state_row(state, keys, later) for (state, later), keys in keys_by_state.items()]
    return lines + (_table(["Keys", "Values", "State", "Why"], rows) if rows else [])


def page():
    places, paths = defaultdict(list), defaultdict(list)
    for kind, root in KINDS.items():
        for path, model in sorted(blocks_of(root), key=lambda block: block[0]):
            if path and (fields_by_key(model) or states_by_key(model)):
                places[model].append(f"`{path}`" if path == "metadata" else f"{kind} `{path}`")
                paths[model] += [kind + path.removeprefix("spec")] if path != "metadata" else []
    sections = (
        _section(model, ", ".join(dict.fromkeys(titles)), paths[model])
        for model, titles in places.items()
    )
    return _HEAD + "".join(f"{line}\n" for section in sections for line in section)


if __name__ == "__main__":
    PAGE.write_text(page())
