"""Ratings as arrays, with a row for each pair and a column for each repetition."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ...common.settings import Relation
from ..stats.bootstrap import Array, mean_of_defined
from ..stats.estimates import Labels

_KEY = ("model", "dataset", "prompt", "swapped")
_READ = (*_KEY, "position", "repetition", "status", "rating", "mass", "returned_swapped", "invented")


@dataclass(frozen=True, eq=False)
class Sample:
    """The pairs of one dataset that are asked about."""

    name: str
    language: str
    relation: Relation
    """What the models are asked for."""
    scale: tuple[float, float]
    pairs: pl.DataFrame
    """With the columns `id`, `word1`, `word2`, `score`, `pos` and `raters`."""
    fixed_raters: bool = False

    @cached_property
    def human(self) -> Array:
        return self.pairs["score"].to_numpy()

    @cached_property
    def parts_of_speech(self) -> dict[str, NDArray[np.bool_]]:
        """Which pairs belong to each, where there are several."""
        parts = self.pairs["pos"].drop_nulls().unique().sort()
        return {part: self.pairs["pos"].eq_missing(part).to_numpy() for part in parts} if len(parts) > 1 else {}

    def words(self, swapped: bool = False) -> Iterator[tuple[str, str]]:
        return self.pairs.select(("word2", "word1") if swapped else ("word1", "word2")).iter_rows()


@dataclass(eq=False)
class RatingMatrix:
    """One model's ratings of one sample with one prompt. `fill` puts them in."""

    model: str
    sample: Sample
    prompt: str
    repetitions: int
    scale: tuple[float, float] | None
    _: KW_ONLY
    step: float = 0
    asked: Relation | None = None
    """The relation that the prompt asks about, where that is known."""
    orders: Sequence[bool] = (False,)
    """Whether the words are swapped, for each order that is asked."""
    in_lists: bool = False
    grids: dict[bool, Array] = field(default_factory=dict)
    """The ratings in each order. NaN where the status is not ok."""
    mass: Array | None = None
    statuses: Counter[str] = field(default_factory=Counter)
    """This and the two below count draws in the dataset's own word order."""
    returned_swapped: int = 0
    invented: int = 0

    @property
    def ratings(self) -> Array:
        return self.grids[False]

    @cached_property
    def means(self) -> Array:
        return pair_means(self.ratings)

    @property
    def rater(self) -> str:
        return self.model + (f" with the prompt “{self.prompt}”" if self.prompt else "")

    @property
    def title(self) -> str:
        return " · ".join(filter(None, (self.model, self.sample.name, self.prompt)))

    @property
    def labels(self) -> Labels:
        return {"model": self.model, "dataset": self.sample.name, "prompt": self.prompt}


def pair_means(ratings: Array) -> Array:
    """NaN for a pair with no rating. Rounded, so that equal means tie whatever order they were summed in."""
    return mean_of_defined(ratings.T).round(12)


def fill(sheets: Sequence[RatingMatrix], ratings: pl.LazyFrame) -> None:
    """Reads the rows a batch at a time, in any order, and keeps only their numbers."""
    by_key = {(sheet.model, sheet.sample.name, sheet.prompt): sheet for sheet in sheets}
    for sheet in sheets:
        sheet.grids = {order: np.full((sheet.sample.pairs.height, sheet.repetitions), np.nan) for order in sheet.orders}
    for batch in ratings.select(_READ).collect_batches(chunk_size=16_384, maintain_order=False):
        for (model, dataset, prompt, swapped), rows in batch.partition_by(_KEY, as_dict=True).items():
            _add(by_key[model, dataset, prompt], swapped, rows)


def _add(sheet: RatingMatrix, swapped: bool, rows: pl.DataFrame) -> None:
    positions = rows["position"].to_numpy()
    sheet.grids[swapped][positions, rows["repetition"].to_numpy()] = rows["rating"].to_numpy()
    if swapped:
        return
    sheet.statuses.update(dict(rows["status"].value_counts().iter_rows()))
    sheet.returned_swapped += int(rows["returned_swapped"].sum())
    sheet.invented += int(rows["invented"].sum())
    if rows["mass"].count():
        if sheet.mass is None:
            sheet.mass = np.full(sheet.sample.pairs.height, np.nan)
        sheet.mass[positions] = rows["mass"].to_numpy()
