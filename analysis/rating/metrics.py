"""Every number of a rating experiment."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, combinations

import numpy as np

from ..findings import Metric, Scope
from ..stats.bootstrap import Estimate, average
from ..stats.estimates import (
    CORRELATIONS,
    Labels,
    as_metric,
    complete,
    correlate,
    correlation,
    holm,
    noted,
    tested,
    why_undefined,
)
from . import reliability
from .coverage import coverage, draw_metrics
from .matrices import RatingMatrix, Sample, pair_means


@dataclass
class Scores:
    of_sheet: dict[RatingMatrix, dict[tuple[str, str], Metric]] = field(default_factory=dict)
    """By metric and subset."""
    ceilings: dict[Sample, Metric] = field(default_factory=dict)
    between_models: list[Metric] = field(default_factory=list)
    between_prompts: list[Metric] = field(default_factory=list)
    prompt_table: dict[tuple[str, str, str], Metric] = field(default_factory=dict)
    """By language, relation and prompt. The last, or the last two, may be empty."""

    def get(self, sheet: RatingMatrix, metric: str, subset: str = "") -> Metric | None:
        return self.of_sheet[sheet].get((metric, subset))

    def spearman(self, sheet: RatingMatrix) -> float:
        """For ranking: an undefined correlation comes last."""
        value = self.of_sheet[sheet]["spearman", ""].value
        return -np.inf if value is None else value

    def metrics(self) -> list[Metric]:
        own = (rows.values() for rows in self.of_sheet.values())
        shared = self.ceilings.values(), self.between_models, self.between_prompts, self.prompt_table.values()
        return list(chain(*own, *shared))


def by_sample(sheets: Sequence[RatingMatrix]) -> dict[Sample, list[RatingMatrix]]:
    groups: dict[Sample, list[RatingMatrix]] = defaultdict(list)
    for sheet in sheets:
        groups[sheet.sample].append(sheet)
    return dict(groups)


def score(sheets: Sequence[RatingMatrix], seed: int) -> Scores:
    scores = Scores()
    per_repetition: dict[RatingMatrix, Estimate] = {}
    for sample, group in by_sample(sheets).items():
        spearmans = _Spearmans(seed)
        for sheet in group:
            row, per_repetition[sheet] = reliability.pearson_per_repetition(sheet, seed)
            rows = [spearmans.metric(sheet), *_correlations(sheet, seed), row, *_details(sheet, seed)]
            scores.of_sheet[sheet] = {(row.metric, row.subset): row for row in rows}
        if ceiling := reliability.human_ceiling(sample, seed):
            scores.ceilings[sample] = ceiling
        scores.between_models += holm([spearmans.difference(a, b, b.model) for a, b in _rival_models(group)])
        scores.between_prompts += holm([spearmans.difference(a, b, b.prompt) for a, b in _rival_prompts(group)])
    tested_orders = [rows for rows in scores.of_sheet.values() if ("order_effect", "") in rows]
    for rows, row in zip(tested_orders, holm([rows["order_effect", ""] for rows in tested_orders]), strict=True):
        rows["order_effect", ""] = row
    scores.prompt_table = _prompt_table(per_repetition)
    return scores


def _correlations(sheet: RatingMatrix, seed: int) -> list[Metric]:
    kinds = ("pearson", "kendall")
    return [correlation(kind, sheet.means, sheet.sample.human, seed=seed, **sheet.labels) for kind in kinds]


def _details(sheet: RatingMatrix, seed: int) -> Iterator[Metric]:
    yield from draw_metrics(sheet, seed)
    yield reliability.icc(sheet, seed)
    yield reliability.scale_use(sheet, seed)
    if True in sheet.grids:
        labels: Labels = {**sheet.labels, "subset": "order=swapped"}
        yield from reliability.order_effects(sheet, seed)
        yield correlation("spearman", pair_means(sheet.grids[True]), sheet.sample.human, seed=seed, **labels)
        yield coverage(sheet.grids[True], seed, labels)
    for part, rows in sheet.sample.parts_of_speech.items():
        labels = {**sheet.labels, "subset": f"pos={part}"}
        for kind in CORRELATIONS:
            yield correlation(kind, sheet.means[rows], sheet.sample.human[rows], seed=seed, **labels)
        yield coverage(sheet.ratings[rows], seed, labels)


def are_rivals(a: RatingMatrix, b: RatingMatrix) -> bool:
    """Two models under the same prompt. A rater that reads none meets the others under each of theirs."""
    return a.model != b.model and (a.prompt == b.prompt or not a.prompt or not b.prompt)


def _rival_models(sheets: Sequence[RatingMatrix]) -> Iterator[tuple[RatingMatrix, RatingMatrix]]:
    """The one with a prompt comes first, so that the prompt is in the comparison's row."""
    return ((b, a) if b.prompt and not a.prompt else (a, b) for a, b in combinations(sheets, 2) if are_rivals(a, b))


def _rival_prompts(sheets: Sequence[RatingMatrix]) -> Iterator[tuple[RatingMatrix, RatingMatrix]]:
    return ((a, b) for a, b in combinations(sheets, 2) if a.model == b.model)


class _Spearmans:
    """The correlations of one sample's sheets. Each is worked out once, and again only to leave pairs out."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._whole: dict[RatingMatrix, Estimate] = {}

    def metric(self, sheet: RatingMatrix) -> Metric:
        means, human = complete(sheet.means, sheet.sample.human)
        found = self._whole[sheet] = correlate("spearman", means, human, self._seed)
        return as_metric("spearman", found, undefined=why_undefined(means, human), bounds=(-1, 1), **sheet.labels)

    def difference(self, a: RatingMatrix, b: RatingMatrix, versus: str) -> Metric:
        """A's correlation less B's, over the pairs that both rated."""
        means_a, means_b, human = complete(a.means, b.means, a.sample.human)
        first, second = (
            self._whole[sheet]
            if self._whole[sheet].n == len(human)
            else correlate("spearman", means, human, self._seed)
            for sheet, means in ((a, means_a), (b, means_b))
        )
        found = first - second
        undefined = "one of the two correlations is undefined on the pairs that both rated"
        row = as_metric("spearman_difference", found, undefined=undefined, bounds=(-2, 2), **a.labels)
        return tested(replace(row, versus=versus), found)


def _prompt_table(per_repetition: dict[RatingMatrix, Estimate]) -> dict[tuple[str, str, str], Metric]:
    groups: dict[tuple[str, str, str], list[Estimate]] = defaultdict(list)
    parts: dict[tuple[str, str, str], list[Scope]] = defaultdict(list)
    for sheet, found in per_repetition.items():
        language, relation = sheet.sample.language, sheet.sample.relation
        for key in [(language, "", ""), (language, relation, ""), (language, relation, sheet.prompt)]:
            if sheet.prompt:
                groups[key].append(found)
                parts[key].append(Scope(sheet.model, sheet.sample.name, sheet.prompt))
    table = {}
    for key in sorted(groups, key=lambda key: key[:2]):
        language, relation, prompt = key
        subset = f"language={language}" + (f";relation={relation}" if relation else "")
        defined = sum(bool(np.isfinite(found.value)) for found in groups[key])
        row = as_metric(
            "mean_pearson_per_repetition",
            average(groups[key]),
            undefined="none of the correlations is defined",
            bounds=(-1, 1),
            prompt=prompt,
            subset=subset,
        )
        if 0 < defined < len(groups[key]):
            row = noted(row, f"leaves out {len(groups[key]) - defined} of {len(groups[key])}, which are undefined")
        table[key] = replace(row, n=defined, averages=tuple(parts[key]))
    return table
