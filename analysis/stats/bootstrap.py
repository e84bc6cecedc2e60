"""A seeded bootstrap as a matrix of weights, and statistics that take every resample at once.

A statistic is given `weights`, with a row for each item and a column for each resample, and one array for each
variable. It returns a value for each resample, NaN where it is undefined.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ...common.hashing import digest

Array = NDArray[np.floating]
Statistic = Callable[..., Array]

RESAMPLES = 1000
MAX_RESAMPLED = 4000
"""Above this many items, a seeded subset is resampled and its spread is rescaled to the full size."""
MIN_RESAMPLED = 5
MIN_CORRELATED = 3
_BLOCK = 250


@dataclass(frozen=True)
class Estimate:
    value: float
    """NaN where it is undefined."""
    resampled: Array
    """One for each resample. Estimates of the same size and seed share their resamples, so they can be subtracted."""
    n: int

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value - other.value, self.resampled - other.resampled, self.n)

    def interval(self) -> tuple[float, float] | None:
        """The 95% percentile interval, expanded for small samples, where the plain one is too narrow."""
        from scipy.special import ndtr, stdtrit

        if (defined := self._defined()) is None:
            return None
        tail = ndtr(np.sqrt(self.n / (self.n - 1)) * stdtrit(self.n - 1, 0.025))
        low, high = np.quantile(defined, [tail, 1 - tail], method="weibull")
        return float(low), float(high)

    def p_value(self) -> float | None:
        """Two-sided, against zero, from the bootstrap's standard error and Student's t."""
        from scipy.special import stdtr

        if (defined := self._defined()) is None:
            return None
        if (error := defined.std(ddof=1)) < 1e-9:
            return 1.0 if abs(self.value) < 1e-9 else None
        return float(2 * stdtr(self.n - 1, -abs(self.value) / error))

    def _defined(self) -> Array | None:
        defined = self.resampled[np.isfinite(self.resampled)]
        return defined if len(defined) >= RESAMPLES / 2 and np.isfinite(self.value) else None


def bootstrap(statistic: Statistic, columns: Sequence[Array], seed: int) -> Estimate:
    """The columns hold one row for each item, in an order that does not depend on when replies came."""
    n = len(columns[0])
    with np.errstate(invalid="ignore", divide="ignore"):
        value = float(statistic(np.ones((n, 1)), *columns)[0]) if n else np.nan
        if n < MIN_RESAMPLED or np.isnan(value):
            return Estimate(value, np.full(RESAMPLES, np.nan), n)
        if n <= MAX_RESAMPLED:
            return Estimate(value, _each_resample(statistic, columns, seed), n)
        kept = np.sort(np.argsort(raw_bits(seed, "subset").random_raw(n), kind="stable")[:MAX_RESAMPLED])
        subset = [column[kept] for column in columns]
        spread = _each_resample(statistic, subset, seed) - statistic(np.ones((MAX_RESAMPLED, 1)), *subset)
        return Estimate(value, value + spread * np.sqrt(MAX_RESAMPLED / n), n)


def _each_resample(statistic: Statistic, columns: Sequence[Array], seed: int) -> Array:
    return np.concatenate([statistic(block, *columns) for block in _weights(len(columns[0]), seed)])


def raw_bits(seed: int, purpose: str) -> np.random.PCG64:
    """numpy promises that raw bits never change, but not what its generators make of them."""
    return np.random.PCG64(int.from_bytes(digest(seed, "bootstrap", purpose)))


@lru_cache(4)
def _weights(n: int, seed: int) -> list[Array]:
    """How often each resample holds each item, in blocks of resamples that keep temporary arrays small."""
    bits, blocks = raw_bits(seed, "resamples"), []
    for _ in range(RESAMPLES // _BLOCK):
        picks = ((bits.random_raw((n, _BLOCK)) >> np.uint64(32)) * np.uint64(n) >> np.uint64(32)).astype(np.int64)
        counts = np.bincount((picks * _BLOCK + np.arange(_BLOCK)).ravel(), minlength=n * _BLOCK)
        blocks.append(counts.reshape(n, _BLOCK).astype(np.float32))
    return blocks


def mean_of_defined(values: Array) -> Array:
    """Down each column, leaving out NaN."""
    defined = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return values.sum(axis=0, where=defined) / defined.sum(axis=0)


def average(estimates: Sequence[Estimate]) -> Estimate:
    """The mean of those that are defined. Its `n` is that of the smallest."""
    defined = [each for each in estimates if np.isfinite(each.value)]
    if not defined:
        return Estimate(np.nan, np.full(RESAMPLES, np.nan), 0)
    value = float(np.mean([each.value for each in defined]))
    return Estimate(value, np.mean([each.resampled for each in defined], axis=0), min(each.n for each in defined))


def mean(weights: Array, values: Array) -> Array:
    return values @ weights / weights.sum(axis=0)


def ratio(weights: Array, numerators: Array, denominators: Array) -> Array:
    return (numerators @ weights) / (denominators @ weights)


def pearson(weights: Array, x: Array, y: Array) -> Array:
    return pearson_by_column(weights, x[:, None], y[:, None])[0]


def pearson_by_column(weights: Array, x: Array, y: Array) -> Array:
    """A row of correlations for each column of x and y, over the items where neither is NaN."""
    present = ~(np.isnan(x) | np.isnan(y))
    x, y = _standardised(x, present), _standardised(y, present)
    weights = weights.astype(np.float64, copy=False)
    count = present.T @ weights
    mean_x, mean_y, xx, yy, xy = (column.T @ weights / count for column in (x, y, x * x, y * y, x * y))
    found = _correlation(xy - mean_x * mean_y, xx - mean_x**2, yy - mean_y**2)
    return np.where(present.sum(axis=0)[:, None] >= MIN_CORRELATED, found, np.nan)


def spearman(weights: Array, x: Array, y: Array) -> Array:
    rank_x, rank_y = _centred_ranks(weights, x), _centred_ranks(weights, y)
    weighted_x = weights * rank_x
    products = ((weighted_x, rank_y), (weighted_x, rank_x), (weights * rank_y, rank_y))
    return _correlation(*(np.einsum("ij,ij->j", a, b, dtype=np.float64) for a, b in products))


def kendall(weights: Array, x: Array, y: Array) -> Array:
    """Tau-b. With A the matrix of concordance signs, concordant less discordant pairs are w'Aw / 2."""
    if len(x) > MAX_RESAMPLED:
        from scipy.stats import kendalltau

        return np.array([kendalltau(x, y)[0]], dtype=np.float64)
    rank_x, rank_y = (np.unique(values, return_inverse=True)[1].astype(np.int16) for values in (x, y))
    excess = np.zeros(weights.shape[1])
    for start in range(0, len(x), _BLOCK):
        rows, later = slice(start, start + _BLOCK), slice(start, None)
        signs = np.sign(rank_x[rows, None] - rank_x[later]) * np.sign(rank_y[rows, None] - rank_y[later])
        above_diagonal = np.triu(signs).astype(weights.dtype)
        excess += np.einsum("ij,ij->j", weights[rows], above_diagonal @ weights[later], dtype=np.float64)
    total = weights.sum(axis=0, dtype=np.float64)
    untied_x, untied_y = (
        (total**2 - np.square(_ties(weights, values)[0], dtype=np.float64).sum(axis=0)) / 2 for values in (x, y)
    )
    return _correlation(excess, untied_x, untied_y)


