"""The numbers of a round trip."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cpdist

from ..findings import Metric
from ..stats.bootstrap import Array, ratio
from ..stats.estimates import CORRELATIONS, Labels, correlation, estimate, mean, share
from .data import RoundTripData, pair_means

ALL_PAIRS = "labels=all"
LARGEST = 10


class Shift(NamedTuple):
    """One rater's scores in two languages, for the same pairs. NaN for a pair that is left out."""

    source: Array
    target: Array

    @property
    def raw(self) -> Array:
        return np.round(self.target - self.source, 10)

    @property
    def z(self) -> Array:
        """Rounded, or else a rater whose scores do not move would be correlated by its rounding errors."""
        return np.round(z_scores(self.target) - z_scores(self.source), 10)


def shifts(model: Shift, human: Shift) -> tuple[Shift, Shift]:
    """Over the pairs that the model rated in both languages, so that everyone is z-scored on the same ones."""
    gaps = np.where(np.isnan(np.sum([*model, *human], axis=0)), np.nan, 0.0)
    return Shift(model.source + gaps, model.target + gaps), Shift(human.source + gaps, human.target + gaps)


def shifts_of(trip: RoundTripData, prompt: str) -> tuple[Shift, Shift]:
    model = Shift(pair_means(trip.rated(prompt, "source")), pair_means(trip.rated(prompt, "target")))
    return shifts(model, Shift(*trip.human_scores.values()))


def largest_disagreements(model: Shift, human: Shift) -> list[int]:
    """The places of the pairs, from the largest."""
    sizes = np.abs(model.z - human.z)
    return [int(place) for place in np.argsort(-sizes, kind="stable")[:LARGEST] if not np.isnan(sizes[place])]


def z_scores(values: Array) -> Array:
    present = values[~np.isnan(values)]
    if len(present) < 2 or np.ptp(present) == 0:
        return np.full(len(values), np.nan)
    return (values - present.mean()) / present.std()


def embedding_drifts(trip: RoundTripData) -> Array:
    assert trip.cosines is not None
    return pair_means(trip.by_pair(trip.cosines["with_model"] - trip.cosines["with_gold"]))


def trip_metrics(trip: RoundTripData, subset: str, seed: int) -> Iterator[Metric]:
    for prompt in trip.scales:
        labels = _labels(trip, prompt, subset)
        yield _coverage(trip.ratings.filter(prompt=prompt), "id", seed, labels)
        yield from _against_people(trip, prompt, seed, labels)
        if trip.words is not None:
            yield from _across_the_trip(trip, trip.words, prompt, seed, labels)
    labels = _labels(trip, trip.translation_prompt, subset)
    if trip.translations is not None and trip.words is not None:
        yield _coverage(trip.translations, "word", seed, labels)
        yield from _matches(trip, trip.words, seed, labels)
    if trip.cosines is not None:
        yield from _embeddings(trip, trip.cosines, seed, labels)


def coverage_by_step(trip: RoundTripData, seed: int) -> Iterator[Metric]:
    for (prompt, step), draws in trip.ratings.group_by("prompt", "step", maintain_order=True):
        yield _coverage(draws, "id", seed, _labels(trip, str(prompt), f"step={step}"))
    for (step,), draws in () if trip.translations is None else trip.translations.group_by("step", maintain_order=True):
        yield _coverage(draws, "word", seed, _labels(trip, trip.translation_prompt, f"step={step}"))


def _labels(trip: RoundTripData, prompt: str, subset: str) -> Labels:
    return Labels(model=trip.model, dataset=trip.source, prompt=prompt, versus=trip.target, subset=subset)


def _coverage(draws: pl.DataFrame, unit: str, seed: int, labels: Labels) -> Metric:
    return share("coverage", *_totals(draws[unit], draws["status"] == "ok"), seed=seed, **labels)


def _totals(units: pl.Series, values: pl.Series) -> tuple[Array, Array]:
    """Each unit's sum and number of values, for the units that have any."""
    present = values.is_not_null()
    unit = units.filter(present).rank("dense").to_numpy().astype(np.intp) - 1
    sums = np.bincount(unit, values.drop_nulls().cast(pl.Float64).to_numpy())
    return sums.astype(np.float64), np.bincount(unit).astype(np.float64)


def _against_people(trip: RoundTripData, prompt: str, seed: int, labels: Labels) -> Iterator[Metric]:
    for side, scores in trip.human_scores.items():
        ratings = pair_means(trip.rated(prompt, side))
        yield correlation("spearman", ratings, scores, seed=seed, metric=f"spearman_{side}", **labels)
    if not trip.has_gold:
        return
    model, human = shifts_of(trip, prompt)
    forms = {
        "": (model.z, human.z, _constant(model, human)),
        "_raw": (model.raw, human.raw, None),
        "_chance": (-z_scores(model.source), human.z, _constant(Shift(model.source, model.source), human)),
    }
    for form, (x, y, why) in forms.items():
        for kind in CORRELATIONS:
            name = f"delta_{kind}{form}"
            row = correlation(kind, x, y, seed=seed, metric=name, names=("model's Δs", "human Δs"), **labels)
            yield _undefined(name, why, labels) if why else row
    why = _constant(model, human)
    sizes = np.abs(model.z - human.z)
    name = "difference_disagreement"
    yield _undefined(name, why, labels) if why else mean(name, sizes, seed=seed, **labels)


