"""The figures of a round trip's report."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import compress, product

import numpy as np
import polars as pl

from ..blocks import BarRows, Bars, Bins, HeatMap, Histogram, Points, Scatter
from ..findings import Scope
from ..stats.bootstrap import Array, item_means
from ..stats.correlations import pearson
from ..stats.estimates import MIN_CORRELATED, complete
from .data import RatingStep, RoundTripData
from .metrics import embedding_drifts
from .shifts import Shift, largest_disagreements, on_shared_pairs, shifts_of

_MOST_POINTS = 21
"""A scale with more whole points than this is shown in tenths of its length."""
_MOST_SERIES = 4
"""With more raters than this in one language, each gets a panel of its own."""
_MAPS_UNFOLDED = 2


def rating_histograms(all_data: Sequence[RoundTripData]) -> Iterator[Histogram]:
    """Ye and Bloem's Figures 1 and 2. Every scale is stretched to that of the first prompt."""
    low, high = next(filter(None, (scale for data in all_data for scale in data.scales.values())), (0.0, 1.0))
    points = int(high - low) + 1 if (high - low) % 1 == 0 and 2 < high - low < _MOST_POINTS else 11
    edges = low + (np.arange(points + 1) - 0.5) * (high - low) / (points - 1)
    panels: dict[str, dict[str, list[float]]] = defaultdict(dict)
    datasets: dict[str, str] = {}
    raters: dict[str, Scope] = {}

    def count(panel: str, series: str, values: Array, scale: tuple[float, float] | None) -> None:
        if len(present := values[~np.isnan(values)]):
            stretched = np.interp(present, scale or (present.min(), present.max()), (low, high))
            panels[panel].setdefault(series, np.histogram(stretched, edges)[0].tolist())

    for data in all_data:
        for panel, scores, scale in zip(
            (data.source, data.target), data.human_scores.values(), data.human_scales, strict=False
        ):
            count(panel, "people", scores, scale)
        steps: dict[RatingStep, str] = {"source": data.source}
        steps |= {"target": data.target} if data.has_gold else {"translated": f"{data.target}, own translations"}
        datasets |= {panel: panel if data.has_gold else data.source for panel in steps.values()}
        for prompt, scale in data.scales.items():
            series = f"{data.model} · {prompt}" if len(data.scales) > 1 else data.model
            raters[series] = Scope(data.model, prompt=prompt)
            for step, panel in steps.items():
                count(panel, series, data.rated(prompt, step).ravel(), scale)
    caption = (
        "Single ratings by the models, beside people's mean scores. Any other scale is stretched to this one, and a "
        "rater with no scale is stretched from its lowest value to its highest."
    )
    bins = {panel: Bins(edges.tolist(), counts, Scope(dataset=datasets[panel])) for panel, counts in panels.items()}
    if any(len(counts) > _MOST_SERIES for counts in panels.values()):
        bins = dict(_panel_for_each_model(bins, raters))
    yield Histogram("Ratings by language", caption, f"Rating, {low:g} to {high:g}", bins)


def _panel_for_each_model(panels: dict[str, Bins], raters: dict[str, Scope]) -> Iterator[tuple[str, Bins]]:
    for (name, scope), (panel, bins) in product(raters.items(), panels.items()):
        if name in bins.counts:
            roles = (("people", "people"), ("model", name))
            counts = {role: bins.counts[who] for role, who in roles if who in bins.counts}
            yield f"{name}, {panel}", Bins(bins.edges, counts, scope._replace(dataset=bins.scope.dataset))


def shift_scatter(all_data: Sequence[RoundTripData]) -> Iterator[Scatter]:
    panels = {}
    for data in all_data:
        for prompt in data.scales if data.has_gold else ():
            model, human = shifts_of(data, prompt)
            rated = ~np.isnan(human.z + model.z)
            names = list(compress(data.pair_labels(), rated))
            panels[data.title(prompt)] = Points(
                human.z[rated].tolist(), model.z[rated].tolist(), names, data.scope(prompt)
            )
    if panels:
        caption = "Each point is a pair. Δ is its z-score in the target language minus that in the source language."
        yield Scatter("Model Δ against human Δ", caption, "Human Δ", "Model Δ", panels)


def disagreement_bars(all_data: Sequence[RoundTripData]) -> Iterator[Bars]:
    """Ye and Bloem's Figures 3 and 4."""
    panels = {}
    for data in all_data:
        for prompt in data.scales if data.has_gold else ():
            model, human = shifts_of(data, prompt)
            if places := largest_disagreements(model, human):
                names = data.pair_labels()
                shifts = {"people": human.z[places].tolist(), "model": model.z[places].tolist()}
                panels[data.title(prompt)] = BarRows([names[place] for place in places], shifts, data.scope(prompt))
    if panels:
        caption = (
            "The pairs whose shift between the languages a model judged least like people, from the largest gap down. "
            "Δ is a pair's z-score in the target language minus that in the source language."
        )
        yield Bars("Largest disagreements", caption, "Δ", panels)


