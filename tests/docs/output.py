"""Compares the output that the manual shows with what the product says."""

import ast
import re
from functools import cache

from tests.manual import ROOT, blocks

_PULUMIS_OWN = re.compile(r"(Previewing update|Updating) \(\w+\):")


@cache
def _phrases():
    """The package's texts of several words, and such parts of its f-strings; the longest first."""
    trees = (ast.parse(path.read_bytes()) for path in ROOT.glob("components/**/*.py"))
    constants = (n.value for tree in trees for n in ast.walk(tree) if isinstance(n, ast.Constant))
    texts = {each for each in constants if isinstance(each, str) and " " in each and len(each) > 3}
    return sorted(texts, key=lambda text: (-len(text), text))


def foreign_wording(text):
    """Without the package's phrases, only values may be left. Two words in a row are not one."""
    rest = _PULUMIS_OWN.sub("", " ".join(text.split()))
    for phrase in _phrases():
        rest = rest.replace(phrase, " | ")
    return re.findall(r"(?<!\S)[A-Za-z]+(?: [a-z]+)+(?![\w/-])", rest)


def upgrade_lines_missing_from(said):
    """Those of the README's excerpt that an upgrade of the dev stack has not said, in order."""
    missing, position = [], 0
    for line in re.findall(r"^ +(.*)", blocks("README.md", "text")[0], re.M):
        parts = re.split(r"i-[0-9a-f]{17}", line.removesuffix(" ..."))
        if found := re.compile(r"i-\w+".join(map(re.escape, parts))).search(said, position):
            position = found.end()
        else:
            missing.append(line)
    return missing
