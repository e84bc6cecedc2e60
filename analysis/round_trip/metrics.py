"""The rows of `metrics.csv` for one model and one target of a round trip, and a way to look them up."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import polars as pl
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cpdist

from ..findings import Metric, Scope
from ..stats.bootstrap import Array, item_means, ratio, two_sided_p
from ..stats.estimates import (
    CORRELATIONS,
    Correlation,
    Labels,
    as_metric,
    correlate,
    correlation,
    estimate,
    mean,
    noted,
    rounded,
    share,
    undefined_metric,
    why_undefined,
    with_p_value,
)
from ..stats.kappa import kappa
from ..stats.shared_words import SharedWords
from .data import IS_OK, RoundTripData
from .shifts import FEWEST_TESTED, Shift, chance_correlation, delta_test, shifts_of

ALL_PAIRS = "labels=all"
"""The `subset` of numbers that also count the pairs which the coders turned down."""


def round_trip_metrics(data: RoundTripData, subset: str, seed: int) -> Iterator[Metric]:
    for prompt in data.scales:
        labels = _labels(data, prompt, subset)
        yield _share_of_pairs("coverage", data, data.ratings.filter(prompt=prompt), IS_OK, seed, labels)
        for side, scores in data.human_scores.items():
            ratings, names = data.mean_ratings(prompt, side), ("ratings", "human scores")
            yield _plain_correlation(f"spearman_{side}", "spearman", ratings, scores, names, data, seed, labels)
        if data.has_gold:
            model, human = shifts_of(data, prompt)
            yield from _shifts(model, human, data.shared_words, seed, labels)
        if data.words is not None:
            yield from _ratings_along_the_way(data, data.words, prompt, seed, labels)
    labels = _labels(data, data.translation_prompt, subset)
    if data.translations is not None and data.words is not None:
        yield _share_of_words("coverage", data.translations, IS_OK, seed, labels)
        yield from _matches(data, data.words, seed, labels)
    if data.cosines is not None:
        yield from _embeddings(data, data.cosines, seed, labels)


def coverage_by_step(data: RoundTripData, seed: int) -> Iterator[Metric]:
    for (prompt, step), draws in data.ratings.group_by("prompt", "step", maintain_order=True):
        yield _share_of_pairs("coverage", data, draws, IS_OK, seed, _labels(data, str(prompt), f"step={step}"))
    for (step,), draws in () if data.translations is None else data.translations.group_by("step", maintain_order=True):
        yield _share_of_words("coverage", draws, IS_OK, seed, _labels(data, data.translation_prompt, f"step={step}"))


def metrics_of_labels(data: RoundTripData, coded: pl.DataFrame, seed: int) -> Iterator[Metric]:
    """How many pairs the coders kept, and how well they agree."""
    labels = Labels(dataset=data.source, versus=data.target, also_about=(Scope(dataset=data.target),))
    yield share("kept", data.pairs["kept"], [1] * len(coded), seed=seed, words=data.shared_words, **labels)
    if coded.width > 1:
        yield kappa(coded.cast(pl.Float64).to_numpy(), seed=seed, **labels)


def embedding_drifts(data: RoundTripData) -> Array:
    """For each pair, how much nearer to the source the model's translation lies than the gold one does."""
    assert data.cosines is not None
    return item_means(data.by_pair(data.cosines["with_model"] - data.cosines["with_gold"]))


def _labels(data: RoundTripData, prompt: str, subset: str) -> Labels:
    target = Scope(data.model, data.target, prompt)
    return Labels(
        model=data.model, dataset=data.source, prompt=prompt, versus=data.target, subset=subset, also_about=(target,)
    )


def _share_of_words(metric: str, rows: pl.DataFrame, hit: pl.Expr, seed: int, labels: Labels) -> Metric:
    return share(metric, *_totals(rows["word"], rows.select(hit).to_series()), seed=seed, **labels)


def _share_of_pairs(
    metric: str, data: RoundTripData, rows: pl.DataFrame, hit: pl.Expr, seed: int, labels: Labels
) -> Metric:
    hits = rows.select(hit).to_series()
    counted = rows["id"].filter(hits.is_not_null()).unique().sort()
    places = counted.replace_strict(data.pairs["id"], range(len(data.pairs)), return_dtype=pl.Int64).to_numpy()
    return share(metric, *_totals(rows["id"], hits), seed=seed, words=data.shared_words[places], **labels)


