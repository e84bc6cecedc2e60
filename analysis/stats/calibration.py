"""Puts a model's ratings on the scale that people used: by the ends of the two scales, or by a fitted straight line."""

from dataclasses import dataclass

import numpy as np

from .bootstrap import Array, raw_bits
from .estimates import complete

Ends = tuple[float, float]
"""The lowest and the highest point of a scale."""

FEWEST_TO_FIT = 20
"""With fewer items that both people and the model rated, the line is mostly chance, and none is fitted."""
FOLDS = 10


def rescaled(ratings: Array, source: Ends, target: Ends) -> Array:
    """The ratings stretched so that the ends of their own scale fall on the ends of the other."""
    if source == target:
        return ratings
    return (target[0] + (ratings - source[0]) * (target[1] - target[0]) / (source[1] - source[0])).round(12)


@dataclass(frozen=True)
class Line:
    """Predicts the human score from a model's rating."""

    intercept: float
    slope: float

    def predict(self, ratings: Array, ends: Ends | None) -> Array:
        """A prediction beyond an end of the human scale is moved to that end."""
        predictions = (self.intercept + self.slope * ratings).round(12)
        return predictions.clip(*ends) if ends else predictions


def fit_line(ratings: Array, human: Array) -> Line | None:
    """The least-squares line, over the items that have both. None if they are too few, or the ratings are constant."""
    ratings, human = complete(ratings, human)
    return _least_squares(ratings, human) if len(ratings) >= FEWEST_TO_FIT and np.ptp(ratings) > 0 else None


def cross_validated(ratings: Array, human: Array, ends: Ends | None, seed: int) -> Array | None:
    """Each item's prediction from a line that was fitted without it. NaN where either value is missing.

    The items are dealt into ten groups at random, and each group is predicted from the other nine. The result is None
    where `fit_line` gives None.
    """
    if fit_line(ratings, human) is None:
        return None
    both = np.flatnonzero(np.isfinite(ratings) & np.isfinite(human))
    dealt = both[raw_bits(seed, "folds").random_raw(len(both)).argsort(kind="stable")]
    predictions = np.full(len(ratings), np.nan)
    for fold in range(FOLDS):
        held_out, rest = dealt[fold::FOLDS], np.delete(dealt, np.s_[fold::FOLDS])
        predictions[held_out] = _least_squares(ratings[rest], human[rest]).predict(ratings[held_out], ends)
    return predictions


def _least_squares(ratings: Array, human: Array) -> Line:
    centred = ratings - ratings.mean()
    slope = float(centred @ human / (centred @ centred)) if np.ptp(ratings) > 0 else 0.0
    return Line(float(human.mean() - slope * ratings.mean()), slope)
