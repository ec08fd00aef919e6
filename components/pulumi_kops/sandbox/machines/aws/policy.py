"""IAM's evaluation of policies. It is not the product's, so that a fault there cannot hide."""

import operator
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

Document = Mapping[str, Any]


@dataclass(frozen=True)
class Access:
    action: str
    resource: str = "*"
    context: Mapping[str, list[str]] = field(default_factory=dict)
    """By condition key."""


class UnknownOperator(Exception):
    """Guessing could allow what AWS denies."""


def _like(value: str, pattern: str) -> bool:
    wildcards = re.escape(pattern).replace(r"\*", ".*").replace(r"\?", ".")
    return re.fullmatch(wildcards, value, re.DOTALL) is not None


def _same_letters(value: str, wanted: str) -> bool:
    return value.lower() == wanted.lower()


_COMPARISONS: dict[str, Callable[[str, str], bool]] = {
    "ArnEquals": _like,
    "ArnLike": _like,
    "Bool": _same_letters,
    "StringEquals": operator.eq,
    "StringEqualsIgnoreCase": _same_letters,
    "StringLike": _like,
}


def effects(documents: Iterable[Document], access: Access) -> set[str]:
    """`Allow` and `Deny`, as far as statements that apply say so."""
    statements = (each for document in documents for each in _listed(document["Statement"]))
    return {statement["Effect"] for statement in statements if _applies(statement, access)}


def _applies(statement: Document, access: Access) -> bool:
    context = {key.lower(): values for key, values in access.context.items()}
    return (
        _names(statement, "Action", lambda pattern: _like(access.action.lower(), pattern.lower()))
        and _names(statement, "Resource", lambda pattern: _like(access.resource, pattern))
        and all(
            _holds(test, context.get(key.lower(), []), [str(each) for each in _listed(wanted)])
            for test, keys in statement.get("Condition", {}).items()
            for key, wanted in keys.items()
        )
    )


def _names(statement: Document, element: str, matches: Callable[[str], bool]) -> bool:
    if element in statement:
        return any(map(matches, _listed(statement[element])))
    return not any(map(matches, _listed(statement[f"Not{element}"])))


def _holds(test: str, values: list[str], wanted: list[str]) -> bool:
    if test == "Null":
        return _same_letters(str(not values), wanted[0])
    quantifier, _, name = test.rpartition(":")
    negated, base = "Not" in name, name.replace("Not", "").removesuffix("IfExists")
    if base not in _COMPARISONS:
        raise UnknownOperator(f"the sandbox cannot evaluate the condition {test}")
    if not values and name.endswith("IfExists"):
        return True
    met = [any(_COMPARISONS[base](value, each) for each in wanted) != negated for value in values]
    # With no value, `all` is true and `any` is false, just as IAM has it.
    return all(met) if quantifier == "ForAllValues" or (negated and not quantifier) else any(met)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
