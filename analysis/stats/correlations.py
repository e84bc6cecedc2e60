"""The formulas of the correlations. Each is a statistic for `bootstrap.py`: it gives a value for every resample."""

from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from .bootstrap import MAX_RESAMPLED, MIN_CORRELATED, SHORT_LIST, Array

_ROWS_AT_ONCE = 250
_CELLS_AT_ONCE = 100_000
_LONG_ROW = 250


def pearson(weights: Array, x: Array, y: Array) -> Array:
    return pearson_by_column(weights, x[:, None], y[:, None])[0]


def pearson_by_column(weights: Array, x: Array, y: Array) -> Array:
    """A row of correlations for each column of x and y, over the items where neither is NaN."""
    present = ~(np.isnan(x) | np.isnan(y))
    x, y = _standardised(x, present), _standardised(y, present)
    weights = weights.astype(np.float64, copy=False)
    count = present.T @ weights
    mean_x, mean_y = (column.T @ weights / count for column in (x, y))
    xx, yy, xy = ((first * second).T @ weights / count for first, second in ((x, x), (y, y), (x, y)))
    found = _correlation(xy - mean_x * mean_y, xx - mean_x**2, yy - mean_y**2)
    return np.where(present.sum(axis=0)[:, None] >= MIN_CORRELATED, found, np.nan)


