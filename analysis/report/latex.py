"""Writes tables, figures and any text as LaTeX that needs only booktabs. A table too large for a page is split."""

import math
import re
import unicodedata
from collections.abc import Container, Iterator, Sequence
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from rich.cells import cell_len

from ...common.text import one_line, visible
from ..blocks import Block, Cell, Table
from ..cells import RIGHT_TO_LEFT, cell_text, finite, interval_text, numeric_columns, p_text, shortened, value_text
from ..findings import Metric
from .notes import Footnotes

# A page of a one-column paper, in the letters and lines of \footnotesize.
PAGE_WIDTH = 111
PAGE_LINES = 54
COLUMN_GAP = 2
MAX_COLUMN_WIDTH = 30
NARROW_COLUMN_WIDTH = 14
MAX_CHARACTERS = 500
EM_PER_LETTER = 0.54

UNICODE_MACRO = r"""% pdfLaTeX prints a code point for what it cannot set. Use LuaLaTeX, or redefine \unicodetext.
\providecommand{\unicodetext}[2]{\ifdefined\Uchar#1\else
  \PackageWarning{lexiprobe}{Only LuaLaTeX and XeLaTeX can set #2}[#2]\fi}
"""

_MATHS = {
    "−": "-",
    "→": r"\rightarrow",
    "←": r"\leftarrow",
    "↔": r"\leftrightarrow",
    "≤": r"\leq",
    "≥": r"\geq",
    "≈": r"\approx",
    "≠": r"\neq",
}
_SYMBOLS = {
    "Δ": r"\Delta",
    "α": r"\alpha",
    "κ": r"\kappa",
    "ρ": r"\rho",
    "σ": r"\sigma",
    "τ": r"\tau",
    "ε": r"\varepsilon",
}
_ESCAPES = str.maketrans(
    {character: rf"\{character}" for character in "#$%&_{}"}
    # Unbraced, these would be taken for an option of the line break before them.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {character: f"${command}$" for character, command in _MATHS.items()}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\UseTextSymbol{T1}{\textquotedbl}",
    }
)
_PDFLATEX = " -~¡-ĥĨ-ķĹ-ľŁ-ňŊ-ťŨ-žȘ-ț–—‘’‚“”„†‡•…‰€" + "".join(_MATHS)
"""What pdfLaTeX sets with T1 fonts."""
_OTHER_SCRIPT = re.compile(f"([^{_PDFLATEX}]+(?: [^{_PDFLATEX}]+)*)")
_LIGATURE = re.compile(r"([-,'])(?=\1)")


class _TexCell(NamedTuple):
    source: str
    width: int
    lines: int = 1
    marks: Sequence[str] = ()
    longest_word: int = 0
    """For text, which may be broken into lines."""


class _Column(NamedTuple):
    heading: str
    numeric: bool
    entries: Sequence[_TexCell]
    width: int


def latex_table(table: Table, name: str, notes: Footnotes, remark: str, bold: Container[Metric] = ()) -> str:
    columns = [_column(table, index, numeric, notes, bold) for index, numeric in enumerate(numeric_columns(table))]
    if _width(columns) > PAGE_WIDTH >= _width(narrower := [*map(_narrowed, columns)]):
        columns = narrower
    parts = [(group, rows) for group in _side_by_side(columns) for rows in _pages(group, notes)]
    floats = []
    for number, (group, rows) in enumerate(parts, 1):
        title = _sentence(table.title + f" (part {number} of {len(parts)})" * (len(parts) > 1))
        caption = f"{title} {table.caption} {remark}" if number == 1 else title
        floats.append(_float(group, rows, notes, caption, name if number == 1 else f"{name}:{number}"))
    return self_contained("\\clearpage\n".join(floats))


def latex_figure(block: Block, name: str, remark: str, *, one_column: bool) -> str:
    environment = "figure" if one_column else "figure*"
    lines = [
        rf"\begin{{{environment}}}[tp]",
        r"\centering",
        rf"\includegraphics[width=\linewidth,height=0.82\textheight,keepaspectratio]{{figures/{name}.pdf}}",
        rf"\caption{{{tex(f'{_sentence(block.title)} {block.caption} {remark}')}}}",
        rf"\label{{fig:{name}}}",
        rf"\end{{{environment}}}",
    ]
    return self_contained("\n".join(lines) + "\n")


