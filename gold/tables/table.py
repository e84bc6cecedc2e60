"""Tables as people save them: text, workbooks and Parquet, all read as cells of text."""

import io
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256
from itertools import islice, zip_longest
from pathlib import Path
from typing import NamedTuple

import polars as pl
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from ...common.errors import InputError, suggest
from .text import MAX_BYTES, decode, find_separator, is_pair_like, read_bytes, split_lines, split_plain, split_rows

MAX_COLUMNS = 2_000
MAX_CELLS = 200_000_000

_ROWS_AT_ONCE = 2_000
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_INVISIBLE = " \t\n\x00\x1a\u200b\u200e\u200f\u2009\u3000\ufeff"


class Row(NamedTuple):
    line: int
    cells: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class RawTable:
    """Every row that is not blank, titles and header included."""

    path: Path
    sha256: str
    cells: pl.DataFrame
    """Trimmed text in composed Unicode, or null for a blank cell."""
    lines: pl.Series
    separator: str | None = None
    """None for a workbook or a Parquet file."""

    def place(self, line: int) -> str:
        return f"{self.path}, {'line' if self.separator else 'row'} {line}"

    def rows(self, limit: int | None = None) -> Iterator[Row]:
        """A blank cell is ""."""
        return map(Row, self.lines, self.cells.slice(0, limit).fill_null("").iter_rows())

    def records(self, *required: str) -> list[tuple[int, dict[str, str]]]:
        """Each row below the header with its line, keyed by lower-case header. The header holds the required names."""
        rows = self.rows()
        for row in rows:
            names = [cell.lower() for cell in row.cells]
            if set(required) <= set(names):
                if twice := [name for name in required if names.count(name) > 1]:
                    raise InputError(f"{self.place(row.line)}: two columns are headed {twice[0]!r}. Rename one.")
                return [(line, dict(zip(names, cells, strict=True))) for line, cells in rows]
        raise InputError(f"{self.path}: no row holds the headers {', '.join(required)}. Add a header row.")


def read_table(
    path: Path, *, sheet: str | None = None, encoding: str | None = None, separator: str | None = None
) -> RawTable:
    """The format is told by the content, whatever the file is called."""
    data = read_bytes(path)
    if data.startswith(_WORKBOOK_SIGNATURES):
        separator, cells = None, _frame(enumerate(_workbook_rows(data, path, sheet), 1), path)
    elif sheet is not None:
        raise InputError(f"{path} is not a workbook, so it has no sheet {sheet!r}. Leave `sheet` out.")
    elif data.startswith(b"PAR1"):
        separator, cells = None, _parquet_cells(data, path)
    else:
        if data.startswith(b"\x1f\x8b") or path.suffix.lower() in (".json", ".jsonl"):
            raise InputError(f"{path} is compressed or JSON. Save it as a text table, a workbook or Parquet.")
        lines = split_lines(decode(data, path, encoding, ', or name its encoding, such as encoding = "cp1252"'))
        separator = separator or find_separator(lines)
        plain = split_plain(lines, separator)
        cells = _frame(split_rows(lines, separator, path), path) if plain is None else _spread(plain, path)
    cells = _tidy(cells)
    if cells.is_empty():
        raise InputError(f"{path} is empty. Save or export it again.")
    return RawTable(path, sha256(data).hexdigest(), cells.drop("line"), cells["line"], separator)


def _frame(rows: Iterator[tuple[int, Sequence[str]]], path: Path) -> pl.DataFrame:
    chunks = [pl.DataFrame(schema={"line": pl.Int64, "1": pl.String})]
    height = width = 0
    while chunk := list(islice(rows, _ROWS_AT_ONCE)):
        lines, cells = zip(*chunk, strict=True)
        height, width = height + len(chunk), max(width, *map(len, cells))
        _check_size(height, width, path)
        columns = [pl.Series(str(n), column, pl.String) for n, column in enumerate(zip_longest(*cells), 1)]
        chunks.append(pl.DataFrame([pl.Series("line", lines, pl.Int64), *columns]))
    return pl.concat(chunks, how="diagonal", rechunk=True)


