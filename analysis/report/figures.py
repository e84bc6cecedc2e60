"""Draws scatter plots, histograms and heat maps, in colours that suit colour-blind readers."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, ListedColormap
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from ..cells import finite, one_line, shortened
from ..findings import Bars, Bins, HeatMap, Histogram, Points, Scatter
from .bars import bar_chart
from .canvas import INK, Canvas, house_style, isolated, label, text_width

Numbers = NDArray[np.float64]

# Okabe and Ito's colours, each with a dash of its own for print in grey.
SERIES_STYLES = (
    ("#0072B2", "solid"),
    ("#E69F00", (0, (4, 1))),
    ("#009E73", (0, (1, 1))),
    ("#CC79A7", (0, (5, 1, 1, 1))),
    ("#000000", (0, (2, 2))),
    ("#56B4E9", (0, (7, 2))),
    ("#D55E00", (0, (3, 1, 1, 1, 1, 1))),
)
GRID = 40
"""Steps along each axis of a crowded scatter plot. The points in one square are drawn as one dot."""
MAX_EXACT_POINTS = 300
MAX_NUMBERED_CELLS = 600
MAX_BARS = 50
MAX_LABEL = 40
STAR = "*"
STAR_COLOUR = "#E69F00"

_DOTS = ((1, 3.0, "#3d97d0"), (2, 3.7, "#2180bd"), (4, 4.4, "#0a69a8"), (8, 5.0, "#074f80"), (16, 6.0, "#053556"))
"""The fewest points that a dot stands for, its size and its colour."""


@dataclass(frozen=True)
class Drawing:
    """A figure that has been drawn."""

    svg: str
    remark: str = ""
    """What the reader should know of the way it was drawn."""


def draw(block: Scatter | Histogram | Bars | HeatMap) -> Drawing:
    with house_style():
        match block:
            case Scatter():
                return _scatter(block)
            case Histogram():
                return _histogram(block)
            case Bars():
                return Drawing(bar_chart(block).svg())
            case HeatMap():
                return _heat_map(block)


def _small_multiples(titles: Sequence[str], x_label: str, y_label: str, top: float = 0) -> tuple[Canvas, list[Axes]]:
    across = len(titles) if len(titles) <= 3 else 2 if len(titles) == 4 else 3 if len(titles) in (5, 6, 9) else 4
    width, height = {1: (300, 200), 2: (230, 165), 3: (180, 135), 4: (150, 112)}[across]
    wrapped = [textwrap.wrap(shortened(one_line(title), 90), width // 5) for title in titles]
    above = 10 + 11 * max(map(len, wrapped))
    step_x, step_y = width + 42, above + height + 20
    canvas = Canvas(26 + across * step_x, top + math.ceil(len(titles) / across) * step_y + 22)
    panels = []
    for index, lines in enumerate(wrapped):
        down, along = divmod(index, across)
        axes = canvas.axes(56 + along * step_x, top + above + down * step_y, width, height)
        axes.set_title(isolated("\n".join(lines)), y=1, fontsize="medium")
        axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        panels.append(axes)
    canvas.figure.text(*canvas.at(22 + canvas.width / 2, canvas.height - 7), label(x_label, 90), ha="center")
    canvas.figure.text(*canvas.at(6, (top + canvas.height - 20) / 2), label(y_label, 90), va="center", rotation=90)
    return canvas, panels


def _scatter(block: Scatter) -> Drawing:
    canvas, panels = _small_multiples(list(block.panels), block.x_label, block.y_label)
    for axes, points in zip(panels, block.panels.values(), strict=True):
        _plot_points(axes, points)
    remark = "A larger, darker dot stands for more points."
    if any(len(points.x) > MAX_EXACT_POINTS for points in block.panels.values()):
        remark += f" In panels of over {MAX_EXACT_POINTS} points, near ones are merged on a {GRID} × {GRID} grid."
    return Drawing(canvas.svg(), remark)


def _plot_points(axes: Axes, points: Points) -> None:
    places = np.array([points.x, points.y], dtype=float).T
    places = places[np.isfinite(places).all(axis=1)]
    if not len(places):
        _mark_empty(axes)
        return
    dots, counts = _merged(places)
    kinds = np.digitize(counts, [fewest for fewest, _, _ in _DOTS]) - 1
    for kind in np.unique(kinds):
        _, size, colour = _DOTS[kind]
        # Each dot is a round-capped line of no length, all in one path: a fifth of the bytes of markers.
        strokes = np.repeat(dots[kinds == kind], 3, axis=0)
        strokes[2::3] = np.nan
        axes.plot(*strokes.T, color=colour, linewidth=size, solid_capstyle="round", clip_on=False, snap=False)


def _merged(places: Numbers) -> tuple[Numbers, NDArray[np.intp]]:
    """The mean place of the points in each square of a grid, and their number."""
    steps = GRID if len(places) > MAX_EXACT_POINTS else 1000
    span = np.ptp(places, axis=0)
    squares = np.rint((places - places.min(axis=0)) / np.where(span, span, 1) * (steps - 1)) @ (steps, 1)
    _, square, counts = np.unique(squares, return_inverse=True, return_counts=True)
    return np.column_stack([np.bincount(square, weights=values) / counts for values in places.T]), counts


def _mark_empty(axes: Axes) -> None:
    axes.set(xticks=[], yticks=[])
    axes.text(0.5, 0.5, "nothing to show", ha="center", va="center", style="italic")


def _histogram(block: Histogram) -> Drawing:
    names = list(
        dict.fromkeys(name for bins in block.panels.values() for name in islice(bins.counts, len(SERIES_STYLES)))
    )
    one_legend = 1 < len(names) <= len(SERIES_STYLES)
    across = 1 + sum(text_width(label(name, MAX_LABEL)) + 45 for name in names) // 340
    top = 8 + 13 * math.ceil(len(names) / math.ceil(len(names) / across)) if one_legend else 0
    canvas, panels = _small_multiples(list(block.panels), block.x_label, "Share", top)
    lines: dict[str, Artist] = {}
    for axes, bins in zip(panels, block.panels.values(), strict=True):
        lines |= (own := _plot_bins(axes, bins, names if one_legend else list(bins.counts)))
        if own and len(names) > len(SERIES_STYLES):
            axes.legend(own.values(), [label(name, 24) for name in own], loc="upper right", fontsize="x-small")
    if one_legend and lines:
        labels = [label(name, MAX_LABEL) for name in lines]
        canvas.figure.legend(lines.values(), labels, loc="upper center", ncols=math.ceil(len(names) / across))
    crowded = any(len(bins.counts) > len(SERIES_STYLES) for bins in block.panels.values())
    return Drawing(canvas.svg(), f"Only a panel's first {len(SERIES_STYLES)} series are drawn." if crowded else "")


def _plot_bins(axes: Axes, bins: Bins, names: Sequence[str]) -> Mapping[str, Artist]:
    """Each series as shares of its own total, so that few people and many draws compare."""
    lines = {}
    for name, (colour, dashes) in zip(names, SERIES_STYLES, strict=False):
        counts = np.nan_to_num(np.array(bins.counts.get(name, ()), dtype=float))
        if not counts.sum():
            continue
        shares = counts / counts.sum()
        if len(bins.counts) <= 2 or len(bins.counts) * len(shares) <= MAX_BARS:
            bars = _bars(shares, bins.edges, list(bins.counts).index(name), min(len(bins.counts), len(SERIES_STYLES)))
            lines[name] = axes.stairs(*bars, fill=True, color=colour, linewidth=0)
        else:
            middles = np.convolve(bins.edges, (0.5, 0.5), "valid")
            [lines[name]] = axes.plot(middles, shares, color=colour, linestyle=dashes, linewidth=1.3)
    axes.set_ylim(bottom=0)
    axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    if not lines:
        _mark_empty(axes)
    return lines


def _bars(heights: Numbers, edges: Sequence[float], place: int, places: int) -> tuple[Numbers, Numbers]:
    """One series' bars, beside those of the others, as the steps of a single outline."""
    sides = 0.08 + 0.84 * np.array([place, place + 1]) / places
    steps = np.array(edges[:-1])[:, None] + np.diff(edges)[:, None] * sides
    return np.column_stack([heights, np.zeros_like(heights)]).ravel()[:-1], steps.ravel()


