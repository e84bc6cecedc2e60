"""Collects rows on disk and sorts them there, so that memory does not grow with the sweep."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import polars as pl

ROWS_IN_MEMORY = 8192
_ROWS_SORTED_AT_ONCE = 65_536
_ROWS_FOR_EACH_SAMPLED_KEY = 512


class Spool:
    """A table that is written a few rows at a time, as replies arrive."""

    def __init__(
        self,
        folder: Path | None,
        schema: Mapping[str, pl.DataType | type[pl.DataType]],
        order: Sequence[str] | None = None,
    ) -> None:
        """With no folder, the rows are thrown away.

        `order` names the columns that tell rows apart, for `in_order`. The default is all, from left to right.
        """
        self._folder = folder
        self._schema = pl.Schema(schema)
        self._order = list(order or self._schema)
        self._rows: list[tuple[object, ...]] = []
        self._parts: list[Path] = []
        self._needs_sorting = False

    def append(self, *row: object) -> None:
        """Adds a row whose turn depended on when its reply came."""
        if self._folder is None:
            return
        self._rows.append(row)
        self._needs_sorting = True
        if len(self._rows) >= ROWS_IN_MEMORY:
            self._flush()

    def extend(self, rows: pl.DataFrame, *, in_order: bool = True) -> None:
        """Rows that are already in a fixed order keep it, unless others are appended."""
        self._needs_sorting |= not in_order
        for some in rows.select(self._schema.names()).cast(self._schema).iter_slices(_ROWS_SORTED_AT_ONCE):
            self._write(some)

    def scan(self) -> pl.LazyFrame:
        """Every row so far, in the order of arrival."""
        return pl.scan_parquet(self._files(), glob=False)

    def in_order(self) -> pl.LazyFrame:
        """Every row so far, in an order that does not depend on when it arrived.

        The rows are dealt into piles that each hold one stretch of the order, and then each pile is sorted alone.
        """
        if not self._parts:
            return self._in_memory().sort(self._order).lazy()
        if not self._needs_sorting:
            return self.scan()
        bounds = self._bounds_between_piles()
        piles = [self._inner(f"pile-{number}") for number in range(len(bounds) + 1)]
        for rows in self._batches():
            rows = rows.with_columns(_pile=bounds.search_sorted(rows.select(self._order).to_struct()))
            for (number,), dealt in rows.partition_by("_pile", as_dict=True, include_key=False).items():
                piles[number]._write(dealt)
        result = self._inner("sorted")
        for pile in piles:
            result._write(pile.scan().sort(self._order).collect())
            for file in pile._files():
                file.unlink()
        return result.scan()

    def _inner(self, name: str) -> "Spool":
        return Spool(self._folder and self._folder / name, self._schema)

    def _bounds_between_piles(self) -> pl.Series:
        keys = [rows.gather_every(_ROWS_FOR_EACH_SAMPLED_KEY) for rows in self._batches(self._order)]
        step = _ROWS_SORTED_AT_ONCE // _ROWS_FOR_EACH_SAMPLED_KEY
        return pl.concat(keys).select(self._order).to_struct().sort().gather_every(step, offset=step)

    def _batches(self, columns: list[str] | None = None) -> Iterator[pl.DataFrame]:
        """The rows of several files at a time, since each reading and each dealing has a cost of its own."""
        files, count = self._files(), max(1, _ROWS_SORTED_AT_ONCE // ROWS_IN_MEMORY)
        for start in range(0, len(files), count):
            yield pl.read_parquet(files[start : start + count], columns=columns, glob=False)

    def _files(self) -> list[Path]:
        if self._rows or not self._parts:
            self._flush()
        return self._parts

    def _flush(self) -> None:
        self._write(self._in_memory())
        self._rows = []

    def _in_memory(self) -> pl.DataFrame:
        assert self._folder, "its rows were not kept"
        # Polars takes columns three times as fast as rows.
        return pl.DataFrame(list(zip(*self._rows, strict=True)), self._schema, orient="col")

    def _write(self, rows: pl.DataFrame) -> None:
        assert self._folder, "its rows were not kept"
        self._folder.mkdir(parents=True, exist_ok=True)
        part = self._folder / f"{len(self._parts)}.parquet"
        rows.write_parquet(part, compression="lz4", row_group_size=ROWS_IN_MEMORY)
        self._parts.append(part)
