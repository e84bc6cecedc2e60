"""Every rater against every other, models and datasets alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ..findings import Block, Cell, ExperimentResults, HeatMap, Metric, Table
from ..stats.bootstrap import Array, Estimate, average, bootstrap, pearson
from ..stats.estimates import as_metric, complete, noted, why_undefined
from .coverage import cautions, draw_metrics, failures_table
from .matrices import RatingMatrix

_BLOCKS = {
    "mean_model_model": "Models with each other",
    "mean_model_human": "Models with people",
    "mean_human_human": "Groups of people with each other",
}
_WIDEST_OPEN_TABLE = 8


@dataclass(frozen=True, eq=False)
class _Rater:
    name: str
    prompt: str
    scores: Array
    human: bool


class _Link(NamedTuple):
    row: Metric
    found: Estimate


class _Matrix:
    """The raters of one prompt: the models that read it, those that read none, and the datasets."""

    def __init__(self, prompt: str, raters: Sequence[_Rater], links: Mapping[tuple[_Rater, _Rater], _Link]) -> None:
        self.prompt = prompt
        self.raters = [rater for rater in raters if rater.prompt in ("", prompt)]
        self.links = {pair: links[pair] for pair in combinations(self.raters, 2)}
        blocks: list[list[_Link]] = [[], [], []]
        for (a, b), link in self.links.items():
            blocks[a.human + b.human].append(link)
        self.blocks = [[link.found for link in block] for block in blocks]
        self.block_means = [
            _mean(metric, block, "" if metric == "mean_human_human" else prompt)
            for metric, block in zip(_BLOCKS, blocks, strict=True)
        ]
        self.model_means = [
            replace(_mean("mean_model_human", self._with_people(rater), rater.prompt), model=rater.name)
            for rater in self.raters
            if not rater.human
        ]

    def between(self, a: _Rater, b: _Rater) -> Metric | None:
        link = self.links.get((a, b)) or self.links.get((b, a))
        return link.row if link else None

    def _with_people(self, model: _Rater) -> list[_Link]:
        return [link for (a, b), link in self.links.items() if a is model and b.human]


def agreement_findings(sheets: Sequence[RatingMatrix], humans: Mapping[str, Array], seed: int) -> ExperimentResults:
    """The sheets and each dataset's scores hold the same pairs in the same order."""
    raters = [_Rater(sheet.model, sheet.prompt, sheet.means, human=False) for sheet in sheets]
    raters += [_Rater(name, "", scores, human=True) for name, scores in humans.items()]
    links = {
        (a, b): _link(a, b, seed)
        for a, b in combinations(raters, 2)
        if a.prompt == b.prompt or not a.prompt or not b.prompt
    }
    prompts = list(dict.fromkeys(sheet.prompt for sheet in sheets if sheet.prompt)) or [""]
    matrices = [_Matrix(prompt, raters, links) for prompt in prompts]
    means = dict.fromkeys(row for matrix in matrices for row in [*matrix.block_means, *matrix.model_means])
    draws = [replace(row, dataset="") for sheet in sheets for row in draw_metrics(sheet, seed)]
    pairs = len(raters[0].scores)
    return ExperimentResults(
        metrics=[*(link.row for link in links.values()), *means, *draws],
        sentences=[sentence for matrix in matrices[:3] for sentence in _sentence(matrix, pairs)],
        blocks=[
            _means_table(matrices, pairs),
            *(block for matrix in matrices for block in _matrix_blocks(matrix)),
            *failures_table(sheets),
        ],
        cautions=[replace(caution, dataset="") for sheet in sheets for caution in cautions(sheet, "the shared pairs")],
    )


def _link(a: _Rater, b: _Rater, seed: int) -> _Link:
    """Unrated pairs stay in the resampling, so that all links share their resamples and can be averaged."""
    x, y = complete(a.scores, b.scores)
    found = replace(bootstrap(pearson, [a.scores, b.scores], seed), n=len(x))
    undefined = why_undefined(x, y, (f"ratings of {a.name}", f"ratings of {b.name}"))
    prompt = a.prompt or b.prompt
    row = as_metric("pearson", found, undefined=undefined, bounds=(-1, 1), model=a.name, prompt=prompt, versus=b.name)
    return _Link(row, found)


def _mean(metric: str, links: Sequence[_Link], prompt: str) -> Metric:
    defined = sum(link.row.value is not None for link in links)
    undefined = "none of its correlations is defined" if links else "it needs two raters of that kind"
    row = as_metric(metric, average([link.found for link in links]), undefined=undefined, bounds=(-1, 1), prompt=prompt)
    if 0 < defined < len(links):
        return noted(row, f"leaves out {len(links) - defined} of {len(links)} correlations, which are undefined")
    return row


def _means_table(matrices: Sequence[_Matrix], pairs: int) -> Table:
    rows: dict[Metric, list[Cell]] = {}
    for matrix in matrices:
        rows |= {row: [_BLOCKS[row.metric], row.prompt, row] for row in matrix.block_means}
        rows |= {row: [f"{row.model} with people", row.prompt, row] for row in matrix.model_means}
    caption = (
        f"Means of Pearson's correlation over blocks of the agreement matrix, on {pairs:,} shared pairs. "
        "Brackets hold 95% intervals from a bootstrap over pairs."
    )
    return Table("Mean agreement", caption, ["Raters", "Prompt", "Mean Pearson"], list(rows.values()))


def _matrix_blocks(matrix: _Matrix) -> list[Block]:
    names = [rater.name for rater in matrix.raters]
    cells = [[matrix.between(a, b) for b in matrix.raters] for a in matrix.raters]
    values = [[cell.value if cell else None for cell in row] for row in cells]
    defined = [value for row in values for value in row if value is not None]
    lowest = min(np.floor(min(defined, default=0) * 10) / 10, 0.9)
    title = "Agreement matrix" + (f": {matrix.prompt}" if matrix.prompt else "")
    caption = "Pearson's correlation between every two raters: first the models, then the datasets' human scores."
    upper: list[list[Cell]] = [
        [names[index], *[None] * index, *row[index + 1 :]] for index, row in enumerate(cells[:-1])
    ]
    return [
        HeatMap(title, caption, names, names, values, (-1 if lowest < 0 else float(lowest), 1)),
        Table(
            f"{title}, with intervals", caption, ["Rater", *names[1:]], upper, folded=len(names) > _WIDEST_OPEN_TABLE
        ),
    ]


def _sentence(matrix: _Matrix, pairs: int) -> list[str]:
    among_models, with_people, among_people = (row.value for row in matrix.block_means)
    if with_people is None:
        return []
    models = [rater.name for rater in matrix.raters if not rater.human]
    prompt = f" with the prompt “{matrix.prompt}”" if matrix.prompt else ""
    who = "the models agree" if len(models) > 1 else f"{models[0]} agrees"
    sentence = (
        f"On {pairs:,} shared pairs{prompt}, {who} with people at a mean Pearson correlation of {with_people:.2f}"
    )
    if among_models is not None:
        sentence += f", and with each other at {among_models:.2f}"
    if among_people is None:
        return [f"{sentence}."]
    sentence += f". Groups of people agree with each other at {among_people:.2f}"
    if (gap := (average(matrix.blocks[2]) - average(matrix.blocks[1])).interval()) is None:
        return [f"{sentence}."]
    verdict = "clearly better" if gap[0] > 0 else "clearly worse" if gap[1] < 0 else "neither clearly better nor worse"
    return [f"{sentence}, which is {verdict} than with the model{'s' * (len(models) > 1)}."]
