"""The record of a survey, in which every model rates every item with every prompt, and how it is read.

The rating, agreement and replacement experiments are all surveys. Their analyses start from the `matrices` made here.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from ...common.exchange import transcript
from ...common.status import DrawStatus
from ..blocks import Case
from ..cells import number_text
from ..comparison.metrics import RatedItems
from ..experiment_results import Analysis
from ..record import RATING_COLUMNS, SOURCE_COLUMNS, DrawCount, Record
from ..stats.bootstrap import Array
from .cases import Pick
from .choices import as_trials, failures_of, scored
from .ensembles import as_averaged, as_draws, ensemble_ratings, ensemble_series, members_by_prompt
from .learned import Lesson
from .matrices import Design, MatrixFiller, RatingMatrix, Sample, Series, by_sample
from .taught import HOW_EXAMPLES_ARE_SHOWN, ShownExamples, TunedRows

_OUTCOME = {
    "swapped": pl.Boolean(),
    "repetition": pl.Int32(),
    **RATING_COLUMNS,
    "returned_swapped": pl.Boolean(),
    "invented": pl.Int32(),
}
DRAWS = pl.Schema({"series": pl.Int32(), "position": pl.Int32()} | _OUTCOME)
"""A draw is kept under the number of its series, and its item's position in the sample."""
ORDER_OF_DRAWS = ("series", "swapped", "position", "repetition")

_IS_ANSWERED = pl.col("status") != DrawStatus.NOT_ANSWERED.value
_ROWS_AT_ONCE = 16_384
_SHOWN_REPLIES = 10
_MANY_CASES, _SHOWN_REPLIES_OF_MANY = 500, 2
"""Long replies to thousands of cases would make the report too large."""


class AskedSample(NamedTuple):
    """Some items, and each series of questions about them."""

    sample: Sample
    series: Sequence[Series]


@dataclass(frozen=True, eq=False, kw_only=True)
class SurveyRecord(Record):
    """What a survey asked, and every draw."""

    samples: Sequence[AskedSample]
    draws: pl.LazyFrame
    """The columns of DRAWS, in the ORDER_OF_DRAWS. The series are numbered through all the samples."""
    choices: pl.LazyFrame
    """The draws of the series that have a design, with the columns of CHOICES."""
    sample_size: int | None
    """None unless some dataset has more items than were asked about."""
    sample_by: str | None
    examples: Sequence[ShownExamples]
    examples_left_out: int
    tuned_on: Sequence[TunedRows]
    turned: frozenset[str]
    """The datasets whose scale runs backwards. Their scores were turned round."""

    def describe_sampling(self) -> str:
        """Sentences for the methods, or nothing where every item was asked about."""
        sentences = [one.sentence for one in self.tuned_on]
        if size := self.sample_size:
            by = {"id": ", drawn by id", "words": ", drawn by word", None: ""}[self.sample_by]
            sentences.append(f"Where there were more than {size:,} items, every model got the same seeded sample{by}.")
        if self.examples:
            sentences += [*(one.sentence for one in self.examples), HOW_EXAMPLES_ARE_SHOWN]
        if count := self.examples_left_out:
            sentences.append(f"Items that a prompt showed as examples were left out ({count:,} in all).")
        return " ".join(sentences)


