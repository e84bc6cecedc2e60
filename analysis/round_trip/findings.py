"""A round trip's findings: its numbers, what to take away from them, and what to beware of."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

import polars as pl

from ...common.thresholds import LOW_COVERAGE
from ..cells import cell_text, number_text, share_text
from ..findings import Cases, Caution, ExperimentResults, Metric
from ..stats.estimates import noted, share
from ..stats.kappa import kappa
from . import figures, tables
from .data import RoundTripData
from .metrics import ALL_PAIRS, coverage_by_step, trip_metrics

MANY_COPIES = 0.1
"""A share of the words, beyond those that the gold translations leave unchanged."""
_MOST_MODELS_NAMED = 3


def round_trip_findings(
    trips: Sequence[RoundTripData], labels: Mapping[str, pl.DataFrame], cases: Sequence[Cases], seed: int
) -> ExperimentResults:
    """`labels` has, for each target that was checked, a row for each pair and a column for each coder."""
    kept = [trip.kept() for trip in trips]
    metrics: list[Metric] = []
    for whole, trip in zip(trips, kept, strict=True):
        metrics += trip_metrics(trip, "", seed)
        metrics += trip_metrics(whole, ALL_PAIRS, seed) if trip.target in labels else ()
        metrics += coverage_by_step(whole, seed)
    for trip in {trip.target: trip for trip in trips if trip.target in labels}.values():
        metrics += _of_labels(trip, labels[trip.target], seed)
    metrics = [_without_empty_interval(row) for row in metrics]
    numbers = tables.Numbers(metrics)
    blocks = [
        tables.headline(kept, numbers),
        *tables.coders(labels, numbers),
        *figures.rating_histograms(kept),
        *tables.measures(kept, numbers, "shift"),
        *figures.shift_scatter(kept),
        *tables.disagreements(kept),
        *cases,
        *tables.measures(kept, numbers, "translation"),
        *tables.lost_words(kept),
        *tables.measures(kept, numbers, "drift"),
        *tables.measures(kept, numbers, "embedding"),
        *figures.embedding_histogram(kept),
        *figures.language_maps(kept),
        *tables.all_pairs([trip for trip in trips if trip.target in labels], numbers),
        tables.statuses(trips),
        *tables.unread_answers(trips),
    ]
    sentences = list(_takeaways(kept, numbers))
    cautions = [caution for trip in kept for caution in _cautions(trip, numbers)]
    cautions += [caution for target, coded in labels.items() for caution in _unlabelled(target, coded)]
    return ExperimentResults(metrics, sentences=sentences, blocks=blocks, cautions=list(dict.fromkeys(cautions)))


def _without_empty_interval(row: Metric) -> Metric:
    """No copies in a sample does not show that the model makes none."""
    if row.ci_low is None or row.ci_low != row.ci_high or row.metric == "coverage":
        return row
    return noted(replace(row, ci_low=None, ci_high=None), "no interval, as every resample gives this value")


def _of_labels(trip: RoundTripData, coded: pl.DataFrame, seed: int) -> Iterator[Metric]:
    yield share("kept", trip.pairs["kept"], [1] * len(coded), seed=seed, dataset=trip.source, versus=trip.target)
    if coded.width > 1:
        yield kappa(coded.cast(pl.Float64).to_numpy(), seed=seed, dataset=trip.source, versus=trip.target)


def _takeaways(trips: Sequence[RoundTripData], numbers: tables.Numbers) -> Iterator[str]:
    by_model = {model: list(own) for model, own in groupby(trips, lambda trip: trip.model)}
    rates = {model: [numbers.value(trip, "backward_match") for trip in own] for model, own in by_model.items()}
    totals = {model: sum(filter(None, own)) for model, own in rates.items() if None not in own}
    if len(totals) > _MOST_MODELS_NAMED:
        best, *_, worst = sorted(totals, key=totals.__getitem__, reverse=True)
        yield f"Of {len(totals)} models that translated, {best} brought the most words back, and {worst} the fewest."
        by_model = {model: by_model[model] for model in (best, worst)}
    for own in by_model.values():
        yield from _sentences(own, numbers)


def _sentences(trips: Sequence[RoundTripData], numbers: tables.Numbers) -> Iterator[str]:
    """For one model, from its worst target to its best."""
    model, prompt = trips[0].model, next(iter(trips[0].scales))
    several = len(trips) > 1
    abroad = "another language" if several else trips[0].language

    def span(
        metric: str, show: Callable[[RoundTripData, Metric], str] = lambda _, row: share_text(row.value or 0)
    ) -> str:
        found = [(trip, row) for trip in trips if (row := numbers.get(trip, metric, prompt)) and row.value is not None]
        found.sort(key=lambda each: each[1].value or 0)
        ends = found[:1] + found[1:][-1:]
        if len({show(*end) for end in ends}) == 1 and len(found) == len(trips):
            return show(*ends[0])
        return ", up to ".join(f"{show(trip, row)} in {trip.language}" for trip, row in ends)

    def against_chance(trip: RoundTripData, row: Metric) -> str:
        chance = numbers.get(trip, "delta_pearson_chance", prompt)
        return f"{cell_text(row)} (by chance {number_text(chance and chance.value)})"

    if back := span("backward_match"):
        gold = f" Translated as in the gold set: {forward}." if (forward := span("forward_match_any")) else ""
        yield f"Words that {model} brought back unchanged from {abroad}: {back}.{gold} Copied: {span('copied')}."
    if delta := span("delta_pearson", against_chance):
        asked = f" with {prompt}" if len(trips[0].scales) > 1 else ""
        yield f"Going into {abroad}, {model}'s ratings{asked} shift as people's do with r = {delta}."


def _cautions(trip: RoundTripData, numbers: tables.Numbers) -> Iterator[Caution]:
    for prompt in trip.scales:
        if (row := numbers.get(trip, "coverage", prompt)) and (row.value or 0) < LOW_COVERAGE:
            text = f"{trip.title(prompt)}: only {share_text(row.value or 0)} of the planned ratings are ok."
            yield Caution(f"{text} The others are left out.", model=trip.model, dataset=trip.target, prompt=prompt)
    if trip.translations is None:
        text = f"{trip.model} gives ratings but cannot translate, so it only rated the datasets' own pairs."
        yield Caution(text, model=trip.model, mild=True)
        return
    if failed := (trip.translations["status"] != "ok").sum():
        yield Caution(
            f"{trip.model}, {trip.target}: {failed:,} of {len(trip.translations):,} planned translations "
            "failed or are missing. They and the steps that depend on them are left out, not counted as wrong.",
            model=trip.model,
            dataset=trip.target,
            prompt=trip.translation_prompt,
            mild=failed <= (1 - LOW_COVERAGE) * len(trip.translations),
        )
    copied, cognates = (numbers.value(trip, metric) or 0 for metric in ("copied", "copied_gold"))
    if copied - cognates > MANY_COPIES:
        yield Caution(
            f"{trip.model}, {trip.target}: {share_text(copied)} of words were left untranslated. A copy comes back "
            "perfectly, so the way back and the drifts look better than the model is. `translation_examples` may help.",
            model=trip.model,
            dataset=trip.target,
        )


def _unlabelled(target: str, coded: pl.DataFrame) -> Iterator[Caution]:
    if blank := coded.select(pl.all_horizontal(pl.all().is_null())).to_series().sum():
        yield Caution(
            f"{blank:,} of {len(coded):,} pairs for {target} have no label, and are not kept.", dataset=target
        )
