"""A file of rated word pairs, in whatever layout it has."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from ...common.items import PAIR
from ..dataset import item_schema
from ..settings import ColumnName, Columns, DatasetFile, TableFile
from . import vocabulary
from .grid import Column, Grid, find_grid
from .scores import Scale, find_averages, find_raters, find_score, numeric_columns, read_numbers
from .table import MAX_CELLS, read_table
from .words import find_words, read_pos, read_words

PAIRS = item_schema(PAIR)
del PAIRS["sd"]


@dataclass(frozen=True, eq=False)
class ParsedFile:
    pairs: pl.DataFrame
    sha256: str
    fixed_raters: bool = False
    has_ids: bool = False
    """Whether `id` is the file's own, and not the row's number."""
    layout: str = ""
    notes: tuple[str, ...] = ()


def open_grid(file: TableFile, path: Path, names: Iterable[object]) -> Grid:
    table = read_table(path, sheet=file.sheet, encoding=file.encoding, separator=file.separator)
    return find_grid(table, frozenset(name.strip().casefold() for name in names if isinstance(name, str)))


def read_pairs(file: DatasetFile, path: Path) -> ParsedFile:
    names = file.columns
    grid = open_grid(file, path, [names.word1, names.word2, names.score])
    words = find_words(grid, names.word1, names.word2)
    rater = _find(grid, names.rater, [c for c in grid.columns if vocabulary.names_the_rater(c.header)])
    key = _find(grid, names.id, [c for c in grid.columns if vocabulary.names_a_pair_id(c.header)])
    taken = [*words, *filter(None, (rater, key))]
    score, raters = _find_ratings(grid, file, taken)
    check_distinct(grid, [*words, *filter(None, [score]), *raters])
    check_widths(grid, words, raters)
    pairs = read_words(grid, words, file)
    if (pos := read_pos(grid, names.pos, list(words))) is not None:
        pairs = pairs.with_columns(pos=pos)
    pairs = pairs.hstack(_read_ratings(grid, file, score, raters)).with_columns(id=key.cells if key else None)
    by_rater = rater is not None and not raters and (names.rater is not None or mostly_repeated(pairs))
    if rater and by_rater:
        pairs = _one_row_a_pair(grid, pairs, rater)
    has_ids = key is not None and _are_ids(grid, pairs["id"], key, names)
    if not has_ids:
        pairs = pairs.with_columns(id=pl.int_range(1, pl.len() + 1))
    if score and file.relation is None and vocabulary.names_relation(score.header, "relatedness"):
        grid.notes.append(f'Similarity is assumed, though the score is {score}. Set relation = "relatedness".')
    if repeats := pairs.height - pairs.select("word1", "word2").n_unique():
        grid.notes.append(f"The dataset repeats a pair in {repeats:,} of its rows. Every row is kept.")
    return ParsedFile(
        pairs.select(PAIRS.names()).cast(PAIRS),
        grid.table.sha256,
        fixed_raters=by_rater or (bool(raters) and all(column.header for column in raters)),
        has_ids=has_ids,
        layout=_describe(grid, words, score, raters),
        notes=tuple(grid.notes),
    )


def _find(grid: Grid, name: ColumnName | None, headed: list[Column]) -> Column | None:
    return grid.column(name) if name is not None else next(iter(headed), None)


def _find_ratings(grid: Grid, file: DatasetFile, taken: list[Column]) -> tuple[Column | None, list[Column]]:
    names = file.columns
    raters = [grid.column(name) for name in names.raters or ()]
    if names.score is None and raters:
        return None, raters
    if names.score is None:
        score, found = find_score(grid, numeric_columns(grid, taken), file.scale, file.relation)
        return score, found if names.raters is None or score is None else []
    score = grid.column(names.score)
    if names.raters is None:
        columns = [c for c in grid.columns if c.kind == "number" and (c is score or c not in taken)]
        columns = [c for c in columns if c is score or not vocabulary.names_a_statistic(c.header)]
        raters = find_raters(score, columns, find_averages(columns))
    return score, raters


def check_distinct(grid: Grid, used: list[Column]) -> None:
    column, uses = Counter(used).most_common(1)[0]
    if uses > 1:
        raise grid.error(f"{column} is given two roles. Correct `columns`, or name the words there too.")


def check_widths(grid: Grid, words: tuple[Column, Column], ragged: list[Column]) -> None:
    """A cell too few, or an unquoted comma or space, moves the rest of a row into the wrong columns."""
    filled = [column for column in grid.columns if not column.is_sparse]
    for word in words:
        if filled and (moved := word.cells.str.contains(r"^[\d.,]+$") & filled[-1].cells.is_null()).any():
            raise grid.error(f"it is a cell short, and has a number in {word}. Add the word.", moved.arg_true()[0])
    if grid.table.separator not in (",", " ", "  "):
        return
    usual = [column for column in grid.columns if column.header] or filled or grid.columns
    extra = grid.columns[usual[-1].position :]
    if grid.table.separator != "," and len(extra) > 2 and not extra[2].cells.has_nulls():
        return  # Every row ends in a list, under one header.
    for column in extra:
        if column not in ragged and column.cells.count():
            raise grid.error(
                f"it has more cells than the {'header' if grid.header_line else 'other lines'}. Put quotes around a "
                f"term or number that holds a {'comma' if grid.table.separator == ',' else 'space'}, separate the "
                "cells with tabs, or give every column a header.",
                column.cells.is_not_null().arg_true()[0],
            )


def _read_ratings(grid: Grid, file: DatasetFile, score: Column | None, raters: list[Column]) -> pl.DataFrame:
    own = [read_numbers(grid, column, file.decimal, file.scale).alias(str(column.position)) for column in raters]
    scores = read_numbers(grid, score, file.decimal, file.scale) if score else pl.DataFrame(own).mean_horizontal()
    if scores.has_nulls():
        raise grid.error(
            f"there is no score in {score or 'any rater’s column'}. Fill it in, or delete the line or start it with #.",
            scores.is_null().arg_true()[0],
        )
    if file.scale:
        for column, numbers in [(score, scores)] if score else zip(raters, own, strict=True):
            _check_scale(grid, column, numbers, file.scale)
    lists = pl.DataFrame(own).select(pl.concat_list(pl.all())).to_series() if own else pl.lit(None, PAIRS["raters"])
    return scores.to_frame("score").with_columns(raters=lists)


def _check_scale(grid: Grid, column: Column, numbers: pl.Series, scale: Scale) -> None:
    outside = (~numbers.is_between(scale[0] - 1e-9, scale[1] + 1e-9)).fill_null(False)
    if count := outside.sum():
        row = outside.arg_true()[0]
        raise grid.error(
            f"the score {column.cells[row]} in {column} is outside the scale of {scale[0]:g} to {scale[1]:g}"
            + (f", as are {count - 1:,} more" if count > 1 else "")
            + f". The column runs from {numbers.min():g} to {numbers.max():g}. Correct the score, or `scale`.",
            row,
        )


def mostly_repeated(pairs: pl.DataFrame) -> bool:
    return pairs.select("word1", "word2").is_duplicated().sum() * 2 > pairs.height


def _one_row_a_pair(grid: Grid, rows: pl.DataFrame, rater: Column) -> pl.DataFrame:
    rows = rows.with_columns(rater=rater.cells)
    unclear = rows.select(pl.col("rater").is_null() | ~pl.struct("word1", "word2", "rater").is_first_distinct())
    if unclear.to_series().any():
        raise grid.error(
            f"{rater} is blank, or names a rater who has already scored this pair. Give each rater one row a pair.",
            unclear.to_series().arg_true()[0],
        )
    pairs = rows.group_by("word1", "word2", maintain_order=True).agg(pl.first("pos", "id"), pl.mean("score"))
    raters = rows.select(pl.col("rater").unique(maintain_order=True))
    if pairs.height * raters.height > MAX_CELLS // 10:
        raise grid.error(f"it has too many pairs and raters. Average each pair's scores, and delete {rater}.")
    keys = ["word1", "word2"]
    everyone = pairs.select(keys).join(raters, how="cross", maintain_order="left_right")
    scores = everyone.join(rows, on=[*keys, "rater"], how="left", maintain_order="left")
    grid.notes.append(f"Each score is the mean of a pair's rows, one for each rater in {rater}.")
    return pairs.with_columns(raters=scores.group_by(keys, maintain_order=True).agg("score")["score"])


def _are_ids(grid: Grid, ids: pl.Series, key: Column, names: Columns) -> bool:
    faulty = ids.is_null() | ~ids.is_first_distinct()
    if not faulty.any():
        return True
    row = faulty.arg_true()[0]
    fault = f"the id {ids[row]!r} is used twice" if ids[row] else "an id is blank"
    if names.id is not None:
        raise grid.error(f"{fault} in {key}. Give each pair its own.", row if len(ids) == len(grid.lines) else None)
    grid.notes.append(f"Pairs are numbered by row, because {fault} in {key}.")
    return False


def _describe(grid: Grid, words: tuple[Column, Column], score: Column | None, raters: list[Column]) -> str:
    parts = [
        "no header" if grid.header_line is None else f"header on line {max(grid.header_line, 1)}",
        f"words in {words[0]} and {words[1]}",
        f"score in {score}" if score else "",
        f"{len(raters)} raters from {raters[0]}" if raters else "",
    ]
    return "; ".join(filter(None, parts))
