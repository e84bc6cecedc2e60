"""The mean of several correlations, or of several differences between them, with its interval and its test.

Each one's standard error comes from resampling its own items. Two that rest on the same items err together, as under
two prompts, or on MC30 and on RG65, which contains it. To count those as independent evidence would make the interval
too narrow. So each error is shared out among the items, and an item's shares are added up before they are squared.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Unpack

import numpy as np
from numpy.typing import NDArray

from ..findings import Metric
from .bootstrap import Array, Estimate, two_sided_p
from .estimates import Labels, noted, rounded, undefined_metric, with_p_value


@dataclass(frozen=True)
class Term:
    """One of the estimates that go into a mean."""

    value: float
    n: int
    items: NDArray[np.integer]
    """A number for each item, which is the same for the same item in every term."""
    error_shares: Array | None
    """For each item, its signed share of the standard error: their squares add up to its square. None if unknown."""

    @classmethod
    def of(cls, found: Estimate, items: NDArray[np.integer], influence: Array) -> "Term":
        """`influence` says how far, and which way, each item moves the estimate, in any unit."""
        if (error := found.standard_error()) is None:
            return cls(found.value, found.n, items, None)
        shares = influence * (error / max(float(np.linalg.norm(influence)), 1e-300))
        return cls(found.value, found.n, items, shares.astype(np.float32))

    def __neg__(self) -> "Term":
        return Term(-self.value, self.n, self.items, None if self.error_shares is None else -self.error_shares)


def spearman_influence(x: Array, y: Array) -> Array:
    """How far each item moves Spearman's correlation, taking the ranks as given. Zero where x or y is NaN."""
    present = ~(np.isnan(x) | np.isnan(y))
    u, v = _standard_ranks(x[present]), _standard_ranks(y[present])
    influence = np.zeros(len(x))
    influence[present] = u * v - (u @ v) * (u * u + v * v) / 2
    return influence


def _standard_ranks(values: Array) -> Array:
    _, group, counts = np.unique(values, return_inverse=True, return_counts=True)
    centred = (counts.cumsum() - (counts + len(values)) / 2)[group]
    return centred / max(float(np.linalg.norm(centred)), 1e-300)


def pooled_mean(
    metric: str, terms: Sequence[Term], *, limit: float, test: bool = False, **labels: Unpack[Labels]
) -> Metric:
    """The plain mean of the terms that are defined. It lies within ±`limit`, and its `n` counts the terms."""
    from scipy.special import stdtrit

    defined = [term for term in terms if np.isfinite(term.value)]
    if not defined:
        return undefined_metric(metric, "none of the correlations is defined", n=0, **labels)
    value = fmean(term.value for term in defined)
    row = Metric(metric=metric, value=rounded(value), n=len(defined), **labels)
    if len(defined) < len(terms):
        row = noted(row, f"leaves out {len(terms) - len(defined)} of {len(terms)} correlations, which are undefined")
    shares = [term.error_shares for term in defined if term.error_shares is not None]
    if len(shares) < len(defined):
        return noted(row, "too few items, or too little variation, for an interval")
    by_item = np.bincount(np.concatenate([term.items for term in defined]), np.concatenate(shares))
    error, fewest = float(np.linalg.norm(by_item)) / len(defined), min(term.n for term in defined)
    margin = error * float(stdtrit(fewest - 1, 0.975))
    row = replace(row, ci_low=rounded(max(value - margin, -limit)), ci_high=rounded(min(value + margin, limit)))
    return with_p_value(row, two_sided_p(value, error, fewest)) if test else row
