"""Paired tests of whether one model, or one prompt, follows the human scores better than another."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..findings import Metric
from ..stats.bootstrap import MIN_CORRELATED, Estimate, bootstrap_several, spearman_by_column
from ..stats.estimates import as_metric, complete, holm, tested
from ..stats.pooling import Term, spearman_influence
from .matrices import RatingMatrix, Sample, rival_models


@dataclass(frozen=True, eq=False)
class Difference:
    """The first matrix's Spearman correlation with people less the second's, on the items that both rated."""

    first: RatingMatrix
    second: RatingMatrix
    estimate: Estimate
    row: Metric


def between_models(matrices: Sequence[RatingMatrix]) -> list[Difference]:
    """Every comparison of two models on one sample, as one family of tests."""
    return paired_tests("spearman_difference", [(a, b, b.model) for a, b in rival_models(matrices)])


def between_prompts(matrices: Sequence[RatingMatrix]) -> list[Difference]:
    """Every comparison of two prompts for one model on one sample, as one family of tests."""
    rivals = [(a, b, b.prompt) for a, b in combinations(matrices, 2) if a.model == b.model]
    return paired_tests("spearman_difference", rivals)


def paired_tests(metric: str, rivals: Sequence[tuple[RatingMatrix, RatingMatrix, str]]) -> list[Difference]:
    """A test of each two matrices of the same items, with Holm's correction. The string is the row's `versus`."""
    # Resamples are made anew for each number of items, so comparisons of the same size are made together.
    in_order = sorted(((a, b) for a, b, _ in rivals), key=lambda two: len(_shared(*two)[0]))
    estimates = {two: _difference(*two) for two in in_order}
    rows = []
    for a, b, versus in rivals:
        undefined = f"one of the two correlations is undefined on the {a.sample.item_type.plural} that both rated"
        row = as_metric(metric, estimates[a, b], undefined=undefined, bounds=(-2, 2), **a.labels)
        rows.append(tested(replace(row, versus=versus), estimates[a, b]))
    return [Difference(a, b, estimates[a, b], row) for (a, b, _), row in zip(rivals, holm(rows), strict=True)]


def _shared(a: RatingMatrix, b: RatingMatrix) -> list[NDArray[np.floating]]:
    scored = a.sample.scored
    return complete(a.means[scored], b.means[scored], a.sample.human[scored])


def _difference(a: RatingMatrix, b: RatingMatrix) -> Estimate:
    means_a, means_b, human = _shared(a, b)
    if a.spearman.n == b.spearman.n == len(human):
        return a.spearman - b.spearman
    if len(human) < MIN_CORRELATED:
        return Estimate.undefined(len(human))
    first, second = bootstrap_several(spearman_by_column, [np.column_stack([means_a, means_b]), human], a.sample.seed)
    return first - second


class Terms:
    """Turns correlations and their differences into terms of a mean, each once."""

    def __init__(self, samples: Iterable[Sample]) -> None:
        self._samples = list(samples)
        self._terms: dict[RatingMatrix | Difference, Term] = {}

    @cached_property
    def _numbers(self) -> dict[Sample, NDArray[np.integer]]:
        return _item_numbers(self._samples)

    def of_matrix(self, matrix: RatingMatrix) -> Term:
        if matrix not in self._terms:
            sample = matrix.sample
            influence = spearman_influence(matrix.means[sample.scored], sample.human[sample.scored])
            self._terms[matrix] = Term.of(matrix.spearman, self._numbers[sample], influence)
        return self._terms[matrix]

    def of_difference(self, difference: Difference) -> Term:
        if difference not in self._terms:
            sample = difference.first.sample
            first, second = difference.first.means[sample.scored], difference.second.means[sample.scored]
            human = np.where(np.isnan(first + second), np.nan, sample.human[sample.scored])
            influence = spearman_influence(first, human) - spearman_influence(second, human)
            self._terms[difference] = Term.of(difference.estimate, self._numbers[sample], influence)
        return self._terms[difference]


def _item_numbers(samples: Sequence[Sample]) -> dict[Sample, NDArray[np.integer]]:
    """For each sample, a number for each item that people rated. An item's copies and translations get its number."""
    items = pl.concat(
        sample.items[sample.scored].select("origin_id", key=sample.item_type.key_column(), origin=pl.lit(sample.origin))
        for sample in samples
    )
    numbers = items.select(pl.col("key").first().over("origin", "origin_id").rank("dense")).to_series().to_numpy()
    ends = np.cumsum([len(sample.scored) for sample in samples])
    return dict(zip(samples, np.split(numbers, ends[:-1]), strict=True))
