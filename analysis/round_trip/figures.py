"""The figures of a round trip's report."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import polars as pl

from ..findings import Bins, HeatMap, Histogram, Points, Scatter
from ..stats.bootstrap import Array, pearson
from ..stats.estimates import MIN_CORRELATED, complete
from .data import RatingStep, RoundTripData, pair_means
from .metrics import Shift, embedding_drifts, shifts, shifts_of

_MOST_POINTS = 21
_MOST_SERIES = 4


def rating_histograms(trips: Sequence[RoundTripData]) -> Iterator[Histogram]:
    """On the first prompt's scale, onto which every other is stretched."""
    low, high = next(filter(None, (scale for trip in trips for scale in trip.scales.values())), (0.0, 1.0))
    points = int(high - low) + 1 if (high - low) % 1 == 0 and 2 < high - low < _MOST_POINTS else 11
    edges = low + (np.arange(points + 1) - 0.5) * (high - low) / (points - 1)
    panels: dict[str, dict[str, list[float]]] = defaultdict(dict)

    def count(panel: str, series: str, values: Array, scale: tuple[float, float] | None) -> None:
        if len(present := values[~np.isnan(values)]):
            stretched = np.interp(present, scale or (present.min(), present.max()), (low, high))
            panels[panel].setdefault(series, np.histogram(stretched, edges)[0].tolist())

    for trip in trips:
        for panel, scores, scale in zip(
            (trip.source, trip.target), trip.human_scores.values(), trip.human_scales, strict=False
        ):
            count(panel, "people", scores, scale)
        steps: dict[RatingStep, str] = {"source": trip.source}
        steps |= {"target": trip.target} if trip.has_gold else {"translated": f"{trip.target}, own translations"}
        for prompt, scale in trip.scales.items():
            for step, panel in steps.items():
                series = f"{trip.model}, {prompt}" if len(trip.scales) > 1 else trip.model
                count(panel, series, trip.rated(prompt, step).ravel(), scale)
    caption = (
        "Single ratings by the models, beside people's mean scores. Any other scale is stretched to this one, and a "
        "rater with no scale is stretched from its lowest value to its highest."
    )
    if any(len(counts) > _MOST_SERIES for counts in panels.values()):
        panels = _apart(panels)
    bins = {panel: Bins(edges.tolist(), counts) for panel, counts in panels.items()}
    yield Histogram("Ratings by language", caption, f"Rating, {low:g} to {high:g}", bins)


def _apart(panels: dict[str, dict[str, list[float]]]) -> dict[str, dict[str, list[float]]]:
    """A panel for each model and language."""
    return {
        f"{name}, {panel}": {
            role: counts[who] for role, who in (("people", "people"), ("model", name)) if who in counts
        }
        for name in dict.fromkeys(name for counts in panels.values() for name in counts if name != "people")
        for panel, counts in panels.items()
        if name in counts
    }


def shift_scatter(trips: Sequence[RoundTripData]) -> Iterator[Scatter]:
    panels = {}
    for trip in trips:
        for prompt in trip.scales if trip.has_gold else ():
            model, human = shifts_of(trip, prompt)
            panels[trip.title(prompt)] = Points(*(values.tolist() for values in complete(human.z, model.z)))
    if panels:
        caption = "Each point is a pair. Δ is its z-score in the target language minus that in the source language."
        yield Scatter("Model Δ against human Δ", caption, "Human Δ", "Model Δ", panels)


def embedding_histogram(trips: Sequence[RoundTripData]) -> Iterator[Histogram]:
    embedded = [trip for trip in trips if trip.cosines is not None]
    yield from _spread(
        "Embedding drift",
        "For each pair, the source's cosine with the model's translation minus that with the gold one. Above zero, "
        "the model's lies nearer the source, as a copy does too.",
        [(trip, embedding_drifts(trip)) for trip in embedded if trip.has_gold],
    )
    yield from _spread(
        "Cosine with the pair that came back",
        "With no gold translation there is no embedding drift. This is the cosine of each source pair with its "
        "back-translation: 1 where it came back unchanged.",
        [(trip, _cosines_back(trip)) for trip in embedded if not trip.has_gold],
    )


