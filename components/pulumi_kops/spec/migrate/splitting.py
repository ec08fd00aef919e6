"""Cuts files into drafts, one for each document."""

import re
from collections.abc import Iterator
from typing import Any

from ruamel.yaml.error import YAMLError

from pulumi_kops.spec.migrate import tree
from pulumi_kops.spec.migrate.draft import Draft
from pulumi_kops.spec.problems import Problem, SpecError, refuse_errors
from pulumi_kops.spec.reading.kinds import (
    V1ALPHA1_IS_RETIRED,
    flattened,
    header_problem,
    is_foreign,
)
from pulumi_kops.spec.reading.nodes import Node, Parser
from pulumi_kops.spec.reading.sources import Source

_MARKER = re.compile(r"^(?:(?:---|\.\.\.)(?:[ \t]+|$)|%.*)", re.MULTILINE)


def drafts_of(sources: list[Source]) -> tuple[list[Draft], list[Problem]]:
    """Also the warnings of skipped files. Raises `SpecError` for what is not a kOps document."""
    problems: list[Problem] = []
    parser, drafts = Parser(problems), []
    for source in sources:
        try:
            roots = parser.parse(source)
        except SpecError as error:
            problems += error.problems
            continue
        nodes = [node for root in roots for node in flattened(root) if not is_foreign(node)]
        headers = (header_problem(node, source) for node in nodes)
        problems += (p for p in headers if p and p.reason != V1ALPHA1_IS_RETIRED)
        if all(problem.warning for problem in problems):
            drafts += _split(source)
    refuse_errors(problems)
    return drafts, problems


def _split(source: Source) -> list[Draft]:
    drafts: list[Draft] = []
    line, comments = 1, ""
    for chunk in _MARKER.split(re.sub(r"\r\n?", "\n", source.text)):
        blank_lines = len(chunk) - len(chunk.lstrip("\n"))
        text = chunk.lstrip("\n")
        # Blank lines at the end can be part of a `|+` text.
        text = text if "|+" in text else text.rstrip("\n") + "\n"
        if roots := Parser([]).parse(Source(source.name, text)):
            start = line + blank_lines - comments.count("\n")
            drafts += _drafts(source, roots[0], comments + text, start)
            comments = ""
        else:
            comments += "".join(f"{comment}\n" for comment in re.findall("#.*", text))
        line += chunk.count("\n")
    if drafts and comments:
        drafts[-1].last_comments += comments.splitlines()
    return drafts


def _drafts(source: Source, root: Node, text: str, line: int) -> Iterator[Draft]:
    nodes = list(flattened(root))
    is_json = text.lstrip().startswith(("{", "["))
    if is_json:  # it becomes YAML
        trees = [tree.as_yaml(node.data()) for node in nodes]
    else:
        trees = list(_documents(_parsed(source, text, line), root))
    indented_lists = re.search(r"^( *)[^\s#-].*:\n\1 +- ", text, re.MULTILINE)
    dash_offset = 2 if indented_lists else 0
    original = text if nodes == [root] and not is_json else None
    for node, document in zip(nodes, trees, strict=True):
        problem = None if is_foreign(node) else header_problem(node, source)
        if not (problem and problem.warning):
            yield Draft(
                source.name, document, original, line, dash_offset, node if is_json else None
            )


def _parsed(source: Source, text: str, line: int) -> Any:
    try:
        return tree.parse(text)
    except YAMLError as error:
        reason = f"this document cannot be rewritten: {getattr(error, 'problem', error)}"
        fix = "indent it with spaces, and keep anchors within their document"
        raise SpecError([Problem("", reason, fix, file=source.name, line=line)]) from None


def _documents(value: Any, node: Node) -> Iterator[Any]:
    """The parts of `value` that `flattened` picks from `node`."""
    if list(flattened(node)) == [node]:
        yield value
    elif isinstance(node.value, dict):
        yield from _documents(value["items"], node.value["items"])
    elif isinstance(node.value, list):
        for item, item_node in zip(value, node.value, strict=True):
            yield from _documents(item, item_node)