def _spread(rows: pl.Series, path: Path) -> pl.DataFrame:
    width = int(rows.list.len().to_numpy().max(initial=1))
    _check_size(len(rows), width, path)
    cells = {str(n + 1): rows.list.get(n, null_on_oob=True) for n in range(width)}
    return pl.DataFrame(cells).with_row_index("line", offset=1)


def _check_size(height: int, width: int, path: Path) -> None:
    if width > MAX_COLUMNS or height * width > MAX_CELLS:
        raise InputError(f"{path} has more than {MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells. Delete some.")


def _tidy(frame: pl.DataFrame) -> pl.DataFrame:
    cells = pl.exclude("line")
    beyond_ascii = pl.col([name for name in frame.columns[1:] if frame[name].str.contains(r"[^\x00-\x7f]").any()])
    return (
        frame.with_columns(beyond_ascii.str.replace_all(r"[\xa0\x{202f}]", " ").str.normalize("NFC"))
        .with_columns(cells.str.strip_chars(_INVISIBLE))
        .with_columns(pl.when(cells != "").then(cells).name.keep())
        .filter(pl.any_horizontal(cells.is_not_null()))
    )


def _workbook_rows(data: bytes, path: Path, sheet: str | None) -> Iterable[list[str]]:
    try:
        if data.startswith(b"PK") and sum(p.file_size for p in zipfile.ZipFile(io.BytesIO(data)).filelist) > MAX_BYTES:
            raise InputError(f"{path} unpacks to more than {MAX_BYTES >> 30} GiB. Save the table as CSV.")
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f"{path} has no sheet {sheet!r}. {suggest(sheet, book.sheet_names)}")
        shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
        names = [sheet] if sheet else [s.name for s in book.sheets_metadata if (s.typ, s.visible) == shown]
        sheets = {name: book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in names}
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} cannot be opened as a workbook ({error}). Save it again as xlsx or CSV.") from None
    filled = [name for name, rows in sheets.items() if rows]
    paired = [name for name in filled if any(is_pair_like(_as_text(row)) for row in sheets[name][:100])]
    if len(found := paired or filled) > 1:
        raise InputError(
            f"{path}: the sheets {', '.join(map(repr, found))} could each hold the table. "
            f'Choose one, such as sheet = "{found[0]}".'
        )
    return map(_as_text, sheets[found[0]] if found else [])


def _as_text(row: Sequence[object]) -> list[str]:
    return [_cell_text(cell) for cell in row]


def _cell_text(cell: object) -> str:
    if isinstance(cell, bool):  # A spreadsheet turns the typed word "true" into a truth value.
        return str(cell).lower()
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _parquet_cells(data: bytes, path: Path) -> pl.DataFrame:
    """The column names become a header in row 0. A list of numbers becomes a column for each position."""
    try:
        scan = pl.scan_parquet(io.BytesIO(data))
        _check_size(scan.select(pl.len()).collect().item(), len(scan.collect_schema()), path)
        frame = scan.collect()
        columns: list[pl.Series] = []
        for column in frame:
            if isinstance(column.dtype, pl.List | pl.Array) and column.dtype.inner.is_numeric():
                lists = column.cast(pl.List(column.dtype.inner))
                longest = int(lists.list.len().fill_null(0).to_numpy().max(initial=0))
                _check_size(frame.height, len(columns) + longest, path)
                columns += [lists.list.get(n, null_on_oob=True).alias(f"{column.name} {n + 1}") for n in range(longest)]
            elif not column.dtype.is_nested():
                columns.append(column)
        cells = [pl.Series(str(n), [c.name]).append(c.cast(pl.String)) for n, c in enumerate(columns, 1)]
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(f"{path} cannot be read as Parquet ({error}). Export it again.") from None
    return pl.DataFrame(cells or {"1": [""]}).with_row_index("line")
