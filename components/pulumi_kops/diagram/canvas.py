"""Boxes, text and arrows in SVG, in a light and a dark theme."""

import re
from typing import Literal, NamedTuple
from xml.etree import ElementTree

Theme = Literal["auto", "light", "dark"]

_CHARACTER_WIDTH = 0.58  # of the font size; generous for the usual sans-serif fonts
_NOT_IN_XML = re.compile(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]")
# By class: fill and stroke in the light theme, then in the dark one.
_COLOURS = {
    "page": ("#ffffff", "none", "#0d1117", "none"),
    "vpc": ("#f6f8fa", "#8c959f", "#151b23", "#656c76"),
    "zone": ("none", "#afb8c1", "none", "#484f58"),
    "public": ("#e6f6ea", "#8ccf9b", "#12261a", "#2b6a3b"),
    "private": ("#e7f1fc", "#96bfea", "#101f33", "#2c5688"),
    "entrance": ("#f3edff", "#8250df", "#251a3d", "#ab7df8"),
    "gateway": ("#ffffff", "#1a7f37", "#0d1117", "#3fb950"),
    "control-plane": ("#fff4e0", "#bc6c00", "#33240c", "#d29922"),
    "apiserver": ("#fff4e0", "#bc6c00", "#33240c", "#d29922"),
    "node": ("#ffffff", "#0969da", "#0d1117", "#4493f8"),
    "bastion": ("#ffffff", "#6e7781", "#0d1117", "#9198a1"),
    "source": ("#ffffff", "#6e7781", "#0d1117", "#9198a1"),
    "world": ("#ffebe9", "#cf222e", "#3a1618", "#f85149"),
    "arrow": ("#6e7781", "#6e7781", "#9198a1", "#9198a1"),
    "strong": ("#1f2328", "none", "#f0f6fc", "none"),
    "plain": ("#4d555e", "none", "#b1bac4", "none"),
}
_RULES = (
    "text{font-family:-apple-system,'Segoe UI',Helvetica,Arial,'Liberation Sans',sans-serif}"
    ".strong{font-weight:600}.zone{stroke-dasharray:5 4}"
)


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float


class Canvas:
    def __init__(self) -> None:
        self._shapes: list[tuple[int, ElementTree.Element]] = []

    def box(self, box: Box, style: str, *, layer: int = 0) -> None:
        """A box is often measured after what it holds; a lower layer puts it behind."""
        self._add("rect", layer, style, rx=6, **box._asdict())

    def text(
        self, x: float, y: float, room: float, text: str, style: str = "plain", size: int = 12
    ) -> None:
        """Text that is too long for `room` is cut, and shown whole in a tooltip."""
        text, fits = _NOT_IN_XML.sub(" ", text), characters_in(room, size)
        element = self._add("text", 1, style, x=x, y=y, **{"font-size": size})
        element.text = text if len(text) <= fits else f"{text[: fits - 1]}…"
        if len(text) > fits:
            ElementTree.SubElement(element, "title").text = text

    def arrow(self, x: float, y: float, to_x: float) -> None:
        path = f"M{x:g} {y:g}H{to_x - 8:g}v-4l7 4l-7 4v-4"
        self._add("path", 1, "arrow", d=path)

    def svg(self, title: str, width: float, height: float, theme: Theme) -> str:
        size = {"width": f"{width:g}", "height": f"{height:g}"}
        root = ElementTree.Element(
            "svg", size, xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {width:g} {height:g}"
        )
        ElementTree.SubElement(root, "title").text = title
        ElementTree.SubElement(root, "style").text = _style(theme)
        ElementTree.SubElement(root, "rect", size | {"class": "page"})
        root.extend(element for _, element in sorted(self._shapes, key=lambda shape: shape[0]))
        for element in root:
            element.tail = "\n"
        return ElementTree.tostring(root, encoding="unicode") + "\n"

    def _add(
        self, tag: str, layer: int, style: str, /, **values: float | str
    ) -> ElementTree.Element:
        attributes = {key: v if isinstance(v, str) else f"{v:g}" for key, v in values.items()}
        element = ElementTree.Element(tag, {"class": style} | attributes)
        self._shapes.append((layer, element))
        return element


def characters_in(room: float, size: int = 12) -> int:
    return int(room / (size * _CHARACTER_WIDTH))


def _style(theme: Theme) -> str:
    light, dark = (
        "".join(f".{name}{{fill:{c[i]};stroke:{c[i + 1]}}}" for name, c in _COLOURS.items())
        for i in (0, 2)
    )
    either = f"{light}@media(prefers-color-scheme:dark){{{dark}}}"
    return _RULES + {"auto": either, "light": light, "dark": dark}[theme]
