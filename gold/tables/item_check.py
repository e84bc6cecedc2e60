"""The check that what was read looks like items at all. It mends nothing, and stops before anything is paid for."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import polars as pl

from ...common.text import agreeing, with_and
from ..advice import Sentence, Tip
from . import vocabulary
from .grid import Column, Grid
from .numbers import NUMBER, is_missing
from .table import TableKind

IF_MEANT = Tip("If these are the items that you mean, set {}.", as_is=True)
_DELETE = "Delete such rows, or start them with # and a space."
_EDGE_ROWS = 12
"""Titles and footnotes stand within this many rows of a table's top or foot."""

_NEVER_AN_ITEM = {
    "a time stamp": f"^{vocabulary.TIME_STAMP}",
    "a line of a data file": r'^[{\[]\s*"[^"]+"\s*:|^\[\s*"[^"]+"',
    "a spreadsheet's error": r"^#(N/[AD]|NV|[¡¿]?[\p{Lu}/0]{3,}[!?])$",
    "a row that was not split": r"^\S+(\s\s+[-+]?\d+[.,]|\s[-+]?\d+[.,]\d)\d+(\s\S+){0,2}$",
    "a line of a banner": r"^(;{4,}|={4,}|-{4,}|\*{4,}|_{4,}|#{4,}|%{4,}|/{4,}|~{4,})$|^(;+|%+|//+)\s+\S+\s+\S",
    "a note": r"(?i)^\W{0,3}(notes?|notas?|n\.b|anm|anmerkung(en)?|remarque|noot|source|fuente|fonte|quelle|"
    r"примечание|table \d+|tabelle \d+|tabla \d+)\W?[.:]\W?\s+\S|^(注|注释|备注|註|出典|주)[:：]\s*\S|"
    r"^\(?n ?= ?\d+\)?$",
}
_NOT_A_COLUMN_OF_ITEMS = {
    "dates": r"^\d{1,4}[-/.]\d\d?[-/.]\d{1,4}$",
    "decimal numbers": r"^[-+]?\d*[.,]\d+$",
    "addresses": r"^(https?://\S+|\S+@\S+\.\S+|\d+(\.\d+){3})$",
    "codes": r"^(R_\w{15,}|[0-9a-fA-F-]{16,}|(\d+_)?Q\d+([_.]\d+)*)$",
    "names of files": r"(?i)\.(jpe?g|png|bmp|gif|wav|mp[34]|csv|txt)$",
}
_LABELLED = re.compile(r"^[^\W\d_][\w .]{2,}:(\s|$)|\w：")
_PUNCTUATED = r"[.。]$|[,，]"
_ONLY_IN_REMARKS = re.compile(r"[=©]|\d{4}|^[*(\[]")
_WITH_ITS_SENSE = re.compile(r"\S+( \S+)? \([^()]+\)")
_IDIOM = r"^\p{Ll}\S*( \S+){2,}$"


class _Doubt(NamedTuple):
    cause: str
    cure: Sentence
    row: int


def check_items(grid: Grid, words: list[Column]) -> None:
    """Raises TableError at the first sign that these columns hold something other than items."""
    unit = "sentence" if grid.shape.sentences else "word"
    naming = Tip(
        f"Name the columns of {unit}s with {{{unit}1}} and {{{unit}2}}."
        if len(words) > 1
        else f"Name the column of {unit}s with {{{unit}}}."
    )
    for column in (one for one in words if one.sample.count()):
        for doubt in (
            *_about_the_column(grid, column, naming),
            *_about_its_rows(grid, column),
            *_about_hidden_rows(grid),
        ):
            raise grid.error(doubt.cause, doubt.cure, IF_MEANT, row=doubt.row)


