"""Word pairs with the scores that people gave them."""

from dataclasses import dataclass
from typing import Literal

import polars as pl

from ..common.settings import Relation

PAIRS = pl.Schema(
    {
        "id": pl.String(),
        "word1": pl.String(),
        "word2": pl.String(),
        "score": pl.Float64(),
        "pos": pl.String(),
        "raters": pl.List(pl.Float64),
    }
)


@dataclass(frozen=True)
class Parallel:
    """Says that a dataset is a translation of another, and how their pairs are matched."""

    to: str
    by: Literal["row", "id"] | None = None
    """None is by id where both have ids, and else by row."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset:
    name: str
    language: str
    """A BCP 47 tag."""
    scale: tuple[float, float]
    relation: Relation
    pairs: pl.DataFrame
    """In the file's order, with the columns of PAIRS. `id` is unique; the words need not be. `pos` is noun, verb,
    adjective, adverb or null. `raters` may be null or hold nulls, and may be on another scale than `score`."""
    sha256: str = ""
    """Of the file that it was read from."""
    decimals: int = 2
    """The most decimals that any score was published with."""
    fixed_raters: bool = False
    """Whether position k of `raters` is the same person in every row."""
    has_ids: bool = False
    """Whether `id` comes from the source. If not, it is the row's number, from 1."""
    title: str | None = None
    authors: str | None = None
    year: int | None = None
    domain: str = "general"
    bibtex: str | None = None
    parallel: Parallel | None = None
    notes: tuple[str, ...] = ()
    """What a reader of the results should know: how the file was read, or a flaw of the source."""
