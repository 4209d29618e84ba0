"""The drawing of the 25 upper-GI sites, as a tree of SVG elements.

The HTML report writes the tree as markup. The web page may parse no markup, so it gets the tree.
"""

from collections.abc import Iterator, Mapping
from enum import StrEnum
from typing import NamedTuple

from endoparse.timeline.labels import WALLS, label_title


class SiteStatus(StrEnum):
    SEEN = "seen"
    MISSED = "missed"
    UNKNOWN = "unknown"
    UNASSESSED = "unassessed"


# Each status has a mark as well as a colour, for readers who cannot tell the colours apart.
SITE_MARKS = {
    SiteStatus.SEEN: ("✓", "Seen"),
    SiteStatus.MISSED: ("✕", "Missed"),
    SiteStatus.UNKNOWN: ("?", "Not measurable"),
    SiteStatus.UNASSESSED: ("", "Not assessed"),
}
WALLS_LEGEND = "; ".join(f"{wall.upper()}: {name}" for wall, name in WALLS.items()) + "."


class Element(NamedTuple):
    tag: str
    attributes: Mapping[str, str | float]
    text: str = ""
    children: tuple["Element", ...] = ()


class _Position(NamedTuple):
    x: int
    y: int
    caption_x: int
    caption_y: int
    caption_anchor: str


_ESOPHAGUS_PATH = "M250 0V60Q250 96 290 110"
_DUODENUM_PATH = "M140 290Q100 250 66 268T44 384"
_STOMACH_PATH = (
    "M268 112C282 84 292 30 350 28S432 84 428 160C424 290 350 384 230 378"
    "C170 374 140 334 122 300L146 272C180 292 236 292 264 250S286 160 268 112Z"
)
# These sites are drawn as circles.
_SINGLE_SITES = {
    "esophagus": _Position(250, 24, 226, 28, "end"),
    "z_line": _Position(252, 68, 226, 72, "end"),
    "cardia_i": _Position(278, 104, 250, 122, "end"),
    "cardia_o": _Position(314, 78, 330, 82, "start"),
    "fundus": _Position(352, 48, 400, 42, "start"),
    "angulus": _Position(256, 280, 244, 254, "end"),
    "pylorus": _Position(136, 288, 152, 258, "middle"),
    "duodenal_bulb": _Position(86, 264, 80, 236, "middle"),
    "descending_duodenum": _Position(41, 350, 20, 396, "start"),
}
# These levels of the stomach are drawn as rings, with a quarter for each wall.
_LEVELS = {
    "retroflexed_body": _Position(354, 132, 432, 136, "start"),
    "middle_upper_body": _Position(352, 208, 428, 212, "start"),
    "lower_body": _Position(324, 286, 396, 302, "start"),
    "antrum": _Position(212, 332, 218, 396, "middle"),
}
# The walls lie as they do in the endoscope's picture: the direction in x and y, and in degrees.
_WALL_DIRECTIONS = {"a": (-1, 0, 180), "l": (0, -1, 270), "p": (1, 0, 0), "g": (0, 1, 90)}
_QUARTER_PATH = "M2 0 21.5-19.5A29 29 0 0 1 21.5 19.5Z"


def draw_stomach_map(statuses: Mapping[str, SiteStatus]) -> Element:
    """A site that is not in `statuses` is drawn without a mark."""
    outline = (
        Element("path", {"class": "tube", "stroke-width": 34, "d": _ESOPHAGUS_PATH}),
        Element("path", {"class": "tube", "stroke-width": 36, "d": _DUODENUM_PATH}),
        Element("path", {"class": "sac", "d": _STOMACH_PATH}),
    )
    attributes = {"viewBox": "0 0 540 400", "role": "img"}
    attributes["aria-label"] = "Map of the upper-GI sites"
    return Element("svg", attributes, "", (*outline, *_draw_sites(statuses)))


def _draw_sites(statuses: Mapping[str, SiteStatus]) -> Iterator[Element]:
    def draw_site(site: str, at: _Position, shape: Element, text: Element) -> Element:
        status = statuses.get(site, SiteStatus.UNASSESSED)
        mark, status_text = SITE_MARKS[status]
        tooltip = Element("title", {}, f"{label_title(site)}: {status_text}")
        attributes = {"class": f"site {status}", "data-site": site}
        attributes["transform"] = f"translate({at.x} {at.y})"
        return Element("g", attributes, "", (tooltip, shape, text._replace(text=text.text + mark)))

    for site, at in _SINGLE_SITES.items():
        yield draw_site(site, at, Element("circle", {"r": 11}), Element("text", {"y": 4.5}))
        yield _draw_caption(label_title(site), at)
    for level, at in _LEVELS.items():
        for wall, (dx, dy, degrees) in _WALL_DIRECTIONS.items():
            quarter = Element("path", {"transform": f"rotate({degrees})", "d": _QUARTER_PATH})
            letter = Element(
                "text", {"class": "wall", "x": 18 * dx, "y": 18 * dy + 3.5}, wall.upper()
            )
            yield draw_site(f"{level}_{wall}", at, quarter, letter)
        # A wall's title is its level's title, a comma and the name of the wall.
        yield _draw_caption(label_title(f"{level}_a").partition(",")[0], at)


def _draw_caption(text: str, at: _Position) -> Element:
    return Element(
        "text", {"x": at.caption_x, "y": at.caption_y, "text-anchor": at.caption_anchor}, text
    )
