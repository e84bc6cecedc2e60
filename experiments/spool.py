"""Rows collected on disk, so that memory does not grow with the sweep."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

ROWS_IN_MEMORY = 8192


class Spool:
    def __init__(self, folder: Path, schema: Mapping[str, pl.DataType | type[pl.DataType]]) -> None:
        self._folder = folder
        self._schema = pl.Schema(schema)
        self._rows: list[tuple[object, ...]] = []
        self._parts: list[Path] = []

    def append(self, *row: object) -> None:
        self._rows.append(row)
        if len(self._rows) >= ROWS_IN_MEMORY:
            self._flush()

    def extend(self, rows: pl.DataFrame) -> None:
        self._write(rows.select(self._schema.names()).cast(self._schema))

    def scan(self) -> pl.LazyFrame:
        """Every row so far, in the order of arrival."""
        if self._rows or not self._parts:
            self._flush()
        return pl.scan_parquet(self._parts, glob=False)

    def _flush(self) -> None:
        self._write(pl.DataFrame(self._rows, self._schema, orient="row"))
        self._rows = []

    def _write(self, rows: pl.DataFrame) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        part = self._folder / f"{len(self._parts)}.parquet"
        rows.write_parquet(part, compression="lz4")
        self._parts.append(part)
