"""A round trip's findings: its numbers, what to take away from them, and what to beware of."""

from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from . import round_trip_figures as figures
from . import round_trip_tables as tables
from .cells import cell_text, share_text
from .estimates import share
from .findings import Caution, Findings, Metric
from .kappa import kappa
from .round_trip import ALL_PAIRS, coverage_by_step, trip_metrics
from .trip import Trip

MANY_COPIES = 0.1
"""A share of the words, beyond those that the gold translations leave unchanged."""
_MOST_SENTENCES = 6


def round_trip_findings(trips: Sequence[Trip], labels: Mapping[str, pl.DataFrame], seed: int) -> Findings:
    """`labels` has, for each target that was checked, a row for each pair and a column for each coder."""
    kept = [trip.kept() for trip in trips]
    metrics: list[Metric] = []
    for whole, trip in zip(trips, kept, strict=True):
        metrics += trip_metrics(trip, "", seed)
        metrics += trip_metrics(whole, ALL_PAIRS, seed) if trip.target in labels else ()
        metrics += coverage_by_step(whole, seed)
    for trip in {trip.target: trip for trip in trips if trip.target in labels}.values():
        metrics += _of_labels(trip, labels[trip.target], seed)
    numbers = tables.Numbers(metrics)
    blocks = [
        tables.headline(kept, numbers),
        *tables.coders(labels, numbers),
        *figures.rating_histograms(kept),
        *tables.measures(kept, numbers, "shift"),
        *figures.shift_scatter(kept),
        *tables.disagreements(kept),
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
    sentences = [sentence for trip in kept for sentence in _sentences(trip, numbers)]
    if len(sentences) > _MOST_SENTENCES:
        sentences = list(_extremes(kept, numbers))
    cautions = [caution for trip in kept for caution in _cautions(trip, numbers)]
    cautions += [caution for target, coded in labels.items() for caution in _unlabelled(target, coded)]
    return Findings(metrics, sentences, blocks, list(dict.fromkeys(cautions)))


def _of_labels(trip: Trip, coded: pl.DataFrame, seed: int) -> Iterator[Metric]:
    yield share("kept", trip.pairs["kept"], [1] * len(coded), seed=seed, dataset=trip.source, versus=trip.target)
    if coded.width > 1:
        yield kappa(coded.cast(pl.Float64).to_numpy(), seed=seed, dataset=trip.source, versus=trip.target)


def _sentences(trip: Trip, numbers: tables.Numbers) -> Iterator[str]:
    if (back := numbers.value(trip, "backward_match")) is not None:
        forward, copied = (numbers.value(trip, metric) for metric in ("forward_match_any", "copied"))
        gold = "" if forward is None else f"gave a gold translation for {share_text(forward)} of words and "
        yield (
            f"From {trip.source} to {trip.target}, {trip.model} {gold}brought {share_text(back)} "
            f"{'' if gold else 'of words '}back unchanged; it left {share_text(copied or 0)} untranslated."
        )
    prompt = next(iter(trip.scales))
    delta, chance = (numbers.get(trip, metric, prompt) for metric in ("delta_pearson", "delta_pearson_chance"))
    if delta and chance and delta.value is not None:
        yield (
            f"From {trip.source} to {trip.target}, the shifts in {trip.model}'s ratings"
            f"{f' with {prompt}' * (len(trip.scales) > 1)} follow people's at r = {cell_text(delta)}; "
            f"knowing nothing of the target language would give {cell_text(chance)}."
        )


def _extremes(trips: Sequence[Trip], numbers: tables.Numbers) -> Iterator[str]:
    """For each model, where the most and the fewest words came back."""
    for model in dict.fromkeys(trip.model for trip in trips):
        own = [(numbers.value(trip, "backward_match"), trip.target) for trip in trips if trip.model == model]
        if found := sorted((value, target) for value, target in own if value is not None):
            ends = dict.fromkeys(f"{share_text(value)} from {target}" for value, target in (found[0], found[-1]))
            span = "between " * (len(ends) > 1) + " and ".join(ends)
            yield f"Of the words that {model} translated, it brought back unchanged {span}."


def _cautions(trip: Trip, numbers: tables.Numbers) -> Iterator[Caution]:
    if trip.translations is None:
        text = f"{trip.model} gives ratings but cannot translate, so it has only the numbers of step 1."
        yield Caution(text, model=trip.model)
        return
    if failed := (trip.translations["status"] != "ok").sum():
        yield Caution(
            f"{trip.model}, {trip.target}: {failed:,} of {len(trip.translations):,} planned translations "
            "gave no single word or phrase. They and the steps that depend on them are left out, not counted as wrong.",
            model=trip.model,
            dataset=trip.target,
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
