"""Text files, and their lines split into cells."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from ...common.errors import InputError

MAX_BYTES = 1 << 30

# In order of preference. Two spaces stand for columns that are lined up with spaces.
_SEPARATORS = ("\t", ";", "|", ",", ":", "  ", " ")
_SAMPLE_LINES = 300
NUMBER = re.compile(r"[+\-−]?[\d.,]*\d([eE][+-]?\d+)?")
_QUOTED_OR_BARE = re.compile(r'"([^"]*)"(?!\S)|(\S+)')
_GAP = re.compile(r"\s{2,}|\t")
_EXCEL_HINT = re.compile(r'"?sep=.?"?\W*')


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read: {getattr(error, 'strerror', error)}. Check the path.") from None
    if len(data) > MAX_BYTES:
        raise InputError(f"{path} is larger than {MAX_BYTES >> 30} GiB. Split it.")
    return data


def read_text(path: Path) -> str:
    """A file in UTF-8, UTF-16 or UTF-32, without its byte-order mark, and with every line ending in \\n."""
    return decode(read_bytes(path), path)


def decode(data: bytes, path: Path, encoding: str | None = None, cure: str = "") -> str:
    try:
        text = data.decode(encoding or json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, line {line}: the text's encoding is not {error.encoding.upper()}. Save the file as UTF-8{cure}."
        ) from None
    return (
        re.sub(r"\r+\n|\r", "\n", text) if "\r\r\n" in text[:65536] else text.replace("\r\n", "\n").replace("\r", "\n")
    )


def is_pair_like(cells: list[str] | tuple[str, ...]) -> bool:
    """Whether a row holds at least two words and a number."""
    numbers = [bool(NUMBER.fullmatch(cell.strip())) for cell in cells]
    words = sum(not number and any(map(str.isalpha, cell)) for cell, number in zip(cells, numbers, strict=True))
    return words >= 2 and any(numbers)


def split_lines(text: str) -> list[str]:
    lines = text.split("\n")
    if _EXCEL_HINT.fullmatch(lines[0]):
        lines[0] = ""
    return lines


def find_separator(lines: list[str]) -> str:
    """The separator under which the most lines look like rated pairs or, failing that, fall into several cells."""
    filled = [line[:10_000] for line in lines if line and not line.startswith("# ")]
    sample = filled[:: len(filled) // _SAMPLE_LINES + 1]
    rows = {separator: [_split(line, separator) for line in sample] for separator in _SEPARATORS}
    pairs = {separator: sum(map(is_pair_like, rows[separator])) for separator in _SEPARATORS}
    splits = {separator: sum(len(row) > 1 for row in rows[separator]) for separator in _SEPARATORS}
    for votes in (pairs, splits):
        if best := max(votes.values()):
            # Spaces split any line, so a real separator wins even where some lines lack it.
            return next(s for s in _SEPARATORS if votes[s] * 2 >= best)
    return ","


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        return [quoted or bare for quoted, bare in _QUOTED_OR_BARE.findall(line)] if '"' in line else line.split()
    if separator == "  ":
        return [cell[1:-1] if cell[:1] == cell[-1:] == '"' else cell for cell in _GAP.split(line.strip())]
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def split_plain(lines: list[str], separator: str) -> pl.Series | None:
    """What `split_rows` gives, many times faster, or None if some line has a quote or may need mending."""
    series = pl.Series(lines, dtype=pl.String)
    if separator == "  " or series.str.contains('"', literal=True).any():
        return None
    if separator == " ":
        return series.str.extract_all(r"\S+")
    untabbed = series.filter(~series.str.contains("\t", literal=True)) if separator == "\t" else ()
    return None if any(is_pair_like(line.split()) for line in untabbed) else series.str.split(separator)


def split_rows(lines: list[str], separator: str, path: Path) -> Iterator[tuple[int, list[str]]]:
    """Each row's cells, with the line that it starts on."""
    if separator == " ":
        return ((number, _split(line, " ")) for number, line in enumerate(lines, 1))
    if separator == "  ":
        return _mend(((number, _split(line, "  ")) for number, line in enumerate(lines, 1)), lines)
    if separator == "\t":
        return _mend(_tab_rows(lines, path), lines)
    return _quoted_rows(lines, separator, path)


def _tab_rows(lines: list[str], path: Path) -> Iterator[tuple[int, list[str]]]:
    """Spreadsheets quote the cells of such a file, and scripts do not: there, a quote is only a character."""
    try:
        for _ in _quoted_rows(lines, "\t", path):
            pass
    except InputError:
        if not any(line.startswith('"') and '"\t' in line for line in lines[:_SAMPLE_LINES]):
            return ((number, line.split("\t")) for number, line in enumerate(lines, 1))
    return _quoted_rows(lines, "\t", path)


def _quoted_rows(lines: list[str], separator: str, path: Path) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(
        (line.rstrip(" ") + "\n" for line in lines), delimiter=separator, skipinitialspace=True, strict=True
    )
    start = 1
    try:
        for cells in reader:
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f'{path}, line {start}: the row cannot be split into cells ({error}). Is a quote (") left open? '
            'Inside a quoted cell, write it twice ("").'
        ) from None


def _mend(rows: Iterator[tuple[int, list[str]]], lines: list[str]) -> Iterator[tuple[int, list[str]]]:
    """Splits the lines that were typed with single spaces, where that gives them the usual number of cells."""
    widths = Counter(len(_GAP.split(line.strip())) for line in lines[:_SAMPLE_LINES] if line)
    width = max(widths, key=lambda cells: (cells > 2, widths[cells]), default=0)
    for number, cells in rows:
        if len(cells) < width and "\t" not in (line := lines[number - 1]):
            spaced = line.split()
            cells = spaced if len(spaced) == width and is_pair_like(spaced) else cells
        yield number, cells