def _totals(units: pl.Series, values: pl.Series) -> tuple[Array, Array]:
    """The sum and the number of the values of each unit, such as each word, that has any."""
    present = values.is_not_null()
    unit = units.filter(present).rank("dense").to_numpy().astype(np.intp) - 1
    sums = np.bincount(unit, values.drop_nulls().cast(pl.Float64).to_numpy())
    return sums.astype(np.float64), np.bincount(unit).astype(np.float64)


def _plain_correlation(
    metric: str,
    kind: Correlation,
    x: Array,
    y: Array,
    names: tuple[str, str],
    data: RoundTripData,
    seed: int,
    labels: Labels,
) -> Metric:
    """With the usual two-sided p-value against zero, which Ye and Bloem print, but allowing for shared words."""
    found, undefined = (
        correlate(kind, x, y, seed, data.shared_words),
        why_undefined(x, y, names, words=data.shared_words),
    )
    row = as_metric(metric, found, undefined=undefined, bounds=(-1, 1), **labels)
    if row.value is None:
        return row
    factor, freedom = found.summary.widening
    error = factor * np.sqrt((1 - found.value**2) / (found.n - 2))
    return with_p_value(row, two_sided_p(found.value, error, min(freedom, found.n - 2)) or 0.0)


def _shifts(model: Shift, human: Shift, words: SharedWords, seed: int, labels: Labels) -> Iterator[Metric]:
    def correlated(kind: Correlation, name: str, x: Array, y: Array) -> Metric:
        return correlation(kind, x, y, seed=seed, words=words, metric=name, names=("model's Δs", "human Δs"), **labels)

    why_not = _why_no_z_scores(model, human)
    for kind in CORRELATIONS:
        name = f"delta_{kind}"
        row = undefined_metric(name, why_not, **labels) if why_not else correlated(kind, name, model.z, human.z)
        if row.value is None:
            yield from (row, replace(row, metric=f"{name}_chance"))
        else:
            p_value = delta_test(model, human, words, ranks=kind != "pearson")
            yield noted(row, f"the test needs {FEWEST_TESTED} pairs") if p_value is None else with_p_value(row, p_value)
            chance = rounded(chance_correlation(kind, model, human, seed))
            yield Metric(metric=f"{name}_chance", value=chance, n=row.n, **labels)
        yield correlated(kind, f"{name}_raw", model.raw, human.raw)
    name, sizes = "difference_disagreement", np.abs(model.z - human.z)
    yield undefined_metric(name, why_not, **labels) if why_not else mean(name, sizes, seed=seed, words=words, **labels)


def _why_no_z_scores(model: Shift, human: Shift) -> str | None:
    for whose, shift in (("ratings", model), ("human scores", human)):
        for side, values in zip(("source", "target"), shift, strict=True):
            if len(present := values[~np.isnan(values)]) > 1 and np.ptp(present) == 0:
                return f"the {side} {whose} are constant (all {present[0]:g}), so they have no z-scores"
    return None


def _ratings_along_the_way(
    data: RoundTripData, words: pl.DataFrame, prompt: str, seed: int, labels: Labels
) -> Iterator[Metric]:
    source = data.rated(prompt, "source")
    for step in ("translated", "back-translated"):
        name, names = f"{step.replace('-', '_')}_pearson", ("source ratings", f"ratings of {step} pairs")
        yield _plain_correlation(
            name, "pearson", item_means(source), data.mean_ratings(prompt, step), names, data, seed, labels
        )
    drift = source - data.rated(prompt, "back-translated")
    first, second = (words.filter(position=position) for position in (1, 2))
    unchanged = data.by_pair((first["back_key"] == first["word_key"]) & (second["back_key"] == second["word_key"]))
    for name, drifts in (("rating_drift", drift), ("retest_drift", np.where(unchanged == 1, drift, np.nan))):
        yield mean(name, item_means(drifts), seed=seed, words=data.shared_words, **labels)
        yield mean(f"{name}_absolute", item_means(np.abs(drifts)), seed=seed, words=data.shared_words, **labels)


