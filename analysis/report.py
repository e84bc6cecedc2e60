"""The report: one HTML file with no script, which loads nothing."""

from collections.abc import Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from . import overview
from .cells import RIGHT_TO_LEFT, cell_text, finite, interval_text, numeric_columns, p_text, value_text, visible
from .findings import Cases, Cell, Metric, Table
from .notes import Footnotes
from .outline import Section
from .summary import RunSummary

MAX_REPLIES = 12
MAX_CHARACTERS = 4000
LONG_TEXT = 32


def report_html(summary: RunSummary, sections: Sequence[Section]) -> str:
    templates = Environment(
        loader=PackageLoader(__package__ or ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"words": _words, "raw_text": _raw_text, "visible": visible, "texts": _texts}
    templates.tests |= {
        "table": lambda block: isinstance(block, Table),
        "cases": lambda block: isinstance(block, Cases),
    }
    helpers = {"rows_html": _rows, "numeric_columns": numeric_columns, "MAX_REPLIES": MAX_REPLIES}
    return templates.get_template("report.html.jinja", globals=helpers).render(
        summary=summary,
        sections=sections,
        key_figures=overview.key_figures(summary),
        cost=overview.cost_table(summary),
        sources=[overview.model_table(summary), overview.dataset_table(summary)],
        methods=overview.methods(summary, (section.findings.method for section in sections)),
    )


def _words(text: str) -> Markup:
    return Markup(RIGHT_TO_LEFT.sub(r"<bdi>\1</bdi>", str(escape(visible(text)))))


def _raw_text(text: str) -> str:
    """A prompt or a reply, of which the start and the end say most."""
    if (excess := len(text) - MAX_CHARACTERS) > 0:
        half = MAX_CHARACTERS // 2
        text = f"{text[:half]}\n[… {excess:,} characters left out of this report …]\n{text[-half:]}"
    return visible(text)


def _texts(items: Sequence[Any]) -> list[str]:
    return list(dict.fromkeys(item.text for item in items))


def _rows(table: Table, name: str, notes: Footnotes | None) -> Markup:
    """Written here, as a template takes ten times as long over the thousands of cells of a large sweep."""
    numeric = numeric_columns(table)
    lines = []
    for index, row in enumerate(table.rows):
        marks = [_marks(numbers, name, notes) for numbers in notes.marks[index]] if notes else [""] * len(row)
        lines.append(f"<tr>{''.join(map(_cell, row, numeric, marks))}</tr>")
    return Markup("\n".join(lines))


def _marks(numbers: Sequence[int], name: str, notes: Footnotes) -> str:
    links = [
        f'<a href="#{name}.{number}"{" class=warning" * notes.numbered[number - 1].warning}>{number}</a>'
        for number in numbers
    ]
    return f"<sup>{''.join(links)}</sup>" if links else ""


def _cell(cell: Cell, numeric: bool, marks: str) -> str:
    if isinstance(cell, Metric):
        value = escape(value_text(cell)) if finite(cell.value) is not None else f"<i>{value_text(cell)}</i>"
        details = "".join(f"<small>{escape(text)}</small>" for text in (interval_text(cell), p_text(cell)) if text)
        size = f' title="n = {cell.n:,}"' if cell.n is not None else ""
        return f"<td{size}>{value}{marks}{details}</td>"
    text = cell_text(cell)
    kind = "" if numeric else ' class="text long"' if len(text) > LONG_TEXT else ' class="text"'
    return f"<td{kind}>{_words(text)}</td>"