def _constant(model: Shift, human: Shift) -> str | None:
    """Why there are no z-scores, if there are none."""
    for whose, shift in (("ratings", model), ("human scores", human)):
        for side, values in zip(("source", "target"), shift, strict=True):
            if len(present := values[~np.isnan(values)]) > 1 and np.ptp(present) == 0:
                return f"the {side} {whose} are constant (all {present[0]:g}), so they have no z-scores"
    return None


def _undefined(metric: str, why: str, labels: Labels) -> Metric:
    return Metric(metric=metric, value=None, note=f"undefined: {why}", **labels)


def _across_the_trip(
    trip: RoundTripData, words: pl.DataFrame, prompt: str, seed: int, labels: Labels
) -> Iterator[Metric]:
    source = trip.rated(prompt, "source")
    for step in ("translated", "back-translated"):
        later = pair_means(trip.rated(prompt, step))
        name, names = f"{step.replace('-', '_')}_pearson", ("source ratings", f"ratings of {step} pairs")
        yield correlation("pearson", pair_means(source), later, seed=seed, metric=name, names=names, **labels)
    drift = source - trip.rated(prompt, "back-translated")
    first, second = (words.filter(position=position) for position in (1, 2))
    unchanged = trip.by_pair((first["back_key"] == first["word_key"]) & (second["back_key"] == second["word_key"]))
    for name, drifts in (("rating_drift", drift), ("retest_drift", np.where(unchanged == 1, drift, np.nan))):
        yield mean(name, pair_means(drifts), seed=seed, **labels)
        yield mean(f"{name}_absolute", pair_means(np.abs(drifts)), seed=seed, **labels)


def _matches(trip: RoundTripData, words: pl.DataFrame, seed: int, labels: Labels) -> Iterator[Metric]:
    def of_words(metric: str, hit: pl.Expr, among: pl.DataFrame = words) -> Metric:
        hits = among.select(hit).to_series()
        return share(metric, *_totals(among["word"], hits), seed=seed, **labels)

    first, second = (words.filter(position=position) for position in (1, 2))
    directions = [("forward", "translation_key", "gold_key")] * trip.has_gold + [("backward", "back_key", "word_key")]
    for direction, given, wanted in directions:
        for suffix, among in (("", words), ("_1", first), ("_2", second)):
            yield of_words(f"{direction}_match{suffix}", pl.col(given) == pl.col(wanted), among)
        yield from _distances(f"{direction}_levenshtein", words.drop_nulls(given), given, wanted, seed, labels)
    if trip.has_gold:
        yield of_words("forward_match_any", pl.col("accepted"))
        yield of_words("gold_backward_match", pl.col("gold_back_key") == pl.col("word_key"))
    for suffix, key in [("", "translation_key")] + [("_gold", "gold_key")] * trip.has_gold:
        yield of_words(f"copied{suffix}", pl.col(key) == pl.col("copy_key"))
        merged = (first[key] == second[key]).set(first["word_key"] == second["word_key"], None)
        yield share(f"collapsed{suffix}", *_totals(first["id"], merged), seed=seed, **labels)


def _distances(name: str, words: pl.DataFrame, given: str, wanted: str, seed: int, labels: Labels) -> Iterator[Metric]:
    for suffix, scorer in (("", Levenshtein.distance), ("_normalised", Levenshtein.normalized_distance)):
        distances = pl.Series(cpdist(words[given].to_list(), words[wanted].to_list(), scorer=scorer, dtype=np.float64))
        sums, counts = _totals(words["word"], distances)
        squares, _ = _totals(words["word"], distances**2)
        yield estimate(f"{name}{suffix}", ratio, [sums, counts], seed=seed, **labels)
        yield estimate(f"{name}{suffix}_sd", _spread, [sums, squares, counts], seed=seed, **labels)


def _spread(weights: Array, sums: Array, squares: Array, counts: Array) -> Array:
    variance = ratio(weights, squares, counts) - ratio(weights, sums, counts) ** 2
    return np.sqrt(np.maximum(variance, 0))


def _embeddings(trip: RoundTripData, cosines: pl.DataFrame, seed: int, labels: Labels) -> Iterator[Metric]:
    def means(column: str) -> Array:
        return pair_means(trip.by_pair(cosines[column]))

    for side in ("gold", "model", "back")[not trip.has_gold :]:
        yield mean(f"embedding_{side}", means(f"with_{side}"), seed=seed, **labels)
    if trip.has_gold:
        yield mean("embedding_drift", embedding_drifts(trip), seed=seed, **labels)
    for suffix, side in [("", "model")] + [("_gold", "gold")] * trip.has_gold:
        name, names = f"pair_cosine_pearson{suffix}", ("source cosines", f"{side} cosines")
        x, y = means("within_source"), means(f"within_{side}")
        yield correlation("pearson", x, y, seed=seed, metric=name, names=names, **labels)
