"""How often the conclusions about replacing raters are right, with raters whose truth is known.

python benchmarks/replacement.py means     how often the interval of mean_corrected holds the truth
python benchmarks/replacement.py verdicts  how often a model passes the alternative annotator test

`verdicts` takes the names of datasets that identify their raters. docs/replacement.md gives the results.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
from numpy.random import Generator
from numpy.typing import NDArray

from lexiprobe.analysis.rating.matrices import RatingMatrix, Sample, item_means
from lexiprobe.analysis.rating.partly_rated import mean_corrected
from lexiprobe.analysis.rating.people import rater_scores
from lexiprobe.analysis.replacement.alt_test import PASS_MARK
from lexiprobe.analysis.replacement.assessment import AltOutcome, assess
from lexiprobe.analysis.replacement.panel import panel_of
from lexiprobe.gold import Dataset, Datasets

Array = NDArray[np.floating]
Ends = tuple[float, float]

MEAN_RUNS, VERDICT_RUNS = 2000, 100
LIST_LENGTH = 2000
EPSILON = 0.1


def matrix_of(ratings: Array, human: Array, scale: Ends, scores: Array | None = None, seed: int = 0) -> RatingMatrix:
    """One rating of each item, beside its human score and, if given, the scores of identified raters."""
    raters = pl.Series(scores, nan_to_null=True).arr.to_list() if scores is not None else None
    items = pl.DataFrame({"score": human, "raters": raters})
    sample = Sample(name="set", language="en", quality=None, scale=scale, items=items, fixed_raters=True, seed=seed)
    return RatingMatrix("model", sample, "prompt", 1, scale, grids={False: ratings[:, None]})


def biased_model(human: Array, scale: Ends, random: Generator) -> Array:
    """Rates about a fifth of the scale too high, the more so at the low end, with noise and in whole points."""
    low, high = scale
    noise = random.normal(0, 0.15 * (high - low), len(human))
    return (high - 0.7 * (high - human) + 0.05 * (high - low) + noise).round().clip(low, high)


def share_covered(scores: Array, scale: Ends, rated: int, runs: int, random: Generator) -> tuple[float, float]:
    """Draws lists from the scores. Gives how often the interval holds the mean of all the scores, and of the list."""
    covered = np.zeros(2)
    for _ in range(runs):
        human = random.choice(scores, LIST_LENGTH)
        row = mean_corrected(
            matrix_of(
                biased_model(human, scale, random), np.where(np.arange(LIST_LENGTH) < rated, human, np.nan), scale
            )
        )
        covered += [row.ci_low <= truth <= row.ci_high for truth in (scores.mean(), human.mean())]
    return tuple(covered / runs)


def print_means(datasets: Datasets) -> None:
    counts = (20, 30, 50, 60, 100, 200, 500)
    print(f"| Scores from | {' | '.join(f'{count} rated' for count in counts)} |\n{'|---' * (len(counts) + 1)}|")
    for name in ("brysbaert/concreteness", "warriner/valence", "simlex999", "multisimlex/en"):
        dataset, random = datasets.load(name), np.random.default_rng(0)
        scores = dataset.items["score"].to_numpy()
        shares = [share_covered(scores, dataset.scale, count, MEAN_RUNS, random) for count in counts]
        print(f"| `{name}` | {' | '.join(f'{wide:.1%} ({own:.1%})' for wide, own in shares)} |", flush=True)


def half_guessed(people: Array, scale: Ends, random: Generator) -> Array:
    """One person's ratings, of which half are swapped for their ratings of other items."""
    own = people[:, 0]
    return np.where(random.random(len(own)) < 0.5, random.permutation(own), own)


def twice_the_error(people: Array, scale: Ends, random: Generator) -> Array:
    """One person's ratings with more noise, so that their distance from the mean doubles."""
    error = np.sqrt(np.nanmean((people[:, 1] - people[:, 2]) ** 2) / 2)
    return (people[:, 0] + random.normal(0, np.sqrt(3) * error, len(people))).clip(*scale)


def always_near_the_middle(people: Array, scale: Ends, random: Generator) -> Array:
    """Knows the overall mean, and nothing of any item."""
    return np.nanmean(people) + random.normal(0, 0.03 * (scale[1] - scale[0]), len(people))


def three_people_too_high(people: Array, scale: Ends, random: Generator) -> Array:
    """The mean of three people, squeezed into the upper half of the scale."""
    return scale[1] - 0.5 * (scale[1] - item_means(people))


# Each is made from three real raters, who are then left out of the panel.
MODELS: dict[str, Callable[[Array, Ends, Generator], Array]] = {
    "Twice the error": twice_the_error,
    "Half guessed": half_guessed,
    "Near the middle": always_near_the_middle,
    "One person": lambda people, scale, random: people[:, 0],
    "Three people": lambda people, scale, random: item_means(people),
    "Three, too high": three_people_too_high,
}


def share_passing(scores: Array, scale: Ends, model: str, items: int, runs: int, random: Generator) -> Array:
    """How often it passes as it stands; once calibrated; and reaches the pass mark once calibrated, order aside."""
    passed = np.zeros(3)
    for seed in range(runs):
        drawn = random.permutation(random.permutation(scores)[:items], axis=1)
        panel = drawn[:, 3:]
        matrix = matrix_of(MODELS[model](drawn[:, :3], scale, random), item_means(panel), scale, panel, seed)
        found = assess(matrix, panel_of(matrix.sample), EPSILON)
        winning_rate = found.calibrated.rows["alt_winning_rate"].value or 0
        passed += [
            *(examination.outcome is AltOutcome.PASSED for examination in (found.as_given, found.calibrated)),
            winning_rate >= PASS_MARK,
        ]
    return passed / runs


def scores_of(dataset: Dataset) -> Array:
    return rater_scores(Sample(name="", language="", quality=None, scale=None, items=dataset.items))


def print_verdicts(datasets: Datasets, names: list[str]) -> None:
    print(f"| Raters of | Items | {' | '.join(MODELS)} |\n{'|---' * (len(MODELS) + 2)}|")
    for name in names or ("simlex999/en-leviant", "card660", "verheyen/concreteness"):
        dataset, random = datasets.load(name), np.random.default_rng(0)
        for items in (50, 200, 600):
            shares = [
                share_passing(scores_of(dataset), dataset.scale, model, items, VERDICT_RUNS, random) for model in MODELS
            ]
            cells = (f"{given:.0%}, {calibrated:.0%} ({mark:.0%})" for given, calibrated, mark in shares)
            print(f"| `{name}` | {items} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["means"]:
            print_means(Datasets({}, Path()))
        case ["verdicts", *names]:
            print_verdicts(Datasets({}, Path()), names)
        case _:
            sys.exit(__doc__)
