"""Ratings that were made elsewhere."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl

from ...common.errors import InputError
from ...common.items import PAIR
from ..dataset import Dataset
from ..settings import RecordedFile
from . import vocabulary
from .grid import Column, Grid, listed
from .reader import check_distinct, check_widths, mostly_repeated, open_grid
from .scores import find_averages, numbered_series, numeric_columns, read_numbers
from .table import MAX_CELLS
from .words import find_words, read_words

Pair = tuple[str, str]
Ratings = tuple[float | None, ...]
"""One for each repetition. None is a blank cell."""


@dataclass(frozen=True, eq=False)
class RecordedRatings:
    sha256: str
    scale: tuple[float, float] | None
    """As declared. Ratings outside it are kept, for the experiment to count."""
    repetitions: int
    notes: tuple[str, ...]
    _copies: dict[Pair, list[Ratings]]

    def lookup(self, word1: str, word2: str, occurrence: int = 0) -> Ratings | None:
        """A pair's ratings, or None if the table lacks it. The exact words come first, then any case, then any order.

        Where a dataset holds a pair twice, `occurrence` 1 is its second row in the table, if it has one.
        """
        for pair in ((word1, word2), (word2, word1)):
            if copies := self._copies.get(pair) or self._caseless.get(_fold(pair)):
                return copies[min(occurrence, len(copies) - 1)]
        return None

    def lookup_all(self, pairs: Iterable[Pair]) -> list[Ratings | None]:
        """`lookup` for each of a dataset's pairs, in the dataset's order."""
        seen: Counter[Pair] = Counter()
        found = []
        for pair in pairs:
            found.append(self.lookup(*pair, seen[pair]))
            seen[pair] += 1
        return found

    def check_fits(self, dataset: Dataset) -> None:
        if dataset.item_type != PAIR:
            raise InputError(f"its table holds pairs, but {dataset.name} holds {dataset.item_type.plural}.")

    def ratings_for(self, dataset: Dataset) -> list[Ratings | None]:
        self.check_fits(dataset)
        return self.lookup_all((item[0], item[1]) for item in dataset.rows())

    @cached_property
    def _caseless(self) -> dict[Pair, list[Ratings]]:
        folded: defaultdict[Pair, list[Ratings]] = defaultdict(list)
        for pair, copies in self._copies.items():
            folded[_fold(pair)] += copies
        return dict(folded)


def _fold(pair: Pair) -> Pair:
    return pair[0].casefold(), pair[1].casefold()


def read_recorded(settings: RecordedFile, folder: Path) -> RecordedRatings:
    names = settings.columns
    named = names.score if isinstance(names.score, list) else [] if names.score is None else [names.score]
    grid = open_grid(settings, settings.resolve(folder), [names.word1, names.word2, *named])
    words = find_words(grid, names.word1, names.word2)
    if names.repetition is None:
        label = next((column for column in grid.columns if vocabulary.names_the_repetition(column.header)), None)
    else:
        label = grid.column(names.repetition)
    scores = [grid.column(name) for name in named] or _find_scores(grid, [*words, *filter(None, [label])])
    check_distinct(grid, [*words, *scores])
    check_widths(grid, words, scores)

    pairs = read_words(grid, words, settings).drop("pos")
    ratings = pl.DataFrame(
        {str(column.position): read_numbers(grid, column, settings.decimal, settings.scale) for column in scores}
    )
    if mostly_repeated(pairs):
        _check_one_condition(grid, pairs)
        copies = _from_long_rows(grid, pairs, ratings, label)
    else:
        copies = defaultdict[Pair, list[Ratings]](list)
        for pair, row in zip(pairs.iter_rows(), ratings.iter_rows(), strict=True):
            copies[pair].append(row)
    repetitions = len(next(iter(copies.values()))[0])
    return RecordedRatings(grid.table.sha256, settings.scale, repetitions, tuple(grid.notes), dict(copies))


def _find_scores(grid: Grid, taken: list[Column]) -> list[Column]:
    """Such tables often hold the human score too, under the plainest name. So no header is trusted to choose."""
    columns = numeric_columns(grid, taken + [c for c in grid.columns if vocabulary.names_a_condition(c.header)])
    repeats = [group for stem, group in numbered_series(columns).items() if vocabulary.stem_names_repetitions(stem)]
    if len(columns) == 1:
        return columns
    if len(repeats) == 1:
        averages = find_averages(columns)
        if all(column in repeats[0] or column in averages for column in columns):
            return repeats[0]
    example = f"[{', '.join(c.option for c in repeats[0])}]" if repeats else columns[-1].option
    raise grid.error(
        f"{listed(columns)} could each hold the ratings. Name one, or one for each repetition, such as "
        f"columns = {{ score = {example} }}."
    )


def _check_one_condition(grid: Grid, pairs: pl.DataFrame) -> None:
    for column in grid.columns:
        if vocabulary.names_a_condition(column.header) and pairs.hstack([column.cells]).n_unique() > pairs.n_unique():
            raise grid.error(
                f"its pairs are rated under several values of {column}, which are not repetitions. "
                "Save a file for each."
            )


def _from_long_rows(
    grid: Grid, pairs: pl.DataFrame, ratings: pl.DataFrame, label: Column | None
) -> dict[Pair, list[Ratings]]:
    """A row for each repetition. Without a column that says which, they count in the file's order."""
    if ratings.width > 1:
        raise grid.error("most pairs have several rows, and several columns of ratings too. Keep one row a pair.")
    if label is None:
        places = pairs.select(pl.int_range(pl.len()).over("word1", "word2")).to_series()
        grid.notes.append("The rows that repeat a pair were read as its repetitions.")
    elif label.cells.has_nulls():
        raise grid.error(f"{label} is blank. Say which repetition it is.", label.cells.is_null().arg_true()[0])
    else:
        numbers = label.cells.cast(pl.Float64, strict=False)
        places = (label.cells if numbers.has_nulls() else numbers).rank("dense") - 1
    repetitions = places.n_unique()
    if repetitions * pairs.n_unique() > max(10 * pairs.height, MAX_CELLS // 2_000):
        raise grid.error(f"few pairs have all {repetitions:,} repetitions. Number them from 1 within each pair.")

    copies: defaultdict[Pair, list[list[float | None]]] = defaultdict(list)
    seen: Counter[tuple[Pair, int]] = Counter()
    for pair, place, rating in zip(pairs.iter_rows(), places, ratings.to_series(), strict=True):
        if seen[pair, place] == len(copies[pair]):
            copies[pair].append([None] * repetitions)
        copies[pair][seen[pair, place]][place] = rating
        seen[pair, place] += 1
    if sum(len(rows) > 1 for rows in copies.values()) * 2 > len(copies):
        raise grid.error(
            f"most pairs have several rows for one value of {label}. Save a file for each model and prompt."
        )
    return {pair: list(map(tuple, rows)) for pair, rows in copies.items()}
