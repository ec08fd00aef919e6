"""The two parts of planning that a provider leaves to its caller."""

from typing import Any

from pulumi_kops.sandbox.plugins.terraform.schema import Collection, Field, Object, Type
from pulumi_kops.sandbox.plugins.values import Unknown, contains


def propose(schema: Object, prior: Any, config: Any) -> Any:
    """Merge config over prior state: computed values that config leaves unset are kept."""
    if not isinstance(prior, dict) or not isinstance(config, dict):
        return config
    return {
        name: _propose_field(field, prior.get(name), config.get(name))
        for name, field in schema.fields.items()
    }


def same(type_: Type, left: Any, right: Any) -> bool:
    """Compare values; sets are unordered, null equals empty, and unknown equals nothing."""
    if contains([left, right], Unknown):
        return False
    if left is None or right is None:
        return not left and not right
    if isinstance(type_, Object):
        return all(same(f.type, left.get(n), right.get(n)) for n, f in type_.fields.items())
    if not isinstance(type_, Collection):
        return bool(left == right)
    element = type_.element
    if len(left) != len(right):
        return False
    if type_.kind == "map":
        return all(key in right and same(element, left[key], right[key]) for key in left)
    if type_.kind == "set":
        return all(any(same(element, a, b) for b in right) for a in left)
    return all(same(element, a, b) for a, b in zip(left, right, strict=True))


def _propose_field(field: Field, prior: Any, config: Any) -> Any:
    if not field.block:
        return prior if field.computed and config is None else config
    if isinstance(field.type, Object):
        return propose(field.type, prior, config)
    if not isinstance(config, list) or not prior:
        return config
    assert isinstance(field.type, Collection)
    assert isinstance(field.type.element, Object)
    element = field.type.element
    if field.type.kind == "set":
        return [_matching(element, prior, item) for item in config]
    merged = [propose(element, old, new) for old, new in zip(prior, config, strict=False)]
    return merged + config[len(merged) :]


def _matching(schema: Object, priors: list[Any], config: Any) -> Any:
    """Set elements have no index: pair `config` with a prior that it would leave unchanged."""
    proposals = ((prior, propose(schema, prior, config)) for prior in priors)
    return next((new for old, new in proposals if same(schema, old, new)), config)
