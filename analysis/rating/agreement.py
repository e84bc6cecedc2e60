"""Correlates every rater with every other, where a rater is a model or the group of people behind a dataset."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ...common.text import listed, some_of, with_and
from ..blocks import Block, Cell, HeatMap, Menu, Scores, Table, chart_of_scores
from ..cells import number_text, p_text, value_text
from ..experiment_results import Analysis, ExperimentResults
from ..findings import Finding, FindingKind, Metric, Scope
from ..stats.bootstrap import Array, Estimate, average, bootstrap
from ..stats.correlations import pearson
from ..stats.estimates import as_metric, holm, noted, why_undefined
from ..stats.paired import PairedTest
from ..stats.ranking import SIGNIFICANCE, enough_to_compare
from .cases import item_ratings, sent_prompts
from .choice_claims import choice_results
from .coverage import cautions, draw_counts, failures_table, probability_mass, skips_many
from .displays import INTERVALS
from .matrices import RatingMatrix, Sample, prompts_of
from .method import describe_asking
from .survey import SurveyAnalysis, SurveyRecord

_MEANS = {
    "mean_model_model": "Models with each other",
    "mean_model_human": "Models with people",
    "mean_human_human": "Groups of people with each other",
}
_MEANING = (
    "Pearson's correlation between two raters, averaged where there are several. A row with “less” is a difference."
)
_WIDEST_OPEN_TABLE = 8
_CORRELATING = "Each model's mean ratings and each dataset's scores were correlated with all the others (Pearson)."
_TESTING = (
    "The mean correlation between datasets was compared with that between models and datasets by a paired bootstrap, "
    "leaving out any model that had no correlation or no rating for more than a tenth of the items."
)


@dataclass(frozen=True, eq=False)
class _Rater:
    """A model under one prompt, or the group of people behind one dataset."""

    name: str
    prompt: str
    scores: Array
    human: bool
    skips_many: bool = False
    """Whether many items have no rating, for whatever reason."""
    declines_many: bool = False
    sources: frozenset[str] = frozenset()
    """The models that its ratings come from."""

    @property
    def scope(self) -> Scope:
        return Scope(dataset=self.name) if self.human else Scope(self.name, prompt=self.prompt)


class _Link(NamedTuple):
    """The correlation between two raters."""

    row: Metric
    found: Estimate
    scopes: tuple[Scope, ...]
    """Each model of the two, with the dataset if the other rater is one."""


class _Panel:
    """The raters that meet under one prompt: the models that read it, those that read none, and the datasets."""

    def __init__(self, prompt: str, raters: Sequence[_Rater], links: Mapping[tuple[_Rater, _Rater], _Link]) -> None:
        self.prompt = prompt
        self.raters = [rater for rater in raters if rater.prompt in ("", prompt)]
        self.models = [rater for rater in self.raters if not rater.human]
        self.links = {two: links[two] for two in combinations(self.raters, 2)}
        # An ensemble agrees with its own members whatever they say, so those links stay out of the means.
        independent = {(a, b): link for (a, b), link in self.links.items() if a.sources.isdisjoint(b.sources)}
        self.among_models, self.with_people, self.among_people = blocks = [
            [link for (a, b), link in independent.items() if a.human + b.human == humans] for humans in range(3)
        ]
        self.means = [
            _mean(metric, block, "" if block is self.among_people else prompt)
            for metric, block in zip(_MEANS, blocks, strict=True)
        ]
        self.model_means = [
            replace(_mean("mean_model_human", self._with_people(model), model.prompt), model=model.name)
            for model in self.models
        ]
        self.fair_models = [
            model
            for model in self.models
            if not model.skips_many and all(link.row.value is not None for link in self._with_people(model))
        ]
        """Those that rated nearly all the items that the people did, and have a correlation with every group."""

    def between(self, a: _Rater, b: _Rater) -> Metric | None:
        link = self.links.get((a, b)) or self.links.get((b, a))
        return link.row if link else None

    def gap(self, sample: Sample) -> Metric | None:
        """How much better groups of people agree with each other than with `fair_models`, if that can be said."""
        links = [link for model in self.fair_models for link in self._with_people(model)]
        people_agree = self.among_people and all(link.row.value is not None for link in self.among_people)
        if not (links and people_agree and enough_to_compare(sample.size, sample.size)):
            return None
        test = PairedTest(average([link.found for link in self.among_people]), average([link.found for link in links]))
        row = test.row("human_advantage", prompt=self.prompt)
        if left_out := [model.name for model in self.models if model not in self.fair_models]:
            row = noted(row, f"leaves out {some_of(left_out)}, with too few ratings or no correlation")
        return replace(row, averages=tuple(scope for link in links for scope in link.scopes))

    def _with_people(self, model: _Rater) -> list[_Link]:
        return [self.links[model, other] for other in self.raters if other.human]


@dataclass(frozen=True, eq=False, kw_only=True)
class AgreementRecord(SurveyRecord):
    """The record of an `agreement` experiment. Its one sample holds the items that all the datasets share."""

    panels: Mapping[str, str]
    """For each dataset that people have rated, the column of the sample's items that holds their scores."""

    def analyse(self) -> Analysis:
        return AgreementAnalysis(self)


