"""Each shell example that needs more than a spec is run by some test."""

import re

import pytest

from tests.docs import shell
from tests.manual import PAGES, ROOT, blocks

_TYPED = re.compile(r'\.(?:types|follows|leaves_running)\(\s*"([^"]+\.md)", (\d+)')
# These tests take a page's commands apart, to put steps of their own between them.
TAKEN_APART = {
    "docs/patching.md": ("patching/test_upgrade.py", [1]),
    "docs/people.md": ("engine/test_day_two.py", [0]),
    "docs/rotation.md": ("machines/test_rotation.py", [0]),
    "docs/runbooks/cve.md": ("patching/test_upgrade.py", [0]),
    "docs/runbooks/lost-state.md": ("engine/adopting.py", [0]),
    "docs/runbooks/offboarding.md": ("engine/test_day_two.py", [0]),
    "docs/sandbox-machines.md": ("machines/test_manual.py", [0]),
    "docs/sandbox.md": ("machines/test_manual.py", [0]),
    "docs/take-over.md": ("upstream/taking_over.py", range(6)),
    "docs/troubleshooting.md": ("engine/test_programs.py", [0]),
    "docs/without-the-stack.md": ("engine/test_day_two.py", [0]),
}


def needs_more_than_a_spec(text):
    commands = (words for words, _ in shell.commands(text))
    return any(words[0] != "pulumi-kops" or words[1] not in shell.OFFLINE for words in commands)


def test_no_example_is_forgotten():
    examples = {
        (page, number)
        for page in PAGES
        for number, text in enumerate(blocks(page, "sh"))
        if needs_more_than_a_spec(text)
    }
    sources = (path.read_text() for path in ROOT.glob("tests/upstream/test_manual*.py"))
    typed = {(page, int(number)) for text in sources for page, number in _TYPED.findall(text)}
    apart = {(page, number) for page, (_, numbers) in TAKEN_APART.items() for number in numbers}

    assert examples == typed | apart


@pytest.mark.parametrize("page", TAKEN_APART)
def test_a_test_that_answers_for_a_page_reads_it(page):
    file, _ = TAKEN_APART[page]

    assert page in (ROOT / "tests" / file).read_text()