def _sentence(title: str) -> str:
    return title if title.endswith((".", "?")) else f"{title}."


def _column(table: Table, index: int, numeric: bool, notes: Footnotes, bold: Container[Metric]) -> _Column:
    cells = ((row[index], tuple(marks[index])) for row, marks in zip(table.rows, notes.marks, strict=False))
    entries = [
        _metric_entry(cell, marks, bold) if isinstance(cell, Metric) else _plain_entry(cell, marks)
        for cell, marks in cells
    ]
    heading = shortened(cell_text(table.columns[index]), MAX_CHARACTERS)
    widths = [
        *(entry.width for entry in entries),
        *(cell_len(word) + 1 for word in heading.split()),
        cell_len(heading) // 3,
        1,
    ]
    return _Column(heading, numeric, entries, min(max(widths), MAX_COLUMN_WIDTH))


def _narrowed(column: _Column) -> _Column:
    """The column with its longer texts on more lines, which is better than a table in two parts."""
    if column.numeric:
        return column
    words = [*(entry.longest_word for entry in column.entries), *map(cell_len, column.heading.split())]
    width = min(column.width, max([NARROW_COLUMN_WIDTH, *words]))
    entries = [entry._replace(lines=max(1, math.ceil(entry.width / width))) for entry in column.entries]
    return column._replace(entries=entries, width=width)


@lru_cache(4096, typed=True)
def _plain_entry(cell: Cell, marks: tuple[str, ...]) -> _TexCell:
    text, numbers = shortened(cell_text(cell), MAX_CHARACTERS), ",".join(marks)
    source = (tex(text) if isinstance(cell, str) else _number(text)) + _superscript(numbers)
    width = cell_len(text) + len(numbers)
    longest_word = max(map(cell_len, text.split()), default=0) + len(numbers)
    return _TexCell(source, width, max(1, math.ceil(width / MAX_COLUMN_WIDTH)), marks, longest_word)


def _metric_entry(cell: Metric, marks: Sequence[str], bold: Container[Metric]) -> _TexCell:
    value, numbers = value_text(cell), ",".join(marks)
    details = [text for text in (interval_text(cell), p_text(cell)) if text]
    first = _number(value) if finite(cell.value) is not None else rf"\textit{{{value}}}"
    lines = [(rf"\textbf{{{first}}}" if cell in bold else first) + _superscript(numbers)]
    lines += [rf"{{\scriptsize {_number(text)}}}" for text in details]
    width = max(len(value) + len(numbers), *(math.ceil(len(text) * 0.8) for text in details), 0)
    stacked = r"\begin{tabular}[t]{@{}r@{}}" + r"\\".join(lines) + r"\end{tabular}"
    return _TexCell(stacked if details else lines[0], width, len(lines), marks)


def _superscript(marks: str) -> str:
    return rf"\textsuperscript{{{marks}}}" if marks else ""


def _number(text: str) -> str:
    return text.replace("-", "−").translate(_ESCAPES)


def _side_by_side(columns: Sequence[_Column]) -> Iterator[Sequence[_Column]]:
    """As many columns as fit across the page, each time after those that name the rows."""
    names = list(takewhile(lambda column: not column.numeric, columns))
    while len(names) > 1 and _width(names) > PAGE_WIDTH * 2 / 3:
        names.pop()
    group: list[_Column] = []
    for column in columns[len(names) :]:
        if group and _width([*names, *group, column]) > PAGE_WIDTH:
            yield [*names, *group]
            group = []
        group.append(column)
    yield [*names, *group]


def _width(columns: Sequence[_Column]) -> int:
    return sum(column.width + COLUMN_GAP for column in columns)


def _pages(columns: Sequence[_Column], notes: Footnotes) -> Iterator[range]:
    """As many rows as fit down the page with their notes."""
    start, lines, noted = 0, 0, set[str]()
    for index, row in enumerate(zip(*(column.entries for column in columns), strict=True)):
        marks = {mark for entry in row for mark in entry.marks}
        height = max(entry.lines for entry in row)
        note_lines = sum(len(notes.marked[mark].text) for mark in noted | marks) / PAGE_WIDTH
        if index > start and lines + height + note_lines > PAGE_LINES:
            yield range(start, index)
            start, lines, noted = index, 0, set()
        lines += height
        noted |= marks
    yield range(start, len(columns[0].entries))


