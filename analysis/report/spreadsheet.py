"""Writes CSV files whose bytes depend on nothing but the findings, and in which no text is a formula."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from ...common.text import visible
from ..blocks import Cell, Money, Share, Table
from ..cells import finite, is_count
from ..findings import Metric

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\n]")
_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?")


def write_csv(path: Path, rows: Iterable[Sequence[str]], *, encoding: str = "utf-8") -> None:
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


@lru_cache(maxsize=4096)
def text_field(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from computing the text."""
    text = visible(text)
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def number_field(number: float | None) -> str:
    """Only a count is written without a point: a reader that guesses types from the first rows would guess wrong."""
    if (number := finite(number)) is None:
        return ""
    if is_count(number):
        return str(number)
    text = f"{number:z.6f}".rstrip("0")
    return f"{text}0" if text[-1] == "." else text


def p_field(p: float | None) -> str:
    return "" if finite(p) is None else repr(float(f"{p:.6g}"))


def table_rows(table: Table) -> Iterator[Sequence[str]]:
    """The table with one number a field: a column of metrics is followed by those of its details that it has."""
    columns = [
        fields
        for index, name in enumerate(table.columns)
        for fields in _columns(name, [row[index] for row in table.rows])
    ]
    return zip(*columns, strict=True)


def _columns(name: str, cells: Sequence[Cell]) -> Iterator[list[str]]:
    yield [text_field(name), *map(_field, cells)]
    if not any(isinstance(cell, Metric) for cell in cells):
        return
    details = {
        "ci_low": number_field,
        "ci_high": number_field,
        "p_value": p_field,
        "n": number_field,
        "note": text_field,
    }
    for detail, write in details.items():
        fields = [write(getattr(cell, detail)) if isinstance(cell, Metric) else "" for cell in cells]
        if any(fields):
            yield [text_field(f"{name} {detail}"), *fields]


def _field(cell: Cell) -> str:
    match cell:
        case str():
            return text_field(cell)
        case Metric() | Share():
            return number_field(cell.value)
        case Money():
            return number_field(cell.dollars)
        case _:
            return number_field(cell)
