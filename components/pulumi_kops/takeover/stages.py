"""The stages of a move, and the two config values that declare how far it is to go."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pulumi_kops.errors import KopsError
from pulumi_kops.takeover.legacy import Legacy

FIRST, LAST = "imported", "finished"
OLD_ENGINE = (
    "a cluster can move from kOps only with Pulumi 3.182 or later, which updates what it imports. "
    "Fix: upgrade Pulumi."
)


def stage_key(cluster: str) -> str:
    return f"kops:stage-{cluster}"


def addons_key(cluster: str) -> str:
    return f"kops:moved-addons-{cluster}"


def config_of(cluster: str, remembered: Mapping[str, Any]) -> dict[str, str]:
    """The values with which a stack begins, from its ticket."""
    legacy = Legacy.model_validate(remembered)
    moved = {addons_key(cluster): ",".join(legacy.moved_addons)} if legacy.moved_addons else {}
    return {stage_key(cluster): legacy.stage, **moved}


@dataclass(frozen=True)
class Stage:
    """In order: `imported`, `control-plane 1` and so on for each of the `seats`, `finished`."""

    step: int
    seats: tuple[str, ...]

    @classmethod
    def parse(cls, text: str | None, seats: Sequence[str], cluster: str) -> "Stage":
        every = [cls(step, tuple(seats)) for step in range(len(seats) + 2)]
        for each in every:
            if _words(str(each)) == _words(text or ""):
                return each
        found = "is not set" if text is None else f"is {text!r}, which is no stage"
        names = ", ".join(f'"{each}"' for each in every)
        raise KopsError(
            f"the config value {stage_key(cluster)} {found}. Fix: set it to one of {names}."
        )

    @property
    def is_last(self) -> bool:
        return self.step > len(self.seats)

    def beside(self, steps: int) -> "Stage":
        return Stage(self.step + steps, self.seats)

    def has_moved(self, group: str) -> bool:
        """Whether the group launches our machines. kOps' workers need one of its control planes."""
        return self.step >= len(self.seats) or group in self.seats[: self.step]

    def __str__(self) -> str:
        return LAST if self.is_last else f"control-plane {self.step}" if self.step else FIRST


def moved_addons(text: str | None, installed: Sequence[str], cluster: str) -> list[str]:
    names = sorted({*filter(None, re.split(r"[\s,]+", (text or "").lower()))})
    if unknown := [name for name in names if name not in installed]:
        raise KopsError(
            f"the config value {addons_key(cluster)} names {', '.join(unknown)}, which kOps has "
            f"not installed. Fix: choose from {', '.join(installed)}."
        )
    return names


def _words(text: str) -> list[str]:
    return re.findall(r"[a-z]+|[0-9]+", text.lower())
