"""Draws bar charts in which each row is named, such as the pairs on which a model and people disagree most."""

import math

import numpy as np
from matplotlib.ticker import MaxNLocator

from ..findings import Bars
from .canvas import INK, Canvas, label, text_width

_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7")
"""Okabe and Ito's, for colour-blind readers. The first two also differ in grey."""
_PANEL_WIDTH, _ROW_HEIGHT = 170, 15
_LONGEST_NAME, _LONGEST_TITLE = 30, 48


def bar_chart(block: Bars) -> Canvas:
    """The panels stand two across and share one scale, so that their bars can be compared."""
    panels = list(block.panels.values())
    across = min(len(panels), 2)
    names_width = 14 + max(text_width(label(name, _LONGEST_NAME)) for rows in panels for name in rows.names)
    height = _ROW_HEIGHT * max(len(rows.names) for rows in panels)
    step_x, step_y = names_width + _PANEL_WIDTH + 14, height + 44
    canvas = Canvas(across * step_x, 22 + math.ceil(len(panels) / across) * step_y + 14)
    reach = 1.05 * max(abs(value) for rows in panels for values in rows.values.values() for value in values) or 1
    legend = {}
    for index, (title, rows) in enumerate(block.panels.items()):
        down, along = divmod(index, across)
        left, top = along * step_x + names_width, 44 + down * step_y
        axes = canvas.axes(left, top, _PANEL_WIDTH, height)
        thickness = 0.8 / len(rows.values)
        for place, (series, values) in enumerate(rows.values.items()):
            tops = np.arange(len(values)) + 0.1 + place * thickness
            legend[series] = axes.barh(tops, values, thickness, align="edge", color=_COLOURS[place % len(_COLOURS)])
        axes.axvline(0, color=INK, linewidth=0.6)
        axes.set(yticks=[], xlim=(-reach, reach), ylim=(height / _ROW_HEIGHT, 0))
        axes.spines.left.set_visible(False)
        axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        canvas.figure.text(*canvas.at(left + _PANEL_WIDTH, top - 7), label(title, _LONGEST_TITLE), ha="right")
        for row, name in enumerate(rows.names):
            beside = canvas.at(left - 5, top + (row + 0.5) * _ROW_HEIGHT)
            canvas.figure.text(*beside, label(name, _LONGEST_NAME), ha="right", va="center")
        if index >= len(panels) - across:
            canvas.figure.text(
                *canvas.at(left + _PANEL_WIDTH / 2, top + height + 28), label(block.x_label, 40), ha="center"
            )
    canvas.figure.legend(legend.values(), [label(name, _LONGEST_NAME) for name in legend], loc="upper center", ncols=4)
    return canvas
