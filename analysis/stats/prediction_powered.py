"""Estimates the mean score that people would give a whole list, when they rated only some of it and a model rated all.

This is prediction-powered inference (Angelopoulos et al., 2023, arXiv 2301.09633), with the tuning of arXiv 2311.01453.
The items that people rated must be a random sample of the list.
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from .bootstrap import Array

_STANDARD_ERRORS_FOR_95_PERCENT = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class MeanEstimate:
    """An estimate of the mean human score."""

    value: float
    standard_error: float
    weight: float
    """How far the model's ratings were relied on, from 0 (not at all) to 1. The papers call it λ."""

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval. It is a large-sample one, and too narrow where people rated few items."""
        margin = _STANDARD_ERRORS_FOR_95_PERCENT * self.standard_error
        return self.value - margin, self.value + margin

    def small_sample_interval(self, rated: int) -> tuple[float, float]:
        """The 95% interval by Student's t, allowing for the mean and any weight having come from the same few items."""
        from scipy.special import stdtrit

        freedom = rated - (2 if self.weight else 1)
        margin = float(stdtrit(freedom, 0.975)) * (rated / freedom) ** 0.5 * self.standard_error
        return self.value - margin, self.value + margin


def human_only_mean(human: Array) -> MeanEstimate:
    """The estimate from the human scores alone."""
    return MeanEstimate(float(human.mean()), float(np.sqrt(human.var() / len(human))), weight=0)


def corrected_mean(human: Array, of_rated: Array, of_unrated: Array, weight: float | None = None) -> MeanEstimate:
    """The model's mean, corrected by the error that it makes on the items that people rated.

    `of_rated` holds the model's ratings of those items, in the order of `human`, and `of_unrated` its ratings of the
    others. Unless a weight is given, the one that makes the interval narrowest is used.
    """
    if weight is None:
        weight = _best_weight(human, of_rated, of_unrated)
    errors = human - weight * of_rated
    variance = weight**2 * of_unrated.var() / len(of_unrated) + errors.var() / len(errors)
    return MeanEstimate(float(weight * of_unrated.mean() + errors.mean()), float(np.sqrt(variance)), weight)


def _best_weight(human: Array, of_rated: Array, of_unrated: Array) -> float:
    ratings = np.concatenate([of_rated, of_unrated])
    if np.ptp(ratings) == 0:
        return 0
    covariance = np.mean((human - human.mean()) * (of_rated - of_rated.mean()))
    return float(np.clip(covariance / ((1 + len(of_rated) / len(of_unrated)) * ratings.var(ddof=1)), 0, 1))