class AgreementAnalysis(SurveyAnalysis):
    """Sets each model and each group of people against all the others."""

    def __init__(self, record: AgreementRecord) -> None:
        super().__init__(record)
        sample = self.matrices[0].sample
        humans = {name: sample.items[column].to_numpy() for name, column in record.panels.items()}
        results = self.results = agreement_results(self.matrices, humans)
        results.extend(choice_results(self.matrices))
        results.cautions += record.cautions
        names, ignored = listed(one.name for one in record.datasets), " and word order" * sample.item_type.symmetric
        count = f"{sample.items.height:,} of the" if sample.is_part else f"the {sample.items.height:,}"
        what = f"{count} {sample.item_type.plural} common to {names} (ignoring case{ignored})"
        what += f" for {sample.quality}" if sample.quality else ""
        results.method = " ".join([*describe_asking(what, self.matrices, record.describe_sampling()), results.method])
        results.prompts, results.items = sent_prompts(self.matrices, self.explain), item_ratings(self.matrices)


def agreement_results(matrices: Sequence[RatingMatrix], humans: Mapping[str, Array]) -> ExperimentResults:
    """The matrices share one sample, and `humans` holds each dataset's scores of its items."""
    sample = matrices[0].sample
    raters = [
        _Rater(one.model, one.prompt, one.means, False, skips_many(one), one.declines_many, one.sources)
        for one in matrices
    ]
    raters += [_Rater(name, "", scores, human=True) for name, scores in humans.items()]
    links = {
        (a, b): _link(a, b, sample)
        for a, b in combinations(raters, 2)
        if a.prompt == b.prompt or not a.prompt or not b.prompt
    }
    panels = [_Panel(prompt, raters, links) for prompt in prompts_of(matrices) or [""]]
    gaps = {row.prompt: row for row in holm(list(filter(None, (panel.gap(sample) for panel in panels))))}
    means = dict.fromkeys(row for panel in panels for row in [*panel.means, *panel.model_means])
    draws = [replace(row, dataset="") for one in matrices for row in (*draw_counts(one), *probability_mass(one))]
    size = Metric(metric="shared_items", value=sample.size)
    named, shared = _named_means(panels, gaps), f"the shared {sample.item_type.plural}"
    return ExperimentResults(
        metrics=[*(link.row for link in links.values()), *means, *gaps.values(), size, *draws],
        findings=[finding for panel in panels for finding in _findings(panel, gaps.get(panel.prompt), sample)],
        blocks=[
            _means_table(named, len(gaps), sample),
            *(block for panel in panels for block in _matrix_blocks(panel)),
            *failures_table(matrices),
        ],
        picture=_means_chart(named),
        cautions=[replace(caution, dataset="") for matrix in matrices for caution in cautions(matrix, shared)],
        method=_CORRELATING
        + (f" {_TESTING}" if gaps else "")
        + " Holm's correction covered the prompts." * (len(gaps) > 1),
    )


def _link(a: _Rater, b: _Rater, sample: Sample) -> _Link:
    """Unrated items stay in the resampling, so that all links share their resamples and can be averaged."""
    n = sample.words[np.isfinite(a.scores + b.scores)].count
    found = replace(bootstrap(pearson, [a.scores, b.scores], sample.seed, sample.words), n=n)
    names = f"ratings of {a.name}", f"ratings of {b.name}"
    undefined = why_undefined(a.scores, b.scores, names, sample.item_type.plural)
    prompt = a.prompt or b.prompt
    row = as_metric("pearson", found, undefined=undefined, bounds=(-1, 1), model=a.name, prompt=prompt, versus=b.name)
    row = replace(row, also_about=(a.scope, b.scope))
    return _Link(
        row, found, tuple(Scope(one.name, b.name if b.human else "", one.prompt) for one in (a, b) if not one.human)
    )


def _mean(metric: str, links: Sequence[_Link], prompt: str) -> Metric:
    defined = sum(link.row.value is not None for link in links)
    undefined = "none of its correlations is defined" if links else "it needs two raters of that kind"
    row = as_metric(metric, average([link.found for link in links]), undefined=undefined, bounds=(-1, 1), prompt=prompt)
    if 0 < defined < len(links):
        row = noted(row, f"leaves out {len(links) - defined} of {len(links)} correlations, which are undefined")
    return replace(row, averages=tuple(scope for link in links for scope in link.scopes))


def _named_means(panels: Sequence[_Panel], gaps: Mapping[str, Metric]) -> dict[Metric, str]:
    """Each mean once, with the raters that it is about."""
    names: dict[Metric, str] = {}
    for panel in panels:
        names |= {row: _MEANS[row.metric] for row in panel.means}
        if gap := gaps.get(panel.prompt):
            names[gap] = "People with each other, less models with people"
        names |= {row: f"{row.model} with people" for row in panel.model_means}
    return names


