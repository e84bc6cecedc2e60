"""Tables as people save them."""

import csv
import io
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ..common.errors import InputError


class Row(NamedTuple):
    line: int
    cells: tuple[str, ...]


@dataclass(frozen=True)
class Table:
    path: Path
    _rows: list[Row]

    def rows(self) -> Iterator[Row]:
        """Every row that is not blank, titles and header included. A blank cell is ""."""
        return iter(self._rows)

    def records(self, *required: str) -> list[tuple[int, dict[str, str]]]:
        """Each row below the header with its line, keyed by lower-case header. The header holds the required names."""
        rows = self.rows()
        for row in rows:
            names = [cell.lower() for cell in row.cells]
            if set(required) <= set(names):
                return [(line, dict(zip(names, cells, strict=True))) for line, cells in rows]
        raise InputError(f"{self.path}: no row holds the headers {', '.join(required)}. Add a header row.")


def read_text(path: Path) -> str:
    try:
        data = path.read_bytes()
        return data.decode(json.detect_encoding(data))
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not Unicode text. Save it as UTF-8.") from None


def read_table(path: Path) -> Table:
    text = read_text(path)
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=max("\t;,", key=text.count))
    rows = [Row(reader.line_num, tuple(cell.strip() for cell in cells)) for cells in reader if any(cells)]
    width = max((len(row.cells) for row in rows), default=0)
    return Table(path, [Row(line, cells + ("",) * (width - len(cells))) for line, cells in rows])
