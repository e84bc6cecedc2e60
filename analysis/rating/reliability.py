"""How steady a rater is, how it uses the scale, and how well people agree with each other."""

import numpy as np

from ..findings import Metric
from ..stats.bootstrap import (
    MIN_CORRELATED,
    Array,
    Estimate,
    bootstrap,
    mean,
    mean_of_defined,
    pearson_by_column,
    raw_bits,
    spearman,
)
from ..stats.estimates import as_metric, complete, estimate, noted, tested
from .matrices import RatingMatrix, Sample, pair_means

_MOST_POINTS = 21
_CELLS_AT_ONCE = 100_000


def pearson_per_repetition(sheet: RatingMatrix, seed: int) -> tuple[Metric, Estimate]:
    """Unrated pairs stay in the resampling, so that all the sheets of a sample share their resamples."""
    columns = [sheet.ratings, sheet.sample.human]
    found = bootstrap(lambda *given: mean_of_defined(_each_repetition(*given)), columns, seed)
    rated = Estimate(found.value, found.resampled, int(np.isfinite(sheet.means).sum()))
    undefined = f"no repetition has {MIN_CORRELATED} rated pairs whose ratings and human scores vary"
    row = as_metric("pearson_per_repetition", rated, undefined=undefined, bounds=(-1, 1), **sheet.labels)
    with np.errstate(invalid="ignore", divide="ignore"):
        left_out = int(np.isnan(_each_repetition(np.ones((len(sheet.means), 1)), *columns)).sum())
    if left_out and row.value is not None:
        row = noted(row, f"leaves out {left_out} of {sheet.repetitions} repetitions, in which it is undefined")
    return row, rated


