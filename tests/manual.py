"""Reads the manual's examples, so that tests run them as they are written."""

import re
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [
    path.relative_to(ROOT).as_posix()
    for path in (*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md")))
]
FENCE = re.compile(r"^ *(```|~~~)(.*?)\n(.*?)^ *\1", re.S | re.M)


def examples(page):
    """The language and the text of each fenced block."""
    found = FENCE.findall((ROOT / page).read_text("utf-8"))
    return [(language, textwrap.dedent(text)) for _, language, text in found]


def blocks(page, language):
    return [text for each, text in examples(page) if each == language]
