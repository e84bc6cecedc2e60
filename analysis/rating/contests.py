"""Ranks the models, or the prompts, on one dataset or over several, by paired tests of who follows people better.

A contest is made of rounds. In a contest of models, a round is one dataset under one prompt. In a contest of prompts,
it is one dataset rated by one model. Where there are several rounds, two rivals are compared by their mean difference.
In a crowd of rivals, only the contest's front-runner is tested against the others.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import comb, isfinite
from statistics import fmean
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..blocks import Standing
from ..findings import Metric, Scope, Verdict
from ..stats.bootstrap import Array, Summary
from ..stats.estimates import Labels, holm, noted
from ..stats.paired import PairedTest
from ..stats.pairing import front_runner, is_a_crowd, pairs_of
from ..stats.pooling import PooledRows, Term, pooled_mean, spearman_influences
from ..stats.ranking import SIGNIFICANCE, Comparison, Ranking, enough_to_compare, rank, runs_backwards
from ..stats.shared_words import SharedWords
from .matrices import RatingMatrix, Sample, by_sample, prompts_of, rival_models

Rival = Literal["model", "prompt"]
Round = Mapping[str, RatingMatrix]
"""Each rival's ratings in one round."""


@dataclass(frozen=True, eq=False)
class Difference:
    """The first matrix's Spearman correlation with people less the second's, on the items that both rated."""

    first: RatingMatrix
    second: RatingMatrix
    estimate: Summary
    row: Metric


def between_rivals(of: Rival, matrices: Sequence[RatingMatrix], fronts: Collection[str]) -> list[Difference]:
    """The comparisons on one sample, as one family of tests: of two models, or of two prompts for one model.

    `fronts` are the front-runners on this sample and over all of them, if the rivals are a crowd.
    """
    rounds = rounds_of(of, matrices)
    if of == "model":
        pairs = rival_models(matrices, fronts)
    else:
        names = (pairs_of(list(each), fronts) for each in rounds)
        pairs = [(each[a], each[b]) for each, own in zip(rounds, names, strict=True) for a, b in own]
        places = {matrix: place for place, matrix in enumerate(matrices)}
        pairs.sort(key=lambda two: places[two[0]])
    possible = sum(comb(len(each), 2) for each in rounds) if fronts else 0
    return paired_tests("spearman_difference", [(a, b, getattr(b, of)) for a, b in pairs], possible)


def paired_tests(
    metric: str, rivals: Sequence[tuple[RatingMatrix, RatingMatrix, str]], chosen_from: int = 0
) -> list[Difference]:
    """A test of each two matrices of the same items, with Holm's correction. The string is the row's `versus`."""
    # Resamples are made anew for each number of items, so comparisons of the same size are made together.
    in_order = sorted(((a, b) for a, b, _ in rivals), key=lambda two: np.count_nonzero(_shared(*two)))
    tests = {two: _test(*two) for two in in_order}
    rows = []
    for a, b, versus in rivals:
        undefined = f"one of the two correlations is undefined on the {a.sample.item_type.plural} that both rated"
        labels: Labels = {**a.labels, "versus": versus, "also_about": (b.scope,)}
        rows.append(tests[a, b].row(metric, undefined=undefined, **labels))
    rows = holm(rows, chosen_from)
    return [Difference(a, b, tests[a, b].difference.summary, row) for (a, b, _), row in zip(rivals, rows, strict=True)]


def _shared(a: RatingMatrix, b: RatingMatrix) -> NDArray[np.bool_]:
    return a.comparable_rows & b.comparable_rows


def _have_the_same_rows(a: RatingMatrix, b: RatingMatrix) -> bool:
    return a.comparable_rows.tobytes() == b.comparable_rows.tobytes()


def _test(a: RatingMatrix, b: RatingMatrix) -> PairedTest:
    if _have_the_same_rows(a, b):
        return PairedTest(a.spearman, b.spearman)
    return PairedTest.of_spearman(a.means, b.means, a.sample.human, a.sample.seed, a.sample.words)


class Terms:
    """Turns correlations and their differences into terms of a mean, each once."""

    def __init__(self, samples: Iterable[Sample]) -> None:
        self._samples = list(samples)
        self._terms: dict[RatingMatrix | Difference, Term] = {}
        self._influences: dict[RatingMatrix, Array] = {}

    @cached_property
    def _pool(self) -> dict[Sample, PooledRows]:
        return _pooled_rows(self._samples)

    def of_matrix(self, matrix: RatingMatrix) -> Term:
        if matrix not in self._terms:
            self._terms[matrix] = Term.of(
                matrix.spearman.summary, self._pool[matrix.sample], self._own_influence(matrix)
            )
        return self._terms[matrix]

    def of_difference(self, difference: Difference) -> Term:
        if difference not in self._terms:
            first, second = difference.first, difference.second
            if _have_the_same_rows(first, second):
                influence = self._own_influence(first) - self._own_influence(second)
            else:
                influence = np.subtract(*_influences([first, second], _shared(first, second)))
            self._terms[difference] = Term.of(difference.estimate, self._pool[first.sample], influence)
        return self._terms[difference]

    def _own_influence(self, matrix: RatingMatrix) -> Array:
        if matrix not in self._influences:
            self._influences[matrix] = _influences([matrix], matrix.comparable_rows)[0]
        return self._influences[matrix]