def _each_repetition(weights: Array, ratings: Array, human: Array) -> Array:
    width = max(1, _CELLS_AT_ONCE // len(ratings))
    parts = (ratings[:, start : start + width] for start in range(0, ratings.shape[1], width))
    return np.concatenate([pearson_by_column(weights, part, human[:, None]) for part in parts])


def icc(sheet: RatingMatrix, seed: int) -> Metric:
    """ICC(1,1): repetitions are exchangeable, so the model is one-way. Pairs may have unequal numbers of ratings."""
    counts = np.isfinite(sheet.ratings).sum(axis=1)
    within = np.zeros(len(counts))
    for column in sheet.ratings.T:
        within += np.nan_to_num(column - sheet.means) ** 2
    kept = counts > 1
    means = sheet.means[kept] - (sheet.means[kept][0] if kept.any() else 0)
    undefined = "the ratings are constant" if kept.sum() > 1 else "it needs pairs that were rated more than once"
    columns = [counts[kept], means, within[kept].round(18)]
    return estimate("icc", _one_way_icc, columns, seed=seed, undefined=undefined, bounds=(-1, 1), **sheet.labels)


def _one_way_icc(weights: Array, counts: Array, means: Array, within: Array) -> Array:
    pairs, ratings, squared_counts, sums, squares, residual = (
        np.stack([np.ones(len(counts)), counts, counts**2, counts * means, counts * means**2, within]) @ weights
    )
    between_pairs = (squares - sums**2 / ratings) / (pairs - 1)
    within_pairs = residual / (ratings - pairs)
    typical_count = (ratings - squared_counts / ratings) / (pairs - 1)
    return (between_pairs - within_pairs) / (between_pairs + (typical_count - 1) * within_pairs)


def human_ceiling(sample: Sample, seed: int) -> Metric | None:
    """The mean Spearman correlation of each rater with the mean of the others, where raters' scores are given."""
    lists = sample.pairs["raters"]
    if not (width := lists.list.len().max()) or not isinstance(width, int) or width < 2:
        return None
    scores = np.column_stack([lists.list.get(index, null_on_oob=True).to_numpy() for index in range(width)])
    if not sample.fixed_raters:
        lots = np.where(np.isnan(scores), np.inf, raw_bits(seed, "raters").random_raw(scores.shape))
        scores = np.take_along_axis(scores, lots.argsort(axis=1, kind="stable"), axis=1)
    scores = scores[np.isfinite(scores).sum(axis=1) > 1]
    given = np.isfinite(scores)
    others = ((scores.sum(axis=1, where=given)[:, None] - scores) / (given.sum(axis=1)[:, None] - 1)).round(12)
    found = bootstrap(_mean_spearman, [scores, others], seed)
    undefined = "too few pairs have the scores of several raters"
    row = as_metric("human_ceiling", found, undefined=undefined, bounds=(-1, 1), dataset=sample.name)
    return row if sample.fixed_raters else noted(row, "raters are not identified, so their scores were dealt at random")


def _mean_spearman(weights: Array, scores: Array, others: Array) -> Array:
    """Each rater counts by the number of pairs that they rated."""
    total, counted = np.zeros(weights.shape[1]), np.zeros(weights.shape[1])
    for own, rest in zip(scores.T, others.T, strict=True):
        if (rated := np.isfinite(own)).sum() >= MIN_CORRELATED:
            correlations = spearman(weights[rated], own[rated], rest[rated])
            total += np.nan_to_num(correlations) * rated.sum()
            counted += np.isfinite(correlations) * rated.sum()
    return total / counted


def bin_edges(scale: tuple[float, float], step: float) -> Array:
    """A bin around each point of the scale, or around eleven even points where it has too many, or none."""
    points = (scale[1] - scale[0]) / (step or 1) + 1
    if abs(points - round(points)) > 1e-9 or not (2 if step else 3) <= round(points) <= _MOST_POINTS:
        points = 11
    half = (scale[1] - scale[0]) / (round(points) - 1) / 2
    return np.linspace(scale[0] - half, scale[1] + half, round(points) + 1)


def bin_counts(ratings: Array, edges: Array) -> Array:
    """For each pair, how many of its ratings fall in each bin."""
    counts = np.zeros((len(ratings), len(edges) - 1), np.float32)
    for column in ratings.T:
        rated = np.flatnonzero(np.isfinite(column))
        counts[rated, np.searchsorted(edges[1:-1], column[rated], side="right")] += 1
    return counts


def scale_use(sheet: RatingMatrix, seed: int) -> Metric:
    """The effective number of points used, exp(entropy), as a share of the scale's points."""
    if sheet.scale is None:
        return Metric(metric="scale_use", value=None, note="undefined: this rater has no scale", **sheet.labels)
    counts = bin_counts(sheet.ratings, bin_edges(sheet.scale, sheet.step))[np.isfinite(sheet.means)]
    found = bootstrap(_effective_share, [counts], seed)
    return as_metric("scale_use", found, undefined="no pair was rated", bounds=(0, 1), **sheet.labels)


def _effective_share(weights: Array, counts: Array) -> Array:
    totals = (counts.T @ weights.astype(np.float32, copy=False)).astype(np.float64)
    shares = totals / totals.sum(axis=0)
    return np.exp(-(shares * np.log(np.where(shares > 0, shares, 1))).sum(axis=0)) / len(shares)


def order_effects(sheet: RatingMatrix, seed: int) -> list[Metric]:
    """The mean change when the words swap places; its mean size; and the size that noise alone would give."""
    changes = pair_means(sheet.grids[True]) - sheet.means
    undefined = "no pair was rated in both orders"
    signed = bootstrap(mean, complete(changes), seed)
    rows = [
        tested(as_metric("order_effect", signed, undefined=undefined, **sheet.labels), signed),
        estimate("order_effect_size", mean, [np.abs(changes)], seed=seed, undefined=undefined, **sheet.labels),
    ]
    if sheet.repetitions > 1:
        odd = np.arange(sheet.repetitions) % 2 == 1
        mixed, rest = (pair_means(np.where(swap, sheet.grids[True], sheet.ratings)) for swap in (odd, ~odd))
        noise = [np.abs(mixed - rest) + 0 * changes]
        rows.append(estimate("order_effect_size_chance", mean, noise, seed=seed, undefined=undefined, **sheet.labels))
    return rows
