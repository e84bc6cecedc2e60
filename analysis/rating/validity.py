"""How well ratings predict an outside measure, such as lexical decision times, beside how well people's do.

Such a measure has no right direction, so two raters are compared by the size of their correlations.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import comb
from typing import NamedTuple

import numpy as np
import polars as pl

from ...common.text import with_and
from ..findings import Metric
from ..learning.items import word_frequencies
from ..stats.bootstrap import Array, Estimate, bootstrap
from ..stats.correlations import partial_spearman
from ..stats.estimates import Labels, as_metric, correlate, holm, noted, why_undefined
from ..stats.paired import PairedTest
from ..stats.pairing import front_runner, is_a_crowd, pairs_of
from ..stats.ranking import FEWEST_ITEMS, Comparison, Ranking, enough_to_compare, rank
from ..stats.shared_words import SharedWords
from .matrices import RatingMatrix, Sample, by_sample, prompts_of

WORD_FREQUENCY = "word frequency"


class AgainstPeople(NamedTuple):
    """One model's correlation with the measure and people's, on the items that both rated."""

    model: float
    people: float
    difference: Metric
    """Of their sizes."""


@dataclass(frozen=True, eq=False)
class Predictor:
    """One model's ratings, or people's, with their correlations with the measure."""

    name: str
    matrix: RatingMatrix | None
    """None for people."""
    ratings: Array
    estimate: Estimate
    plain: Metric
    partial: Metric | None
    """None where there is nothing to allow for."""


class Validity:
    """All the numbers about one outside measure on one sample."""

    def __init__(self, matrices: Sequence[RatingMatrix], measure: pl.Series, others: Mapping[str, Array]) -> None:
        """The measure and the `others`, which are allowed for, have a row for each of the sample's items."""
        self.sample = sample = matrices[0].sample
        self.measure, self.allowed_for = measure.name, list(others)
        self._values, item_type = measure.to_numpy(), sample.item_type
        self._others = np.column_stack(list(others.values())) if others else None
        # Rows of one item are mere copies only where the measure is the same too.
        items, words = sample.items.with_columns(score=measure), item_type.word_columns
        self._words = SharedWords.of(items, words, item_type.columns[len(words) :], "score")
        self._size = self._words[np.isfinite(self._values)].count
        several_prompts = len(prompts_of(matrices)) > 1
        self.models = [self._predictor(one.rater if several_prompts else one.model, one) for one in matrices]
        who = "the reference" if sample.scored_by else "people"
        self.people = self._predictor(who, None) if sample.has_scores else None

    @cached_property
    def rivals(self) -> dict[str, Predictor]:
        """The models that have a correlation, on enough of the items to be compared."""
        return {one.name: one for one in self.models if self._is_enough(one.estimate)}

    @cached_property
    def front(self) -> Predictor | None:
        """In a crowd, the one rival that is tested against the others."""

        def lead(a: Predictor, b: Predictor) -> float:
            test = self._test(a, b)
            return abs(test.first.value) - abs(test.second.value)

        return front_runner(list(self.rivals.values()), lead) if is_a_crowd(self.rivals) else None

    @cached_property
    def comparisons(self) -> list[Comparison]:
        pairs = pairs_of(list(self.rivals.values()), [self.front] if self.front else ())
        tests = [self._test(a, b) for a, b in pairs]
        rows = [self._difference(test, a, b) for test, (a, b) in zip(tests, pairs, strict=True)]
        rows = [
            row if self._is_enough(test.difference) else replace(row, p_value=None)
            for test, row in zip(tests, rows, strict=True)
        ]
        rows = holm(rows, comb(len(self.rivals), 2) if self.front else 0)
        return [Comparison(a.name, b.name, row) for (a, b), row in zip(pairs, rows, strict=True)]

    @cached_property
    def against_people(self) -> dict[str, AgainstPeople]:
        """By the model's name. People may have rated only a few of the items."""
        if not (people := self.people):
            return {}
        tests = {one: self._test(one, people) for one in self.models}
        tests = {one: test for one, test in tests.items() if test.first.n >= FEWEST_ITEMS}
        rows = holm([self._difference(test, one, people) for one, test in tests.items()])
        return {
            one.name: AgainstPeople(test.first.value, test.second.value, row)
            for (one, test), row in zip(tests.items(), rows, strict=True)
        }

    def ranking(self, rankings: int) -> Ranking:
        return rank(list(self.rivals), self.comparisons, rankings, self.front.name if self.front else None)

    @property
    def predictors(self) -> list[Predictor]:
        return [*self.models, *filter(None, [self.people])]

    def rows(self) -> Iterator[Metric]:
        yield from (row for one in self.predictors for row in (one.plain, one.partial) if row)
        yield from (one.row for one in self.comparisons)
        yield from (one.difference for one in self.against_people.values())

    def _labels(self, matrix: RatingMatrix | None) -> Labels:
        own: Labels = matrix.labels if matrix else {"dataset": self.sample.name, "subset": self.sample.score_column}
        return {**own, "versus": self.measure}

    def _predictor(self, name: str, matrix: RatingMatrix | None) -> Predictor:
        ratings, labels = matrix.means if matrix else self.sample.human, self._labels(matrix)
        found = correlate("spearman", ratings, self._values, self.sample.seed, self._words)
        names, plural = ("ratings", f"values of {self.measure}"), self.sample.item_type.plural
        why = why_undefined(ratings, self._values, names, plural, self._words)
        plain = as_metric("validity_spearman", found, undefined=why, bounds=(-1, 1), test=True, **labels)
        return Predictor(name, matrix, ratings, found, plain, self._partial(ratings, labels))

    def _partial(self, ratings: Array, labels: Labels) -> Metric | None:
        if self._others is None:
            return None
        used = np.isfinite(ratings + self._values + self._others.sum(axis=1))
        found = Estimate.undefined((words := self._words[used]).count)
        if words.count >= FEWEST_ITEMS + self._others.shape[1]:
            columns = [ratings[used], self._values[used], self._others[used]]
            found = bootstrap(partial_spearman, columns, self.sample.seed, words)
        why = "too few items have all the columns, or the other columns leave nothing to explain"
        row = as_metric("validity_partial", found, undefined=why, bounds=(-1, 1), test=True, **labels)
        return noted(row, f"allowing for {with_and(self.allowed_for)}")

    def _test(self, a: Predictor, b: Predictor) -> PairedTest:
        if np.array_equal(np.isnan(a.ratings + self._values), np.isnan(b.ratings + self._values)):
            return PairedTest(a.estimate, b.estimate)
        return PairedTest.of_spearman(a.ratings, b.ratings, self._values, self.sample.seed, self._words)

    def _difference(self, test: PairedTest, a: Predictor, b: Predictor) -> Metric:
        against = f"against={self.sample.score_column}"
        if b.matrix:
            against = f"against={b.matrix.model}" + f";prompt={b.matrix.prompt}" * (b.name != b.matrix.model)
        labels: Labels = {**self._labels(a.matrix), "subset": against}
        labels["also_about"] = (b.matrix.scope,) if b.matrix else ()
        return test.row_of_sizes("validity_difference", **labels)

    def _is_enough(self, found: Estimate) -> bool:
        return bool(np.isfinite(found.value)) and enough_to_compare(found.n, self._size)


def validities(
    matrices: Sequence[RatingMatrix], outside: Mapping[str, pl.DataFrame], features: Mapping[str, pl.DataFrame]
) -> Iterator[Validity]:
    """One for each sample and measure. The tables are by dataset, with a row for each of the whole dataset's items."""
    for sample, own in by_sample(matrices).items():
        if sample.name not in outside:
            continue
        table = outside[sample.name].hstack(features.get(sample.name, pl.DataFrame()))[sample.items["row"]]
        for header in outside[sample.name].columns:
            others = {column.name: column.to_numpy() for column in table.drop(header)}
            yield Validity(own, table[header], others or _frequencies(sample, table[header]))


def _frequencies(sample: Sample, measure: pl.Series) -> dict[str, Array]:
    """Nothing if wordfreq does not know the language, or none of the words."""
    measured = measure.is_not_null()
    known = word_frequencies(sample.items.filter(measured), sample.item_type, sample.language)
    if known is None or not len(known) or np.ptp(known) == 0:
        return {}
    frequencies = np.full(len(measure), np.nan)
    frequencies[measured.to_numpy()] = known.mean(axis=1)
    return {WORD_FREQUENCY: frequencies}
