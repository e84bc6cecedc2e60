"""Counts how the draws ended, and warns where that weakens a model's numbers."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ...common.advice import Setting, answer_as, either
from ...common.status import DrawStatus
from ...common.text import counted
from ...common.thresholds import LEAST_MASS, LOW_COVERAGE
from ..blocks import Cell, Table
from ..findings import Caution, CautionKind, Metric
from ..stats.bootstrap import Array
from ..stats.estimates import complete, mean
from ..stats.shared_words import Rows
from .matrices import RatingMatrix

LOW_MASS = 0.5
_NEARLY_ALL = 0.95
_FAILURES = [status.value for status in DrawStatus if status is not DrawStatus.OK]


def coverage(matrix: RatingMatrix, ratings: Array, subset: str = "", rows: Rows = slice(None)) -> Metric:
    """The share of these draws that gave a rating. Its `n` counts draws, but its interval resamples items."""
    shares, words = np.isfinite(ratings[rows]).mean(axis=1), matrix.sample.words[rows]
    if words.count < len(words):  # The value is a share of all the draws, so copies stay in.
        words = replace(words, entries=np.arange(len(words)))
    row = mean("coverage", shares, seed=matrix.sample.seed, words=words, **matrix.labels)
    return replace(row, n=len(shares) * ratings.shape[1], subset=subset)


def draw_counts(matrix: RatingMatrix) -> Iterator[Metric]:
    """Coverage, and how many draws failed in each way."""

    def count(metric: str, value: int, subset: str = "") -> Metric:
        return replace(Metric(metric=metric, value=value, n=matrix.draws, **matrix.labels), subset=subset)

    if matrix.choices:
        yield mean("coverage", matrix.choices.is_valid, seed=matrix.sample.seed, **matrix.labels)
    else:
        yield coverage(matrix, matrix.ratings)
    for status in _FAILURES:
        if matrix.statuses[status]:
            yield count("draws", matrix.statuses[status], f"status={status}")
    if not matrix.sample.fully_scored:
        yield replace(count("unrated_items", matrix.sample.size - matrix.size_rated), n=matrix.sample.size)
    if matrix.unknown is not None:
        unknown = matrix.sample.words[(matrix.unknown > 0) & np.isnan(matrix.means)].count
        yield replace(count("unknown_items", unknown), n=matrix.sample.size)
    if matrix.in_lists:
        yield count("missing_pairs", matrix.statuses[DrawStatus.MISSING])
        yield count("swapped_pairs", matrix.returned_swapped)
        yield count("invented_pairs", matrix.invented)


def probability_mass(matrix: RatingMatrix) -> Iterator[Metric]:
    if matrix.mass is not None:
        yield mean("probability_mass", matrix.mass, seed=matrix.sample.seed, words=matrix.sample.words, **matrix.labels)


def skips_many(matrix: RatingMatrix) -> bool:
    """Whether it left so many items without any rating that the rest may not be like them."""
    return bool(np.isfinite(matrix.means).mean() < LOW_COVERAGE)


def cautions(matrix: RatingMatrix, items: str | None = None) -> Iterator[Caution]:
    """The warnings about one matrix. `items` says what was rated, where the sample's name would not."""
    sample = matrix.sample
    who = f"{matrix.rater} on {items or sample.name}"
    if matrix.lacks_replies:
        text = f"Some draws of {who} have no reply, so its numbers are partial."
        yield Caution(text, *matrix.scope, kind=CautionKind.MISSING_DRAWS)
    for text in _weaknesses(matrix, who):
        yield Caution(text, *matrix.scope)
    if matrix.asked and sample.quality and matrix.asked != sample.quality:
        text = (
            f"The prompt “{matrix.prompt}” asks about {matrix.asked}, "
            f"but the task on {items or sample.name} is {sample.quality}."
        )
        yield Caution(text, dataset=sample.name, prompt=matrix.prompt)


def _weaknesses(matrix: RatingMatrix, who: str) -> Iterator[str]:
    valid, draws = matrix.valid_draws, matrix.draws
    awaited = matrix.statuses[DrawStatus.NOT_ANSWERED] if matrix.lacks_replies else 0
    if valid < LOW_COVERAGE * (draws - awaited):
        why = ", ".join(f"{matrix.statuses[status]:,} {status}" for status in _FAILURES if matrix.statuses[status])
        if valid:
            easier = f"The {matrix.sample.item_type.plural} that it did rate may be the easier ones."
            yield f"Only {valid:,} of {counted(draws, 'draw')} of {who} gave {matrix.answer} ({why}). {easier}"
        else:
            yield f"No draw of {who} gave {matrix.answer} ({why})."
    if valid > 1 and matrix.size_rated and np.nanmin(matrix.ratings) == np.nanmax(matrix.ratings):
        yield f"Every rating of {who} is {np.nanmin(matrix.ratings):g}, so it has no correlation with anything."
    if _had_too_few_tokens(matrix):
        yield (
            f"The server listed only {tokens_listed(matrix)} for each reply of {who}, so only those were weighed. "
            f"There is no rating where the others could have moved it much. Raise {Setting('params.top_logprobs')}, "
            f"if the server allows it, or set {answer_as('text')}."
        )
    if matrix.mass is not None and (mass := complete(matrix.mass)[0].mean()) < LOW_MASS:
        yield (
            f"The scale's tokens held only {mass:.0%} of the probability for {who}: the model would rather begin "
            f"with something else. Set {answer_as('text')}"
            + either(keys=", or see what `lexiprobe check` advises for this model.", flags=".")
        )


def tokens_listed(matrix: RatingMatrix) -> str:
    """Such as "20 first tokens", for a `logprobs` model."""
    fewest, most = min(matrix.listed_tokens, default=0), max(matrix.listed_tokens, default=0)
    return f"{fewest} to " * (fewest < most) + counted(most, "first token")


def _had_too_few_tokens(matrix: RatingMatrix) -> bool:
    """Whether its server cannot have listed all of the scale that matters, or what it left out cost some ratings."""
    if matrix.mass is None or not matrix.scale:
        return False
    points = (matrix.scale[1] - matrix.scale[0]) / (matrix.step or 1) + 1
    in_doubt = (matrix.mass >= LEAST_MASS) & np.isnan(matrix.means)
    most = max(matrix.listed_tokens)
    is_enough = most >= points or (most > 1 and complete(matrix.mass)[0].mean() >= _NEARLY_ALL)
    return not is_enough or bool(matrix.statuses[DrawStatus.UNPARSEABLE] and in_doubt.any())


def failures_table(matrices: Iterable[RatingMatrix]) -> list[Table]:
    """The draws by status, or no table if every draw went well."""
    flawed = [one for one in matrices if one.valid_draws < one.draws or one.returned_swapped or one.invented]
    statuses = [DrawStatus.OK, *(status for status in _FAILURES if any(one.statuses[status] for one in flawed))]
    in_lists = any(one.in_lists for one in flawed)
    rows: list[Sequence[Cell]] = [
        [*one.scope, *(one.statuses[status] for status in statuses)] + [one.returned_swapped, one.invented] * in_lists
        for one in flawed
    ]
    columns = ["Model", "Dataset", "Prompt", *map(str.capitalize, statuses), *["Swapped", "Invented"] * in_lists]
    caption = "Draws by status, wherever some gave no rating. Nothing was clamped or filled in."
    if in_lists:
        caption += " A swapped pair came back with its words reversed, and counts; an invented item was never asked."
    return [Table("Draws that gave no rating", caption, columns, rows, folded=True)] if rows else []