def _means_chart(named: Mapping[Metric, str]) -> Scores:
    """It has a panel for each prompt, where there are several."""
    several = len(set(named.values())) < len(named)
    rows = [(row.prompt * several, name, row) for row, name in named.items()]
    return chart_of_scores("How well models and people agree", _MEANING, "Mean Pearson", rows)


def _means_table(named: Mapping[Metric, str], tests: int, sample: Sample) -> Table:
    rows = [{"Raters": name, "Prompt": row.prompt, "Mean Pearson": row} for row, name in named.items()]
    caption = (
        f"Pearson's correlation, averaged where a block of the agreement matrix has several, on {sample.size:,} "
        f"shared {sample.item_type.plural}. {INTERVALS}"
    )
    caption += " p has Holm's correction over the prompts." * (tests > 1)
    return Table.of("Mean agreement", caption, rows, meanings={"Mean Pearson": _MEANING})


def _matrix_blocks(panel: _Panel) -> list[Block]:
    names = [rater.name for rater in panel.raters]
    cells = [[panel.between(a, b) for b in panel.raters] for a in panel.raters]
    values = [[cell.value if cell else None for cell in row] for row in cells]
    defined = [value for row in values for value in row if value is not None]
    lowest = min(np.floor(min(defined, default=0) * 10) / 10, 0.9)
    title = "Agreement matrix" + (f": {panel.prompt}" if panel.prompt else "")
    caption = "Pearson's correlation between every two raters: first the models, then the datasets' human scores."
    upper: list[list[Cell]] = [
        [names[index], *[None] * index, *row[index + 1 :]] for index, row in enumerate(cells[:-1])
    ]
    behind = {(down, across): [cell] for down, row in enumerate(cells) for across, cell in enumerate(row) if cell}
    # No row of the table has all of one rater's correlations, as those of the heat map do.
    counts: dict[Menu, int] = {"model": len(panel.models), "dataset": len(panel.raters) - len(panel.models)}
    return [
        HeatMap(title, caption, names, names, values, (-1 if lowest < 0 else float(lowest), 1), behind=behind),
        Table(
            f"{title}, with intervals",
            caption,
            ["Rater", *names[1:]],
            upper,
            folded=len(names) > _WIDEST_OPEN_TABLE,
            pooled=tuple(menu for menu, count in counts.items() if count > 1),
        ),
    ]


def _findings(panel: _Panel, gap: Metric | None, sample: Sample) -> list[Finding]:
    among_models, with_people, among_people = panel.means
    only_model = panel.models[0].name if len(panel.models) == 1 else None
    where = f"On {'a sample of' if sample.is_part else 'the'} {sample.size:,} shared {sample.item_type.plural}"
    where += f", with the prompt “{panel.prompt}”" if panel.prompt else ""
    between = {
        f"between {only_model or 'models'} and people": (with_people, panel.with_people),
        "between two models": (among_models, panel.among_models),
        "between two groups of people": (among_people, panel.among_people),
    }
    all_are_means = all(len(links) != 1 for _, links in between.values())
    means = [
        f"{value_text(row)} {'on average ' * (len(links) > 1 and not all_are_means)}{raters}"
        for raters, (row, links) in between.items()
        if row.value is not None
    ]
    claims: list[tuple[str, Sequence[_Rater]]] = []
    if with_people.value is not None or among_models.value is not None:
        undefined = any(link.row.value is None for link in panel.links.values())
        caveats = ", leaving out the correlations that are undefined" * undefined
        if skipping := [model.name for model in panel.models if model.declines_many]:
            caveats += f"; but {some_of(skipping)} left many {sample.item_type.plural} unrated"
        correlation = f"the {'mean ' * all_are_means}Pearson correlation"
        claims.append((f"{where}, {correlation} is {with_and(means)}{caveats}.", panel.models))
    if gap and gap.value is not None and gap.p_value is not None:
        names = [model.name for model in panel.fair_models]
        models = f"{some_of(names)} on average" if len(names) > 1 else names[0]
        claims.append((f"{where}, {_people_against_models(gap, models)}.", panel.fair_models))
    return [
        Finding(
            kind=FindingKind.AGREEMENT,
            subject=only_model,
            dataset=None,
            verdict=None,
            text=text,
            credited=tuple(model.name for model in credited),
        )
        for text, credited in claims
    ]


def _people_against_models(gap: Metric, models: str) -> str:
    if (gap.p_value or 0) >= SIGNIFICANCE:
        return (
            f"a paired test cannot tell whether these groups of people agree better with each other or with {models} "
            f"(a difference of {value_text(gap)}, {p_text(gap)})"
        )
    how = "better" if (gap.value or 0) > 0 else "less well"
    size = number_text(abs(gap.value or 0))
    return f"these groups of people agree {how} with each other than with {models}, by {size} ({p_text(gap)})"
