from itertools import combinations
from xml.etree import ElementTree

import pytest
from typer.testing import CliRunner

from pulumi_kops.cli import app
from pulumi_kops.diagram import draw
from tests.planning import STACKS, example

SVG = "{http://www.w3.org/2000/svg}"
CARDS = ("gateway", "control-plane", "node", "bastion", "entrance", "source", "world")


def texts(picture):
    return [each.text for each in ElementTree.fromstring(picture).iter(f"{SVG}text")]


def large(zones, groups):
    """Groups in one zone, in two that are apart, and in all."""
    names = [f"us-east-1{letter}" for letter in "abcdef"[:zones]]
    spreads = (names[-1:], names[::2], names)
    workers = {f"team-{n}": {"role": "Node", "subnets": spreads[n % 3]} for n in range(groups - 2)}
    return example(
        subnets=[{"name": n, "zone": n, "type": "Public"} for n in names], groups=workers
    )


def test_the_picture_says_what_a_reviewer_asks():
    said = texts(draw(example("prod")))

    for fact in ("eu-west-1c", "10.20.96.0/19", "198.51.100.0/24", "etcd main/b · 20 GiB gp3"):
        assert fact in said
    assert said.count("NAT gateway") == 3
    assert "3 to 12 \N{MULTIPLICATION SIGN} m7i.xlarge · across 3 subnets" in said


@pytest.mark.parametrize(("zones", "groups"), [(1, 3), (1, 40), (2, 10), (6, 3), (6, 40)])
def test_every_group_is_drawn_on_the_page_and_clear_of_the_others(zones, groups):
    spec = large(zones, groups)
    picture = draw(spec)

    root = ElementTree.fromstring(picture)
    cards = [each for each in root.iter(f"{SVG}rect") if each.get("class") in CARDS]
    boxes = [[float(each.get(key)) for key in ("x", "y", "width", "height")] for each in cards]
    assert {group.name for group in spec.instance_groups} <= set(texts(picture))
    for x, y, width, height in boxes:
        assert x + width <= float(root.get("width"))
        assert y + height <= float(root.get("height"))
    for (x, y, w, h), (other_x, other_y, other_w, other_h) in combinations(boxes, 2):
        assert (
            x + w <= other_x or other_x + other_w <= x or y + h <= other_y or other_y + other_h <= y
        )


def test_markup_in_labels_stays_text():
    label = """<script>alert("a" & 'b')</script>"""

    picture = draw(example(cloudLabels={"note": label}))

    assert f"note={label}" in texts(picture)
    assert "<script" not in picture


@pytest.mark.parametrize("theme", ["auto", "light", "dark"])
def test_only_the_automatic_theme_follows_the_viewer(theme):
    assert ("prefers-color-scheme" in draw(example(), theme)) == (theme == "auto")


@pytest.mark.parametrize("name", ["dev.yaml", "dev.png"])
def test_the_picture_is_not_written_to_a_file_of_another_kind(tmp_path, name):
    arguments = ["diagram", str(STACKS / "dev.yaml"), "-o", str(tmp_path / name)]

    assert CliRunner().invoke(app, arguments).exit_code == 2
    assert list(tmp_path.iterdir()) == []


def test_the_readmes_picture_is_that_of_prod(tmp_path):
    CliRunner().invoke(
        app, ["diagram", str(STACKS / "prod.yaml"), "-o", str(tmp_path / "prod.svg")]
    )

    assert (tmp_path / "prod.svg").read_bytes() == (STACKS.parent / "docs/prod.svg").read_bytes()
