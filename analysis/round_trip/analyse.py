"""Turns the data of a round trip into metrics, findings, tables, figures and warnings."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import polars as pl

from ..experiment_results import Analysis, ExperimentResults
from ..findings import Metric
from ..stats.estimates import noted
from . import cases, claims, figures, tables
from .comparisons import compare_models
from .data import RoundTripData, RoundTripFacts
from .ensembles import ensemble_data
from .language_pairs import side_by_side
from .method import method_text
from .metrics import ALL_PAIRS, RoundTripNumbers, coverage_by_step, metrics_of_labels, round_trip_metrics


class RoundTripRecord(RoundTripFacts):
    """The record of a `round-trip` experiment."""

    def analyse(self) -> Analysis:
        return RoundTripAnalysis(self)


class RoundTripAnalysis(Analysis):
    """Says how much of the words and of their ratings survives translation."""

    def __init__(self, record: RoundTripRecord) -> None:
        self._record = record
        self._trips = [*record.trips, *ensemble_data(record.ensembles, record.trips)]
        results = self.results = _results(record, self._trips)
        results.prompts, results.items = list(record.sent_prompts), cases.item_ratings(self._trips)
        results.cautions += record.cautions
        results.method = method_text(record, results.metrics)

    def rows(self) -> Iterator[tuple[str, pl.DataFrame]]:
        has_cosines = any(trip.cosines is not None for trip in self._trips)
        yield from ((name, cases.blank_file(name)) for name in cases.FILES if name != "cosines" or has_cosines)
        for trip in self._trips:
            yield from cases.rows_of(trip.with_replies(), self._record.name)


def _results(record: RoundTripRecord, all_data: Sequence[RoundTripData]) -> ExperimentResults:
    by_model = {model: [data.kept() for data in own] for model, own in groupby(all_data, lambda data: data.model)}
    differences, rankings = compare_models(by_model, record.seed, record.ranking_experiments, record.concepts)
    differences, winners = [*map(_without_empty_interval, differences)], [*map(claims.best_translator, rankings)]
    by_source = {
        source: _of_one_source(
            record,
            [data for data in all_data if data.source == source],
            [row for row in differences if row.dataset == source],
        )
        for source in dict.fromkeys(data.source for data in all_data)
    }
    if len(by_source) > 1:
        return side_by_side(all_data, by_source, [row for row in differences if not row.dataset], winners)
    [results] = by_source.values()
    return replace(results, findings=[*winners, *results.findings])


def _of_one_source(
    record: RoundTripRecord, all_data: Sequence[RoundTripData], differences: Sequence[Metric]
) -> ExperimentResults:
    labels, seed = record.labels, record.seed
    kept = [data.kept() for data in all_data]
    labelled = [data for data in all_data if data.target in labels]
    metrics: list[Metric] = []
    for whole, data in zip(all_data, kept, strict=True):
        metrics += round_trip_metrics(data, "", seed)
        metrics += round_trip_metrics(whole, ALL_PAIRS, seed) if data.target in labels else ()
        metrics += coverage_by_step(whole, seed)
    for data in {data.target: data for data in labelled}.values():
        metrics += metrics_of_labels(data, labels[data.target], seed)
    metrics = [*map(_without_empty_interval, metrics)]
    numbers = RoundTripNumbers(metrics)
    blocks = [
        tables.headline(kept, numbers),
        *tables.paired_tests(differences),
        *tables.coders(labels, numbers),
        *figures.rating_histograms(kept),
        *tables.measures(kept, numbers, tables.SHIFTS),
        *figures.shift_scatter(kept),
        *figures.disagreement_bars(kept),
        *cases.disagreements(kept),
        *(block for data in all_data for block in cases.disagreement_cases(data, record.wordings)),
        *tables.measures(kept, numbers, tables.TRANSLATIONS),
        *cases.lost_words(kept, len(record.trips)),
        *tables.measures(kept, numbers, tables.DRIFTS),
        *tables.measures(kept, numbers, tables.EMBEDDINGS),
        *figures.embedding_histograms(kept),
        *figures.language_maps(kept),
        *tables.without_labels(labelled, numbers),
        cases.statuses(all_data),
        *cases.unread_answers(all_data),
    ]
    cautions = [caution for data in kept for caution in claims.cautions(data, numbers)]
    cautions += [caution for target, coded in labels.items() for caution in claims.on_missing_labels(target, coded)]
    return ExperimentResults(
        [*metrics, *differences],
        findings=list(claims.on_each_model(kept, numbers)),
        blocks=[replace(block, also_on=(kept[0].source,)) for block in blocks],
        picture=tables.picture(kept, numbers),
        cautions=list(dict.fromkeys(cautions)),
    )


def _without_empty_interval(row: Metric) -> Metric:
    """An interval of no width would claim too much: no copies in a sample does not show that the model makes none."""
    if row.ci_low is None or row.ci_low != row.ci_high or row.metric == "coverage":
        return row
    return noted(replace(row, ci_low=None, ci_high=None), "no interval, as every resample gives this value")
