"""Statistics as rows of `metrics.csv`, each with its interval, or with the reason why it has no value."""

from collections.abc import Sequence
from dataclasses import replace
from math import isfinite
from typing import Literal, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...common.text import counted
from ..findings import Metric, MetricNote, NoteKind, Scope
from . import bootstrap as resampling
from .bootstrap import MAX_RESAMPLED, MIN_CORRELATED, UNBOUNDED, Array, Bounds, Estimate, Statistic, bootstrap
from .correlations import kendall, pearson, spearman
from .shared_words import SharedWords

Correlation = Literal["spearman", "pearson", "kendall"]
CORRELATIONS: dict[Correlation, Statistic] = {
    "spearman": spearman,
    "pearson": pearson,
    "kendall": kendall,
}


class Labels(TypedDict, total=False):
    """The fields of a Metric that say what it is about."""

    model: str
    dataset: str
    prompt: str
    versus: str
    subset: str
    also_about: tuple[Scope, ...]


def complete(*columns: ArrayLike) -> list[Array]:
    """The columns as floats, without the items for which any of them is NaN or None."""
    return complete_with(None, *columns)[0]


def complete_with(words: SharedWords | None, *columns: ArrayLike) -> tuple[list[Array], SharedWords | None]:
    """The same, with the words of the items that are left."""
    arrays: list[Array] = [np.asarray(column, dtype=np.float64) for column in columns]
    present: NDArray[np.bool_] = np.logical_and.reduce([~np.isnan(array) for array in arrays])
    return (arrays, words) if present.all() else ([array[present] for array in arrays], words and words[present])


def undefined_metric(metric: str, why: str, *, n: int | None = None, **labels: Unpack[Labels]) -> Metric:
    """A row that has no value, and says why."""
    return Metric(metric=metric, value=None, n=n, notes=(MetricNote(why, NoteKind.UNDEFINED),), **labels)


def as_metric(
    metric: str,
    found: Estimate,
    *,
    undefined: str,
    bounds: Bounds = UNBOUNDED,
    test: bool = False,
    **labels: Unpack[Labels],
) -> Metric:
    """The estimate as a row with its interval, and with `test` also the p-value of its test against zero.

    `undefined` is the reason to give if it has no value.
    """
    if not isfinite(found.value):
        return undefined_metric(metric, undefined, n=found.n, **labels)
    low, high = map(rounded, interval) if (interval := found.interval(bounds)) else (None, None)
    value, p_value = rounded(found.value), six_digits(found.p_value()) if test else None
    row = Metric(metric=metric, value=value, ci_low=low, ci_high=high, p_value=p_value, n=found.n, **labels)
    if not interval:
        return noted(row, "too few items, or too little variation, for an interval")
    return noted(row, f"interval rescaled from a seeded {MAX_RESAMPLED} items") if found.n > MAX_RESAMPLED else row


def estimate(
    metric: str,
    statistic: Statistic,
    columns: Sequence[ArrayLike],
    *,
    seed: int,
    words: SharedWords | None = None,
    undefined: str = "nothing to measure",
    bounds: Bounds = UNBOUNDED,
    **labels: Unpack[Labels],
) -> Metric:
    """Any statistic, over the items that have a value in every column."""
    present, words = complete_with(words, *columns)
    return as_metric(metric, bootstrap(statistic, present, seed, words), undefined=undefined, bounds=bounds, **labels)


def mean(
    metric: str, values: ArrayLike, *, seed: int, words: SharedWords | None = None, **labels: Unpack[Labels]
) -> Metric:
    """The mean of the values that are not missing."""
    (present,) = complete(values)
    bounds = (float(present.min()), float(present.max())) if len(present) else UNBOUNDED
    return estimate(metric, resampling.mean, [values], seed=seed, words=words, bounds=bounds, **labels)


def share(
    metric: str,
    hits: ArrayLike,
    totals: ArrayLike,
    *,
    seed: int,
    words: SharedWords | None = None,
    **labels: Unpack[Labels],
) -> Metric:
    """The sum of the hits over the sum of the totals, where each item has a count of both."""
    return estimate(metric, resampling.ratio, [hits, totals], seed=seed, words=words, bounds=(0, 1), **labels)


def correlation(
    kind: Correlation,
    x: ArrayLike,
    y: ArrayLike,
    *,
    seed: int,
    words: SharedWords | None = None,
    metric: str | None = None,
    names: tuple[str, str] = ("ratings", "human scores"),
    items: str = "pairs",
    **labels: Unpack[Labels],
) -> Metric:
    """The correlation over the items that have both x and y. `names` and `items` word the note if it is undefined."""
    undefined = why_undefined(x, y, names, items, words)
    return as_metric(metric or kind, correlate(kind, x, y, seed, words), undefined=undefined, bounds=(-1, 1), **labels)


def correlate(kind: Correlation, x: ArrayLike, y: ArrayLike, seed: int, words: SharedWords | None = None) -> Estimate:
    """The correlation over the items that have both x and y."""
    columns, words = complete_with(words, x, y)
    if (n := words.count if words else len(columns[0])) < MIN_CORRELATED:
        return Estimate.undefined(n)
    return bootstrap(CORRELATIONS[kind], columns, seed, words)


def why_undefined(
    x: ArrayLike,
    y: ArrayLike,
    names: tuple[str, str] = ("ratings", "human scores"),
    items: str = "pairs",
    words: SharedWords | None = None,
) -> str:
    """Why these columns would have no correlation."""
    (x, y), words = complete_with(words, x, y)
    if (words.count if words else len(x)) < MIN_CORRELATED:
        return f"fewer than {MIN_CORRELATED} {items} have both {names[0]} and {names[1]}"
    name, values = (names[1], y) if np.ptp(y) == 0 else (names[0], x)
    return f"the {name} are constant (all {values[0]:g})"


def with_p_value(row: Metric, p_value: float | None) -> Metric:
    return replace(row, p_value=six_digits(p_value))


def six_digits(p_value: float | None) -> float | None:
    return None if p_value is None else float(f"{p_value:.6g}")


def holm(family: Sequence[Metric], chosen_from: int = 0) -> list[Metric]:
    """The same rows with Holm's correction applied to their p-values. Each note keeps the uncorrected one.

    If the data decided which tests to make, `chosen_from` says how many there could have been. All of them count.
    """
    ordered = sorted((row.p_value, index) for index, row in enumerate(family) if row.p_value is not None)
    rows, highest, size = list(family), 0.0, max(len(ordered), chosen_from)
    tests = counted(size, "possible test" if size > len(ordered) else "test")
    for rank, (p_value, index) in enumerate(ordered):
        highest = max(highest, min(1.0, p_value * (size - rank)))
        note = MetricNote(f"Holm's correction over {tests}, uncorrected p = {p_value:.3g}", NoteKind.CORRECTION)
        rows[index] = replace(rows[index], p_value=six_digits(highest), notes=(*rows[index].notes, note))
    return rows


def noted(row: Metric, note: str, kind: NoteKind = NoteKind.REMARK) -> Metric:
    """The same row with one more note."""
    return replace(row, notes=(*row.notes, MetricNote(note, kind)))


def rounded(value: float) -> float:
    """The value without its last digits, which differ between processors."""
    return round(value, 10) + 0.0
