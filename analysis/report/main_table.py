"""Makes the one compact table that a paper leads with: every model's score on every dataset."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..blocks import Cell, Table
from ..charts import Score, Standing
from ..findings import Metric
from .notes import Cautions, Footnote, Footnotes, legend

_MOST_DATASETS_ACROSS = 7
_NOT_COMPARABLE = "§"


class MainTable(NamedTuple):
    """The table, its footnotes, and the numbers to set in bold."""

    table: Table
    notes: Footnotes
    bold: Collection[Metric]


def main_table(scores: Sequence[Score], cautions: Cautions) -> MainTable:
    """The datasets run across, unless they are many and outnumber the models."""
    models = list(dict.fromkeys(score.metric.model for score in scores))
    datasets = sorted(dict.fromkeys(score.metric.dataset for score in scores), key=lambda name: not name)
    by_place = {(score.metric.model, score.metric.dataset): score for score in scores}
    grid = [[by_place.get((model, dataset)) for dataset in datasets] for model in models]
    corner, down, across = "Model", models, [name or "Mean" for name in datasets]
    if len(datasets) > max(len(models), _MOST_DATASETS_ACROSS):
        corner, down, across, grid = "Dataset", across, down, list(zip(*grid, strict=True))
    rows: list[list[Cell]] = [
        [name, *(score and _alone(score) for score in line)] for name, line in zip(down, grid, strict=True)
    ]
    marks = [[[], *(_marks(score, cautions) if score else [] for score in line)] for line in grid]
    notes = dict(legend("".join(mark for line in marks for cell in line for mark in cell)))
    notes[_NOT_COMPARABLE] = "It could not be compared with the other models."
    table = Table("Agreement with human ratings", _caption(scores), [corner, *across], rows)
    bold = {_alone(score) for score in scores if score.leads}
    return MainTable(table, Footnotes([], {mark: Footnote(text) for mark, text in notes.items()}, marks), bold)


def _alone(score: Score) -> Metric:
    return replace(score.metric, ci_low=None, ci_high=None, p_value=None, n=None)


def _marks(score: Score, cautions: Cautions) -> list[str]:
    return [*cautions.symbols(score.metric), *[_NOT_COMPARABLE] * (score.standing is Standing.NOT_COMPARABLE)]


def _caption(scores: Sequence[Score]) -> str:
    caption = "Spearman's correlation between a model's mean ratings and the human scores"
    caption += (
        ", averaged over the prompts." if any(one.metric.averages for one in scores if one.metric.dataset) else "."
    )
    if any(not score.metric.dataset for score in scores):
        caption += " The mean is over the datasets where it is defined."
    if any(score.leads for score in scores):
        caption += (
            " Bold marks the model that is ahead, or those that paired tests cannot tell from the best. "
            "The tests use the items that both models rated."
        )
    return caption
