"""What a model's ratings show without any human score: how steady they are, and how they use the scale."""

from collections.abc import Iterator

import numpy as np

from ..findings import Metric
from ..stats.bootstrap import Array, Statistic, bootstrap, item_means, mean
from ..stats.estimates import as_metric, estimate, undefined_metric
from .coverage import coverage
from .matrices import RatingMatrix

_MOST_POINTS = 21
_EVEN_POINTS = 11


def icc(matrix: RatingMatrix) -> Iterator[Metric]:
    """The agreement among repetitions, as ICC(1,1). Items may have unequal numbers of ratings."""
    counts = np.isfinite(matrix.ratings).sum(axis=1)
    within = np.zeros(len(counts))
    for column in matrix.ratings.T:
        within += np.nan_to_num(column - matrix.means) ** 2
    kept = counts > 1
    means = matrix.means[kept] - (matrix.means[kept][0] if kept.any() else 0)
    too_few = f"it needs {matrix.sample.item_type.plural} that were rated more than once"
    undefined = "the ratings are constant" if kept.sum() > 1 else too_few
    columns = [counts[kept].astype(np.float64), means, within[kept].round(18)]
    found = bootstrap(_one_way_icc, columns, matrix.sample.seed, matrix.sample.words[kept])
    yield as_metric("icc", found, undefined=undefined, bounds=(-1, 1), **matrix.labels)


def _one_way_icc(weights: Array, counts: Array, means: Array, within: Array) -> Array:
    """The analysis of variance is one-way because one item's second repetition is no more like another's than any."""
    items, ratings, squared_counts, sums, squares, residual = (
        np.stack([np.ones(len(counts)), counts, counts**2, counts * means, counts * means**2, within]) @ weights
    )
    between_items = (squares - sums**2 / ratings) / (items - 1)
    within_items = residual / (ratings - items)
    typical_count = (ratings - squared_counts / ratings) / (items - 1)
    return (between_items - within_items) / (between_items + (typical_count - 1) * within_items)


def distribution(matrix: RatingMatrix) -> Iterator[Metric]:
    """The mean and the standard deviation of the items' mean ratings."""
    if matrix.method != "scale":  # Scores from choices lie around 0 whatever the items are.
        return
    yield _of_items("rating_mean", mean, matrix.means, matrix, f"no {matrix.sample.item_type.noun} was rated")
    undefined = f"fewer than two {matrix.sample.item_type.plural} were rated"
    yield _of_items("rating_sd", _standard_deviation, matrix.means, matrix, undefined)


def _of_items(metric: str, statistic: Statistic, values: Array, matrix: RatingMatrix, undefined: str) -> Metric:
    seed, words = matrix.sample.seed, matrix.sample.words
    return estimate(metric, statistic, [values], seed=seed, words=words, undefined=undefined, **matrix.labels)


def _standard_deviation(weights: Array, values: Array) -> Array:
    centred = values - values.mean()
    count, sums, squares = (each @ weights for each in (np.ones(len(values)), centred, centred**2))
    return np.sqrt((squares / count - (sums / count) ** 2).clip(min=0) * count / (count - 1))


def bin_edges(scale: tuple[float, float], step: float) -> Array:
    """The edges of a bin around each point of the scale, or around eleven even points if it has too many or none."""
    points = (scale[1] - scale[0]) / (step or 1) + 1
    if abs(points - round(points)) > 1e-9 or not (2 if step else 3) <= round(points) <= _MOST_POINTS:
        points = _EVEN_POINTS
    half = (scale[1] - scale[0]) / (round(points) - 1) / 2
    return np.linspace(scale[0] - half, scale[1] + half, round(points) + 1)


def bin_counts(ratings: Array, edges: Array) -> Array:
    """For each item, how many of its ratings fall in each bin."""
    counts = np.zeros((len(ratings), len(edges) - 1), np.min_scalar_type(ratings.shape[1]))
    for column in ratings.T:
        rated = np.flatnonzero(np.isfinite(column))
        counts[rated, np.searchsorted(edges[1:-1], column[rated], side="right")] += 1
    return counts


def scale_use(matrix: RatingMatrix) -> Iterator[Metric]:
    """The effective number of points used, which is exp(entropy), as a share of the scale's points."""
    if matrix.scale is None:
        yield undefined_metric("scale_use", "this rater has no scale", **matrix.labels)
        return
    counts, rated = bin_counts(matrix.ratings, bin_edges(matrix.scale, matrix.step)), np.isfinite(matrix.means)
    found = bootstrap(_effective_share, [counts[rated]], matrix.sample.seed, matrix.sample.words[rated])
    undefined = f"no {matrix.sample.item_type.noun} was rated"
    yield as_metric("scale_use", found, undefined=undefined, bounds=(0, 1), **matrix.labels)


def _effective_share(weights: Array, counts: Array) -> Array:
    totals = np.array([in_one_bin @ weights for in_one_bin in counts.T], np.float64)
    shares = totals / totals.sum(axis=0)
    return np.exp(-(shares * np.log(np.where(shares > 0, shares, 1))).sum(axis=0)) / len(shares)


def order_effects(matrix: RatingMatrix) -> Iterator[Metric]:
    """The mean change when the words swap places, its mean size, and the size that noise alone would give."""
    if True not in matrix.grids:
        return
    swapped = matrix.grids[True]
    changes = item_means(swapped) - matrix.means
    both, undefined = np.isfinite(changes), "no pair was rated in both orders"
    signed = bootstrap(mean, [changes[both]], matrix.sample.seed, matrix.sample.words[both])
    yield as_metric("order_effect", signed, undefined=undefined, test=True, **matrix.labels)
    yield _of_items("order_effect_size", mean, np.abs(changes), matrix, undefined)
    if matrix.repetitions > 1:
        odd = np.arange(matrix.repetitions) % 2 == 1
        mixed, rest = (item_means(np.where(swap, swapped, matrix.ratings)) for swap in (odd, ~odd))
        noise = np.where(np.isnan(changes), np.nan, np.abs(mixed - rest))
        yield _of_items("order_effect_size_chance", mean, noise, matrix, undefined)
    yield coverage(matrix, swapped, "order=swapped")
