"""Draws the panels that have two axes: scatter plots, histograms, curves, and quality against price."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ...blocks import Bins, Curve, Curves, Histogram, Points, PricedPoint, Scatter, TradeOffs
from ...cells import finite
from .axes import Plot, Span, add_legend, add_plot, say_empty, span_of, titled
from .shapes import (
    AMBER,
    BLUE,
    LINE_HEIGHT,
    SOFT,
    WHITE,
    Area,
    Dots,
    Drawing,
    Group,
    Label,
    Place,
    Polyline,
    Shape,
    box,
    fitted,
    looks,
    text_width,
)

GRID = 40
"""The steps along each axis of a crowded scatter plot. The points in one square are drawn as one dot."""
MOST_EXACT_POINTS = 300

_DOTS = ((1, 2.0, "#3d97d0"), (2, 2.4, "#2180bd"), (4, 2.8, "#0a69a8"), (8, 3.2, "#074f80"), (16, 3.7, "#053556"))
"""The fewest points that a dot stands for, its size and its colour."""
_FEW_POINTS = 100
"""Up to this many, the dots have room to be larger."""
_FEW_LINES = 3
"""With more, their intervals are paler, or together they would hide the lines."""
_MOST_BARS = 50
_MOST_NAMED_POINTS = 12
_PALE_BLUE = "#c3dcee"


def scatter(block: Scatter, title: str, points: Points, width: float) -> Drawing:
    drawing = titled(title, width)
    values = np.array([points.x, points.y, *(points.intervals or ())], dtype=float).T
    values = values[np.isfinite(values).all(axis=1)]
    if not len(values):
        return say_empty(drawing)
    sides = zip((values[:, 0], values[:, 1:]), (points.x_scale, points.y_scale), strict=True)
    x, y = (span_of([side.min(), side.max(), *(scale or ())], steps=6) for side, scale in sides)
    plot = add_plot(drawing, x, y, points.x_label or block.x_label, points.y_label or block.y_label)
    drawing.axes = (plot.x.at(0), plot.x.slope, plot.y.at(0), plot.y.slope)
    if points.intervals:
        drawing.add(*_with_intervals(plot, values.tolist()))
        return drawing
    dots, counts = _merged(values)
    kinds = np.digitize(counts, [fewest for fewest, _, _ in _DOTS]) - 1
    for kind in np.unique(kinds):
        _, size, colour = _DOTS[kind]
        size += len(values) <= _FEW_POINTS
        drawing.add(Dots(plot.all_at(dots[kinds == kind]), colour, size))
    drawing.remarks += ["A larger, darker dot stands for more points."] * bool(kinds.any())
    if len(values) > MOST_EXACT_POINTS:
        drawing.remarks.append(
            f"In panels of over {MOST_EXACT_POINTS} points, near ones are merged on a {GRID} × {GRID} grid."
        )
    return drawing


def _with_intervals(plot: Plot, points: Sequence[Sequence[float]]) -> list[Shape]:
    """Each point is its x, its y and the ends of its interval. One that lies outside them has another colour."""
    bars = [Polyline([plot.at(x, low), plot.at(x, high)], _PALE_BLUE, 0.9) for x, _, low, high in points]
    within = [plot.at(x, y) for x, y, low, high in points if low <= y <= high]
    outside = [plot.at(x, y) for x, y, low, high in points if not low <= y <= high]
    return [*bars, Dots(within, BLUE, 2.2), Dots(outside, AMBER, 3)]


def _merged(values: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """The mean of the points in each square of a grid, and their number."""
    steps = GRID if len(values) > MOST_EXACT_POINTS else 1000
    reach = np.ptp(values, axis=0)
    squares = np.rint((values - values.min(axis=0)) / np.where(reach, reach, 1) * (steps - 1)) @ (1, steps)
    _, square, counts = np.unique(squares, return_inverse=True, return_counts=True)
    return np.column_stack([np.bincount(square, weights=side) / counts for side in values.T]), counts


def histogram(block: Histogram, title: str, bins: Bins, width: float) -> Drawing:
    """Each series is drawn as shares of its own total, so that few people and many draws can be compared."""
    drawing = titled(title, width)
    counts = {name: [finite(count) or 0 for count in each] for name, each in bins.counts.items()}
    shares = {name: [100 * count / total for count in each] for name, each in counts.items() if (total := sum(each))}
    if not shares:
        return say_empty(drawing)
    as_bars = len(shares) <= 2 or len(shares) * (len(bins.edges) - 1) <= _MOST_BARS
    look = looks(block.series)
    if len(look) > 1:
        add_legend(drawing, {name: look[name] for name in shares}, filled=as_bars)
    y = span_of([0, 105 * block.largest_share], margin=0, steps=4)
    y = y._replace(ticks={value: f"{text}%" for value, text in y.ticks.items()})
    plot = add_plot(drawing, span_of(bins.edges, margin=0, steps=7), y, bins.x_label or block.x_label, "", shape=0.5)
    for number, (name, heights) in enumerate(shares.items()):
        steps = list(zip(bins.edges, bins.edges[1:], heights, strict=False))
        if as_bars:
            near, far = (0.08 + 0.84 * (number + side) / len(shares) for side in (0, 1))
            bars = [(plot.at(a + near * (b - a), height), plot.at(a + far * (b - a), 0)) for a, b, height in steps]
            corners = [box(*top, *foot) for top, foot in bars if top[1] < foot[1]]
            shape = Area([each[corner] for each in corners for corner in (3, 0, 1, 2)], look[name].colour)
        else:
            middles = [plot.at((a + b) / 2, height) for a, b, height in steps]
            shape = Polyline(middles, look[name].colour, 1, look[name].dashes)
        drawing.add(Group([shape], name=name))
    return drawing


def curves(block: Curves, title: str, lines: Mapping[str, Curve], width: float) -> Drawing:
    """The axis of counts is logarithmic. A line has the same look in every panel."""
    drawing = titled(title, width)
    shown = {name: curve for name, curve in lines.items() if len(curve.x)}
    if not shown:
        return say_empty(drawing)
    look = looks(block.series)
    add_legend(drawing, {name: look[name] for name in shown}, filled=False)
    ticks = {math.log(x): f"{x:,g}" for x in sorted({x for curve in shown.values() for x in curve.x})}
    y = span_of(value for curve in shown.values() for value in (*curve.y, *curve.low, *curve.high))
    plot = add_plot(drawing, span_of(ticks)._replace(ticks=ticks), y, block.x_label, block.y_label)
    for name, curve in shown.items():
        colour, dashes = look[name]
        low, middle, high = (_along(plot, curve.x, values) for values in (curve.low, curve.y, curve.high))
        band = Area([*low, *high[::-1]], colour, opacity=0.12 if len(shown) <= _FEW_LINES else 0.05)
        drawing.add(Group([band, Polyline(middle, colour, 1, dashes), Dots(middle, colour, 2.8)], name=name))
    return drawing


def _along(plot: Plot, counts: Sequence[float], values: Sequence[float | None]) -> list[Place]:
    known = ((x, y) for x, y in zip(counts, values, strict=True) if y is not None and math.isfinite(y))
    return [plot.at(math.log(x), y) for x, y in known]


def trade_offs(block: TradeOffs, title: str, points: Sequence[PricedPoint], width: float) -> Drawing:
    """The axis of prices is logarithmic, with a place of its own for what is free."""
    drawing = titled(title, width)
    if not points:
        return say_empty(drawing)
    powers = [math.log10(point.dollars) for point in points if point.dollars > 0] or [0]
    first, last = math.floor(min(powers)), math.ceil(max(powers))
    ticks: dict[float, str] = {first - 1: "$0"} if any(point.dollars <= 0 for point in points) else {}
    ticks |= {power: f"${10.0**power:,.{max(0, -power)}f}" for power in range(first, last + 1)}
    y = span_of((value for point in points for value in (point.value, point.low, point.high)), margin=0.1)
    plot = add_plot(drawing, Span(min(ticks) - 0.2, last + 0.2, ticks), y, block.x_label, block.y_label)
    places = {one: plot.at(math.log10(one.dollars) if one.dollars > 0 else first - 1, one.value) for one in points}
    best = sorted(place for point, place in places.items() if point.best)
    stairs = [corner for here, then in pairwise(best) for corner in (here, (then[0], here[1]), then)]
    drawing.add(Polyline(stairs, BLUE, 0.6, (2, 2)))
    taken: list[tuple[float, float, float]] = []
    for point, (x, level) in sorted(places.items(), key=lambda each: not each[0].best):
        colour = BLUE if point.best else SOFT
        ends = [(x, plot.y.at(end)) for end in (point.low, point.high) if end is not None]
        shapes: list[Shape] = [Polyline(ends, colour), Dots([(x, level)], colour, 4.5)]
        shapes += [] if point.best else [Dots([(x, level)], WHITE, 3)]
        if point.best or len(points) <= _MOST_NAMED_POINTS:
            shapes += _name_beside(point.name, (x, level), plot, taken)
        drawing.add(Group(shapes, name=point.name))
    drawing.remarks += ["A point is not named where there is no room."] * (len(taken) < len(points))
    return drawing


def _name_beside(name: str, place: Place, plot: Plot, taken: list[tuple[float, float, float]]) -> list[Label]:
    """Puts the name where it covers no other, and adds its left end, right end and height to `taken`.

    It tries the upper left first, where a best trade-off has no other point.
    """
    text = fitted(name, (plot.x.end - plot.x.start) / 2 - 4)
    length, (x, y) = text_width(text), place
    for level in (y - 5, y + 5):
        for left, label in ((x - 4 - length, Label(x - 4, level, text, "end")), (x + 4, Label(x + 4, level, text))):
            clashes = any(left < b and a < left + length and abs(level - at) < LINE_HEIGHT - 1 for a, b, at in taken)
            if not clashes and plot.x.start <= left <= plot.x.end - length:
                taken.append((left, left + length, level))
                return [label]
    return []
