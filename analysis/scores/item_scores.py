"""Sums up one model's ratings of each item: their mean, their spread and their number."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from ..rating.human_scale import calibrated
from ..rating.matrices import RatingMatrix


@dataclass(frozen=True)
class ItemScores:
    """The scores that one experiment got from one model, for one dataset under one prompt."""

    experiment: str
    matrix: RatingMatrix

    @property
    def labels(self) -> dict[str, str]:
        return {"experiment": self.experiment, **self.matrix.scope._asdict()}

    def numbers(self) -> pl.DataFrame:
        """The columns mean, sd, n, human and calibrated, with a row for each item that was asked about.

        They are worked out on each call, so that a long list needs memory for only one model at a time.
        """
        ratings, means = self.matrix.ratings, self.matrix.means
        counts = np.isfinite(ratings).sum(axis=1)
        squares = np.nansum((ratings - means[:, None]) ** 2, axis=1)
        predicted = calibrated(self.matrix)
        columns = {
            "mean": means,
            "sd": np.sqrt(squares / np.where(counts > 1, counts - 1, np.nan)).round(6),
            "n": counts,
            "human": self.matrix.sample.human,
            "calibrated": np.full(len(means), np.nan) if predicted is None else predicted.round(6),
        }
        return pl.DataFrame(columns).fill_nan(None)
