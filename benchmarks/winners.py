"""How often the rating analysis names a winner, among simulated raters whose truth is known.

    python benchmarks/winners.py [SEEDS [SCENARIO ...]]

It uses every catalog set that can be downloaded. A simulated rating is the human score plus normal noise, rounded to a
point of a scale from 0 to 10. A model makes the same error on the same item in every dataset, and half of
its error's variance is the same under every prompt, as it would be for a real model.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.stats import norm, spearmanr

from lexiprobe.analysis.findings import Verdict
from lexiprobe.analysis.rating.matrices import RatingMatrix, Sample
from lexiprobe.analysis.rating.metrics import RatingMetrics
from lexiprobe.analysis.stats.bootstrap import Array
from lexiprobe.experiments.samples import SampledSettings, draw_sample
from lexiprobe.gold import Datasets

SKIPPED = 0.08
USUAL_NOISE = 1.5
SIZES = {"under 100 items": 100, "100 to 499": 500, "500 or more": np.inf}
SAMPLE_OF_ONE = 1000
SAMPLE_OF_EACH_OF_EIGHT = 200


class Scenario(NamedTuple):
    """The models of one simulated run."""

    noises: Sequence[float]
    """For each model, the standard deviation of its errors, in points."""
    skips: Callable[[list[Array], np.random.Generator], list[Array]] | None = None
    """Given each model's errors, the items that each leaves unrated."""
    prompts: int = 1


def at_random(errors: list[Array], random: np.random.Generator) -> list[Array]:
    return [random.random(len(own)) < SKIPPED for own in errors]


def own_worst(errors: list[Array], _: np.random.Generator) -> list[Array]:
    """The limit is fixed, since a model sees one item at a time and cannot pick the worst 8% of a list."""
    return [np.abs(own) > USUAL_NOISE * norm.isf(SKIPPED / 2) for own in errors]


def second_skips_what_is_hard(errors: list[Array], random: np.random.Generator) -> list[Array]:
    """The first model rates those items upside down, and the noisier second one declines them."""
    hard = random.random(len(errors[0])) < SKIPPED
    errors[0][hard] = np.inf
    return [np.zeros_like(hard), hard]


SCENARIOS = {
    "two": Scenario([USUAL_NOISE] * 2),
    "two-skipping": Scenario([USUAL_NOISE] * 2, at_random),
    "two-skipping-their-worst": Scenario([USUAL_NOISE] * 2, own_worst),
    "four": Scenario([USUAL_NOISE] * 4),
    "two-with-three-prompts": Scenario([USUAL_NOISE] * 2, prompts=3),
    "worse-but-choosy": Scenario([0.8, 1.2], second_skips_what_is_hard),
    "one-is-better": Scenario([USUAL_NOISE, 2]),
}


def simulate(scenario: Scenario, samples: Sequence[Sample], random: np.random.Generator) -> list[RatingMatrix]:
    keys = pl.concat(one.items.select(key=one.item_type.key_column()) for one in samples)["key"].rank("dense")
    shape = len(scenario.noises), len(keys) + 1
    steady = random.normal(size=shape)
    by_prompt = [(steady + random.normal(size=shape)) / np.sqrt(2) for _ in range(scenario.prompts)]
    matrices = []
    starts = np.cumsum([sample.items.height for sample in samples])[:-1]
    for sample, items in zip(samples, np.split(keys.to_numpy(), starts), strict=True):
        truth = np.interp(sample.human, sample.scale or (np.nanmin(sample.human), np.nanmax(sample.human)), (0, 10))
        for prompt, all_errors in enumerate(by_prompt):
            errors = [noise * own[items] for noise, own in zip(scenario.noises, all_errors, strict=True)]
            skipped = scenario.skips(errors, random) if scenario.skips else [False] * len(errors)
            for model, (error, unrated) in enumerate(zip(errors, skipped, strict=True)):
                ratings = np.where(np.isinf(error), 10 - truth, truth + error).round().clip(0, 10)
                grids = {False: np.where(unrated, np.nan, ratings)[:, None]}
                matrices.append(RatingMatrix(f"m{model}", sample, f"p{prompt}", 1, (0, 10), grids=grids))
    return matrices


class Outcome(NamedTuple):
    """What one simulated run claimed, in any of its findings."""

    model_ahead: bool
    prompt_ahead: bool
    worse_ahead: bool
    """Whether it named a model whose correlation on the shared items is the lower, by scipy."""


def run(scenario: Scenario, samples: Sequence[Sample], random: np.random.Generator) -> Outcome:
    won = [
        one
        for one in RatingMetrics(simulate(scenario, samples, random)).contests
        if one.ranking.verdict is Verdict.AHEAD
    ]
    worse_ahead = any(
        np.mean([_lead(each[contest.ranking.leaders[0]], each[rival]) for each in contest.counted]) <= 0
        for contest in won
        for rival in contest.ranking.order[1:]
    )
    return Outcome(any(one.of == "model" for one in won), any(one.of == "prompt" for one in won), worse_ahead)


def _lead(a: RatingMatrix, b: RatingMatrix) -> float:
    both = np.isfinite(a.means + b.means + a.sample.human)
    return spearmanr(a.means[both], a.sample.human[both])[0] - spearmanr(b.means[both], a.sample.human[both])[0]


def catalog_runs(seeds: int) -> Iterator[tuple[str, list[Sample]]]:
    """Each set alone, once for each seed; then, for a quarter as many, every eight sets that follow each other.

    Neighbours are often parts or translations of each other, which is the hardest case for a test of the mean.
    """
    datasets = Datasets({}, Path())
    sets = [datasets.load(name) for name, entry in datasets.catalog.items() if entry.fetchable]
    print(f"{len(sets)} sets, {seeds} seeds each", flush=True)
    for number, dataset in enumerate(sets):
        alone = draw_sample(dataset, SampledSettings(kind="rating", sample=SAMPLE_OF_ONE), datasets, seed=number)
        yield from [(next(name for name, limit in SIZES.items() if alone.items.height < limit), [alone])] * seeds
    settings = SampledSettings(kind="rating", sample=SAMPLE_OF_EACH_OF_EIGHT, sample_by="id")
    samples = [draw_sample(dataset, settings, datasets, seed=0) for dataset in sets]
    for start in range(len(sets)):
        yield from [("eight sets", (samples * 2)[start : start + 8])] * max(1, seeds // 4)


def main(seeds: int, names: Sequence[str]) -> None:
    runs = list(catalog_runs(seeds))
    for name in names:
        random, outcomes = np.random.default_rng(list(SCENARIOS).index(name)), {}
        for size, samples in runs:
            outcomes.setdefault(size, []).append(run(SCENARIOS[name], samples, random))
        outcomes["any one set"] = [outcome for size in SIZES for outcome in outcomes[size]]
        print(name)
        for size in [*SIZES, "any one set", "eight sets"]:
            model, prompt, worse = np.mean(outcomes[size], axis=0)
            print(
                f"  {size:16}{len(outcomes[size]):6,} runs: a model ahead {model:6.1%}, a prompt ahead {prompt:5.1%}, "
                f"the worse one ahead {worse:.2%}",
                flush=True,
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 6, sys.argv[2:] or list(SCENARIOS))
