"""Sets Matplotlib up to give small SVG files in which text stays text, for the viewer to shape in any script."""

import io
import re
import threading
import unicodedata
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.typing import RcKeyType
from rich.cells import cell_len

from ..cells import RIGHT_TO_LEFT, one_line, shortened

FONT_SIZE = 9
POINTS_PER_INCH = 72
INK = "#1c2430"

_STYLE: dict[RcKeyType, Any] = {
    "axes.edgecolor": "#8a93a0",
    "axes.formatter.useoffset": False,
    "axes.linewidth": 0.6,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.family": ["sans-serif"],
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "font.size": FONT_SIZE,
    "legend.frameon": False,
    "path.simplify": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "lexiprobe",
    "text.color": INK,
    "text.parse_math": False,
    "xtick.color": "#4d5766",
    "xtick.labelsize": FONT_SIZE - 1,
    "ytick.color": "#4d5766",
    "ytick.labelsize": FONT_SIZE - 1,
}
_settings_are_global = threading.Lock()


@contextmanager
def house_style() -> Iterator[None]:
    """Draws in lexiprobe's style, whatever the user's own Matplotlib settings are, and without changing them."""
    with _settings_are_global, matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        warnings.filterwarnings("ignore", "Glyph .* missing from font")  # The viewer's fonts draw the text.
        yield


class Canvas:
    """A figure laid out in points from its top left corner. Matplotlib's own layout would draw everything twice."""

    def __init__(self, width: float, height: float) -> None:
        self.width, self.height = width, height
        self.figure = Figure(figsize=(width / POINTS_PER_INCH, height / POINTS_PER_INCH))

    def at(self, left: float, top: float) -> tuple[float, float]:
        return left / self.width, 1 - top / self.height

    def axes(self, left: float, top: float, width: float, height: float) -> Axes:
        axes = self.figure.add_axes((*self.at(left, top + height), width / self.width, height / self.height))
        # Left to place its own axis labels, matplotlib measures every tick label once more.
        axes.xaxis.set_label_coords(0, 0)
        axes.yaxis.set_label_coords(0, 0)
        return axes

    def svg(self) -> str:
        file = io.StringIO()
        FigureCanvasSVG(self.figure).print_svg(file, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
        drawing = "<svg" + file.getvalue().partition("<svg")[2]
        drawing = re.sub(r'<g id="[^"]*"', "<g", drawing)  # They would clash between the figures of one page.
        drawing = re.sub(r'<path d="[^"]*"', _coarser_path, drawing)
        drawing = re.sub(r' transform="rotate\(-0 [^"<>]*">', ">", drawing)
        return re.sub(r">\n +<", ">\n<", drawing)


def _coarser_path(path: re.Match[str]) -> str:
    return " ".join(re.sub(r"(?<=\.\d)\d+", "", path[0]).split())


def label(text: str, length: int) -> str:
    return isolated(shortened(one_line(text), length))


def isolated(text: str) -> str:
    return RIGHT_TO_LEFT.sub("\u2067\\1\u2069", text)


def text_width(text: str) -> float:
    """A generous estimate of the width in points, since the viewer chooses the font."""
    capitals = sum(unicodedata.category(character) == "Lu" or character in "mw" for character in text)
    return FONT_SIZE * (0.58 * cell_len(text) + 0.25 * capitals)