def _float(columns: Sequence[_Column], rows: range, notes: Footnotes, caption: str, label: str) -> str:
    marks = {mark for column in columns for row in rows for mark in column.entries[row].marks}
    footnotes = [tex(f"{note.symbol} {note.text}") for note in notes.general]
    footnotes += [_superscript(mark) + tex(note.text) for mark, note in notes.marked.items() if mark in marks]
    lines = [
        r"\begin{table*}[tp]",
        r"\centering",
        rf"\caption{{{tex(caption)}}}",
        rf"\label{{tab:{label}}}\smallskip",
        r"\footnotesize\setlength{\tabcolsep}{4pt}",
        rf"\begin{{tabular}}{{{''.join('r' if column.numeric else 'l' for column in columns)}}}",
        r"\toprule",
        " & ".join(_fitted(tex(each.heading), cell_len(each.heading), each, "b") for each in columns) + r" \\",
        r"\midrule",
        *(" & ".join(_in_row(column, row) for column in columns) + r" \\" for row in rows),
        r"\bottomrule",
        r"\end{tabular}",
        *([r"\par\smallskip\scriptsize", *(rf"{note}\quad" for note in footnotes)] if footnotes else []),
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def _in_row(column: _Column, row: int) -> str:
    entry = column.entries[row]
    # Bare, an opening parenthesis would be taken for an option of the rule above it.
    source = "{}" + entry.source if entry.source.startswith("(") else entry.source
    return _fitted(source, entry.width, column, "t")


def _fitted(source: str, width: int, column: _Column, anchor: str) -> str:
    if width <= column.width:
        return source
    side = r"\raggedleft" if column.numeric else r"\raggedright"
    return rf"\parbox[{anchor}]{{{column.width * EM_PER_LETTER:.1f}em}}{{{side}\strut {source}\strut}}"


@lru_cache(4096)
def tex(text: str) -> str:
    """The text on one line, escaped so that LaTeX prints it as it is."""
    parts = RIGHT_TO_LEFT.split(unicodedata.normalize("NFC", one_line(text)))
    # Unboxed, a right-to-left word turns its whole table cell around.
    return "".join(
        _unicode_text(rf"\mbox{{{_latin(part)}}}", part) if index % 2 else _any_script(part)
        for index, part in enumerate(parts)
    )


def tex_lines(text: str) -> str:
    """A paragraph for each line, with every space and straight quotation mark kept."""
    paragraphs = []
    for line in unicodedata.normalize("NFC", visible(text)).expandtabs(4).split("\n"):
        source = _any_script(line).replace("'", r"\textquotesingle{}")
        source = re.sub("^ |(?<= ) ", "~", source)
        directions = (unicodedata.bidirectional(character) for character in line)
        is_right_to_left = next((each for each in directions if each in ("L", "R", "AL")), "L") != "L"
        turned = r"\ifdefined\pardir\pardir TRT\textdir TRT\fi" if is_right_to_left else ""
        paragraphs.append(rf"{{{turned}\strut {source}\par}}")
    return "\n".join(paragraphs)


def _any_script(text: str) -> str:
    parts = _OTHER_SCRIPT.split(text)
    return "".join(_other_script(part) if index % 2 else _latin(part) for index, part in enumerate(parts))


def _latin(text: str) -> str:
    return _LIGATURE.sub(r"\1\\kern0pt ", text.translate(_ESCAPES))


def _other_script(text: str) -> str:
    return f"${_SYMBOLS[text]}$" if text in _SYMBOLS else _unicode_text(text, text)


def _unicode_text(source: str, text: str) -> str:
    stand_in = f"U+{ord(text[0]):04X}{'…' if len(text) > 1 else ''}"
    return rf"\unicodetext{{{source}}}{{{stand_in}}}"


def self_contained(source: str) -> str:
    return UNICODE_MACRO + source if r"\unicodetext{" in source else source
