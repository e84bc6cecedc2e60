"""Shapes text in any script into outlines, which a PDF file can show without holding the font."""

import warnings
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from matplotlib import font_manager
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.textpath import TextPath

from ...cells import isolated
from .shapes import FONT_SIZE

_USUAL_FAMILY = "DejaVu Sans"
_LEFT_TO_RIGHT_MARK = "\u200e"


class Outline(NamedTuple):
    """The shapes of a line of text, with its baseline at zero."""

    contours: Sequence[Sequence[Sequence[float]]]
    """Each is a starting point, followed by the end of each line or the three points of each cubic curve."""
    width: float
    missing: set[str]
    """The characters that no installed font has."""


@lru_cache(maxsize=1024)
def outline(text: str) -> Outline:
    families = {character: _family_with(character) for character in text if character.isprintable()}
    fallbacks = list(dict.fromkeys([_USUAL_FAMILY, *filter(None, families.values())]))
    font = FontProperties(family=fallbacks, style="normal", variant="normal", weight=400, stretch="normal")
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # The caller reports missing characters.
        path = TextPath((0, 0), _LEFT_TO_RIGHT_MARK + isolated(text).replace("$", r"\$"), FONT_SIZE, font)
    contours = list(_contours(path))
    width = max((step[-2] for contour in contours for step in contour), default=0)
    return Outline(contours, width, {character for character, family in families.items() if not family})


@cache
def _family_with(character: str) -> str | None:
    """The first installed family that has the character, taking plain sans-serif ones first."""
    return next((name for name, face in _faces() if font_manager.get_font(face).get_char_index(ord(character))), None)


@cache
def _faces() -> list[tuple[str, font_manager.FontPath]]:
    fonts = (
        font
        for font in font_manager.fontManager.ttflist
        if font.style == "normal" and font.weight == 400 and not font.name.startswith("Last Resort")
    )
    ordered = sorted(fonts, key=lambda font: (font.name != _USUAL_FAMILY, "Sans" not in font.name, font.name))
    return [(font.name, font_manager.FontPath(font.fname, font.index)) for font in ordered]


def _contours(path: Path) -> Iterator[list[Sequence[float]]]:
    contour: list[Sequence[float]] = []
    for points, code in path.iter_segments(simplify=False):
        if code == Path.CLOSEPOLY:
            yield contour
            contour = []
        elif code == Path.CURVE3:
            # PDF has only cubic curves.
            start, control, end = contour[-1][-2:], points[:2], points[2:]
            contour.append([*(start + 2 * control) / 3, *(end + 2 * control) / 3, *end])
        else:
            contour.append(points.tolist())
