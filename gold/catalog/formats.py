"""The catalog's files as pairs. They are pinned, so their layouts are known and never guessed."""

import json
from collections.abc import Callable
from pathlib import Path

import polars as pl

from ..settings import DatasetFile
from ..tables.reader import PAIRS, read_pairs
from ..tables.table import read_table
from ..tables.vocabulary import PARTS_OF_SPEECH
from .entries import CatalogEntry


def read_entry(entry: CatalogEntry, paths: list[Path]) -> pl.DataFrame:
    pairs = _FORMATS[entry.format](entry, paths)
    moves = {
        str(row): str(to) for rows in entry.rotated_rows for row, to in zip(rows, rows[1:] + rows[:1], strict=True)
    }
    pairs = pairs.with_columns(pl.col("id").replace(moves), pl.col("word1", "word2").str.strip_chars())
    if entry.pos_blocks:
        pairs = pairs.with_columns(
            pos=pl.Series([pos for pos, count in entry.pos_blocks.items() for _ in range(count)])
        )
    return pairs


def _punuy(entry: CatalogEntry, paths: list[Path]) -> pl.DataFrame:
    rows = json.loads(paths[0].read_bytes(), parse_int=float)
    raters = [row["values"][entry.skip_raters :] if row.get("values") else None for row in rows]
    if entry.panels:
        sizes = list(dict.fromkeys(len(own or ()) for own in raters))
        raters = [[v for size in sizes for v in (own if own and len(own) == size else [None] * size)] for own in raters]
    columns = {
        "id": [str(number) for number in range(1, len(rows) + 1)],
        "word1": [row["term1"] for row in rows],
        "word2": [row["term2"] for row in rows],
        "score": [row["value"] for row in rows],
        "pos": [None] * len(rows),
        "raters": raters,
    }
    return pl.DataFrame(columns, PAIRS)


def _multisimlex(entry: CatalogEntry, paths: list[Path]) -> pl.DataFrame:
    """One table of words and one of scores for all the languages. English has a third file, with its raters."""
    code = entry.code.lower()
    words, scores = ([record for _, record in read_table(path).records("id")] for path in paths[:2])
    score_of = {record["id"]: record[code] for record in scores}
    rows = [
        (r["id"], r[f"{code} 1"], r[f"{code} 2"], float(score_of[r["id"]]), PARTS_OF_SPEECH[r["pos"]], None)
        for r in words
        if r[f"{code} 1"] and r[f"{code} 2"]
    ]
    pairs = pl.DataFrame(rows, PAIRS, orient="row")
    return pairs.with_columns(_punuy(entry, paths[2:])["raters"]) if paths[2:] else pairs


def _table(entry: CatalogEntry, paths: list[Path]) -> pl.DataFrame:
    return read_pairs(DatasetFile(path=paths[0].name, columns=entry.columns, scale=entry.scale), paths[0]).pairs


_FORMATS: dict[str, Callable[[CatalogEntry, list[Path]], pl.DataFrame]] = {
    "punuy": _punuy,
    "multisimlex": _multisimlex,
    "table": _table,
}
