"""The mean of several correlations, or of several differences between them, with its interval and its test.

Each one's standard error comes from resampling its own items. Two that rest on the same items err together, as under
two prompts, or on MC30 and on RG65, which contains it. To count those as independent evidence would make the interval
too narrow. So each error is shared out among the items, and an item's shares are added up before they are squared.
Items that share a word are allowed for in the same step.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import isfinite, sqrt
from statistics import fmean
from typing import Unpack

import numpy as np
from numpy.typing import NDArray

from ..findings import Metric
from .bootstrap import Array, Summary, t_for_95_percent, two_sided_p
from .correlations import mean_ranks
from .estimates import Labels, noted, rounded, undefined_metric, with_p_value
from .shared_words import SharedWords


@dataclass(frozen=True, eq=False)
class PooledRows:
    """Says which item each of some rows is, among the items of all the terms."""

    items: NDArray[np.integer]
    """A number for each row, which is the same for the same item in every term."""
    words: SharedWords
    """Those of all the terms' items, by these numbers."""

    def standard_error(self, shares: Array) -> float:
        """What the rows' signed shares of an error add up to."""
        present, words = self._present
        return words.variance(np.bincount(self.items, shares)[present].astype(np.float64)) ** 0.5

    @cached_property
    def _present(self) -> tuple[NDArray[np.intp], SharedWords]:
        present = np.flatnonzero(np.bincount(self.items))
        return present, self.words if len(present) == len(self.words) else self.words[present]


@dataclass(frozen=True)
class Term:
    """One of the estimates that go into a mean."""

    estimate: Summary
    rows: PooledRows
    error_shares: Array | None
    """For each row, its signed share of the standard error. None if that is unknown."""

    @classmethod
    def of(cls, found: Summary, rows: PooledRows, influence: Array) -> "Term":
        """`influence` says how far, and which way, each row moves the estimate, in any unit."""
        shares = None
        if (error := found.standard_error()) is not None:
            size = rows.standard_error(influence) if found.has_shared_words else float(np.linalg.norm(influence))
            shares = (influence * (error / max(size, 1e-300))).astype(np.float32)
        return cls(found, rows, shares)

    def __neg__(self) -> "Term":
        shares = None if self.error_shares is None else -self.error_shares
        return replace(self, estimate=-self.estimate, error_shares=shares)


def spearman_influences(several: Iterable[Array], y: Array) -> list[Array]:
    """For each variable, how far each item moves its Spearman correlation with y, taking the ranks as given."""
    v = _standard_ranks(y)
    return [u * v - (u @ v) * (u * u + v * v) / 2 for u in map(_standard_ranks, several)]


def _standard_ranks(values: Array) -> Array:
    centred = mean_ranks(values) - (len(values) + 1) / 2
    return centred / max(sqrt(centred @ centred), 1e-300)


def pooled_mean(
    metric: str, terms: Sequence[Term], *, limit: float, test: bool = False, **labels: Unpack[Labels]
) -> Metric:
    """The plain mean of the terms that are defined. It lies within ±`limit`, and its `n` counts the terms.

    A single term keeps its own interval, so that no number has two.
    """
    defined = [term for term in terms if isfinite(term.estimate.value)]
    if not defined:
        return undefined_metric(metric, "none of the correlations is defined", n=0, **labels)
    value = fmean(term.estimate.value for term in defined)
    row = Metric(metric=metric, value=rounded(value), n=len(defined), **labels)
    if len(defined) < len(terms):
        row = noted(row, f"leaves out {len(terms) - len(defined)} of {len(terms)} correlations, which are undefined")
    shares = [term.error_shares for term in defined if term.error_shares is not None]
    if len(shares) < len(defined):
        return noted(row, "too few items, or too little variation, for an interval")
    rows = PooledRows(np.concatenate([term.rows.items for term in defined]), defined[0].rows.words)
    error = rows.standard_error(np.concatenate(shares)) / len(defined)
    freedom = min(term.estimate.widening.freedom for term in defined)
    margin = error * t_for_95_percent(freedom)
    own = defined[0].estimate.interval((-limit, limit)) if len(defined) == 1 else None
    low, high = own or (max(value - margin, -limit), min(value + margin, limit))
    row = replace(row, ci_low=rounded(low), ci_high=rounded(high))
    return with_p_value(row, two_sided_p(value, error, freedom)) if test else row
