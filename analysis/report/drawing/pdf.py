"""Writes a drawing as a PDF file that holds its own font, as publishers require."""

import io
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from reportlab import rl_config
from reportlab.lib.colors import HexColor
from reportlab.pdfbase.pdfmetrics import registerFont
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import FILL_NON_ZERO, Canvas  # pyright: ignore[reportAttributeAccessIssue]

from ...cells import RIGHT_TO_LEFT
from .shapes import BASELINE, FONT_SIZE, Area, Dots, Drawing, Group, Label, Place, Polyline, Shape

_SHARE_BEFORE_ANCHOR = {"start": 0, "middle": 0.5, "end": 1}

rl_config.useA85 = False  # Spelling the compressed pages out in ASCII takes long, and only makes the files larger.


@cache
def _font() -> TTFont:
    """DejaVu Sans, which comes with Matplotlib. Importing that would take longer than drawing everything."""
    spec = find_spec("matplotlib")
    assert spec and spec.origin
    font = TTFont("DejaVuSans", Path(spec.origin).parent / "mpl-data" / "fonts" / "ttf" / "DejaVuSans.ttf")
    registerFont(font)
    return font


def pdf_file(drawing: Drawing) -> tuple[bytes, set[str]]:
    """The file, and the characters in it for which this machine has no font."""
    file = io.BytesIO()
    font: Any = _font().fontName  # ReportLab's type stubs take this name for a number.
    canvas = Canvas(file, (drawing.width, drawing.height), invariant=True, initialFontName=font)
    canvas.setAuthor("")
    canvas.setCreator("lexiprobe")
    canvas.translate(0, drawing.height)
    missing: set[str] = set()
    _draw(canvas, drawing.shapes, missing)
    canvas.save()
    return file.getvalue(), missing


def _draw(canvas: Canvas, shapes: Iterable[Shape], missing: set[str]) -> None:
    """Heights are negated, because those of a PDF file run upwards."""
    for shape in shapes:
        canvas.saveState()
        match shape:
            case Group():
                canvas.translate(shape.x, -shape.y)
                _draw(canvas, shape.shapes, missing)
            case Label():
                _label(canvas, shape, missing)
            case _ if not shape.places:
                pass
            case Polyline():
                canvas.setStrokeColor(HexColor(shape.colour))
                canvas.setLineWidth(shape.width)
                canvas.setDash(list(shape.dashes))
                canvas.addLiteral(f"{_path(shape.places)} S")
            case Area():
                canvas.setFillColor(HexColor(shape.colour), shape.opacity if shape.opacity < 1 else None)
                canvas.addLiteral(f"{_path(shape.places)} f*")
            case Dots():
                canvas.setStrokeColor(HexColor(shape.colour))
                canvas.setLineWidth(shape.size)
                canvas.setLineCap(1)
                strokes = (f"{x:.2f} {-y:.2f} m {x + 0.01:.2f} {-y:.2f} l" for x, y in shape.places)
                canvas.addLiteral(" ".join([*strokes, "S"]))
        canvas.restoreState()


def _path(places: Sequence[Place]) -> str:
    """In PDF's own words. ReportLab's path objects are slow over thousands of shapes."""
    return " ".join(f"{x:.2f} {-y:.2f} {'l' if number else 'm'}" for number, (x, y) in enumerate(places))


def _label(canvas: Canvas, label: Label, missing: set[str]) -> None:
    font, text = _font(), unicodedata.normalize("NFC", label.text)
    canvas.setFillColor(HexColor(label.colour))
    canvas.translate(label.x, -label.y)
    if label.upright:
        canvas.rotate(90)
    if _is_plain(text):
        canvas.setFont(font.fontName, FONT_SIZE)
        canvas.drawString(-_SHARE_BEFORE_ANCHOR[label.anchor] * font.stringWidth(text, FONT_SIZE), -BASELINE, text)
        return
    from .outlines import outline  # It loads Matplotlib, which most runs do not need.

    letters = outline(text)
    missing.update(letters.missing)
    canvas.translate(-_SHARE_BEFORE_ANCHOR[label.anchor] * letters.width, -BASELINE)
    path = canvas.beginPath()
    for start, *curves in letters.contours:
        path.moveTo(*start)
        for curve in curves:
            (path.lineTo if len(curve) == 2 else path.curveTo)(*curve)
        path.close()
    if letters.contours:
        canvas.drawPath(path, stroke=0, fill=1, fillMode=FILL_NON_ZERO)


def _is_plain(text: str) -> bool:
    """Whether the font has each of its letters, and they can be set one after the other from the left."""
    letters = _font().face.charToGlyph
    is_simple = all(ord(each) in letters and not unicodedata.category(each).startswith("M") for each in text)
    return is_simple and not RIGHT_TO_LEFT.search(text)