def _influences(matrices: Sequence[RatingMatrix], used: NDArray[np.bool_]) -> Array:
    """How far each row that people rated moves each one's correlation on those that are used. A mere copy does not."""
    sample = matrices[0].sample
    rows, influences = sample.once_each(used), np.zeros((len(matrices), len(used)))
    influences[:, rows] = spearman_influences([matrix.means[rows] for matrix in matrices], sample.human[rows])
    return influences[:, sample.scored]


def _pooled_rows(samples: Sequence[Sample]) -> dict[Sample, PooledRows]:
    """Each sample's rows that people rated. An item's copies and translations get its number."""
    rows = pl.concat(
        sample.items[sample.scored].select(
            "origin_id",
            key=sample.item_type.key_column(),
            first=sample.item_type.word_columns[0],
            last=sample.item_type.word_columns[-1],
            origin=pl.lit(sample.origin),
        )
        for sample in samples
    ).select(pl.col("key", "first", "last").first().over("origin", "origin_id"))
    numbers = rows["key"].rank("dense").to_numpy() - 1
    ends = np.cumsum([len(sample.scored) for sample in samples])
    words = SharedWords.of(rows.unique("key", keep="first").sort("key"), ["first", "last"])
    return {sample: PooledRows(own, words) for sample, own in zip(samples, np.split(numbers, ends[:-1]), strict=True)}


@dataclass(frozen=True, kw_only=True)
class Contest:
    """One ranking, with the numbers behind it."""

    of: Rival
    dataset: str | None
    """None for a contest over all the datasets that people rated."""
    rounds: Sequence[Round]
    counted: Sequence[Round]
    """The rounds in which at least two rivals can be compared. The ranking rests on these."""
    excluded: Mapping[str, RatingMatrix]
    """The rivals that cannot be compared, each with a round's ratings that are too few or have no correlation."""
    comparisons: Sequence[Comparison]
    ranking: Ranking
    rankings: int
    """How many rankings of this kind the run makes. They share the chance of naming a winner wrongly."""
    front: str | None = None
    """In a crowd, the one rival that was tested against the others."""
    backwards: Sequence[Sample] = ()
    """The samples whose scores the ratings run against. With any, there is no ranking."""

    @property
    def rivals(self) -> list[str]:
        """All of them, from the top down, with those that cannot be compared last."""
        return [*self.ranking.order, *self.excluded]

    def matrices_of(self, rival: str) -> list[RatingMatrix]:
        return list(dict.fromkeys(each[rival] for each in self.rounds))


def standing(contest: Contest | None, name: str) -> Standing | None:
    """The verdict of the findings, as it applies to one rival."""
    if contest is None:
        return None
    if name in contest.excluded or contest.ranking.verdict is Verdict.NOT_COMPARABLE:
        return Standing.NOT_COMPARABLE
    if name not in contest.ranking.leaders:
        return Standing.BEHIND
    return Standing.AHEAD if contest.ranking.verdict is Verdict.AHEAD else Standing.TIED


def rounds_of(of: Rival, matrices: Sequence[RatingMatrix]) -> list[Round]:
    rounds: list[Round] = []
    for group in by_sample(matrices).values():
        if of == "model":
            for prompt in prompts_of(group) or [""]:
                rounds.append({one.model: one for one in group if one.prompt in ("", prompt)})
        elif len(prompts_of(group)) > 1:
            by_model: dict[str, dict[str, RatingMatrix]] = {}
            for one in (one for one in group if one.prompt):
                by_model.setdefault(one.model, {})[one.prompt] = one
            rounds += by_model.values()
    return rounds


def is_comparable(matrix: RatingMatrix) -> bool:
    """Whether it has a correlation with people, and on enough of the items."""
    found = matrix.spearman
    return isfinite(found.value) and enough_to_compare(found.n, matrix.sample.size_scored)


def goes_against(matrices: Sequence[RatingMatrix], level: float = SIGNIFICANCE) -> bool:
    """Whether these ratings of one sample fall as its scores rise. A learned model follows whatever it is given."""
    return runs_backwards((one.spearman for one in matrices if is_comparable(one) and not one.learned), level)


class _Field:
    """The rounds of one contest, and who can take part in it."""

    def __init__(self, rounds: Sequence[Round]) -> None:
        self.rounds = rounds
        self.counted = [each for each in rounds if sum(map(is_comparable, each.values())) > 1]
        out = {name: one for each in self.counted or rounds for name, one in each.items() if not is_comparable(one)}
        self.excluded = dict(sorted(out.items(), key=lambda each: -np.nan_to_num(each[1].spearman.value, nan=-2)))
        self.rivals = [name for name in rounds[0] if name not in out]
        self.front = front_runner(self.rivals or [*out][:1], self._lead) if is_a_crowd(rounds[0]) else None

    def _lead(self, a: str, b: str) -> float:
        return fmean([_test(each[a], each[b]).difference.value for each in self.counted] or [0])


