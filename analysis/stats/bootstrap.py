"""A seeded bootstrap, and the simplest statistics that it resamples. `correlations.py` has more.

A resample draws as many items as there are, with replacement, and is kept as a count for each item. A statistic is
given these `weights`, with a row for each item and a column for each resample, and then an array for each variable.
It returns a value for each resample, which is NaN where it is undefined.

Where `words` says that items share words, the spread of the resamples is widened to allow for that.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from math import atanh, isfinite, isinf, sqrt, tanh
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.hashing import digest
from .shared_words import SharedWords, Widening

Array = NDArray[np.floating]
Statistic = Callable[..., Array]
Bounds = tuple[float, float]

UNBOUNDED = (-np.inf, np.inf)
RESAMPLES = 1000
MAX_RESAMPLED = 4000
"""Above this many items, a seeded subset is resampled and its spread is rescaled to the full size."""
MIN_RESAMPLED = 5
MIN_CORRELATED = 3
_MOST_COLUMNS_RESAMPLED = 10
_BLOCK = 250
"""How many resamples are worked on at once, which keeps temporary arrays small."""
SHORT_LIST = 250
"""Up to this many items, all the weights go to a statistic in one call, since each call has a cost of its own."""
_LOT = 250
"""An item's influence is measured among at least this many items, which is nearly as good as among all."""


class _Spread(NamedTuple):
    """How the resamples of a statistic lie, before any shared words are allowed for."""

    low: float
    high: float
    standard_error: float


class Summary(NamedTuple):
    """All that the interval and the test of an estimate need. It takes far less memory than the resamples."""

    value: float
    n: int
    spread: _Spread | None
    """None if the value, or most of the resamples, are undefined."""
    widening: Widening
    has_shared_words: bool

    def __neg__(self) -> "Summary":
        spread = self.spread and _Spread(-self.spread.high, -self.spread.low, self.spread.standard_error)
        return self._replace(value=-self.value, spread=spread)

    def interval(self, bounds: Bounds = UNBOUNDED) -> tuple[float, float] | None:
        """The 95% percentile interval, expanded for small samples, where the plain one is too narrow."""
        if self.spread is None:
            return None
        low, high, _ = self.spread
        if (stretch := self.stretch()) != 1:
            low, high = (_moved_away(end, self.value, stretch, bounds) for end in (low, high))
        return max(low, bounds[0]), min(high, bounds[1])

    def standard_error(self) -> float | None:
        return self.spread and self.spread.standard_error * self.widening.factor

    def p_value(self) -> float | None:
        """The p-value of a two-sided test against zero."""
        error = self.standard_error()
        return None if error is None else two_sided_p(self.value, error, self.widening.freedom)

    def stretch(self) -> float:
        """How many times wider the interval is for the shared words."""
        factor, freedom = self.widening
        return 1 if factor == 1 else factor * t_for_95_percent(freedom) / t_for_95_percent(self.n - 1)


@dataclass(frozen=True)
class Estimate:
    """The value of a statistic, with its value in each resample."""

    value: float
    """NaN where it is undefined."""
    resampled: Array
    """One for each resample. Estimates of the same size and seed share their resamples, so they can be subtracted."""
    n: int
    """How many different items it rests on."""
    words: SharedWords | None = None
    """Those of the rows that were resampled, if any word is shared."""
    influence: Array | None = None
    """In that case, how far and which way each of those rows moves the value."""

    @classmethod
    def undefined(cls, n: int) -> "Estimate":
        return cls(np.nan, np.full(RESAMPLES, np.nan), n)

    def __sub__(self, other: "Estimate") -> "Estimate":
        influence = None if self.influence is None or other.influence is None else self.influence - other.influence
        return Estimate(self.value - other.value, self.resampled - other.resampled, self.n, self.words, influence)

    def __abs__(self) -> "Estimate":
        return replace(-self if self.value < 0 else self, resampled=np.abs(self.resampled))

    def __neg__(self) -> "Estimate":
        influence = None if self.influence is None else -self.influence
        return Estimate(-self.value, -self.resampled, self.n, self.words, influence)

    @cached_property
    def summary(self) -> Summary:
        return Summary(self.value, self.n, self._spread(), self._widening(), self.words is not None)

    def interval(self, bounds: Bounds = UNBOUNDED) -> tuple[float, float] | None:
        return self.summary.interval(bounds)

    def standard_error(self) -> float | None:
        return self.summary.standard_error()

    def p_value(self) -> float | None:
        return self.summary.p_value()

    def _widening(self) -> Widening:
        if self.words is None or self.influence is None:
            return Widening(1, self.n - 1)
        factor, freedom = self.words.widening(self.influence)
        return Widening(factor, min(freedom, self.n - 1))

    def _widened(self) -> Array:
        stretch = self.summary.stretch()
        return self.resampled if stretch == 1 else self.value + stretch * (self.resampled - self.value)

    def _spread(self) -> _Spread | None:
        ordered = np.sort(self.resampled)
        if not (isfinite(ordered[0]) and isfinite(ordered[-1])):
            ordered = ordered[np.isfinite(ordered)]
        if len(ordered) < RESAMPLES / 2 or not isfinite(self.value):
            return None
        tail, deviations = _tail_of_95_percent(self.n), ordered - ordered.sum() / len(ordered)
        error = sqrt(deviations @ deviations / (len(ordered) - 1))
        return _Spread(_quantile(ordered, tail), _quantile(ordered, 1 - tail), error)


