"""Every field of the models, and values that its own check accepts."""

import copy
import json
import re
from typing import Any, NamedTuple

from pydantic import ValidationError

from pulumi_kops.spec.base import fields_by_key
from pulumi_kops.spec.documents import KINDS
from pulumi_kops.spec.loading import inspect
from pulumi_kops.spec.reading.sources import Source
from pulumi_kops.spec.shapes import Shape, blocks_of, shape_of
from tests.spec.support import documents

# A path starts with the kind, and `[]` is a list's first item: `Cluster.subnets[].cidr`.
_POSITIONS = {"Cluster": 0, "ControlPlane": 1, "InstanceGroup": 2, "SSHCredential": 3, "Keyset": 3}


class Field(NamedTuple):
    path: str
    shape: Shape
    default: Any


def _block_of(shape):
    return shape.model or (shape.item and _block_of(shape.item))


def _walk():
    for kind, root in KINDS.items():
        for below, model in blocks_of(shape_of(root, "spec").model):
            for key, name in fields_by_key(model).items():
                path = ".".join(filter(None, (kind, below, key)))
                yield Field(path, shape_of(model, name), model.model_fields[name].default)


_ALL = {field.path: field for field in _walk()}
# A block with nothing in it counts too, if it says something by being there.
FIELDS = [
    field
    for field in _ALL.values()
    if not (block := _block_of(field.shape)) or (not block.model_fields and field.default is None)
]


def samples(shape, number, default=None):
    """Values other than the default. Most hold `number`, so that they can be found in a plan."""
    if shape.model:
        required = (
            (key, shape_of(shape.model, name))
            for key, name in fields_by_key(shape.model).items()
            if shape.model.model_fields[name].is_required()
        )
        return [{key: samples(each, 1)[0] for key, each in required}]
    if shape.key:
        return [{samples(shape.key, number)[0]: value} for value in samples(shape.item, number)]
    if shape.item:
        return [[value] for value in samples(shape.item, number)]
    if shape.choices:
        return [choice for choice in shape.choices if choice != default] or ["other"]
    if shape.type is bool:
        return [value for value in (True, False) if value != default]
    return _guessed(shape, number, default)


def _guessed(shape, number, default):
    """A check that refuses a guess gives an example of what it wants."""
    guesses = [f"sample-{number}"] if shape.type in (str, Any) else [3000 + number, 61, 7, 2, 0.5]
    for guess in guesses:
        try:
            shape.adapter.validate_python(guess)
        except ValidationError as error:
            if len(guesses) < 8 and (example := re.search(r'like "?([^\s",]+)', str(error))):
                guesses.append(re.sub("0123456789abcdef0|NAME", f"{number:017}", example[1]))
        else:
            if guess != default:
                return [guess]
    return []


def _put(block, kind, path, value):
    """Makes the blocks on the way, each with what it requires and switched on."""
    walked = kind
    *steps, last = path.split(".")
    for step in steps:
        key = step.removesuffix("[]")
        if key not in block:
            block[key] = samples(_ALL[f"{walked}.{key}"].shape, 1)[0]
        walked, block = f"{walked}.{step}", block[key][0] if step != key else block[key]
        if f"{walked}.enabled" in _ALL and f"{walked}.enabled" != f"{kind}.{path}":
            block.setdefault("enabled", True)
    if value is None:
        block.pop(last, None)
    else:
        block[last] = copy.deepcopy(value)


def documents_with(*changes, more=()):
    """The small spec with these values by path. None deletes a key, but makes its blocks."""
    found = copy.deepcopy(documents(more=more))
    for path, value in (item for change in changes for item in change.items()):
        kind, _, rest = path.partition(".")
        spec = found[_POSITIONS[kind]]["spec"]
        if rest.startswith("networking.") and not rest.startswith("networking.cni"):
            spec["networking"].pop("cni", None)
        _put(spec, "InstanceGroup" if kind == "ControlPlane" else kind, rest, value)
    return found


def read(found):
    return inspect([Source("spec.yaml", "\n---\n".join(map(json.dumps, found)))])


def value_in(found, path):
    kind, *steps = path.split(".")
    value = found[_POSITIONS[kind]]["spec"]
    for step in steps:
        value = (value or {}).get(step.removesuffix("[]"))
        value = value[0] if value and step.endswith("[]") else value
    return value