def embedding_histograms(all_data: Sequence[RoundTripData]) -> Iterator[Histogram]:
    embedded = [data for data in all_data if data.cosines is not None]
    yield from _histogram(
        "Embedding drift",
        "For each pair, the source's cosine with the model's translation minus that with the gold one. Above zero, "
        "the model's lies nearer the source, as a copy does too.",
        [(data, embedding_drifts(data)) for data in embedded if data.has_gold],
    )
    yield from _histogram(
        "Cosine with the pair that came back",
        "With no gold translation there is no embedding drift. This is the cosine of each source pair with its "
        "back-translation: 1 where it came back unchanged.",
        [(data, _cosines_back(data)) for data in embedded if not data.has_gold],
    )


def _cosines_back(data: RoundTripData) -> Array:
    assert data.cosines is not None
    return item_means(data.by_pair(data.cosines["with_back"]))


def _histogram(title: str, caption: str, series: Sequence[tuple[RoundTripData, Array]]) -> Iterator[Histogram]:
    (every,) = complete(np.concatenate([values for _, values in series] or [[]]))
    if len(every):
        edges = (np.arange(np.floor(every.min() * 20) - 1, np.ceil(every.max() * 20) + 1) + 0.5) / 20
        panels: dict[str, dict[str, list[float]]] = defaultdict(dict)
        for data, values in series:
            panels[data.target][data.model] = np.histogram(complete(values)[0], edges)[0].tolist()
        scopes = {data.target: Scope(dataset=data.scope().dataset) for data, _ in series}
        bins = {target: Bins(edges.tolist(), counts, scopes[target]) for target, counts in panels.items()}
        yield Histogram(title, caption, title, bins)


def language_maps(all_data: Sequence[RoundTripData]) -> Iterator[HeatMap]:
    series: dict[tuple[str, str], list[RoundTripData]] = defaultdict(list)
    for data in all_data:
        for prompt in data.scales:
            series[data.model, prompt].append(data)
    for number, ((model, prompt), own) in enumerate(series.items()):
        scope, folded = Scope(model, prompt=prompt), number >= _MAPS_UNFOLDED
        if len(with_gold := [data for data in own if data.has_gold]) > 1:
            caption = "For each two languages, Pearson's r between the model's Δ and the human Δ, from the gold pairs."
            scores = _scores(with_gold, prompt, "target")
            yield _heat_map("Δ Pearson by language", scope, caption, scores, _correlation_of_shifts, folded)
        if len(own) > 1 and own[0].words is not None:
            title = "Ratings of its own translations by language"
            caption = "Pearson's r between the model's ratings of the source pairs and of its own translations of them."
            yield _heat_map(title, scope, caption, _scores(own, prompt, "translated"), _correlation_of_ratings, folded)


def _scores(all_data: Sequence[RoundTripData], prompt: str, step: RatingStep) -> dict[str, pl.DataFrame]:
    """For each language, each pair's mean rating and human score."""

    def scores(data: RoundTripData, step: RatingStep) -> pl.DataFrame:
        human = "target_score" if step == "target" else "score"
        return data.pairs.select("id", model=data.mean_ratings(prompt, step), human=human)

    source = pl.concat(scores(data, "source") for data in all_data).unique("id", keep="first", maintain_order=True)
    return {all_data[0].source: source} | {data.target: scores(data, step) for data in all_data}


def _heat_map(
    group: str,
    scope: Scope,
    caption: str,
    scores: dict[str, pl.DataFrame],
    measure: Callable[[Shift, Shift], float | None],
    folded: bool,
) -> HeatMap:
    def between(one: pl.DataFrame, other: pl.DataFrame) -> float | None:
        both = one.join(other, "id", maintain_order="left")
        return measure(*(Shift(both[who].to_numpy(), both[f"{who}_right"].to_numpy()) for who in ("model", "human")))

    values = [[None if one is other else between(one, other) for other in scores.values()] for one in scores.values()]
    title = f"{group}: {', '.join(filter(None, scope))}"
    return HeatMap(title, caption, [*scores], [*scores], values, (-1, 1), folded=folded, group=group, scope=scope)


def _correlation_of_shifts(model: Shift, human: Shift) -> float | None:
    return _pearson(*(shift.z for shift in on_shared_pairs(model, human)))


def _correlation_of_ratings(model: Shift, _: Shift) -> float | None:
    return _pearson(*model)


def _pearson(x: Array, y: Array) -> float | None:
    x, y = complete(x, y)
    if len(x) < MIN_CORRELATED or np.ptp(x) == 0 or np.ptp(y) == 0:
        return None
    return round(float(pearson(np.ones((len(x), 1)), x, y)[0]), 10)
