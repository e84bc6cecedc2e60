"""Picks the single items that are worth a look, and gathers what the report needs to show any item."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..blocks import Case, Cases
from ..cells import scale_text
from ..experiment_results import ItemRatings, ItemRemark, Rated, SentPrompt, on_missing_draws
from ..findings import NO_SCOPE
from ..learning.learner import COVERAGE
from ..stats.correlations import mean_ranks
from .matrices import RatingMatrix, Sample, by_sample

_CASES_FOR_EACH_MATRIX = 5
_FEWEST_CASES = 12


class Pick(NamedTuple):
    """One item as one model rated it, and the line that introduces it."""

    matrix: RatingMatrix
    position: int
    summary: str


Explain = Callable[[Sequence[Pick]], list[Case]]
"""Finds the prompt and the replies for each pick."""


def rating_scale(matrix: RatingMatrix) -> str:
    """The scale of a model's ratings in a few words, such as "1 to 5"."""
    if matrix.method != "scale":
        return f"{matrix.method} score"
    return scale_text(matrix.scale) if matrix.prompt or matrix.recorded or matrix.learned else "cosine, −1 to 1"


def furthest_from_people(matrices: Sequence[RatingMatrix], explain: Explain) -> list[Cases]:
    """A few for every model, dataset and prompt, with the largest gaps first."""
    gaps: dict[Pick, float] = {}
    for matrix in matrices:
        if np.isnan(matrix.spearman.value):
            continue
        sample, whose = matrix.sample, matrix.sample.scored_by or "people"
        rated = sample.once_each(np.isfinite(matrix.means + sample.human))
        model, people = (mean_ranks(-values[rated]) for values in (matrix.means, sample.human))
        for index in np.argsort(-np.abs(model - people), kind="stable")[: _cases_for_each(len(matrices))]:
            position = int(rated[index])
            summary = (
                f"{sample.label(position)}: {whose} {sample.human[position]:.3g} ({scale_text(sample.scale)}; rank "
                f"{people[index]:,.0f} of {len(rated):,}), model {_mean_of(matrix, position)} "
                f"({rating_scale(matrix)}; rank {model[index]:,.0f}) · {matrix.title}"
            )
            gaps[Pick(matrix, position, summary)] = float(abs(model[index] - people[index])) / len(rated)
    picks = sorted(gaps, key=lambda pick: -gaps[pick])
    caption = (
        f"For each model, dataset and prompt, up to {_cases_for_each(len(matrices))} items whose rank by the model's "
        "mean ratings lies furthest from their rank by the human scores. Each value is followed by its scale."
    )
    return [Cases("Where models and people differ most", caption, _explained(picks, explain))] if picks else []


def _mean_of(matrix: RatingMatrix, position: int) -> str:
    draws, asked = np.isfinite(matrix.ratings[position]).sum(), matrix.repetitions
    return f"{matrix.means[position]:.3g}" + f" from only {draws:,} of {asked:,} draws" * bool(draws < asked)


def not_rated(matrices: Sequence[RatingMatrix], explain: Explain) -> list[Cases]:
    """Items that got replies, but no rating from any of them."""
    failed = {matrix: matrix.sample.once_each(np.isnan(matrix.means) & matrix.replied) for matrix in matrices}
    failed = {matrix: positions for matrix, positions in failed.items() if len(positions)}
    if not failed:
        return []
    picks = [
        Pick(matrix, position, f"{matrix.sample.label(position)} · {matrix.title}")
        for matrix, positions in failed.items()
        for position in positions[: _cases_for_each(len(failed))].tolist()
    ]
    caption = "Items for which a model replied, but never with a rating."
    if len(picks) < (total := sum(map(len, failed.values()))):
        caption += f" These are {len(picks):,} of {total:,}: ratings.parquet has them all."
    folded = all(matrix.sample.fully_scored for matrix in failed)
    return [Cases("Items that a model could not rate", caption, _explained(picks, explain), folded=folded)]


def _cases_for_each(matrices: int) -> int:
    return max(_CASES_FOR_EACH_MATRIX, _FEWEST_CASES // max(1, matrices))


def _explained(picks: Sequence[Pick], explain: Explain) -> list[Case]:
    return [replace(case, scope=pick.matrix.scope) for pick, case in zip(picks, explain(picks), strict=True)]


def sent_prompts(matrices: Sequence[RatingMatrix], explain: Explain) -> list[SentPrompt]:
    """Each wording of each prompt, as it was sent for the first item of a dataset."""
    first: dict[tuple[object, ...], RatingMatrix] = {}
    for one in matrices:
        if one.prompt and not one.members:
            wording = one.prompt, one.prompt_language, one.asked, one.sample.quality
            first.setdefault((*wording, one.sample.language, one.sample.item_type), one)
    picks = [Pick(matrix, 0, f"{matrix.sample.label(0)} on {matrix.sample.name}") for matrix in first.values()]
    cases = explain(picks) if picks else []
    return [SentPrompt(pick.matrix.prompt, pick.summary, case.prompt) for pick, case in zip(picks, cases, strict=True)]


def item_ratings(matrices: Sequence[RatingMatrix]) -> list[ItemRatings]:
    """Every item's mean ratings, for the report's word search."""
    lists = []
    for sample, group in by_sample(matrices).items():
        raters = {NO_SCOPE: Rated(sample.human, scale_text(sample.scale))} if sample.has_scores else {}
        raters |= {one.scope: Rated(one.means, rating_scale(one), list(_remarks(one))) for one in group}
        lists.append(ItemRatings(sample.name, _Labels(sample), raters, sample.scored_by, sample.quality))
    return lists


def _remarks(matrix: RatingMatrix) -> Iterator[ItemRemark]:
    """How far each item's rating can be trusted."""
    if learned := matrix.learned:
        yield ItemRemark(f"{COVERAGE:.0%} interval {{}} to {{}}", [learned.low.round(2), learned.high.round(2)])
        yield ItemRemark("unlike the rated items", [np.where(learned.unlike, 1, np.nan)], warning=True)
    if matrix.choices:
        yield ItemRemark(
            "standard error {}", [np.where(np.isnan(matrix.means), np.nan, matrix.choices.errors.round(2))]
        )
    if matrix.valid_draws < matrix.draws:
        yield from on_missing_draws(matrix.ratings)
    if matrix.lacks_replies and (matrix.members or matrix.choices):
        yield ItemRemark("‡ partial", [matrix.means], warning=True)
    elif matrix.lacks_replies:
        yield ItemRemark("no reply yet", [np.where(matrix.replied, np.nan, 1)], warning=True)


@dataclass(frozen=True)
class _Labels:
    """Makes the items' labels only as they are read, since all at once can take more memory than the ratings."""

    sample: Sample

    def __iter__(self) -> Iterator[str]:
        return map(self.sample.item_type.label, self.sample.rows())
