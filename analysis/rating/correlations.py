"""How well one model's ratings follow the human scores."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..findings import Metric
from ..stats.bootstrap import (
    MIN_CORRELATED,
    Array,
    Estimate,
    bootstrap_mean_of_columns,
    item_means,
)
from ..stats.correlations import pearson_of_each, spearman_by_column
from ..stats.estimates import CORRELATIONS, Correlation, Labels, as_metric, correlation, noted, why_undefined
from .coverage import coverage
from .matrices import RatingMatrix

_DRAW_COUNTS = (2, 3, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000)


def correlations(matrix: RatingMatrix) -> Iterator[Metric]:
    """Spearman's, Pearson's and Kendall's correlation of each item's mean rating with its human score."""
    sample = matrix.sample
    undefined = why_undefined(matrix.means, sample.human, items=sample.item_type.plural, words=sample.words)
    yield as_metric("spearman", matrix.spearman, undefined=undefined, bounds=(-1, 1), **matrix.labels)
    yield as_metric("pearson", matrix.pearson, undefined=undefined, bounds=(-1, 1), **matrix.labels)
    yield _correlation("kendall", matrix, matrix.means)


def by_part_of_speech(matrix: RatingMatrix) -> Iterator[Metric]:
    for part, rows in matrix.sample.parts_of_speech.items():
        for kind in CORRELATIONS:
            yield _correlation(kind, matrix, np.where(rows, matrix.means, np.nan), f"pos={part}")
        yield coverage(matrix, matrix.ratings, f"pos={part}", rows)


def with_words_swapped(matrix: RatingMatrix) -> Iterator[Metric]:
    if True in matrix.grids:
        yield _correlation("spearman", matrix, item_means(matrix.grids[True]), "order=swapped")


def _correlation(kind: Correlation, matrix: RatingMatrix, means: Array, subset: str = "") -> Metric:
    sample = matrix.sample
    labels: Labels = {**matrix.labels, "subset": subset}
    return correlation(
        kind, means, sample.human, seed=sample.seed, words=sample.words, items=sample.item_type.plural, **labels
    )


def pearson_per_repetition(matrix: RatingMatrix) -> Iterator[Metric]:
    """The mean of each repetition's own Pearson correlation."""
    yield _mean_over_repetitions("pearson_per_repetition", pearson_of_one_draw(matrix), matrix)


def pearson_of_one_draw(matrix: RatingMatrix) -> Estimate:
    """Where that is the very correlation of the mean ratings, it has the same interval."""
    return matrix.pearson if _repetitions_are_alike(matrix) else pearson_to_average(matrix)


def _repetitions_are_alike(matrix: RatingMatrix) -> bool:
    first, *others = matrix.ratings.T
    return all(np.array_equal(first, other, equal_nan=True) for other in others)


def pearson_to_average(matrix: RatingMatrix) -> Estimate:
    """Items that the model did not rate stay in the resampling, so that a sample's matrices can be averaged."""
    if _repetitions_are_alike(matrix) and matrix.comparable_rows[matrix.sample.scored].all():
        return matrix.pearson
    return matrix.pearson_per_repetition


def by_number_of_draws(matrix: RatingMatrix) -> Iterator[Metric]:
    """Spearman's correlation for a single draw, and for the mean of 2, 3, 5, 10 and more draws."""
    if matrix.repetitions == 1:
        row = _mean_over_repetitions("spearman_single_draw", matrix.spearman, matrix)
        is_unfair = matrix.draws_are_means and row.value is not None
        yield noted(row, "this draw is itself an average, so it is no fair match for one person") if is_unfair else row
        return
    single = _mean_over_repetitions("spearman_single_draw", _spearman_of_draws(matrix, 1), matrix)
    yield single
    yield replace(single, metric="spearman", subset="draws=1")
    for draws in [*(count for count in _DRAW_COUNTS if count < matrix.repetitions), matrix.repetitions]:
        found = matrix.spearman if draws == matrix.repetitions else _spearman_of_draws(matrix, draws)
        labels: Labels = {**matrix.labels, "subset": f"draws={draws}"}
        yield as_metric("spearman", found, undefined=_nothing_varies(matrix), bounds=(-1, 1), **labels)


def _spearman_of_draws(matrix: RatingMatrix, draws: int) -> Estimate:
    """Splits the repetitions into groups of that many, and averages the correlations of the groups' mean ratings."""
    if _repetitions_are_alike(matrix):
        return matrix.spearman
    (ratings, human), words = matrix.scored_rows()
    starts = range(0, matrix.repetitions - draws + 1, draws)
    means = np.column_stack([item_means(ratings[:, start : start + draws]) for start in starts])
    found = bootstrap_mean_of_columns(spearman_by_column, [means, human], matrix.sample.seed, words)
    return replace(found, n=matrix.spearman.n)


def _mean_over_repetitions(metric: str, found: Estimate, matrix: RatingMatrix) -> Metric:
    row = as_metric(metric, found, undefined=_nothing_varies(matrix), bounds=(-1, 1), **matrix.labels)
    if row.value is None or matrix.repetitions == 1:
        return row
    with np.errstate(invalid="ignore", divide="ignore"):
        left_out = np.isnan(pearson_of_each(np.ones((len(matrix.sample.scored), 1)), *matrix.scored_rows()[0])).sum()
    if left_out:
        return noted(row, f"leaves out {left_out} of {matrix.repetitions} repetitions, in which it is undefined")
    return row


def _nothing_varies(matrix: RatingMatrix) -> str:
    plural = matrix.sample.item_type.plural
    return f"no repetition has {MIN_CORRELATED} rated {plural} whose ratings and human scores vary"