def _correlation(covariance: Array, variance_x: Array, variance_y: Array) -> Array:
    varies = (variance_x > 1e-12) & (variance_y > 1e-12)
    return np.where(varies, np.clip(covariance / np.sqrt(variance_x * variance_y), -1, 1), np.nan)


def _standardised(values: Array, present: NDArray[np.bool_]) -> Array:
    """Centred and at most 1 in size, so that the unit does not decide what counts as constant. 0 where absent."""
    values = np.where(present, values, 0.0)
    values = np.where(present, values - values.sum(axis=0) / present.sum(axis=0), 0.0)
    return values / np.maximum(np.abs(values).max(axis=0), 1e-300)


def _ties(weights: Array, values: Array) -> tuple[Array, NDArray[np.intp]]:
    """The weight of each distinct value in rising order, and which of them each item has."""
    from scipy.sparse import csr_array

    _, groups = np.unique(values, return_inverse=True)
    items = np.arange(len(values))
    return csr_array((np.ones(len(values), weights.dtype), (groups, items))) @ weights, groups


def _centred_ranks(weights: Array, values: Array) -> Array:
    tied, groups = _ties(weights, values)
    at_or_below = tied.cumsum(axis=0)
    return (at_or_below - (tied + at_or_below[-1]) / 2)[groups]
