"""A table with its titles, comments and header told apart from its data."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import polars as pl

from ...common.errors import InputError, suggest
from ...common.phrases import with_and
from . import vocabulary
from .numbers import is_missing, to_numbers
from .table import RawTable, Row
from .text import NUMBER, is_pair_like

_HEAD_ROWS = 200
_SAMPLE_ROWS = 1_000
_SPOILT_NUMBER = re.compile(r"(?i)#.*[!?]|[+-]?inf(inity)?|[^a-z]*\d[^a-z]*|\S*\s?\d+[.,]\d+\s?\S*")
_ENDS_IN_SCORE = re.compile(r"\S+[\s,;|]+\S+.*[\s,;|]\d{1,3}([.,]\d+)?")


@dataclass(frozen=True, eq=False)
class Column:
    position: int
    """Counted from 1, as in the file."""
    header: str
    cells: pl.Series

    def __str__(self) -> str:
        return f"column {self.position}" + (f" ({self.header[:40]})" if self.header else "")

    @property
    def option(self) -> str:
        """How a sweep file names it."""
        return f'"{self.header}"' if re.fullmatch(r'[^"\\\n]{1,40}', self.header) else str(self.position)

    @property
    def is_sparse(self) -> bool:
        return self.cells.count() * 2 <= len(self.cells)

    @cached_property
    def sample(self) -> pl.Series:
        """Cells from the whole length of the file, and from the same rows in every column."""
        return self.cells.gather_every(len(self.cells) // _SAMPLE_ROWS + 1)

    @cached_property
    def numbers(self) -> pl.Series:
        """The sample as numbers, as evidence of what the column is for."""
        return to_numbers(self.sample)

    @cached_property
    def kind(self) -> Literal["text", "number", "empty"]:
        numbers, filled = self.numbers.count(), (~is_missing(self.sample)).sum()
        if numbers and numbers * 2 >= filled:
            return "number"
        return "text" if self.cells.count() else "empty"


@dataclass(frozen=True, eq=False)
class Grid:
    table: RawTable
    columns: list[Column]
    lines: pl.Series
    header_line: int | None
    notes: list[str]
    """Gathers what was decided on the user's behalf."""

    def error(self, message: str, row: int | None = None) -> InputError:
        return InputError(f"{self.table.path if row is None else self.table.place(self.lines[row])}: {message}")

    def column(self, name: str | int) -> Column:
        """The column that an option names, by its header or its position."""
        if isinstance(name, int):
            if name > len(self.columns):
                raise self.error(f"there is no column {name}: it has {len(self.columns)}. Correct `columns`.")
            return self.columns[name - 1]
        found = [column for column in self.columns if column.header == name.strip()]
        found = found or [column for column in self.columns if column.header.casefold() == name.strip().casefold()]
        if len(found) > 1:
            raise self.error(f"{listed(found)} are both headed {name!r}. Give `columns` a position instead.")
        if found:
            return found[0]
        if headers := [column.header for column in self.columns if column.header]:
            raise self.error(f"no column is headed {name!r}. {suggest(name, headers)}")
        raise self.error(f"it has no header, so no column is named {name!r}. Give `columns` a position, from 1.")


def listed(columns: list[Column]) -> str:
    names = [str(column) for column in columns[:12]] + [f"{len(columns) - 12} more"] * (len(columns) > 12)
    return with_and(names)


def find_grid(table: RawTable, named: frozenset[str] = frozenset()) -> Grid:
    """`named` are headers that the user expects."""
    head = list(table.rows(_HEAD_ROWS))
    numeric, width = _shape(table)
    header, start = _find_header(table, head, numeric, width, named)
    titles = [row for row in head[:start] if row is not header and not _is_comment(row)]
    for row in titles:
        if _is_data(row, numeric) and is_pair_like(row.cells):
            raise InputError(
                f"{table.place(row.line)}: this looks like a pair, but stands above the header. "
                "Move it down, or start the line with #."
            )
    notes = [f"Line {row.line} was skipped as a title." for row in titles[:5]]
    body = table.cells.with_columns(line=table.lines).slice(start)
    body = _without_bare_numbers(_without_comments(body, notes), notes)
    if header:
        body = body.filter(~pl.all_horizontal(pl.nth(n).fill_null("") == cell for n, cell in enumerate(header.cells)))
    if body.is_empty():
        raise InputError(f"{table.path} has no rows of data. Each row needs two words and a score.")
    names = _names(header, table, width) if header else []
    cells = body.drop("line")
    columns = [Column(n, names[n - 1] if n <= len(names) else "", column) for n, column in enumerate(cells, 1)]
    return Grid(table, columns, body["line"], header.line if header else None, notes)