def _moved_away(end: float, value: float, stretch: float, bounds: Bounds) -> float:
    """A value with bounds is widened on Fisher's scale, so that it gains more on the side that has more room."""
    middle, reach = (bounds[0] + bounds[1]) / 2, (bounds[1] - bounds[0]) / 2
    if isinf(reach) or not reach:
        return value + stretch * (end - value)
    end, value = (atanh(max(-1, min((one - middle) / reach, 1)) * (1 - 1e-9)) for one in (end, value))
    return middle + reach * tanh(value + stretch * (end - value))


def _quantile(ordered: Array, share: float) -> float:
    """Weibull's. `np.quantile` gives the same in several times as long, and a wide study has many thousands."""
    place = max(0, min(share * (len(ordered) + 1) - 1, len(ordered) - 1))
    below, above = ordered.item(int(place)), ordered.item(min(int(place) + 1, len(ordered) - 1))
    return below + (above - below) * (place % 1)


@lru_cache
def _tail_of_95_percent(n: int) -> float:
    """The share of the resamples that lies beyond each end of an interval."""
    from scipy.special import ndtr

    return float(ndtr(-sqrt(n / (n - 1)) * t_for_95_percent(n - 1)))


@lru_cache
def t_for_95_percent(freedom: float) -> float:
    """How many standard errors a 95% interval reaches to either side, by Student's t."""
    from scipy.special import stdtrit

    return float(-stdtrit(freedom, 0.025))


def two_sided_p(value: float, standard_error: float, freedom: float) -> float | None:
    """Tests a value against zero with Student's t. A value that never varies cannot be tested, unless it is zero."""
    from scipy.special import stdtr

    if standard_error < 1e-9:
        return 1.0 if abs(value) < 1e-9 else None
    return float(2 * stdtr(freedom, -abs(value) / standard_error))


def bootstrap(statistic: Statistic, columns: Sequence[Array], seed: int, words: SharedWords | None = None) -> Estimate:
    """Resamples a statistic. The columns have a row for each item, in an order that replies' timing cannot change.

    `words` has the same rows. Without it, they are taken to be different items that share no word.
    """
    return bootstrap_several(statistic, columns, seed, words)[0] if len(columns[0]) else Estimate.undefined(0)


def bootstrap_several(
    statistic: Statistic, columns: Sequence[Array], seed: int, words: SharedWords | None = None
) -> list[Estimate]:
    """The same for a statistic that returns several rows of values. It needs at least one item."""
    columns, words = without_copies(columns, words)
    rows = len(columns[0])
    n = words.count if words else rows
    shared = words if words and words.any_shared else None
    in_one_call = n >= MIN_RESAMPLED and rows <= SHORT_LIST
    with np.errstate(invalid="ignore", divide="ignore"):
        found = np.atleast_2d(statistic(_all_weights(rows, seed) if in_one_call else np.ones((rows, 1)), *columns))
        values = found[:, :1]
        if n < MIN_RESAMPLED or np.isnan(values).all():
            return [replace(Estimate.undefined(n), value=float(value)) for (value,) in values]
        resampled = found[:, -RESAMPLES:] if in_one_call else _resampled(statistic, columns, seed, values)
        if not shared:
            influences = [None] * len(values)
        else:
            influences = _lowered(found[:, 1:-RESAMPLES]) if in_one_call else _influences(statistic, columns, seed)
    each = zip(values, resampled, influences, strict=True)
    return [Estimate(float(value), row, n, shared, influence) for (value,), row, influence in each]


def without_copies(columns: Sequence[Array], words: SharedWords | None) -> tuple[Sequence[Array], SharedWords | None]:
    """The columns and their words, with only the first of several rows that are copies of one item."""
    if not words or words.count == len(words):
        return columns, words
    return [column[words.without_copies] for column in columns], words[words.without_copies]


def bootstrap_mean_of_columns(
    each: Statistic, columns: Sequence[Array], seed: int, words: SharedWords | None = None
) -> Estimate:
    """The mean of a statistic that returns a row for each column of its first variable, such as each repetition.

    The value uses them all. As they are alike, the first few stand for the rest in the resampling.
    """

    def statistic(*given: Array) -> Array:
        return mean_of_defined(each(*given))

    columns, words = without_copies(columns, words)
    many, *others = columns
    found = bootstrap(statistic, [many[:, :_MOST_COLUMNS_RESAMPLED], *others], seed, words)
    if many.shape[1] <= _MOST_COLUMNS_RESAMPLED or not len(many):
        return found
    with np.errstate(invalid="ignore", divide="ignore"):
        value = float(statistic(np.ones((len(many), 1)), *columns)[0])
    return replace(found, value=value, resampled=found.resampled + value - found.value)


