"""An ensemble rates an item by the mean of its members' ratings, and so asks nothing itself."""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np
import polars as pl
from pydantic import Field

from ...analysis.rating.matrices import RatingMatrix
from ...analysis.stats.bootstrap import Array
from ...common.errors import InputError
from ...common.settings import Settings
from ...common.status import DrawStatus
from ..base import Ensemble, Rater


class EnsembleSettings(Settings):
    """A `[models.NAME]` table with provider = "ensemble"."""

    provider: Literal["ensemble"]
    members: list[str] = Field(min_length=1)
    """The names of two or more of the sweep's other models."""


def ensemble_of(label: str, members: Sequence[Rater]) -> Ensemble:
    """Raises InputError unless the members' ratings can be averaged."""
    labels = [member.label for member in members]
    if twice := [name for name in labels if labels.count(name) > 1]:
        raise InputError(f"{twice[0]!r} is listed twice.", "Name each member once.")
    if len(members) < 2:
        raise InputError("an ensemble needs at least two members.", "Name another model.")
    for member in members:
        if member.answer == "embedding":
            cause = f"{member.label} gives cosines, which are on no rating scale and cannot be averaged with ratings."
            raise InputError(cause, "Leave it out.")
    unscaled = [member.label for member in members if member.recorded and member.recorded.scale is None]
    if 0 < len(unscaled) < len(members):
        cause = f"{unscaled[0]} has no `scale`, so its ratings cannot be put on that of the other members."
        raise InputError(cause, f"Add one, such as scale = [0, 10], to [models.{unscaled[0]}].")
    return Ensemble(label, tuple(labels))


def ensemble_matrices(
    ensemble: Ensemble, matrices: Sequence[RatingMatrix]
) -> Iterator[tuple[RatingMatrix, list[RatingMatrix]]]:
    """For each prompt of one sample, the ensemble's empty matrix and those of its members."""
    own = [matrix for label in ensemble.members for matrix in matrices if matrix.model == label]
    for prompt in dict.fromkeys(matrix.prompt for matrix in own if matrix.prompt) or [""]:
        members = [matrix for matrix in own if matrix.prompt in (prompt, "")]
        leader = next(matrix for matrix in members if matrix.prompt == prompt)
        matrix = RatingMatrix(
            ensemble.label,
            leader.sample,
            prompt,
            max(member.repetitions for member in members),
            leader.scale,
            prompt_language=leader.prompt_language,
            asked=leader.asked,
            model_written=leader.model_written,
            orders=min((member.orders for member in members), key=len),
            recorded=leader.recorded,
            members=ensemble.members,
        )
        yield matrix, members


def as_draws(ratings: Array, failures: pl.DataFrame) -> pl.DataFrame:
    """An ensemble's ratings with a row for each `position` and `repetition`, with its `rating` and `status`.

    `failures` has the `position` and `status` of the members' draws that gave no rating. An item that the ensemble
    lacks gets the first status that is listed for it.
    """
    positions, repetitions = np.indices(ratings.shape, dtype=np.int32).reshape(2, -1)
    draws = pl.DataFrame({"position": positions, "repetition": repetitions, "rating": ratings.ravel()}).fill_nan(None)
    first = failures.select(pl.col("position").cast(pl.Int32), "status").unique("position", keep="first")
    status = pl.when(pl.col("rating").is_null()).then("status").otherwise(pl.lit(DrawStatus.OK.value))
    return draws.join(first, "position", "left", maintain_order="left").with_columns(status=status)
