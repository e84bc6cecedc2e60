"""The ratings of an ensemble, which is the mean of several models."""

from collections.abc import Sequence

import numpy as np

from ..stats.bootstrap import Array
from ..stats.calibration import Ends, rescaled
from .matrices import item_means


def ensemble_ratings(members: Sequence[tuple[Array, Ends | None]], scale: Ends | None) -> Array:
    """Each member comes as its ratings, with a row for each item and a column for each repetition, and their scale.

    Each repetition of the ensemble is the mean of that repetition of every member, on the given scale. Where a member
    lacks a repetition, its mean for the item stands in, so that every member counts equally. An item that some member
    never rated stays NaN: the mean of the rest would be that of another ensemble, with another bias.
    """
    repetitions = max(ratings.shape[1] for ratings, _ in members)
    total = np.zeros((len(members[0][0]), repetitions))
    for ratings, own_scale in members:
        means = item_means(ratings)[:, None]
        filled = np.where(np.isnan(ratings), means, ratings) if ratings.shape[1] == repetitions else means
        total += rescaled(filled, own_scale, scale) if own_scale and scale else filled
    return total / len(members)