def hold_contests(
    of: Rival, matrices: Sequence[RatingMatrix], terms: Terms, experiments: int
) -> tuple[list[Contest], list[Difference]]:
    """A contest over all the datasets, if there are several, and then one on each; and the tests in all the rounds.

    There is none if there is a single rival. `experiments` is how many of the run's experiments hold such contests.
    """
    groups: dict[str | None, Sequence[RatingMatrix]] = {one.name: own for one, own in by_sample(matrices).items()}
    every = {None: matrices} | groups if len(groups) > 1 else groups
    rounds = {dataset: rounds_of(of, group) for dataset, group in every.items()}
    fields = {dataset: _Field(own) for dataset, own in rounds.items() if own and len(own[0]) > 1}
    fronts = {dataset: field.front for dataset, field in fields.items() if field.front}
    differences = [
        one
        for dataset, group in groups.items()
        for one in between_rivals(of, group, [fronts[each] for each in (dataset, None) if each in fronts])
    ]
    tests = _Tests(differences, terms)
    contests = [_hold(of, dataset, field, tests, len(fields) * experiments) for dataset, field in fields.items()]
    return contests, differences


def _hold(of: Rival, dataset: str | None, field: _Field, tests: "_Tests", rankings: int) -> Contest:
    rounds, names = field.rounds, pairs_of(field.rivals, [field.front] if field.front else ())
    if len(rounds) == 1:
        comparisons = [tests.in_one_round(of, rounds[0][a], rounds[0][b]) for a, b in names]
    else:
        rows = [tests.mean_difference(of, rounds, field.counted, a, b) for a, b in names]
        rows = holm(rows, comb(len(field.rivals), 2) if field.front else 0)
        comparisons = [Comparison(a, b, row) for (a, b), row in zip(names, rows, strict=True)]
    ranking = rank(field.rivals, comparisons, rankings, field.front)
    samples = by_sample(one for each in rounds for one in each.values())
    # Where that is all that a win rests on, it need not be proved that the scores run backwards.
    rests_on_it = ranking.verdict is Verdict.AHEAD and not rounds[0][ranking.leaders[0]].learned
    level = 1 if rests_on_it and len(samples) == 1 else SIGNIFICANCE / len(samples)
    backwards = [sample for sample, own in samples.items() if goes_against(own, level)]
    if backwards:
        ranking = Ranking(Verdict.NOT_COMPARABLE, ranking.order)
    return Contest(
        of=of,
        dataset=dataset,
        rounds=rounds,
        counted=field.counted,
        excluded=field.excluded,
        comparisons=comparisons,
        ranking=ranking,
        rankings=rankings,
        front=field.front,
        backwards=backwards,
    )


class _Tests:
    """Looks up the paired test of two matrices, whichever of them it has first."""

    def __init__(self, differences: Sequence[Difference], terms: Terms) -> None:
        self._by_matrices = {frozenset((one.first, one.second)): one for one in differences}
        self._terms = terms

    def in_one_round(self, of: Rival, a: RatingMatrix, b: RatingMatrix) -> Comparison:
        found = self._by_matrices[frozenset((a, b))]
        row = found.row if _shares_enough(found) else replace(found.row, p_value=None)
        return Comparison(getattr(found.first, of), getattr(found.second, of), row)

    def mean_difference(self, of: Rival, rounds: Sequence[Round], counted: Sequence[Round], a: str, b: str) -> Metric:
        found = dict.fromkeys(self._by_matrices[frozenset((each[a], each[b]))] for each in counted)
        terms = [self._term(one, leader=a, of=of) for one in found]
        rival = _common_scope([each[b] for each in rounds])
        labels: Labels = {**common_labels([each[a] for each in rounds]), "versus": b, "also_about": (rival,)}
        row = pooled_mean("mean_spearman_difference", terms, limit=2, test=all(map(_shares_enough, found)), **labels)
        if left_out := len(rounds) - len(counted):
            row = noted(row, f"leaves out {left_out} of {len(rounds)} comparisons, in which too little was rated")
        return replace(row, averages=tuple(each[name].scope for each in counted for name in (a, b)))

    def _term(self, difference: Difference, leader: str, of: Rival) -> Term:
        term = self._terms.of_difference(difference)
        return term if getattr(difference.first, of) == leader else -term


def _shares_enough(difference: Difference) -> bool:
    found = difference.estimate
    return isfinite(found.value) and enough_to_compare(found.n, difference.first.sample.size_scored)


def common_labels(matrices: Sequence[RatingMatrix]) -> Labels:
    """The labels of a mean over these matrices. One that differs among them is empty."""
    model, dataset, prompt = _common_scope(matrices)
    return {"model": model, "dataset": dataset, "prompt": prompt}


def _common_scope(matrices: Sequence[RatingMatrix]) -> Scope:
    names = zip(*(matrix.scope for matrix in matrices), strict=True)
    return Scope(*(each[0] if len(set(each)) == 1 else "" for each in names))
