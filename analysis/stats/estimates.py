"""Statistics as rows of `metrics.csv`, each with its interval, or with the reason why it has no value."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike

from ..findings import Metric, MetricNote, NoteKind
from . import bootstrap as resampling
from .bootstrap import MAX_RESAMPLED, MIN_CORRELATED, Array, Estimate, Statistic, bootstrap

Correlation = Literal["spearman", "pearson", "kendall"]
CORRELATIONS: dict[Correlation, Statistic] = {
    "spearman": resampling.spearman,
    "pearson": resampling.pearson,
    "kendall": resampling.kendall,
}
UNBOUNDED = (-np.inf, np.inf)


class Labels(TypedDict, total=False):
    model: str
    dataset: str
    prompt: str
    versus: str
    subset: str


def complete(*columns: ArrayLike) -> list[Array]:
    """The columns as floats, without the items for which any of them is NaN or None."""
    arrays = [np.asarray(column, dtype=np.float64) for column in columns]
    present = np.logical_and.reduce([~np.isnan(array) for array in arrays])
    return [array[present] for array in arrays]


def undefined_metric(metric: str, why: str, *, n: int | None = None, **labels: Unpack[Labels]) -> Metric:
    """A row that has no value, and says why."""
    return Metric(metric=metric, value=None, n=n, notes=(MetricNote(why, NoteKind.UNDEFINED),), **labels)


def as_metric(
    metric: str, found: Estimate, *, undefined: str, bounds: tuple[float, float] = UNBOUNDED, **labels: Unpack[Labels]
) -> Metric:
    """`undefined` says why, should there be no value."""
    if not np.isfinite(found.value):
        return undefined_metric(metric, undefined, n=found.n, **labels)
    row = Metric(metric=metric, value=_rounded(found.value), n=found.n, **labels)
    if (interval := found.interval()) is None:
        return noted(row, "too few items, or too little variation, for an interval")
    row = replace(row, ci_low=_rounded(max(interval[0], bounds[0])), ci_high=_rounded(min(interval[1], bounds[1])))
    return noted(row, f"interval rescaled from a seeded {MAX_RESAMPLED} items") if found.n > MAX_RESAMPLED else row


def estimate(
    metric: str,
    statistic: Statistic,
    columns: Sequence[ArrayLike],
    *,
    seed: int,
    undefined: str = "nothing to measure",
    bounds: tuple[float, float] = UNBOUNDED,
    **labels: Unpack[Labels],
) -> Metric:
    """Any statistic of the items that are complete. An item is what gets resampled: a pair, or a word."""
    return as_metric(
        metric, bootstrap(statistic, complete(*columns), seed), undefined=undefined, bounds=bounds, **labels
    )


def mean(metric: str, values: ArrayLike, *, seed: int, **labels: Unpack[Labels]) -> Metric:
    (present,) = complete(values)
    bounds = (float(present.min()), float(present.max())) if len(present) else UNBOUNDED
    return estimate(metric, resampling.mean, [present], seed=seed, bounds=bounds, **labels)


def share(metric: str, hits: ArrayLike, totals: ArrayLike, *, seed: int, **labels: Unpack[Labels]) -> Metric:
    """All hits over all totals, where each item has several of each."""
    return estimate(metric, resampling.ratio, [hits, totals], seed=seed, bounds=(0, 1), **labels)


def correlation(
    kind: Correlation,
    x: ArrayLike,
    y: ArrayLike,
    *,
    seed: int,
    metric: str | None = None,
    names: tuple[str, str] = ("ratings", "human scores"),
    **labels: Unpack[Labels],
) -> Metric:
    """Over the items that have both. `names` say what x and y are, for the note on a constant."""
    x, y = complete(x, y)
    found = correlate(kind, x, y, seed)
    return as_metric(metric or kind, found, undefined=why_undefined(x, y, names), bounds=(-1, 1), **labels)


def correlate(kind: Correlation, x: Array, y: Array, seed: int) -> Estimate:
    if len(x) < MIN_CORRELATED:
        return Estimate(np.nan, np.full(resampling.RESAMPLES, np.nan), len(x))
    return bootstrap(CORRELATIONS[kind], [x, y], seed)


def why_undefined(x: Array, y: Array, names: tuple[str, str] = ("ratings", "human scores")) -> str:
    if len(x) < MIN_CORRELATED:
        return f"fewer than {MIN_CORRELATED} pairs have both {names[0]} and {names[1]}"
    name, values = (names[1], y) if np.ptp(y) == 0 else (names[0], x)
    return f"the {name} are constant (all {values[0]:g})"


def tested(row: Metric, found: Estimate) -> Metric:
    """With the p-value of a test against zero."""
    p_value = found.p_value()
    return replace(row, p_value=None if p_value is None else float(f"{p_value:.6g}"))


def holm(family: Sequence[Metric]) -> list[Metric]:
    """The same rows with Holm's correction applied to their p-values. Each note keeps the uncorrected one."""
    ordered = sorted((row.p_value, index) for index, row in enumerate(family) if row.p_value is not None)
    rows, highest = list(family), 0.0
    for rank, (p_value, index) in enumerate(ordered):
        highest = max(highest, min(1.0, p_value * (len(ordered) - rank)))
        note = f"Holm's correction over {len(ordered)} test{'s' * (len(ordered) > 1)}, uncorrected p = {p_value:.3g}"
        rows[index] = noted(replace(rows[index], p_value=float(f"{highest:.6g}")), note, NoteKind.CORRECTION)
    return rows


def noted(row: Metric, note: str, kind: NoteKind = NoteKind.REMARK) -> Metric:
    """The same row with one more note."""
    return replace(row, notes=(*row.notes, MetricNote(note, kind)))


def _rounded(value: float) -> float:
    """Without the last digits, which differ between processors."""
    return round(value, 10) + 0.0