def pearson_of_each(weights: Array, x: Array, y: Array) -> Array:
    """A row of correlations with y for each column of x, which may be very many."""
    width = max(1, _CELLS_AT_ONCE // len(x))
    parts = (x[:, start : start + width] for start in range(0, x.shape[1], width))
    return np.concatenate([pearson_by_column(weights, part, y[:, None]) for part in parts])


def spearman(weights: Array, x: Array, y: Array) -> Array:
    return spearman_by_column(weights, x[:, None], y)[0]


def spearman_by_column(weights: Array, x: Array, y: Array) -> Array:
    """A row of correlations with y for each column of x, over the items where neither is NaN."""
    present = ~(np.isnan(x) | np.isnan(y)[:, None])
    same_items: dict[bytes, list[int]] = {}
    for column in np.flatnonzero(present.sum(axis=0) >= MIN_CORRELATED):
        same_items.setdefault(present[:, column].tobytes(), []).append(int(column))
    found = np.full((x.shape[1], weights.shape[1]), np.nan)
    for columns in same_items.values():
        rows = present[:, columns[0]]
        ranks_y = _ranks(y[rows], weights if rows.all() else weights[rows])
        for column in columns:
            ranks_x = _ranks(x[rows, column], ranks_y.weights)
            covariance = ranks_x.dots(ranks_x.centred, ranks_x.ties.sums(ranks_y.weighted))
            found[column] = _correlation(covariance, ranks_x.variance, ranks_y.variance)
    return found


def partial_spearman(weights: Array, x: Array, y: Array, others: Array) -> Array:
    """The correlation of the ranks of x and y, once each is rid of its linear fit on the ranks of the other columns."""
    ranks = np.array([_ranks(one, weights).by_item() for one in (x, y, *others.T)])
    ranks = ranks.transpose(2, 0, 1).astype(np.float64, order="C")
    products = (ranks * weights.T[:, None, :]) @ ranks.transpose(0, 2, 1)
    products /= np.maximum(products.max(axis=(1, 2), keepdims=True), 1)
    across, among_others = products[:, :2, 2:], np.linalg.pinv(products[:, 2:, 2:], rtol=1e-12, hermitian=True)
    left = products[:, :2, :2] - across @ among_others @ across.transpose(0, 2, 1)
    return _correlation(left[:, 0, 1], left[:, 0, 0], left[:, 1, 1])


def kendall(weights: Array, x: Array, y: Array) -> Array:
    """Kendall's tau-b. If A holds +1 for two items in the same order and -1 if not, its numerator is w'Aw / 2."""
    if len(x) > MAX_RESAMPLED:
        from scipy.stats import kendalltau

        return np.array([kendalltau(x, y)[0]], dtype=np.float64)
    ranks_y = _ranks(y, weights)
    weights = ranks_y.weights
    ranks_x, excess = _ranks(x, weights), np.zeros(weights.shape[1])
    order_x, order_y = (each.ties.group_of_item.astype(np.int16) for each in (ranks_x, ranks_y))
    for start in range(0, len(x), _ROWS_AT_ONCE):
        rows, later = slice(start, start + _ROWS_AT_ONCE), slice(start, None)
        signs = np.sign(order_x[rows, None] - order_x[later]) * np.sign(order_y[rows, None] - order_y[later])
        above_diagonal = np.triu(signs).astype(weights.dtype)
        excess += ranks_x.dots(weights[rows], above_diagonal @ weights[later])
    return _correlation(excess, ranks_x.untied_pairs, ranks_y.untied_pairs)


def mean_ranks(values: Array) -> Array:
    """From 1, where ties share their mean rank. Polars and scipy take several times the memory for this."""
    distinct, counts = np.unique(values, return_counts=True)
    return (counts.cumsum() - (counts - 1) / 2)[np.searchsorted(distinct, values)]


def _correlation(covariance: Array, variance_x: Array, variance_y: Array) -> Array:
    varies = (variance_x > 1e-12) & (variance_y > 1e-12)
    return np.where(varies, np.clip(covariance / np.sqrt(variance_x * variance_y), -1, 1), np.nan)


def _standardised(values: Array, present: NDArray[np.bool_]) -> Array:
    """Centred and at most 1 in size, so that the unit does not decide what counts as constant. 0 where absent."""
    values = np.where(present, values, 0.0)
    np.subtract(values, values.sum(axis=0) / present.sum(axis=0), out=values, where=present)
    values /= np.maximum(np.abs(values).max(axis=0), 1e-300)
    return values


def _running_sums(rows: Array) -> Array:
    """Down each column. For long rows, `cumsum` takes several times as long as adding one row to the next."""
    if rows.shape[1] < _LONG_ROW:
        return rows.cumsum(axis=0)
    sums = rows.copy()
    for above, row in pairwise(sums):
        row += above
    return sums


class _Ties:
    """The items grouped by equal values, in rising order. Ranks are worked out once a group, not once an item."""

    def __init__(self, values: Array) -> None:
        from scipy.sparse import csc_array

        distinct = np.unique(values)
        self.group_of_item = np.searchsorted(distinct, values).astype(np.int32)
        members = np.ones(len(values), np.float32), self.group_of_item, np.arange(len(values) + 1, dtype=np.int32)
        self._members = csc_array(members, shape=(len(distinct), len(values)))

    def sums(self, by_item: Array) -> Array:
        """Adds up the rows of each group."""
        return self._members @ by_item


class _Ranks:
    """How one variable's values rank in each resample. The arrays have a row for each group of equal values."""

    def __init__(self, ties: _Ties, weights: Array) -> None:
        self.ties, self._is_short = ties, len(weights) <= SHORT_LIST
        self.weights = _in_single_precision(_Same(weights)) if self._is_short else weights
        self._sizes = ties.sums(self.weights)

    @cached_property
    def centred(self) -> Array:
        """Each group's rank less the mean rank."""
        ranks = _running_sums(self._sizes)
        ranks -= ranks[-1] / 2
        ranks -= self._sizes * 0.5
        return ranks

    def by_item(self) -> Array:
        return self.centred.take(self.ties.group_of_item, axis=0)

    @cached_property
    def weighted(self) -> Array:
        """Each item's rank, times how often the resample holds it."""
        return self.weights * self.by_item()

    @cached_property
    def variance(self) -> Array:
        """The sum of all the items' squared ranks."""
        return self.dots(self._sizes * self.centred, self.centred)

    @cached_property
    def untied_pairs(self) -> Array:
        return (self._sizes.sum(axis=0, dtype=np.float64) ** 2 - self.dots(self._sizes, self._sizes)) / 2

    def dots(self, a: Array, b: Array) -> Array:
        """The sum of the products in each column."""
        return np.einsum("ij,ij->j", a, b, dtype=None if self._is_short else np.float64).astype(np.float64, copy=False)


class _Same:
    """Lets `lru_cache` take an array, and know it again if it is the very same one."""

    def __init__(self, array: Array) -> None:
        self.array = array

    def __hash__(self) -> int:
        return id(self.array)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.array is self.array


def _ranks(values: Array, weights: Array) -> _Ranks:
    """Every model meets the same human scores, and in several statistics, so the latest few are remembered."""
    if len(values) > MAX_RESAMPLED:
        return _Ranks(_Ties(values), weights)
    key = values.astype(np.float64).tobytes()
    if len(values) > SHORT_LIST:
        return _Ranks(_remembered_ties(key), weights)
    return _remembered_ranks(key, _Same(weights))


@lru_cache(4)
def _in_single_precision(weights: _Same) -> Array:
    """In a short list, every sum of counts, ranks and their products is still exact in that, and it is faster."""
    return weights.array.astype(np.float32, copy=False)


@lru_cache(4)
def _remembered_ranks(values: bytes, weights: _Same) -> _Ranks:
    return _Ranks(_remembered_ties(values), weights.array)


@lru_cache(16)
def _remembered_ties(values: bytes) -> _Ties:
    return _Ties(np.frombuffer(values))
