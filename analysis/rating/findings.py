"""What a rating experiment found: its tables, its pictures and the pairs worth a look."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from ..findings import Bins, Block, Case, Cases, ExperimentResults, HeatMap, Histogram, Metric, Points, Scatter
from . import tables as rating_tables
from .claims import sentences
from .coverage import cautions, failures_table
from .matrices import RatingMatrix
from .metrics import Scores, by_sample, score
from .reliability import bin_counts, bin_edges

Explain = Callable[[Sequence[tuple[RatingMatrix, int, str]]], list[Case]]
"""Finds the prompt and the replies for each sheet, position and summary."""

_PANELS = 12
_POINTS = 4000
_CASES = 24
_CASES_A_SHEET = 5


def rating_findings(sheets: Sequence[RatingMatrix], seed: int, explain: Explain) -> ExperimentResults:
    scores = score(sheets, seed)
    shown = _most_telling(sheets, scores)
    overview, *by_dataset = rating_tables.headline(sheets, scores)
    blocks: list[Block] = [
        overview,
        *_models_by_dataset(sheets, scores),
        *by_dataset,
        *_scatter(shown, len(sheets)),
        *rating_tables.prompt_tables(sheets, scores),
        *_prompts_by_model(sheets, scores),
        *rating_tables.differences(scores),
        *_histograms(shown, len(sheets)),
        *rating_tables.details(sheets, scores),
        *failures_table(sheets),
        *_cases(shown, explain),
    ]
    found = list(dict.fromkeys(caution for sheet in sheets for caution in cautions(sheet)))
    return ExperimentResults(scores.metrics(), sentences=sentences(sheets, scores), blocks=blocks, cautions=found)


def _most_telling(sheets: Sequence[RatingMatrix], scores: Scores) -> list[RatingMatrix]:
    """All that have ratings, or where they are many, each model's best prompt, dataset by dataset."""
    rated = [sheet for sheet in sheets if sheet.statuses["ok"]]
    if len(rated) <= _PANELS:
        return rated
    best: dict[tuple[str, str], RatingMatrix] = {}
    for sheet in rated:
        key = sheet.sample.name, sheet.model
        best[key] = max(best.get(key, sheet), sheet, key=scores.spearman)
    return list(best.values())[: 2 * _PANELS]


def _selection(shown: Sequence[RatingMatrix], total: int) -> str:
    return f" Shown are {len(shown)} of {total}: each model with its best prompt." if total > _PANELS else ""


def _scatter(shown: Sequence[RatingMatrix], total: int) -> list[Scatter]:
    panels = {}
    for sheet in shown:
        rated = np.flatnonzero(np.isfinite(sheet.means))
        rated = rated[:: -(-len(rated) // _POINTS)]
        panels[sheet.title] = Points(sheet.sample.human[rated].tolist(), sheet.means[rated].tolist())
    caption = "Each point is a word pair." + _selection(shown, total)
    if any(len(sheet.means) > _POINTS for sheet in shown):
        caption += f" A panel draws at most {_POINTS:,} pairs, evenly spaced through the dataset."
    return [Scatter("Models against people", caption, "Human score", "Mean rating", panels)] if panels else []


def _histograms(shown: Sequence[RatingMatrix], total: int) -> list[Histogram]:
    panels = {}
    for sheet in shown:
        if sheet.scale:
            edges = bin_edges(sheet.scale, sheet.step)
            human = np.interp(sheet.sample.human, sheet.sample.scale, sheet.scale)[:, None]
            series = {"people": human, "model": sheet.ratings}
            counts = {name: bin_counts(values, edges).sum(axis=0).tolist() for name, values in series.items()}
            panels[sheet.title] = Bins(edges.tolist(), counts)
    caption = "A model's single ratings, beside the pairs' mean human scores stretched onto the same scale."
    return [Histogram("Use of the scale", caption + _selection(shown, total), "Rating", panels)] if panels else []


def _heat_map(title: str, caption: str, cells: dict[tuple[str, str], list[Metric | None]]) -> list[HeatMap]:
    rows, columns = (list(dict.fromkeys(key[side] for key in cells)) for side in (0, 1))
    defined = {key: [row.value for row in found if row and row.value is not None] for key, found in cells.items()}
    means = {key: float(np.mean(values)) for key, values in defined.items() if values}
    if not means:
        return []
    values = [[means.get((row, column)) for column in columns] for row in rows]
    return [HeatMap(title, caption, rows, columns, values, (-1 if min(means.values()) < 0 else 0, 1))]


def _models_by_dataset(sheets: Sequence[RatingMatrix], scores: Scores) -> list[HeatMap]:
    if len(sheets) <= rating_tables.LONGEST_OPEN_TABLE or len(by_sample(sheets)) < 2:
        return []
    cells: dict[tuple[str, str], list[Metric | None]] = {}
    for sheet in sheets:
        cells.setdefault((sheet.sample.name, sheet.model), []).append(scores.get(sheet, "spearman"))
    return _heat_map("Models by dataset", "Spearman's correlation with people, averaged over the prompts.", cells)


def _prompts_by_model(sheets: Sequence[RatingMatrix], scores: Scores) -> list[HeatMap]:
    if len({sheet.prompt for sheet in sheets} - {""}) < 2:
        return []
    cells: dict[tuple[str, str], list[Metric | None]] = {}
    for sheet in sorted(sheets, key=lambda sheet: (sheet.sample.language, sheet.sample.relation)):
        if sheet.prompt:
            row = f"{sheet.sample.language} · {sheet.sample.relation} · {sheet.model}"
            cells.setdefault((row, sheet.prompt), []).append(scores.get(sheet, "pearson_per_repetition"))
    return _heat_map("Prompts by model", "The prompt table's correlations, averaged over datasets only.", cells)


def _cases(shown: Sequence[RatingMatrix], explain: Explain) -> list[Cases]:
    chosen = []
    for sheet in shown:
        rated = np.flatnonzero(np.isfinite(sheet.means))
        if len(rated) < 3 or np.ptp(sheet.means[rated]) == 0:
            continue
        model, people = (pl.Series(-values[rated]).rank().to_numpy() for values in (sheet.means, sheet.sample.human))
        for index in np.argsort(-np.abs(model - people), kind="stable")[: min(_CASES_A_SHEET, _CASES // len(shown))]:
            position = int(rated[index])
            word1, word2, human = sheet.sample.pairs.select("word1", "word2", "score").row(position)
            summary = (
                f"{word1} – {word2}: people {human:.3g} (rank {people[index]:,.0f} of {len(rated):,}), "
                f"model {sheet.means[position]:.3g} (rank {model[index]:,.0f})"
            )
            chosen.append((sheet, position, f"{summary} · {sheet.title}"))
    caption = "The pairs whose rank by a model's ratings lies furthest from their rank by the human scores."
    return [Cases("Where models and people differ most", caption, explain(chosen))] if chosen else []
