"""Turns the answers to the memorisation probes into metrics, findings and tables."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import polars as pl

from ...common.items import ItemType
from ...common.text import with_and
from ..experiment_results import Analysis, ExperimentResults, SentPrompt
from ..findings import Finding, FindingKind, Metric, Verdict
from ..record import SOURCE_COLUMNS, Record
from ..stats.estimates import Labels
from . import displays, metrics
from .claims import ProbedModel
from .displays import RULE, Key, OtherBenchmarks
from .honest_rater import NOISE, PRINTED_DECIMALS, PublishedValues
from .metrics import ProbeResult
from .probes import GRAVEST_FIRST, Observation, Probe, Reason

OBSERVATIONS = pl.Schema(
    {
        **dict.fromkeys(("experiment", "model", "dataset", "probe"), pl.String()),
        "control": pl.Boolean(),
        **dict.fromkeys(("repetition", "position"), pl.Int32()),
        **dict.fromkeys(("status", "word1", "word2", "pair"), pl.String()),
        **dict.fromkeys(("shown", "hit"), pl.Boolean()),
        **dict.fromkeys(("published", "rating"), pl.Float64()),
        **dict.fromkeys(("question", "reply", "word", "context", "context1", "context2"), pl.String()),
        **dict.fromkeys(("sentence", "sentence1", "sentence2"), pl.String()),
        "reuses_word": pl.Boolean(),
        **SOURCE_COLUMNS,
    }
)

_MOST_UNFOLDED = 13
"""Models times datasets. A larger sweep opens with a summary."""


@dataclass(frozen=True, kw_only=True)
class DatasetFacts:
    """What the analysis needs to know of a dataset that was probed."""

    name: str
    item_type: ItemType
    scores: Sequence[float]
    """The published score of each distinct item."""
    decimals: int
    controls: Mapping[Probe, str]
    """For each recall probe that was asked, what its control was given, in words."""
    not_asked: Mapping[Probe, Reason]
    other_set: str | None
    """The name of the set whose pairs a control showed."""

    @cached_property
    def values(self) -> PublishedValues:
        return PublishedValues(self.scores, self.decimals)


@dataclass(frozen=True, eq=False, kw_only=True)
class ProbeRecord(Record):
    """The record of a `contamination` experiment."""

    models: Sequence[str]
    not_probed: Sequence[str]
    """The raters that cannot be asked questions."""
    probed: Sequence[DatasetFacts]
    rounds: int
    observations: pl.LazyFrame
    """The columns of OBSERVATIONS."""
    overlap: OtherBenchmarks
    prompts: Sequence[SentPrompt]
    prompt_language: str | None
    """Its name in English. None if each dataset was asked about in its own language."""
    has_built_in_prompts: bool

    def analyse(self) -> Analysis:
        return ProbeAnalysis(self)


class ProbeAnalysis(Analysis):
    """Says of each model and dataset whether the probes show memorisation."""

    def __init__(self, record: ProbeRecord) -> None:
        self._observations = record.observations
        self.results = _probe_results(record)
        self.results.findings += map(_not_probed, record.not_probed)
        self.results.cautions += record.cautions

    def rows(self) -> Iterator[tuple[str, pl.DataFrame]]:
        return (("probes", batch) for batch in self._observations.collect_batches())


def _not_probed(model: str) -> Finding:
    text = f"{model} was not probed for memorisation, since embeddings and recorded ratings cannot be asked questions."
    return Finding(kind=FindingKind.MEMORISATION, subject=model, dataset=None, verdict=Verdict.NOT_TESTED, text=text)


def _probe_results(record: ProbeRecord) -> ExperimentResults:
    models, datasets, seed = record.models, record.probed, record.seed
    rows = record.observations.sort("control", "repetition", "position")
    observed: defaultdict[Key, list[Observation]] = defaultdict(list)
    for model, name, probe, *row in (
        rows.select("model", "dataset", "probe", *Observation._fields).collect().iter_rows()
    ):
        observed[model, name, Probe(probe)].append(Observation(*row))
    probed: list[ProbedModel] = []
    numbers: list[Metric] = []
    answers: dict[tuple[Key, bool], list[Observation]] = {}
    for model, dataset in product(models, datasets):
        results: dict[Probe, ProbeResult] = {}
        for probe in Probe:
            key, labels = (model, dataset.name, probe), Labels(model=model, dataset=dataset.name, prompt=probe.value)
            results[probe] = _result(probe, dataset, observed[key], seed, labels)
            numbers += results[probe].metrics
            for control in (False, True):
                if side := [row for row in observed[key] if row.control == control]:
                    answers[key, control] = side
                    numbers += metrics.coverage(probe, side, seed, {**labels, "subset": "control" if control else ""})
        probed.append(ProbedModel(model, dataset.name, results))
    gravest_first = sorted(probed, key=lambda one: GRAVEST_FIRST.index(one.verdict))
    large = len(probed) > _MOST_UNFOLDED
    blocks = [
        *([displays.by_model(probed)] if large else []),
        displays.scores(gravest_first, folded=large),
        *displays.heat_maps(probed, models, [dataset.name for dataset in datasets]),
        displays.recited(rows, probed, {dataset.name: dataset.item_type for dataset in datasets}, record.overlap),
        displays.behind_the_tests(probed),
        displays.answers_by_status(answers),
        displays.first_replies(rows, probed),
    ]
    return ExperimentResults(
        numbers,
        findings=[one.finding() for one in gravest_first],
        blocks=blocks,
        picture=displays.picture(gravest_first),
        cautions=[one.caution() for one in probed],
        method=_method(record),
        prompts=list(record.prompts),
    )


def _result(
    probe: Probe, dataset: DatasetFacts, observations: Sequence[Observation], seed: int, labels: Labels
) -> ProbeResult:
    if probe is Probe.EXACT_VALUES:
        return metrics.exact_values(observations, dataset.values, seed, labels)
    if reason := dataset.not_asked.get(probe):
        return metrics.not_asked(probe, reason, labels)
    return metrics.recall(probe, observations, dataset.controls[probe], seed, labels)


def _method(record: ProbeRecord) -> str:
    datasets, rounds = record.probed, record.rounds
    asked = {probe for one in datasets for probe in one.controls}
    sentences = [
        "We probed each language model for memory of each dataset, after dos Santos and Leal (2024), in "
        f"{'one round' if rounds == 1 else f'{rounds:,} rounds'}."
    ]
    if Probe.FROM_NAME in asked:
        sentences.append(
            "Where a dataset of pairs had a title, the model listed five pairs given that title and any authors and "
            "year; the control was an invented dataset."
        )
    if asked:
        sentences.append(
            "Shown up to ten pairs of a dataset, the model listed five more; the control showed pairs of another "
            "dataset. We compared the share of real pairs with the control's by a one-sided Fisher's exact test over "
            "the distinct pairs listed, counting no pair as recalled if it reused a word that was shown."
        )
    sentences.append("In each round the model was asked for the published ratings of ten items.")
    if any(one.values.decimals > PRINTED_DECIMALS for one in datasets):
        sentences.append("A published value that was rounded to two or more decimals counted as a match.")
    sentences.append(
        "We compared its exact matches with "
        f"those expected of a rater who has no memory but errs by only {NOISE:.0%} of the range of the values "
        "(standard deviation), by a one-sided Poisson binomial test over each distinct item's first rating. We tested "
        "all answers and, apart, the least rounded ones, with Bonferroni's correction. We call a result evidence of "
        f"memorisation at {RULE}, with no correction across probes, models or datasets. Intervals are 95%, from a "
        "bootstrap over items, or Clopper and Pearson's where a share is 0 or 1."
    )
    served: dict[str, list[str]] = {}
    for one in datasets:
        if one.other_set:
            served.setdefault(one.other_set, []).append(one.name)
    if sources := "; ".join(f"{other} for {with_and(names)}" for other, names in served.items()):
        sentences.append(f"The controls' pairs came from {sources}.")
    authors = "; a language model wrote the built-in ones" * record.has_built_in_prompts
    sentences.append(f"The prompts were in {record.prompt_language or 'the language of each dataset'}{authors}.")
    return " ".join(sentences)
