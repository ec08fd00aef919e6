"""How a move from kOps is told to end, and how each control plane answers."""

from dataclasses import dataclass

from pulumi_kops import layout

ENDING_KEY = f"{layout.STATE_PREFIX}takeover/ending.json"


def renamed_key(group: str) -> str:
    return f"{layout.STATE_PREFIX}takeover/renamed/{group}.json"


@dataclass(frozen=True)
class Ending:
    """Once it is written there is no way back: each member gives up kOps' name for it."""

    since: str


@dataclass(frozen=True)
class Renamed:
    """Every member on the group's volumes is known to its peers by our name."""

    instance_id: str