def _shape(table: RawTable) -> tuple[set[int], int]:
    """Which cells of a usual row are numbers, and how many cells it has."""
    sample = table.cells.gather_every(table.cells.height // _HEAD_ROWS + 1).fill_null("").rows()
    rows = [cells for cells in sample if is_pair_like(cells) and not cells[0].startswith("# ")] or sample
    rows = rows[len(rows) // 2 :] if len(rows) < 10 else rows  # In a short file, titles could outvote the data.
    numbers = Counter(n for cells in rows for n, cell in enumerate(cells) if NUMBER.fullmatch(cell))
    filled = Counter(
        n for cells in rows for n, cell in enumerate(cells) if cell and cell.lower() not in vocabulary.MISSING
    )
    width = Counter(map(_width, rows)).most_common(1)[0][0]
    return {n for n, count in numbers.items() if count * 2 > filled[n]}, width


def _width(cells: tuple[str, ...]) -> int:
    return max(n for n, cell in enumerate(cells, 1) if cell)


def _is_comment(row: Row) -> bool:
    first = row.cells[0]
    return first == "#" or first.startswith("# ") or (first.startswith("#") and not is_pair_like(row.cells))


def _find_header(
    table: RawTable, head: list[Row], numeric: set[int], width: int, named: frozenset[str]
) -> tuple[Row | None, int]:
    """The header if there is one, and how many rows come before the data."""
    header, start = None, len(head)
    for n, row in enumerate(head):
        names = _names(row, table, width)
        if _is_known_header(names, head[n + 1 : n + 2], named):
            return row, n + 1
        if start < len(head):
            if n > start + 10:
                break
        elif len(list(filter(None, names))) >= 3 and _could_be_header(names, numeric):
            header = row if not _is_comment(row) or len(names) == width else header
        elif not _is_comment(row) and (_is_data(row, numeric) or _could_be_a_broken_pair(row)):
            start = n
    return header, head.index(header) + 1 if header and not _is_comment(header) else start


def _names(row: Row, table: RawTable, width: int) -> list[str]:
    """A row's cells as the headers of the columns below it, or none if they cannot be lined up."""
    names = list(row.cells[: _width(row.cells)])
    if names[0] != "#":
        names[0] = names[0].lstrip("#% ")
    if table.separator and table.separator.isspace() and names[0] == "#" and len(names) > width:
        names = names[1:]
    if table.separator == " " and len(names) > width:  # "Word 1" and "Human (mean)" have been split in two.
        tails = r"\t([12]\b|\()" if {"1", "2"} <= set(names) else r"\t(\()"
        names = re.sub(tails, r" \1", "\t".join(names)).split("\t")
        return names if len(names) == width else []
    if len(names) == width - 1 and names[0] and _starts_with_row_numbers(table):  # As R writes its tables.
        return ["", *names]
    return names


def _starts_with_row_numbers(table: RawTable) -> bool:
    first = table.cells.to_series().head(_HEAD_ROWS)
    return first.cast(pl.Int64, strict=False).count() >= len(first) - 1 and not (first[0] or "0").isdigit()


def _is_known_header(names: list[str], below: list[Row], named: frozenset[str]) -> bool:
    pairs = [pair for pair in vocabulary.paired_headers(dict(enumerate(names))) if vocabulary.stem_names_words(pair[0])]
    if named and named <= {name.casefold() for name in names} and len(names) > 2 and not is_pair_like(names):
        return True
    # Made-up data can read "word1, word2, 5", and then goes on "word3, word4, 2".
    return any(
        not is_pair_like(names) or not any(vocabulary.series_stem(row.cells[first]) == stem for row in below)
        for stem, first, _ in pairs
        if len(names) > 2
    )


def _could_be_header(names: list[str], numeric: set[int]) -> bool:
    """It has names over the numbers, and no numbers of its own but those that count raters."""
    numbers = [name for name in names if NUMBER.fullmatch(name)]
    if numbers and (len(numbers) < 2 or numbers != [str(n) for n in range(1, len(numbers) + 1)]):
        return False
    return any(n in numeric and name and not _stands_for_a_number(name) for n, name in enumerate(names))


def _stands_for_a_number(cell: str) -> bool:
    return cell.lower() in vocabulary.MISSING or bool(NUMBER.fullmatch(cell) or _SPOILT_NUMBER.fullmatch(cell))


def _is_data(row: Row, numeric: set[int]) -> bool:
    words = sum(bool(cell) and not NUMBER.fullmatch(cell) for n, cell in enumerate(row.cells) if n not in numeric)
    scores = [row.cells[n] for n in numeric]
    return words >= (1 if any(scores) else 2) and all(not cell or _stands_for_a_number(cell) for cell in scores)


def _could_be_a_broken_pair(row: Row) -> bool:
    """Such a row is kept, to be reported with its line, where a title would be skipped."""
    text = " ".join(filter(None, row.cells))[-200:]
    return bool(_ENDS_IN_SCORE.fullmatch(text)) and any(map(str.isalpha, text))


def _without_comments(body: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """`#tbt, #throwback, 9` is a pair. `# tbt, throwback, 9` is a pair that has been commented out."""
    marked = body.filter(pl.nth(0).str.starts_with("#")).fill_null("")
    rows = [Row(cells[-1], cells[:-1]) for cells in marked.iter_rows()]
    comments = [row.line for row in rows if _is_comment(row)]
    if comments:
        notes.append(
            f"Lines among the data were skipped as comments: {len(comments):,} of them, from line {comments[0]}."
        )
    if kept := [row for row in rows if not _is_comment(row)]:
        notes.append(f"Line {kept[0].line} was read as a pair, not a comment: no space follows its #.")
    return body.filter(~pl.col("line").is_in(comments))


def _without_bare_numbers(body: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """pandas writes a blank row as its index alone."""
    rest = [pl.col(name).is_null() for name in body.columns[1:-1]]
    bare = pl.all_horizontal(pl.first().str.contains(r"^[0-9]+$").fill_null(False), *rest)
    if lines := body.filter(bare)["line"].to_list():
        notes.append(f"Lines that hold only a number were skipped: {len(lines):,} of them, from line {lines[0]}.")
    return body.filter(~bare)