def _about_the_column(grid: Grid, column: Column, cure: Tip) -> Iterator[_Doubt]:
    cells = column.sample.drop_nulls()
    is_suspect = _fit_any(cells, _NOT_A_COLUMN_OF_ITEMS).any()
    for what, pattern in _NOT_A_COLUMN_OF_ITEMS.items() if is_suspect else ():
        if cells.str.contains(pattern).sum() * 2 > len(cells):
            row = column.cells.str.contains(pattern).arg_true()[0]
            yield _Doubt(f"{column} holds {what}, such as {_quoted(column, row)}, and not words.", cure, row)
    if len(column.cells) == 1 and column.cells[0].count(" ") >= 5 and not grid.shape.sentences:
        yield _Doubt(f"its only item is {_quoted(column, 0)}.", "Put each word on a line of its own.", 0)
    if re.search(r"[\[{(]$", column.cells[0] or "") and re.fullmatch(r"[\]})];?", column.cells[-1] or ""):
        yield _Doubt("it is a list in brackets, as in JSON or a program.", "Put only a word on each line.", 0)
    may_be_coded = vocabulary.names_the_rater(column.header) or "id" in vocabulary.tokens(column.header)
    if may_be_coded and cells.str.contains(r"\d").all():
        yield _Doubt(f"{column} holds codes, such as {_quoted(column, 0)}, and not words.", cure, 0)


def _about_its_rows(grid: Grid, column: Column) -> Iterator[_Doubt]:
    found = _fit_any(column.cells, _NEVER_AN_ITEM)
    if count := int(found.sum()):
        row = found.arg_true()[0]
        more = f", as {agreeing(count - 1, 'does', 'do')} {count - 1:,} more" if count > 1 else ""
        what = next(what for what, pattern in _NEVER_AN_ITEM.items() if column.cells.str.contains(pattern)[row])
        yield _Doubt(f"{_quoted(column, row)} looks like {what} and not like an item{more}.", _DELETE, row)
    if grid.table.kind is TableKind.SURVEY:
        return
    if _has_text_over_numbers(grid, column) and (column.stands_out(0) or not grid.shape.always_scored):
        cause = f"the row of {_quoted(column, 0)} has text where the others have numbers, as a header or a remark has."
        yield _Doubt(cause, "If it is the header, delete the rows above it. If it is no item, delete it.", 0)
    if grid.shape.sentences:  # Those read just as explanations and remarks do.
        return
    if explanations := _count_explanations(grid, column):
        quoted = with_and([_quoted(column, row) for row in range(explanations)])
        yield _Doubt(f"what follows the header seems to explain it: {quoted}.", _DELETE, 0)
    if (again := (column.cells == column.header).arg_true()).len() and column.stands_out(again[0]):
        yield _Doubt(f"{_quoted(column, again[0])} looks like the header again.", _DELETE, again[0])
    height = len(column.cells)
    for row in sorted({*range(min(_EDGE_ROWS, height)), *range(max(height - _EDGE_ROWS, 0), height)}):
        if _is_a_remark(grid, column, row):
            yield _Doubt(f"{_quoted(column, row)} looks like a remark and not like an item.", _DELETE, row)
        if 0 < row < _EDGE_ROWS and _is_a_header(column, row):
            cause = f"{_quoted(column, row)} looks like the header, but the rows above it were read as items."
            yield _Doubt(cause, _DELETE, row)


def _fit_any(cells: pl.Series, patterns: Mapping[str, str]) -> pl.Series:
    return cells.str.contains("|".join(f"(?:{pattern})" for pattern in patterns.values()))