def _influences(statistic: Statistic, columns: Sequence[Array], seed: int) -> Array:
    """For each of the statistic's values, how much leaving out each item lowers it.

    The items are dealt into small lots and left out of those, so that the time grows no faster than their number.
    """
    n = len(columns[0])
    if n < 2 * _LOT:
        return _influences_in_one_lot(statistic, columns)
    order = _seeded_order(n, seed)
    lots = np.array_split(order, n // _LOT)
    found = [_influences_in_one_lot(statistic, [column[lot] for column in columns]) * len(lot) / n for lot in lots]
    influences = np.empty((len(found[0]), n))
    influences[:, order] = np.concatenate(found, axis=1)
    return influences


def _influences_in_one_lot(statistic: Statistic, columns: Sequence[Array]) -> Array:
    return _lowered(np.atleast_2d(statistic(1 - np.eye(len(columns[0])), *columns)))


def _lowered(left_out: Array) -> Array:
    if np.isfinite(sums := left_out.sum(axis=1, keepdims=True)).all():
        return sums / left_out.shape[1] - left_out
    return np.nan_to_num(mean_of_defined(left_out.T)[:, None] - left_out)


def _resampled(statistic: Statistic, columns: Sequence[Array], seed: int, values: Array) -> Array:
    if (rows := len(columns[0])) <= MAX_RESAMPLED:
        return _each_resample(statistic, columns, seed)
    subset = [column[_seeded_subset(rows, seed)] for column in columns]
    spread = _each_resample(statistic, subset, seed) - statistic(np.ones((MAX_RESAMPLED, 1)), *subset)
    return values + spread * np.sqrt(MAX_RESAMPLED / rows)


def _each_resample(statistic: Statistic, columns: Sequence[Array], seed: int) -> Array:
    blocks = [statistic(block.astype(np.float32), *columns) for block in _weights(len(columns[0]), seed)]
    return np.atleast_2d(np.concatenate(blocks, axis=-1))


@lru_cache(16)
def _seeded_subset(n: int, seed: int) -> NDArray[np.intp]:
    return np.sort(_seeded_order(n, seed)[:MAX_RESAMPLED])


@lru_cache(2)
def _seeded_order(n: int, seed: int) -> NDArray[np.intp]:
    return np.argsort(raw_bits(seed, "subset").random_raw(n), kind="stable")


def raw_bits(seed: int, purpose: str) -> np.random.PCG64:
    """A source of random bits. numpy promises that these never change, but not what its generators make of them."""
    return np.random.PCG64(int.from_bytes(digest(seed, "bootstrap", purpose)))


@lru_cache(16)
def _weights(n: int, seed: int) -> list[NDArray[np.uint8]]:
    """How often each resample holds each item."""
    bits, blocks = raw_bits(seed, "resamples"), []
    for _ in range(RESAMPLES // _BLOCK):
        picks = ((bits.random_raw((n, _BLOCK)) >> np.uint64(32)) * np.uint64(n) >> np.uint64(32)).astype(np.int64)
        counts = np.bincount((picks * _BLOCK + np.arange(_BLOCK)).ravel(), minlength=n * _BLOCK)
        blocks.append(counts.reshape(n, _BLOCK).astype(np.uint8))
    return blocks


@lru_cache(4)
def _all_weights(n: int, seed: int) -> Array:
    """A column for the list as it is, one for the list without each item, and one for each resample."""
    # Once glibc has freed a block this large, it keeps the memory of smaller ones for the next statistic (mallopt(3)).
    np.empty(4_000_000, np.uint8)
    weights = np.hstack([np.ones((n, 1)), 1 - np.eye(n), *_weights(n, seed)], dtype=np.float64)
    weights.flags.writeable = False
    return weights


def mean_of_defined(values: Array) -> Array:
    """The mean of each column, leaving out NaN."""
    defined = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return values.sum(axis=0, where=defined) / defined.sum(axis=0)


def item_means(ratings: Array) -> Array:
    """Each row's mean rating, or NaN. It is rounded so that equal means tie, whatever order they were summed in."""
    return mean_of_defined(ratings.T).round(12)


def average(estimates: Sequence[Estimate]) -> Estimate:
    """The mean of those that are defined. Its `n` is that of the smallest."""
    defined = [each for each in estimates if np.isfinite(each.value)]
    if not defined:
        return Estimate.undefined(0)
    value, n = float(np.mean([each.value for each in defined])), min(each.n for each in defined)
    words, influences = defined[0].words, [each.influence for each in defined if each.influence is not None]
    if words and all(each.words and np.array_equal(each.words.words, words.words) for each in defined):
        resampled = np.mean([each.resampled for each in defined], axis=0)
        return Estimate(value, resampled, n, words, np.mean(influences, axis=0))
    return Estimate(value, np.mean([each._widened() for each in defined], axis=0), n)


def mean(weights: Array, values: Array) -> Array:
    return values @ weights / weights.sum(axis=0)


def ratio(weights: Array, numerators: Array, denominators: Array) -> Array:
    return (numerators @ weights) / (denominators @ weights)
