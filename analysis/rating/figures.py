"""Chooses the data for a rating experiment's figures. The report draws them."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np

from ..findings import Bins, HeatMap, Histogram, Metric, Points, Scatter
from .matrices import RatingMatrix, by_sample
from .metrics import RatingMetrics
from .reliability import bin_counts, bin_edges
from .tables import LONGEST_OPEN_TABLE

_PANELS = 12
_POINTS = 4000


def most_telling(metrics: RatingMetrics) -> list[RatingMatrix]:
    """The matrices to draw: all that have ratings or, where those are many, one for each model and dataset."""
    rated = [matrix for matrix in metrics.matrices if matrix.valid_draws]
    if len(rated) <= _PANELS:
        return rated
    best: dict[tuple[str, str], RatingMatrix] = {}
    for matrix in rated:
        key = matrix.sample.name, matrix.model
        best[key] = max(best.get(key, matrix), matrix, key=lambda one: np.nan_to_num(one.spearman.value, nan=-2))
    return list(best.values())[: 2 * _PANELS]


def _selection(shown: Sequence[RatingMatrix], total: int) -> str:
    if total <= _PANELS or len(shown) == total:
        return ""
    return f" Shown are {len(shown)} of {total}: each model with its highest-scoring prompt, or else its first."


def against_people(shown: Sequence[RatingMatrix], total: int) -> list[Scatter]:
    panels = {}
    for matrix in shown:
        if len(rated := np.flatnonzero(np.isfinite(matrix.means + matrix.sample.human))):
            rated = rated[:: -(-len(rated) // _POINTS)]
            panels[matrix.title] = Points(matrix.sample.human[rated].tolist(), matrix.means[rated].tolist())
    caption = "Each point is one item." + _selection(shown, total)
    if any(matrix.spearman.n > _POINTS for matrix in shown):
        caption += f" A panel draws at most {_POINTS:,} items, evenly spaced through the dataset."
    return [Scatter("Models against people", caption, "Human score", "Mean rating", panels)] if panels else []


def use_of_the_scale(shown: Sequence[RatingMatrix], total: int) -> list[Histogram]:
    panels = {matrix.title: bins for matrix in shown if (bins := _distribution(matrix))}
    caption = "How a model's single ratings are spread over the scale."
    if any("people" in bins.counts for bins in panels.values()):
        caption += " Beside them are the items' mean human scores, stretched onto the same scale."
    return [Histogram("Use of the scale", caption + _selection(shown, total), "Rating", panels)] if panels else []


def _distribution(matrix: RatingMatrix) -> Bins | None:
    """Human scores are drawn only where both scales have ends by which to match them."""
    sample = matrix.sample
    series = {"model": matrix.ratings}
    if matrix.scale and sample.scale and sample.has_scores:
        series = {"people": np.interp(sample.human[sample.scored], sample.scale, matrix.scale)[:, None]} | series
    low, high = matrix.scale or (float(np.nanmin(matrix.ratings)), float(np.nanmax(matrix.ratings)))
    if low == high or (matrix.scale is None and sample.fully_scored):
        return None
    edges = bin_edges((low, high), matrix.step)
    counts = {name: bin_counts(values, edges).sum(axis=0, dtype=np.float64).tolist() for name, values in series.items()}
    return Bins(edges.tolist(), counts)


def models_by_dataset(metrics: RatingMetrics) -> list[HeatMap]:
    if len(metrics.scored) <= LONGEST_OPEN_TABLE or len(by_sample(metrics.scored)) < 2:
        return []
    cells: dict[tuple[str, str], list[Metric | None]] = {}
    for matrix in metrics.scored:
        cells.setdefault((matrix.sample.name, matrix.model), []).append(metrics.spearman(matrix))
    return _heat_map("Models by dataset", "Spearman's correlation with people, averaged over the prompts.", cells)


def prompts_by_model(metrics: RatingMetrics) -> list[HeatMap]:
    if not metrics.compares_prompts:
        return []
    cells: dict[tuple[str, str], list[Metric | None]] = {}
    for matrix in sorted(metrics.scored, key=lambda one: (one.sample.language, one.sample.quality or "")):
        if matrix.prompt:
            row = " · ".join(filter(None, (matrix.sample.language, matrix.sample.quality, matrix.model)))
            cells.setdefault((row, matrix.prompt), []).append(metrics.get(matrix, "pearson_per_repetition"))
    return _heat_map("Prompts by model", "The prompt table's correlations, averaged over datasets only.", cells)


def _heat_map(title: str, caption: str, cells: dict[tuple[str, str], list[Metric | None]]) -> list[HeatMap]:
    """Each cell shows the mean of its metrics that are defined."""
    rows, columns = (list(dict.fromkeys(key[side] for key in cells)) for side in (0, 1))
    defined = {key: [row.value for row in found if row and row.value is not None] for key, found in cells.items()}
    means = {key: fmean(values) for key, values in defined.items() if values}
    if not means:
        return []
    values = [[means.get((row, column)) for column in columns] for row in rows]
    return [HeatMap(title, caption, rows, columns, values, (-1 if min(means.values()) < 0 else 0, 1))]