def is_numbered(block: HeatMap) -> bool:
    return len(block.rows) * len(block.columns) <= MAX_NUMBERED_CELLS


def _heat_map(block: HeatMap) -> Drawing:
    values = np.array(block.values, dtype=float)
    numbered = is_numbered(block)
    cell = (20, 14) if not numbered else (44, 24) if len(block.columns) <= 12 else (27, 18)
    canvas, axes, scale = _grid(block, *cell)
    colours = _colours(*block.limits)
    low, high = block.limits
    mesh = axes.pcolormesh(values, cmap=colours, vmin=low, vmax=high, edgecolors="white", linewidth=0.5, clip_on=False)
    canvas.figure.colorbar(mesh, cax=scale, orientation="horizontal", ticks=[low, (low + high) / 2, high])
    dark = mesh.to_rgba(values)[..., :3] @ (0.299, 0.587, 0.114) < 0.52
    starred = {(row, column) for row, column in block.starred}
    for (row, column), value in np.ndenumerate(values):
        number = "" if not numbered else "–" if finite(value) is None else f"{value:z.2f}"
        star = STAR if (row, column) in starred else ""
        if star:
            axes.add_artist(
                Rectangle((column, row), 1, 1, fill=False, edgecolor=STAR_COLOUR, linewidth=1.5, clip_on=False)
            )
        if number or star:
            text = axes.text(column + 0.5, row + 0.5, number + star, ha="center", va="center_baseline")
            text.set(color="white" if dark[row, column] else INK, weight="bold" if star else "normal")
            text.set_fontsize(7.5 if numbered and len(block.columns) > 12 else 9)
    return Drawing(canvas.svg(), "A grey cell has no value." if np.isnan(values).any() else "")


