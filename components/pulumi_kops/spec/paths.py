"""Paths such as `spec.subnets[0].cidr`, whose keys may themselves hold dots."""

import re
from collections.abc import Callable
from typing import Any


def steps_of(path: str, root: Any, content: Callable[[Any], Any]) -> tuple[list[Any], str]:
    """The keys and positions of `path` as far as they exist below `root`, and the rest of it.

    `content` gives the dict or list that a value of the tree holds.
    """
    steps: list[Any] = []
    while path:
        container = content(root)
        step: Any = None
        if isinstance(container, list) and (match := re.match(r"\[(\d+)\]", path)):
            step, end = (int(match[1]) if int(match[1]) < len(container) else None), match.end()
        elif isinstance(container, dict):
            ends = [match.start() for match in re.finditer(r"[.\[]|\Z", path[:1000])]
            end = next((end for end in reversed(ends) if path[:end] in container), -1)
            step = path[:end] if end >= 0 else None
        if step is None:
            break
        steps.append(step)
        root, path = container[step], path[end:].removeprefix(".")
    return steps, path