def _matches(data: RoundTripData, words: pl.DataFrame, seed: int, labels: Labels) -> Iterator[Metric]:
    def share_of_words(metric: str, hit: pl.Expr, among: pl.DataFrame = words) -> Metric:
        return _share_of_words(metric, among, hit, seed, labels)

    yield share_of_words("round_trip_match", data.word_matches()["round_trip_match"])
    first, second = (words.filter(position=position) for position in (1, 2))
    forward = [("forward", "translation_key", "gold_key")] if data.has_gold else []
    for direction, given, wanted in (*forward, ("backward", "back_key", "word_key")):
        for suffix, among in (("", words), ("_1", first), ("_2", second)):
            yield share_of_words(f"{direction}_match{suffix}", pl.col(given) == pl.col(wanted), among)
        yield from _distances(f"{direction}_levenshtein", words.drop_nulls(given), given, wanted, seed, labels)
    if data.has_gold:
        yield share_of_words("forward_match_any", pl.col("accepted"))
        yield share_of_words("gold_backward_match", pl.col("gold_back_key") == pl.col("word_key"))
    for suffix, key in ({"": "translation_key"} | ({"_gold": "gold_key"} if data.has_gold else {})).items():
        yield share_of_words(f"copied{suffix}", pl.col(key) == pl.col("copy_key"))
        merged = (first[key] == second[key]).set(first["word_key"] == second["word_key"], None)
        yield _share_of_pairs(f"collapsed{suffix}", data, first, pl.lit(merged), seed, labels)


def _distances(name: str, words: pl.DataFrame, given: str, wanted: str, seed: int, labels: Labels) -> Iterator[Metric]:
    for suffix, scorer in (("", Levenshtein.distance), ("_normalised", Levenshtein.normalized_distance)):
        distances = pl.Series(cpdist(words[given].to_list(), words[wanted].to_list(), scorer=scorer, dtype=np.float64))
        sums, counts = _totals(words["word"], distances)
        squares, _ = _totals(words["word"], distances**2)
        yield estimate(f"{name}{suffix}", ratio, [sums, counts], seed=seed, **labels)
        yield estimate(f"{name}{suffix}_sd", _standard_deviation, [sums, squares, counts], seed=seed, **labels)


def _standard_deviation(weights: Array, sums: Array, squares: Array, counts: Array) -> Array:
    variance = ratio(weights, squares, counts) - ratio(weights, sums, counts) ** 2
    return np.sqrt(np.maximum(variance, 0))


def _embeddings(data: RoundTripData, cosines: pl.DataFrame, seed: int, labels: Labels) -> Iterator[Metric]:
    def means(column: str) -> Array:
        return item_means(data.by_pair(cosines[column]))

    gold = ["gold"] if data.has_gold else []
    for side in (*gold, "model", "back"):
        yield mean(f"embedding_{side}", means(f"with_{side}"), seed=seed, words=data.shared_words, **labels)
    if data.has_gold:
        yield mean("embedding_drift", embedding_drifts(data), seed=seed, words=data.shared_words, **labels)
    for side in ("model", *gold):
        name = "pair_cosine_pearson_gold" if side == "gold" else "pair_cosine_pearson"
        x, y = means("within_source"), means(f"within_{side}")
        yield _plain_correlation(name, "pearson", x, y, ("source cosines", f"{side} cosines"), data, seed, labels)


class RoundTripNumbers:
    """The metrics of single models, by model, target, prompt, subset and name."""

    def __init__(self, metrics: Iterable[Metric]) -> None:
        self._rows = {(row.model, row.versus, row.prompt, row.subset, row.metric): row for row in metrics}

    def find(self, model: str, target: str, prompt: str, metric: str, subset: str = "") -> Metric | None:
        return self._rows.get((model, target, prompt, subset, metric))

    def get(self, data: RoundTripData, metric: str, prompt: str = "") -> Metric | None:
        """The row for that rating prompt, or else for the translation prompt."""
        found = (self.find(data.model, data.target, each, metric) for each in (prompt, data.translation_prompt))
        return next(filter(None, found), None)

    def value(self, data: RoundTripData, metric: str, prompt: str = "") -> float | None:
        return row.value if (row := self.get(data, metric, prompt)) else None