def _cosines_back(trip: RoundTripData) -> Array:
    assert trip.cosines is not None
    return pair_means(trip.by_pair(trip.cosines["with_back"]))


def _spread(title: str, caption: str, series: Sequence[tuple[RoundTripData, Array]]) -> Iterator[Histogram]:
    (every,) = complete(np.concatenate([values for _, values in series] or [[]]))
    if len(every):
        edges = (np.arange(np.floor(every.min() * 20) - 1, np.ceil(every.max() * 20) + 1) + 0.5) / 20
        panels: dict[str, dict[str, list[float]]] = defaultdict(dict)
        for trip, values in series:
            panels[trip.target][trip.model] = np.histogram(complete(values)[0], edges)[0].tolist()
        yield Histogram(title, caption, title, {name: Bins(edges.tolist(), counts) for name, counts in panels.items()})


def language_maps(trips: Sequence[RoundTripData]) -> Iterator[HeatMap]:
    series: dict[tuple[str, str], list[RoundTripData]] = defaultdict(list)
    for trip in trips:
        for prompt in trip.scales:
            series[trip.model, prompt].append(trip)
    for number, ((model, prompt), own) in enumerate(series.items()):
        who = ", ".join(filter(None, (model, prompt)))
        if len(with_gold := [trip for trip in own if trip.has_gold]) > 1:
            caption = "For each two languages, Pearson's r between the model's Δ and the human Δ, from the gold pairs."
            yield _map(f"Δ Pearson by language: {who}", caption, _scores(with_gold, prompt, "target"), _delta, number)
        if len(own) > 1 and own[0].words is not None:
            caption = "Pearson's r between the model's ratings of the source pairs and of its own translations of them."
            scores = _scores(own, prompt, "translated")
            yield _map(f"Ratings of its own translations by language: {who}", caption, scores, _alike, number)


def _scores(trips: Sequence[RoundTripData], prompt: str, step: RatingStep) -> dict[str, pl.DataFrame]:
    """For each language, each pair's mean rating and human score."""

    def scores(trip: RoundTripData, step: RatingStep) -> pl.DataFrame:
        human = "target_score" if step == "target" else "score"
        return trip.pairs.select("id", model=pair_means(trip.rated(prompt, step)), human=human)

    source = pl.concat(scores(trip, "source") for trip in trips).unique("id", keep="first", maintain_order=True)
    return {trips[0].source: source} | {trip.target: scores(trip, step) for trip in trips}


def _map(
    title: str,
    caption: str,
    scores: dict[str, pl.DataFrame],
    measure: Callable[[Shift, Shift], float | None],
    number: int,
) -> HeatMap:
    def between(one: pl.DataFrame, other: pl.DataFrame) -> float | None:
        both = one.join(other, "id", maintain_order="left")
        return measure(*(Shift(both[who].to_numpy(), both[f"{who}_right"].to_numpy()) for who in ("model", "human")))

    values = [[None if one is other else between(one, other) for other in scores.values()] for one in scores.values()]
    return HeatMap(title, caption, list(scores), list(scores), values, (-1, 1), folded=number > 1)


def _delta(model: Shift, human: Shift) -> float | None:
    return _pearson(*(shift.z for shift in shifts(model, human)))


def _alike(model: Shift, _: Shift) -> float | None:
    return _pearson(*model)


def _pearson(x: Array, y: Array) -> float | None:
    x, y = complete(x, y)
    if len(x) < MIN_CORRELATED or np.ptp(x) == 0 or np.ptp(y) == 0:
        return None
    return round(float(pearson(np.ones((len(x), 1)), x, y)[0]), 10)
