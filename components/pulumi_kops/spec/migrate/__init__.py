"""Brings an old kOps spec up to date.

Problems carry their own migrations. These are applied, and the spec is read again, until none
is left.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from pulumi_kops.spec.loading import inspect
from pulumi_kops.spec.migrate import tree
from pulumi_kops.spec.migrate.draft import Change, Draft
from pulumi_kops.spec.migrate.headers import modernise
from pulumi_kops.spec.migrate.splitting import drafts_of
from pulumi_kops.spec.problems import Problem
from pulumi_kops.spec.reading.sources import Source
from pulumi_kops.spec.states import remove

_MOST_ROUNDS = 12


class Migrated(NamedTuple):
    text: str
    changes: list[Change]
    problems: list[Problem]
    """What only the user can decide, placed in the user's files."""


def migrate(sources: list[Source]) -> Migrated:
    drafts, skipped = drafts_of(sources)
    drafts, changes = _without_copies(drafts)
    modernise(drafts)
    # The file's name stays in front, since a channel's path starts at its folder.
    named = {f"{draft.file}#{number}": draft for number, draft in enumerate(drafts)}
    for rounds_left in reversed(range(_MOST_ROUNDS)):
        texts = [Source(name, draft.text) for name, draft in named.items()]
        _, problems = inspect(texts)
        if not (rounds_left and _apply(problems, named)):
            break
    changes += (c for draft in drafts for c in sorted(draft.changes, key=lambda c: c.line or 0))
    text = "---\n".join(source.text for source in texts)
    return Migrated(text, changes, [*skipped, *_placed(problems, named, sources)])


def _without_copies(drafts: list[Draft]) -> tuple[list[Draft], list[Change]]:
    kept: dict[str, Draft] = {}
    changes = []
    for draft in drafts:
        if kept.setdefault(repr(tree.as_data(draft.root)), draft) is not draft:
            draft.note(draft.first_line, "left out", "an earlier document is the same")
            changes += draft.changes
    return list(kept.values()), changes


def _apply(problems: list[Problem], drafts: dict[str, Draft]) -> bool:
    """Whether anything changed."""
    before = sum(len(draft.changes) for draft in drafts.values())
    todo = [(p, drafts[p.file], p.migration) for p in problems if p.migration and p.file in drafts]
    # From the end, so that removing an item of a list moves none that is still to be edited.
    for problem, draft, migration, value in reversed([(*t, t[1].get(t[0].path)) for t in todo]):
        if draft.get(problem.path) == value:  # else another migration got there first
            migration(draft.at(problem.path, _reason(problem)))
    return sum(len(draft.changes) for draft in drafts.values()) > before


def _reason(problem: Problem) -> str:
    """With the remedy too, where removing the key is only half of it."""
    is_done = problem.migration is not remove or re.fullmatch("delete[^,]*", problem.fix)
    return problem.reason if is_done else f"{problem.reason}. Advice: {problem.fix}"


def _placed(
    problems: list[Problem], drafts: dict[str, Draft], sources: list[Source]
) -> Iterator[Problem]:
    for problem in problems:
        if draft := drafts.get(problem.file):
            reason = re.sub(r"#\d+:\d+$", "", problem.reason)
            yield replace(problem, file=draft.file, line=draft.line_of(problem.path), reason=reason)
        else:
            yield replace(problem, file=", ".join(source.name for source in sources[:3]))
