"""Writes a table as HTML. It uses no template, because one is slow over the many thousand cells of a large sweep."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from math import floor

from markupsafe import Markup

from ..cells import RIGHT_TO_LEFT, cell_text, finite, interval_text, numeric_columns, p_text, value_text, visible
from ..findings import Cell, Metric, Table
from .notes import Footnotes

LONG_TEXT = 32
MAX_COLUMNS_WITH_FOREST = 9


def words(text: str) -> Markup:
    return Markup(RIGHT_TO_LEFT.sub(r"<bdi>\1</bdi>", escape(visible(text))))


@dataclass(frozen=True)
class Filter:
    """A menu that hides the rows of other models, or of other datasets. A style sheet does it, by these classes."""

    noun: str
    classes: Mapping[str, str]
    """The CSS class of the rows of each name."""

    @classmethod
    def over(cls, noun: str, names: Sequence[str]) -> "Filter":
        return cls(noun, {name: f"{noun[0]}{index}" for index, name in enumerate(names)})

    def of(self, row: Sequence[Cell]) -> list[str]:
        named = [
            name
            for cell in row
            for name in ((cell.model, cell.dataset, cell.versus) if isinstance(cell, Metric) else (cell,))
            if isinstance(name, str) and name in self.classes
        ]
        return [self.noun, *(self.classes[name] for name in dict.fromkeys(named))] if named else []


@dataclass(frozen=True)
class _Forest:
    """The intervals of one column, drawn beside it on a common axis."""

    column: int
    low: float
    """Where the axis starts. It ends at 1."""

    def heading(self) -> str:
        return f'<th class="axis" aria-hidden="true"><span>{self.low:g}</span>1</th>'

    def cell(self, cell: Cell) -> str:
        if not (isinstance(cell, Metric) and (numbers := _estimate(cell))):
            return '<td class="forest"></td>'
        low, value, high = ((number - self.low) / (1 - self.low) for number in numbers)
        return f'<td class="forest"><span style="--low:{low:.1%};--value:{value:.1%};--high:{high:.1%}"></span></td>'


def table_html(
    table: Table, name: str, notes: Footnotes | None, filters: Sequence[Filter], *, headline: bool = False
) -> Markup:
    numeric = numeric_columns(table)
    forest = _forest(table) if headline and len(table.columns) <= MAX_COLUMNS_WITH_FOREST else None
    headings = [
        f'<th scope="col"{"" if right else " class=text"}>{words(column)}</th>'
        for column, right in zip(table.columns, numeric, strict=True)
    ]
    if forest:
        headings.insert(forest.column + 1, forest.heading())
    zero = f' style="--zero:{forest.low / (forest.low - 1):z.1%}"' if forest else ""
    lines = [f"<table{zero}><thead><tr>{''.join(headings)}</tr></thead><tbody>"]
    for index, row in enumerate(table.rows):
        marks = [_marks(numbers, name, notes) for numbers in notes.marks[index]] if notes else [""] * len(row)
        cells = list(map(_cell, row, numeric, marks))
        if forest:
            cells.insert(forest.column + 1, forest.cell(row[forest.column]))
        classes = " ".join(each for menu in filters for each in menu.of(row))
        lines.append((f'<tr class="{classes}">' if classes else "<tr>") + "".join(cells) + "</tr>")
    return Markup("\n".join([*lines, "</tbody></table>"]))


def _forest(table: Table) -> _Forest | None:
    """For the first column of metrics, if they are several and within the range of a correlation."""
    for index in range(len(table.columns)):
        if metrics := [cell for row in table.rows if isinstance(cell := row[index], Metric)]:
            estimates = list(filter(None, map(_estimate, metrics)))
            numbers = [number for estimate in estimates for number in estimate]
            if len(estimates) < 2 or max(map(abs, numbers)) > 1:
                return None
            return _Forest(index, floor(10 * min(0, *numbers)) / 10)
    return None


def _estimate(metric: Metric) -> tuple[float, float, float] | None:
    low, value, high = map(finite, (metric.ci_low, metric.value, metric.ci_high))
    return None if low is None or value is None or high is None else (low, value, high)


def _marks(numbers: Sequence[int], name: str, notes: Footnotes) -> str:
    links = [
        f'<a href="#{name}.{number}" title="{escape(visible(note.text))}"{" class=warning" * note.warning}>{number}</a>'
        for number in numbers
        for note in [notes.numbered[number - 1]]
    ]
    return f"<sup>{''.join(links)}</sup>" if links else ""


def _cell(cell: Cell, numeric: bool, marks: str) -> str:
    if isinstance(cell, Metric):
        value = escape(value_text(cell)) if finite(cell.value) is not None else f"<i>{value_text(cell)}</i>"
        details = "".join(f"<small>{escape(text)}</small>" for text in (interval_text(cell), p_text(cell)) if text)
        size = f' title="n = {cell.n:,}"' if cell.n is not None else ""
        return f"<td{size}>{value}{marks}{details}</td>"
    text = cell_text(cell)
    kind = "" if numeric else ' class="text long"' if len(text) > LONG_TEXT else " class=text"
    return f"<td{kind}>{words(text)}{marks}</td>"