def _grid(block: HeatMap, cell_width: float, cell_height: float) -> tuple[Canvas, Axes, Axes]:
    """A labelled grid, and under it the place for the colour scale."""
    rows, columns = ([label(name, MAX_LABEL) for name in names] for names in (block.rows, block.columns))
    longest = max(map(text_width, columns))
    if (longest + 8) * len(columns) <= 560:
        cell_width = max(cell_width, longest + 8)
    slanted = longest > cell_width
    left, overhang = 12 + max(map(text_width, rows)), longest * math.sqrt(0.5) if slanted else 0
    top, width, height = 22 + overhang, cell_width * len(columns), cell_height * len(rows)
    canvas = Canvas(left + max(width + overhang, 130) + 10, top + height + 44)
    axes = canvas.axes(left, top, width, height)
    axes.set(xticks=[], yticks=[], xlim=(0, len(columns)), ylim=(len(rows), 0), frame_on=False)
    for index, name in enumerate(rows):
        canvas.figure.text(*canvas.at(left - 6, top + (index + 0.5) * cell_height), name, ha="right", va="center")
    angle, side = (45, "left") if slanted else (0, "center")
    for index, name in enumerate(columns):
        foot = canvas.at(left + (index + 0.5) * cell_width, top - 6)
        canvas.figure.text(*foot, name, ha=side, rotation=angle, rotation_mode="anchor")
    return canvas, axes, canvas.axes(left, top + height + 14, 120, 8)


def _colours(low: float, high: float) -> Colormap:
    """In few steps, as matplotlib would embed a finer scale as a bitmap."""
    ramp = matplotlib.colormaps["RdBu" if low == -high else "Blues"]
    return ListedColormap(ramp(np.linspace(0.04, 0.96, 25))).with_extremes(bad="#dcdcdc")
