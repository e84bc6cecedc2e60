"""Ratings that were made elsewhere."""

from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from .settings import RecordedFile
from .table import read_table

Ratings = tuple[float | None, ...]
"""One for each repetition. None is a blank cell."""


@dataclass(frozen=True)
class RecordedRatings:
    sha256: str
    scale: tuple[float, float] | None
    repetitions: int
    notes: tuple[str, ...]
    _rows: dict[tuple[str, str], Ratings]

    def lookup(self, word1: str, word2: str, occurrence: int = 0) -> Ratings | None:
        """The pair's ratings, or None if the table lacks it. `occurrence` counts the dataset's earlier copies."""
        return self._rows.get((word1, word2)) or self._rows.get((word2, word1))

    def lookup_all(self, pairs: Iterable[tuple[str, str]]) -> list[Ratings | None]:
        """`lookup` for each of a dataset's pairs, in the dataset's order."""
        return [self.lookup(*pair) for pair in pairs]


def read_recorded(settings: RecordedFile, folder: Path) -> RecordedRatings:
    path = folder / settings.path
    header, *rows = (row.cells for row in read_table(path).rows())
    score = settings.columns.score or header[-1]
    columns = [
        c - 1 if isinstance(c, int) else header.index(c) for c in (score if isinstance(score, list) else [score])
    ]
    found = {(row[0], row[1]): tuple(float(row[c]) if row[c] else None for c in columns) for row in rows}
    return RecordedRatings(sha256(path.read_bytes()).hexdigest(), settings.scale, len(columns), (), found)
