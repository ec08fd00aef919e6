"""Reads the conditions in a Kubernetes object's status."""

from typing import Any


def condition(holder: Any, kind: str) -> dict[str, str]:
    """Empty if the object lacks it, or is None."""
    conditions = (holder or {}).get("status", {}).get("conditions", [])
    return next((each for each in conditions if each["type"] == kind), {})


def holds(holder: Any, kind: str) -> bool:
    return condition(holder, kind).get("status") == "True"
