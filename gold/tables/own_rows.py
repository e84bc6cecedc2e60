"""Gives back a text file's rows with its numbers as numbers, as a workbook would hold them."""

import re
from collections.abc import Iterator, Sequence

from ...common.source_table import OwnRows
from .grid import Column, Grid
from .numbers import Mark, is_missing
from .table import TableKind

_PLAIN_NUMBER = r"^ *-?((0|[1-9][0-9]{{0,14}})([{mark}][0-9]+)?|[{mark}][0-9]+) *$"
"""A number that a spreadsheet shows much as it was written. 007, 1e5 and a code of 20 digits are not among them."""
_MAY_GROUP_THOUSANDS = r"^-?[1-9][0-9]{0,2}([.,][0-9]{3})?$"


def with_numbers(grid: Grid, text_columns: Sequence[Column], decimal: Mark | None) -> OwnRows:
    """A column stays text unless all its cells are plainly numbers or missing. `text_columns` always stay text."""
    own_rows, first_line = grid.table.own_rows, grid.lines[0]
    if grid.table.kind is not TableKind.TEXT:
        return own_rows
    patterns = {
        column.position - 1: re.compile(_PLAIN_NUMBER.format(mark=mark))
        for column in grid.columns
        if column not in text_columns and (mark := _decimal_mark(column, decimal, grid.table.separator))
    }

    def rows() -> Iterator[tuple[int, Sequence[object]]]:
        for line, texts in own_rows():
            cells = list(texts)
            for index, pattern in patterns.items() if line >= first_line else ():
                if index < len(cells) and pattern.match(text := str(cells[index])):
                    cells[index] = float(text.replace(",", "."))
            yield line, cells

    return rows


def _decimal_mark(column: Column, declared: Mark | None, separator: str | None) -> Mark | None:
    """None for a column of text, and for one whose every number could be read in two ways, as 1,234 can."""
    if column.kind != "number":
        return None
    cells = column.cells.filter(~is_missing(column.cells))
    marks: tuple[Mark, ...] = (declared,) if declared else (".", ",")
    for mark in marks:
        if cells.str.contains(_PLAIN_NUMBER.format(mark=mark)).all():
            is_unusual = not declared and (mark == "," or separator == ";")
            has_mark = cells.str.contains(mark, literal=True).any()
            return None if is_unusual and has_mark and cells.str.contains(_MAY_GROUP_THOUSANDS).all() else mark
    return None
