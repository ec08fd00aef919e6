"""The manual's links and its index. Its examples are run in tests/docs."""

import re

import pytest

from tests.manual import FENCE, PAGES, ROOT


def prose(path):
    return FENCE.sub("", path.read_text("utf-8"))


def links(page):
    """Each one's file and anchor."""
    found = re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose(ROOT / page))
    return [(((ROOT / page).parent / to).resolve() if to else ROOT / page, at) for to, at in found]


def anchors(path):
    headings = re.findall(r"^#+ (.*)", prose(path), re.M)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_a_file_and_a_heading(page):
    assert [path for path, _ in links(page) if not path.exists()] == []
    assert [(path, at) for path, at in links(page) if at and at not in anchors(path)] == []


def test_the_readme_links_to_every_page():
    assert set(ROOT.glob("docs/**/*.md")) - {path for path, _ in links("README.md")} == set()


def test_the_pages_that_messages_name_exist():
    sources = (path.read_text("utf-8") for path in ROOT.glob("components/**/*.py"))
    named = {page for text in sources for page in re.findall(r"\bdocs/[\w/-]+\.md", text)}

    assert named
    assert named - set(PAGES) == set()
