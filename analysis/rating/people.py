"""How well the people who rated a dataset agree with each other, where it gives each rater's own scores."""

from collections.abc import Callable

import numpy as np

from ..findings import Metric
from ..stats.bootstrap import (
    MIN_CORRELATED,
    Array,
    Estimate,
    bootstrap,
    bootstrap_mean_of_columns,
    item_means,
    raw_bits,
)
from ..stats.correlations import spearman, spearman_by_column
from ..stats.estimates import as_metric, noted
from ..stats.shared_words import Rows, SharedWords
from .matrices import Sample

_SPLITS = 100


def human_ceiling(sample: Sample) -> Metric | None:
    return _row("human_ceiling", rater_against_the_others, sample)


def gold_reliability(sample: Sample) -> Metric | None:
    return _row("gold_reliability", split_half_reliability, sample)


def _row(metric: str, formula: Callable[[Array, bool, int, SharedWords], Estimate], sample: Sample) -> Metric | None:
    if (scores := rater_scores(sample)) is None:
        return None
    undefined = f"too few {sample.item_type.plural} have the scores of several raters"
    found = formula(scores, sample.fixed_raters, sample.seed, sample.words)
    row = as_metric(metric, found, undefined=undefined, bounds=(-1, 1), dataset=sample.name)
    return row if sample.fixed_raters else noted(row, "raters are not identified, so their scores were dealt at random")


def rater_against_the_others(
    scores: Array, fixed_raters: bool, seed: int, words: SharedWords | None = None
) -> Estimate:
    """The mean Spearman correlation of each rater with the mean of the others. `scores` is as `rater_scores` gives."""
    scores, words = _rated_twice(scores if fixed_raters else _dealt(scores, raw_bits(seed, "raters")), words)
    given = np.isfinite(scores)
    others = ((scores.sum(axis=1, where=given)[:, None] - scores) / (given.sum(axis=1)[:, None] - 1)).round(12)
    return bootstrap(_mean_spearman, [scores, others], seed, words)


def _mean_spearman(weights: Array, scores: Array, others: Array) -> Array:
    """Each rater counts by the number of items that they rated."""
    total, counted = np.zeros(weights.shape[1]), np.zeros(weights.shape[1])
    for own, rest in zip(scores.T, others.T, strict=True):
        if (rated := np.isfinite(own)).sum() >= MIN_CORRELATED:
            correlations = spearman(weights[rated], own[rated], rest[rated])
            total += np.nan_to_num(correlations) * rated.sum()
            counted += np.isfinite(correlations) * rated.sum()
    return total / counted


def split_half_reliability(scores: Array, fixed_raters: bool, seed: int, words: SharedWords | None = None) -> Estimate:
    """How well the raters' means would agree with those of as many other raters, averaged over random splits."""
    (scores, words), bits = _rated_twice(scores, words), raw_bits(seed, "halves")
    halves = np.stack([_means_of_halves(scores, fixed_raters, bits) for _ in range(_SPLITS)], axis=1)
    return bootstrap_mean_of_columns(_stepped_up, [halves], seed, words)


def _means_of_halves(scores: Array, fixed_raters: bool, bits: np.random.PCG64) -> Array:
    """Splits the raters in two at random, and gives each item's mean score in either half."""
    if fixed_raters:
        shuffled = scores[:, bits.random_raw(scores.shape[1]).argsort(kind="stable")]
    else:
        shuffled = _dealt(scores, bits)
    return np.column_stack([item_means(shuffled[:, 0::2]), item_means(shuffled[:, 1::2])])


def _stepped_up(weights: Array, halves: Array) -> Array:
    """For each split, the correlation of the halves, raised by Spearman and Brown's formula to that of whole groups."""
    between = np.concatenate(
        [spearman_by_column(weights, split[:, :1], split[:, 1]) for split in halves.swapaxes(0, 1)]
    )
    return np.maximum(2 * between / (1 + between), -1)


def rater_scores(sample: Sample, rows: Rows = slice(None)) -> Array | None:
    """A row for each item and a column for each rater, with NaN for no score. None unless there are two raters."""
    lists = sample.items["raters"][rows]
    if not isinstance(width := lists.list.len().max(), int) or width < 2:
        return None
    return np.column_stack([lists.list.get(index, null_on_oob=True).to_numpy() for index in range(width)])


def _rated_twice(scores: Array, words: SharedWords | None) -> tuple[Array, SharedWords | None]:
    kept = np.isfinite(scores).sum(axis=1) > 1
    return scores[kept], words and words[kept]


def _dealt(scores: Array, bits: np.random.PCG64) -> Array:
    """Each item's scores in a random order, with the missing ones last. Some sets list them sorted."""
    lots = np.where(np.isnan(scores), np.inf, bits.random_raw(scores.shape))
    return np.take_along_axis(scores, lots.argsort(axis=1, kind="stable"), axis=1)
