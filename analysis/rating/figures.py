"""Chooses the data for a rating experiment's figures. The report draws them."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np

from ..blocks import Bins, HeatMap, Histogram, Points, Scatter
from ..cells import scale_text
from ..findings import Metric, Scope
from .cases import rating_scale
from .matrices import RatingMatrix, by_sample
from .metrics import RatingMetrics
from .reliability import bin_counts, bin_edges
from .tables import LONGEST_OPEN_TABLE

_MOST_POINTS = 4000


def against_people(matrices: Sequence[RatingMatrix]) -> list[Scatter]:
    panels = {}
    for sample, group in by_sample(matrices).items():
        drawn = sample.scored[:: -(-len(sample.scored) // _MOST_POINTS) or 1]
        human = sample.human[drawn]
        labels = [*map(sample.item_type.label, sample.items[drawn].select(sample.item_type.columns).iter_rows())]
        for matrix in group:
            if np.isfinite(means := matrix.means[drawn]).any():
                panels[matrix.title] = Points(
                    human,
                    means,
                    labels,
                    matrix.scope,
                    x_label=f"Human score ({scale_text(sample.scale)})",
                    y_label=f"Rating ({rating_scale(matrix)})",
                    x_scale=sample.scale,
                    y_scale=matrix.scale,
                )
    caption = "Each point is one item, placed by its human score and by the model's mean rating."
    if any(len(matrix.sample.scored) > _MOST_POINTS for matrix in matrices):
        caption += f" A panel draws at most {_MOST_POINTS:,} items, evenly spaced through the dataset."
    return [Scatter("Models against people", caption, "Human score", "Mean rating", panels)] if panels else []


def use_of_the_scale(matrices: Sequence[RatingMatrix]) -> list[Histogram]:
    panels = {matrix.title: bins for matrix in matrices if matrix.valid_draws and (bins := _distribution(matrix))}
    caption = "How a model's single ratings are spread over the scale."
    if any("people" in bins.counts for bins in panels.values()):
        caption += " Beside them are the items' mean human scores, stretched onto the same scale."
    return [Histogram("Use of the scale", caption, "Rating", panels)] if panels else []


def _distribution(matrix: RatingMatrix) -> Bins | None:
    """Human scores are drawn only where both scales have ends by which to match them."""
    sample = matrix.sample
    series = {"model": matrix.ratings}
    if matrix.scale and sample.scale and sample.has_scores:
        series = series | {"people": np.interp(sample.human[sample.scored], sample.scale, matrix.scale)[:, None]}
    low, high = matrix.scale or (float(np.nanmin(matrix.ratings)), float(np.nanmax(matrix.ratings)))
    if low == high or (matrix.scale is None and sample.fully_scored):
        return None
    edges = bin_edges((low, high), matrix.step)
    counts = {name: bin_counts(values, edges).sum(axis=0, dtype=np.float64).tolist() for name, values in series.items()}
    return Bins(edges.tolist(), counts, matrix.scope, x_label=f"Rating ({rating_scale(matrix)})")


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
    scopes = {}
    for matrix in sorted(metrics.scored, key=lambda one: (one.sample.language, one.sample.quality or "")):
        if matrix.prompt:
            row = " · ".join(filter(None, (matrix.sample.language, matrix.sample.quality, matrix.model)))
            scopes[row] = Scope(matrix.model)
            cells.setdefault((row, matrix.prompt), []).append(metrics.get(matrix, "pearson_per_repetition"))
    maps = _heat_map("Prompts by model", "The prompt table's correlations, averaged over datasets only.", cells)
    pooled = ("dataset",) if len(by_sample(metrics.scored)) > 1 else ()
    return [replace(each, pooled=pooled, row_scopes=[scopes[row] for row in each.rows]) for each in maps]


def _heat_map(title: str, caption: str, cells: dict[tuple[str, str], list[Metric | None]]) -> list[HeatMap]:
    """Each cell shows the mean of its metrics that are defined."""
    rows, columns = (list(dict.fromkeys(key[side] for key in cells)) for side in (0, 1))
    defined = {key: [row.value for row in found if row and row.value is not None] for key, found in cells.items()}
    means = {key: fmean(values) for key, values in defined.items() if values}
    if not means:
        return []
    values = [[means.get((row, column)) for column in columns] for row in rows]
    return [HeatMap(title, caption, rows, columns, values, (-1 if min(means.values()) < 0 else 0, 1))]