def _is_a_remark(grid: Grid, column: Column, row: int) -> bool:
    """Whether it is written as a label or a sentence, or stands apart as a title does, where the others do not."""
    cell = column.cells[row] or ""
    if not (cell.count(" ") >= 2 or "。" in cell or _LABELLED.search(cell)):
        return False
    usual = column.sample.drop_nulls()
    if (usual.str.count_matches(" ") >= 3).sum() * 2 > len(usual):
        return False
    if not cell.endswith((":", "：")) and _is_filled_like_the_others(grid, column, row):
        return False
    if _LABELLED.search(cell):
        return usual.str.contains("[:：]").sum() * 2 < len(usual)
    is_long = len(cell) >= 3 * usual.str.len_chars().sort()[(len(usual) - 1) // 2]
    if is_long and (cell.count(" ") >= 3 or "。" in cell):
        idioms = (usual.str.contains(_IDIOM) & ~usual.str.contains(_PUNCTUATED)).sum()
        may_be_punctuated = _WITH_ITS_SENSE.fullmatch(cell) or (idioms >= 2 and not _stands_apart(grid, row))
        if _ONLY_IN_REMARKS.search(cell) or (re.search(_PUNCTUATED, cell) and not may_be_punctuated):
            return True
    phrases = usual.str.contains(" ", literal=True).sum()
    return cell.count(" ") >= 2 and phrases * 2 < len(usual) and _stands_apart(grid, row)


def _stands_apart(grid: Grid, row: int) -> bool:
    """Whether it is the first row or the last, with a gap between it and the rest."""
    lines = grid.lines
    return len(lines) > 3 and row in (0, len(lines) - 1) and grid.table.gap_before(lines[max(row, 1)])


def _is_filled_like_the_others(grid: Grid, words: Column, row: int) -> bool:
    """A remark that was split at its commas fills the cells too, but with more words than any other row has there."""

    def is_usual(column: Column) -> bool:
        cell = column.cells[row] or ""
        if column.kind == "number":
            return bool(NUMBER.fullmatch(cell))
        return bool(cell) and (column.cells.str.count_matches(" ") >= cell.count(" ")).sum() > 1

    others = [column for column in grid.columns if column is not words and not column.is_sparse]
    return bool(others) and all(map(is_usual, others))


def _count_explanations(grid: Grid, words: Column) -> int:
    """How many rows below the header have a phrase in every cell, as no later row has.

    One such row may be an item, unless it repeats a header, as `the word shown` does.
    """
    if grid.header_line is None or " " not in (words.cells[0] or ""):
        return 0
    filled = [column for column in grid.columns if column.cells[0]]
    phrases = pl.select(pl.all_horizontal(column.cells.str.contains(" ").fill_null(False) for column in filled))
    count = int(phrases.to_series().sum())
    if count * 3 > len(grid.lines) or count > _EDGE_ROWS or not phrases.to_series().head(count).all():
        return 0
    repeats_a_header = any(column.header.lower() in vocabulary.tokens(column.cells[0]) for column in filled)
    return count if repeats_a_header or (count > 1 and len(filled) > 1) else 0


def _has_text_over_numbers(grid: Grid, words: Column) -> bool:
    first = pl.Series(
        [column.cells[0] for column in grid.columns if column.kind == "number" and column is not words], dtype=pl.String
    )
    return len(first) > 0 and (first.str.contains(r"^\p{L}") & ~is_missing(first)).fill_null(False).all()


def _is_a_header(column: Column, row: int) -> bool:
    cell = column.cells[row] or ""
    return not vocabulary.names_the_word(column.header) and vocabulary.names_the_word(cell) and column.stands_out(row)


def _about_hidden_rows(grid: Grid) -> Iterator[_Doubt]:
    if grid.table.hidden_lines and (hidden := grid.lines.is_in(pl.Series(grid.table.hidden_lines).implode())).any():
        yield _Doubt(
            f"this row is hidden, as by a filter. {hidden.sum():,} of the {len(hidden):,} rows "
            f"{agreeing(int(hidden.sum()), 'is', 'are')}.",
            Tip(
                "To rate only those that you see, copy them to a new workbook, or choose them with {where}. To rate "
                "all, show them."
            ),
            hidden.arg_true()[0],
        )


def _quoted(column: Column, row: int) -> str:
    return repr(column.cells[row][:60])
