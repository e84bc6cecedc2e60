"""Which rows of a list are the same item or share a word, and how much less evidence they hold for that reason.

A model that misjudges a word does so in every item that has the word. So the variance of a statistic is not the sum of
its rows' squared influences: it also holds the product of the influences of every two rows that share a word (Aronow,
Samii and Assenova, 2015, doi:10.1093/pan/mpv018). For items of one word, this is the usual clustered variance.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

Numbers = NDArray[np.integer]
Rows = NDArray[np.bool_] | NDArray[np.integer] | slice

_ANCHOR_SHARE = 0.25
_ANCHOR_PARTNERS = 10
"""A word that is in more than that share of the pairs, with more partners than this, is part of the question."""


class Widening(NamedTuple):
    """What shared words do to a statistic whose standard error took the rows to be independent."""

    factor: float
    """How many times larger the standard error is. It is never below 1."""
    freedom: float
    """The degrees of freedom for Student's t."""


class _Links(NamedTuple):
    """The groups of several rows that have the same word, or the same two words."""

    rows: Numbers
    groups: Numbers
    """Each of those `rows` is in the group of this number."""
    weights: NDArray[np.floating]
    """For each group, what the square of its summed influences counts for."""
    with_itself: NDArray[np.floating]
    """For each row of the list, how often its own square is among those."""


@dataclass(frozen=True, eq=False)
class SharedWords:
    """Numbers that stand for the item and the words in each row of a list. Index it as you index the list's columns."""

    items: Numbers
    entries: Numbers
    """The same for rows that are mere copies: all those of an item, unless they have different human scores."""
    words: Numbers
    """Two for each row. An item that has one word has it twice."""

    @classmethod
    def of(
        cls, rows: pl.DataFrame, words: Sequence[str], contexts: Sequence[str] = (), score: str | None = None
    ) -> "SharedWords":
        """The arguments name the columns that hold an item's one or two words, its contexts, and its human score."""
        items = numbered(rows.select(pl.concat_str(*words, *contexts, separator="\t")).to_series())
        entries = _entries(items, rows[score]) if score and len(items) > items.max(initial=0) + 1 else items
        if len(words) + len(contexts) == 1:
            return cls(items, entries, np.column_stack([items, items]))
        spellings = pl.concat([rows[words[0]], rows[words[-1]]]).str.to_lowercase()
        return cls(items, entries, _without_anchors(numbered(spellings).reshape(2, -1).T))

    def __getitem__(self, rows: Rows) -> "SharedWords":
        if _are_all(rows):
            return self  # What it has worked out then serves again.
        return SharedWords(self.items[rows], self.entries[rows], self.words[rows])

    def __len__(self) -> int:
        return len(self.items)

    @cached_property
    def count(self) -> int:
        """How many different items there are."""
        return int(np.count_nonzero(np.bincount(self.items)))

    @cached_property
    def without_copies(self) -> NDArray[np.intp] | slice:
        """The rows that are left when only the first of several copies is kept."""
        if self.count == len(self):
            return slice(None)
        return np.sort(np.unique(self.entries, return_index=True)[1])

    @cached_property
    def any_shared(self) -> bool:
        return bool((self._rows_with_word > 1).any())

    def widening(self, influence: NDArray[np.floating]) -> Widening:
        """`influence` says how far, and which way, each row moves the statistic. For a mean, give the values."""
        influence = influence - influence.sum() / len(influence)
        alone = float(influence @ influence)
        if not self.any_shared or alone < 1e-300 or (excess := self.variance(influence) / alone - 1) <= 0:
            return Widening(1, self.count - 1)
        # The part of the variance that comes from shared words is known only as well as those words are many.
        freedom = (1 + excess) / (1 / max(self.count - 1, 1) + excess / max(self._effective_words - 1, 1))
        return Widening(float(np.sqrt(1 + excess)), min(float(freedom), self.count - 1))

    def variance(self, influence: NDArray[np.floating]) -> float:
        """The variance of a statistic whose rows have these influences, which add up to zero.

        Chance can make rows that share a word seem to cancel out, so it is never less than with no shared words.
        """
        rows, groups, weights, with_itself = self._links
        influence = influence.astype(np.float64, copy=False)
        squares, sums = influence * influence, np.bincount(groups, influence[rows])
        return float(influence @ influence + max((sums * sums) @ weights - squares @ with_itself, 0))

    @cached_property
    def _links(self) -> _Links:
        """Rows that have the same two words are in the groups of both, so their pair takes one of those away."""
        rows, words = self._uses()
        # A word's rows pull the statistic towards themselves, so it moves by more than their influence without them.
        pull = 1 / np.maximum(1 - self._rows_with_word / len(self), 1 / len(self))
        two_words = rows[len(self) :]
        _, pairs, rows_with_pair = np.unique(_pair_keys(self.words[two_words]), return_inverse=True, return_counts=True)
        is_shared = np.concatenate([self._rows_with_word, rows_with_pair]) > 1
        weights = np.concatenate([pull**2, np.full(len(rows_with_pair), -1)])[is_shared]
        rows, groups = np.concatenate([rows, two_words]), np.concatenate([words, len(pull) + pairs])
        rows, groups = rows[is_shared[groups]], (np.cumsum(is_shared) - 1)[groups[is_shared[groups]]]
        with_itself = np.bincount(rows, np.sign(weights)[groups], len(self)).astype(np.float64)
        return _Links(rows, groups, weights, with_itself)

    def _uses(self) -> tuple[Numbers, Numbers]:
        """The row and the word, for each word of each row."""
        two_words = np.flatnonzero(self.words[:, 0] != self.words[:, 1])
        rows = np.concatenate([np.arange(len(self)), two_words])
        return rows, np.concatenate([self.words[:, 0], self.words[two_words, 1]])

    @cached_property
    def _rows_with_word(self) -> Numbers:
        return np.bincount(self._uses()[1])

    @cached_property
    def _effective_words(self) -> float:
        """How many words are shared, where those that link few rows count for less."""
        links = self._rows_with_word * (self._rows_with_word - 1.0)
        return float(links.sum() ** 2 / (links @ links))


def widening_for(words: SharedWords | None, influence: NDArray[np.floating]) -> Widening:
    """For a test that has a formula for its standard error. Without `words`, the rows are independent."""
    return words.widening(influence) if words else Widening(1, len(influence) - 1)


def _entries(items: Numbers, scores: pl.Series) -> Numbers:
    """Each row of an item that has different scores gets a number of its own."""
    rows = pl.DataFrame({"item": items, "score": scores})
    is_rescored = rows.select(pl.col("score").min().over("item") < pl.col("score").max().over("item"))
    return np.where(is_rescored.to_series().fill_null(False), len(items) + np.arange(len(items)), items)


def _are_all(rows: Rows) -> bool:
    return rows == slice(None) if isinstance(rows, slice) else rows.dtype == bool and bool(rows.all())


def numbered(texts: pl.Series) -> Numbers:
    return texts.rank("dense").to_numpy().astype(np.int32) - 1


def _pair_keys(words: Numbers) -> Numbers:
    return words.min(axis=1).astype(np.int64) << 32 | words.max(axis=1)


def _without_anchors(words: Numbers) -> Numbers:
    """Where a whole list is set against "good" and "bad", those two were not sampled, and only the others count."""
    pairs = words[np.unique(_pair_keys(words), return_index=True)[1]]
    is_anchor = (np.bincount(pairs.ravel()) > max(_ANCHOR_SHARE * len(pairs), _ANCHOR_PARTNERS))[words]
    return np.where(is_anchor, words[:, ::-1], words)
