"""Lays a cluster out: clients on the left, and in the VPC a column per zone."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from pulumi_kops.diagram.canvas import Box, Canvas, Theme
from pulumi_kops.diagram.content import Card, Content, Entrance
from pulumi_kops.spec import Spec, Subnet

_MARGIN, _PAD, _LINE = 24, 10, 17
_SOURCE_WIDTH, _ARROW = 170, 44
_VPC_X = _MARGIN + _SOURCE_WIDTH + _ARROW - 16
_INNER_X = _VPC_X + 16
_LEAST_ZONE_WIDTH, _LEAST_WIDTH = 270, 810
_SUBNET_ORDER = ("Utility", "Public", "DualStack", "Private")
_WORLD = ("0.0.0.0/0", "::/0")
_LEGEND = {
    "public": "public subnet",
    "private": "private subnet",
    "control-plane": "control plane",
    "node": "workers",
    "bastion": "bastions",
    "world": "open to anyone",
}


class _Placed(NamedTuple):
    card: Card
    first_lane: int
    last_lane: int


def draw(spec: Spec, theme: Theme = "auto") -> str:
    return _Drawing(spec).svg(theme)


class _Drawing:
    def __init__(self, spec: Spec) -> None:
        self._spec, self._content, self._canvas = spec, Content(spec), Canvas()
        self._zones = sorted({subnet.zone for subnet in spec.subnets})
        self._zone_width = max(_LEAST_ZONE_WIDTH, _LEAST_WIDTH / len(self._zones))
        self._inner_width = self._zone_width * len(self._zones) - _PAD
        # A lone zone is wide enough for cards side by side.
        self._lanes = int(self._zone_width // _LEAST_ZONE_WIDTH)

    def svg(self, theme: Theme) -> str:
        canvas, content = self._canvas, self._content
        width = _INNER_X + self._inner_width + 16 + _MARGIN
        canvas.text(_MARGIN, 42, width - 2 * _MARGIN, self._spec.name, "strong", 22)
        top = y = self._lines(_MARGIN, 50, width - 2 * _MARGIN, content.facts) + 22

        y = self._vpc_heading(y)
        for entrance in content.entrances():
            y = self._entrance(entrance, y) + _PAD
        y = self._zone_columns(y + 4) + 16
        canvas.box(Box(_VPC_X, top, self._inner_width + 32, y - top), "vpc", layer=-3)

        for index, (style, meaning) in enumerate(_LEGEND.items()):
            x = _VPC_X + index * 135
            canvas.box(Box(x, y + 14, 22, 14), style)
            canvas.text(x + 28, y + 25, 105, meaning)
        return canvas.svg(self._spec.name, width, y + 28 + _MARGIN, theme)

    def _vpc_heading(self, y: float) -> float:
        right = _INNER_X + self._inner_width
        for gateway in self._content.gateways:
            right -= 160
            self._labelled(Box(right, y + 10, 160, _height([])), "gateway", gateway, [])
            right -= _PAD
        self._canvas.text(_INNER_X, y + 30, right - _INNER_X, self._content.vpc, "strong", 15)
        return y + 50

    def _entrance(self, entrance: Entrance, y: float) -> float:
        sources = [f"{s} (anyone)" if s in _WORLD else s for s in entrance.sources] or ["nobody"]
        height = max(_height(entrance.lines), _height(sources))
        style = "world" if set(entrance.sources) & set(_WORLD) else "source"
        self._labelled(Box(_MARGIN, y, _SOURCE_WIDTH, height), style, "From", sources)
        self._canvas.arrow(_MARGIN + _SOURCE_WIDTH, y + height / 2, _INNER_X)
        box = Box(_INNER_X, y, self._inner_width, height)
        self._labelled(box, "entrance", entrance.title, entrance.lines)
        return y + height

    def _zone_columns(self, top: float) -> float:
        y, cards = top + 30, list(self._content.cards())
        for tier in _tiers(self._spec.subnets):
            y = self._tier({self._zones.index(each.zone): each for each in tier}, cards, y) + _PAD
        for column, zone in enumerate(self._zones):
            box = Box(self._zone_x(column), top, self._zone_width - _PAD, y - top)
            self._labelled(box, "zone", zone, [], layer=-2)
        return y

    def _tier(self, subnets: dict[int, Subnet], cards: Sequence[Card], top: float) -> float:
        """A row of like subnets. A group's card lies across those that the group is in."""
        y = top + _height(["addresses", "route"])
        for row in self._rows(subnets, cards):
            height = max(_height(placed.card.lines) for placed in row)
            for card, first, last in row:
                left, right = self._lane(first)[0], self._lane(last)[1]
                self._labelled(
                    Box(left, y, right - left, height), card.style, card.title, card.lines
                )
            y += height + 8
        for column, subnet in subnets.items():
            box = Box(self._zone_x(column) + 8, top, self._zone_width - _PAD - 16, y - top)
            style = "public" if subnet.is_public else "private"
            self._labelled(box, style, subnet.name, self._content.subnet_lines(subnet), layer=-1)
        return y

    def _rows(self, subnets: dict[int, Subnet], cards: Sequence[Card]) -> list[list[_Placed]]:
        columns = {subnet.name: column for column, subnet in subnets.items()}
        rows: defaultdict[int, list[_Placed]] = defaultdict(list)
        filled = [0] * len(self._zones) * self._lanes
        for card in cards:
            for first, last in _runs(sorted({columns[s] for s in card.subnets if s in columns})):
                lanes = range(first * self._lanes, (last + 1) * self._lanes)
                taken = [min(lanes, key=filled.__getitem__)] if first == last else list(lanes)
                row = max(filled[lane] for lane in taken)
                filled[taken[0] : taken[-1] + 1] = [row + 1] * len(taken)
                rows[row].append(_Placed(card, taken[0], taken[-1]))
        return [rows[row] for row in sorted(rows)]

    def _zone_x(self, column: int) -> float:
        return _INNER_X + column * self._zone_width

    def _lane(self, lane: int) -> tuple[float, float]:
        """Its left and right edge."""
        column, index = divmod(lane, self._lanes)
        pitch = (self._zone_width - _PAD - 24) / self._lanes
        left = self._zone_x(column) + 16 + index * pitch
        return left, left + pitch - 8

    def _labelled(
        self, box: Box, style: str, title: str, lines: Sequence[str], layer: int = 0
    ) -> None:
        room = box.width - 2 * _PAD
        self._canvas.box(box, style, layer=layer)
        self._canvas.text(box.x + _PAD, box.y + 20, room, title, "strong", 13)
        self._lines(box.x + _PAD, box.y + 20, room, lines)

    def _lines(self, x: float, y: float, room: float, lines: Sequence[str]) -> float:
        for line in lines:
            y += _LINE
            self._canvas.text(x, y, room, line)
        return y


def _height(lines: Sequence[str]) -> int:
    return 31 + _LINE * len(lines)


def _tiers(subnets: Sequence[Subnet]) -> list[list[Subnet]]:
    """Rows of subnets of one type, with at most one of each zone."""
    seen: Counter[tuple[str, str]] = Counter()
    tiers = defaultdict(list)
    for subnet in subnets:
        tiers[_SUBNET_ORDER.index(subnet.type), seen[subnet.type, subnet.zone]].append(subnet)
        seen[subnet.type, subnet.zone] += 1
    return [tiers[key] for key in sorted(tiers)]


def _runs(numbers: Sequence[int]) -> Iterator[tuple[int, int]]:
    """The first and last of each unbroken run."""
    for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        members = [number for _, number in run]
        yield members[0], members[-1]
