"""Picks the single items that are worth a look. The report shows each with its prompt and its replies."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from ..findings import Case, Cases
from .matrices import RatingMatrix

_CASES = 24
_CASES_FOR_EACH_MATRIX = 5


class Pick(NamedTuple):
    """One item as one model rated it, and the line that introduces it."""

    matrix: RatingMatrix
    position: int
    summary: str


Explain = Callable[[Sequence[Pick]], list[Case]]
"""Finds the prompt and the replies for each pick."""


def furthest_from_people(matrices: Sequence[RatingMatrix], explain: Explain) -> list[Cases]:
    picks = []
    for matrix in matrices:
        if np.isnan(matrix.spearman.value):
            continue
        sample = matrix.sample
        rated = np.flatnonzero(np.isfinite(matrix.means + sample.human))
        model, people = (pl.Series(-values[rated]).rank().to_numpy() for values in (matrix.means, sample.human))
        most = min(_CASES_FOR_EACH_MATRIX, _CASES // len(matrices))
        for index in np.argsort(-np.abs(model - people), kind="stable")[:most]:
            position = int(rated[index])
            summary = (
                f"{sample.label(position)}: people {sample.human[position]:.3g} (rank {people[index]:,.0f} of "
                f"{len(rated):,}), model {matrix.means[position]:.3g} (rank {model[index]:,.0f}) · {matrix.title}"
            )
            picks.append(Pick(matrix, position, summary))
    caption = "The items whose rank by a model's ratings lies furthest from their rank by the human scores."
    return [Cases("Where models and people differ most", caption, explain(picks))] if picks else []


def not_rated(matrices: Sequence[RatingMatrix], explain: Explain) -> list[Cases]:
    """Items that got replies, but no rating from any of them."""
    failed = {matrix: np.flatnonzero(np.isnan(matrix.means) & matrix.replied) for matrix in matrices}
    failed = {matrix: positions for matrix, positions in failed.items() if len(positions)}
    if not failed:
        return []
    picks = [
        Pick(matrix, position, f"{matrix.sample.label(position)} · {matrix.title}")
        for matrix, positions in failed.items()
        for position in positions[: max(1, _CASES // len(failed))].tolist()
    ][:_CASES]
    caption = "Items for which a model replied, but never with a rating."
    if len(picks) < (total := sum(map(len, failed.values()))):
        caption += f" These are {len(picks)} of {total:,}: ratings.parquet has them all."
    folded = all(matrix.sample.fully_scored for matrix in failed)
    return [Cases("Items that a model could not rate", caption, explain(picks), folded=folded)]