class SurveyAnalysis(Analysis):
    """Turns a survey's draws into matrices. Each kind of survey then makes its `results` from them."""

    def __init__(self, record: SurveyRecord) -> None:
        self._record = record
        every = [(one, sample) for sample, series in record.samples for one in series]
        fillers = [MatrixFiller(one, sample) for one, sample in every]
        for (number, swapped), draws in self._draws():
            fillers[number].add(draws, swapped)
        asked = [
            scored(one, one.design, sample, self._choices(number, "status", "best", "worst"))
            if one.design
            else fillers[number].matrix()
            for number, (one, sample) in enumerate(every)
        ]
        self._numbers = {matrix: number for number, matrix in enumerate(asked)}
        self._members = {
            self._ensemble(ensemble.label, members): members
            for group in by_sample(asked).values()
            for ensemble in record.ensembles
            for members in members_by_prompt(ensemble, group)
        }
        self.matrices = self._in_order()

    def rows(self) -> Iterator[tuple[str, pl.DataFrame]]:
        """`pair_id` keeps its name for every type of item."""
        samples = by_sample(self.matrices)
        blank = pl.DataFrame(
            schema=dict.fromkeys(("experiment", "model", "dataset", "prompt"), pl.String())
            | {"position": pl.Int32(), "pair_id": pl.String()}
            | {column: pl.String() for sample in samples for column in sample.item_type.columns}
            | dict.fromkeys(("human", *(sample.score_column for sample in samples)), pl.Float64())
            | _OUTCOME
        )

        def labels_of(*matrices: RatingMatrix) -> pl.DataFrame:
            return pl.DataFrame([{"experiment": self._record.name, **matrix.labels} for matrix in matrices])

        def with_items(sample: Sample, draws: pl.DataFrame) -> pl.DataFrame:
            score = pl.col("score").alias(sample.score_column)
            items = sample.items.select(*sample.item_type.columns, score, pair_id="id")[draws["position"]]
            return pl.concat([blank, draws.hstack(items)], how="diagonal").select(blank.columns)

        def named(matrix: RatingMatrix, draws: pl.DataFrame) -> pl.DataFrame:
            return with_items(matrix.sample, draws.join(labels_of(matrix), how="cross", maintain_order="left"))

        asked, by_name = labels_of(*self._numbers), {sample.name: sample for sample in samples}
        for batch in self._record.draws.collect_batches(chunk_size=_ROWS_AT_ONCE):
            parts = batch.hstack(asked[batch["series"]]).partition_by("dataset", as_dict=True)
            yield "ratings", pl.concat(with_items(by_name[name], draws) for (name,), draws in parts.items())
        for matrix, number in self._numbers.items():
            if matrix.design:
                yield "ratings", named(matrix, self._draws_made_of([matrix], matrix.ratings, swapped=False))
                trials = as_trials(matrix.design, matrix.sample, self._choices(number, "*"))
                yield "choices", labels_of(matrix).join(trials, how="cross", maintain_order="right")
        for matrix, members in self._members.items():
            for swapped in matrix.orders:
                yield "ratings", named(matrix, self._draws_made_of(members, matrix.grids[swapped], swapped))

    def mean_ratings(self) -> Iterator[RatedItems]:
        """Each matrix in the form in which it is compared with another experiment's."""
        for sample, matrices in by_sample(self.matrices).items():
            items = sample.items.select(item=pl.concat_str(sample.item_type.columns, separator="\t"), human="score")
            for matrix in matrices:
                rated = items.with_columns(mean=pl.Series(matrix.means, nan_to_null=True))
                awaited = int((~matrix.replied).sum()) if matrix.lacks_replies else 0
                yield RatedItems(experiment=self._record.name, scope=matrix.scope, items=rated, awaited=awaited)

    def explain(self, picks: Sequence[Pick]) -> list[Case]:
        """For each pick, what the model was shown and what it said."""
        cases = []
        for (matrix, position, summary), (replies, total) in zip(picks, self._first_replies(picks), strict=True):
            if members := self._members.get(matrix):
                means = [f"{member.model}: {number_text(member.means[position], 2)}" for member in members]
                cases.append(Case(summary, "(no prompt: these are its members' mean ratings)", means))
            elif matrix.design:
                cases.append(Case(summary, _question(matrix, position), self._chosen(matrix, matrix.design, position)))
            elif matrix.learned:
                cases.append(Case(summary, "(no prompt: it is learned from its members' vectors)", []))
            else:
                cases.append(Case(summary, _question(matrix, position), replies, total_replies=total))
        return cases

    def _draws(self) -> Iterator[tuple[tuple[int, bool], pl.DataFrame]]:
        """A few at a time, with the number of their series and whether their words were swapped."""
        for batch in self._record.draws.drop("reply", *SOURCE_COLUMNS).collect_batches(chunk_size=_ROWS_AT_ONCE):
            start = 0
            for length, key in batch.select(runs=pl.struct("series", "swapped").rle()).unnest("runs").iter_rows():
                yield (key["series"], key["swapped"]), batch.slice(start, length)
                start += length

    def _choices(self, series: int, *columns: str) -> pl.DataFrame:
        return self._record.choices.filter(series=series).select(columns).collect()

    def _chosen(self, matrix: RatingMatrix, design: Design, position: int) -> list[str]:
        """The reply to each question that showed the item, after the items of that question."""
        options = design.options
        numbers = np.flatnonzero((options == matrix.sample.first_rows[position]).any(axis=1)).tolist()
        own = self._record.choices.filter(pl.col("question").is_in(numbers), _IS_ANSWERED, series=self._numbers[matrix])
        return [
            f"({', '.join(map(matrix.sample.label, options[number].tolist()))})\n{_reply(status, None, None, reply)}"
            for number, status, reply in own.select("question", "status", "reply").collect().iter_rows()
        ]

    def _first_replies(self, picks: Sequence[Pick]) -> list[tuple[list[str], int]]:
        """For each pick, its first few replies, and how many it has."""
        most = _SHOWN_REPLIES if len(picks) <= _MANY_CASES else _SHOWN_REPLIES_OF_MANY
        wanted, item = [(self._numbers.get(matrix), position) for matrix, position, _ in picks], ["series", "position"]
        keys = pl.LazyFrame(wanted, dict.fromkeys(item, pl.Int32), orient="row")
        own = self._record.draws.filter(_IS_ANSWERED, swapped=False).join(keys, item, "semi")
        is_shown = pl.col("repetition") < most
        rows = own.with_columns(pl.when(is_shown).then("reply")).collect(engine="streaming").sort("repetition")
        totals = Counter(rows[item].iter_rows())
        found: dict[tuple[int | None, int], list[str]] = {}
        for series, position, *draw in rows.filter(is_shown)[*item, "status", "rating", "mass", "reply"].iter_rows():
            found.setdefault((series, position), []).append(_reply(*draw))
        return [(found.get(key, []), totals[key]) for key in wanted]

    def _in_order(self) -> list[RatingMatrix]:
        groups = by_sample([*self._numbers, *self._members])
        return [matrix for sample, _ in self._record.samples for matrix in groups.get(sample, ())]

    def _ensemble(self, label: str, members: Sequence[RatingMatrix]) -> RatingMatrix:
        series = ensemble_series(label, members)
        grids = {
            swapped: ensemble_ratings([as_averaged(one, series, swapped) for one in members], series.scale)
            for swapped in series.orders
        }
        return self._made_of(members, series, members[0].sample, grids)

    def _add_learned(self, lesson: Lesson) -> None:
        """Adds a matrix for each sample that the lesson rates."""
        label, names = lesson.model.label, lesson.model.members
        series = Series(model=label, repetitions=1, scale=lesson.source.scale)
        lacks_replies = any(self._record.draw_counts.get(name, DrawCount()).unanswered for name in names)
        for sample, means, columns in lesson.columns():
            members = [one for one in self._numbers if one.sample is sample and one.model in names]
            matrix = self._made_of(members, series, sample, {False: means[:, None]})
            self._members[replace(matrix, members=names, lacks_replies=lacks_replies, learned=columns)] = members
        self.matrices = self._in_order()

    def _made_of(
        self, members: Sequence[RatingMatrix], series: Series, sample: Sample, grids: Mapping[bool, Array]
    ) -> RatingMatrix:
        filler = MatrixFiller(series, sample)
        for swapped, ratings in grids.items():
            filler.add(self._draws_made_of(members, ratings, swapped), swapped)
        return replace(
            filler.matrix(),
            members=tuple(member.model for member in members),
            lacks_replies=any(member.lacks_replies for member in members),
        )

    def _draws_made_of(self, members: Sequence[RatingMatrix], ratings: Array, swapped: bool) -> pl.DataFrame:
        of_members = pl.col("series").is_in([self._numbers[member] for member in members])
        failures = self._record.draws.filter(of_members, pl.col("status") != DrawStatus.OK.value, swapped=swapped)
        unscored = [failures_of(one, self._choices(self._numbers[one], "status")) for one in members if one.choices]
        failures = failures.sort("series", "repetition").select("position", "status").collect()
        draws = as_draws(ratings, pl.concat([failures, *unscored]))
        return pl.concat([pl.DataFrame(schema=_OUTCOME), draws], how="diagonal").with_columns(swapped=swapped)


def _question(series: Series, position: int) -> str:
    if series.wording is None or series.shown is None:
        return "(no prompt)"
    return transcript(series.wording.filled(series.shown.row(position, named=True)))


def _reply(status: str, rating: float | None, mass: float | None, reply: str | None) -> str:
    if status != DrawStatus.OK:
        return f"{reply or ''} ({status})".strip()
    if mass is not None:
        return f"{reply} (expected value {rating:.2f}, from {mass:.0%} of the probability)"
    return reply or f"{rating:.4g}"
