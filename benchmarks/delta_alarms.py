"""How often the round trip's Δ test says that a rater knows the target language, on the catalog's aligned datasets.

    python benchmarks/delta_alarms.py [--seeds N] [--more-seeds N] [TARGET...]

Each target is taken with the dataset that it translates, in samples of several sizes. Where a simulated rater
who ignores the target language passes in more than 5% of runs, that case is run again with more seeds, all fresh.
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lexiprobe.analysis.round_trip.shifts import Shift, delta_test
from lexiprobe.analysis.stats.ranking import SIGNIFICANCE
from lexiprobe.common.items import PAIR
from lexiprobe.gold import Datasets

SIZES = (30, 200, None)
"""None is the whole dataset."""
NOISE = 0.1
POINTS = 6
IGNORE_THE_TARGET = RATES_AGAIN, REPEATS, GUESSES = (
    "rates the source again",
    "repeats itself with noise",
    "answers at random",
)
KNOWS = "knows the target"

Scores = NDArray[np.float64]


def raters(pairs: pl.DataFrame, chance: np.random.Generator) -> Iterator[tuple[str, Shift]]:
    """Each rater's ratings of the source and the target pairs, in whole points."""

    def estimate(scores: Scores) -> Scores:
        return (POINTS * chance.normal(scores, NOISE)).round().clip(0, POINTS)

    source, target = pairs["score"].to_numpy(), pairs["target_score"].to_numpy()
    first = estimate(source)
    yield RATES_AGAIN, Shift(first, estimate(source))
    yield REPEATS, Shift(first, estimate(first / POINTS))
    yield GUESSES, Shift(first, chance.integers(0, POINTS + 1, len(pairs)).astype(float))
    if "people" in pairs.columns:
        people = np.array(pairs["people"].to_list(), float)
        one, another = np.array_split(chance.permutation(people.shape[1]), 2)
        yield (
            "other people rate the source twice",
            Shift(*(np.nanmean(people[:, half], axis=1) for half in (one, another))),
        )
    yield KNOWS, Shift(first, estimate(target))


def aligned_pairs(name: str, datasets: Datasets) -> pl.DataFrame:
    """With scores from 0 to 1. SimLex-999 was rated again in English by 13 `people`, who saw no other language."""
    target = datasets.load(name)
    assert target.parallel
    source = datasets.load(target.parallel.to)
    scores = pl.col("score", "target_score")
    pairs = datasets.align(source, target).with_columns((scores - scores.min()) / (scores.max() - scores.min()))
    if source.name != "simlex999":
        return pairs
    return pairs.join(
        datasets.load("simlex999/en-leviant").items.select("id", people="raters"), "id", maintain_order="left"
    )


def rates_of_significance(pairs: pl.DataFrame, size: int | None, seeds: range) -> dict[tuple[str, bool], float]:
    """The share of seeds with p < 0.05, for each rater, and for the test on scores and that on ranks."""
    significant: Counter[tuple[str, bool]] = Counter()
    for seed in seeds:
        chance = np.random.default_rng(seed)
        sample = pairs[chance.permutation(len(pairs))[:size]]
        human = Shift(sample["score"].to_numpy(), sample["target_score"].to_numpy())
        for rater, model in raters(sample, chance):
            for ranks in (False, True):
                p_value = delta_test(model, human, ranks=ranks)
                significant[rater, ranks] += p_value is not None and p_value < SIGNIFICANCE
    return {key: count / len(seeds) for key, count in significant.items()}


def measure(name: str, datasets: Datasets, seeds: int, more_seeds: int) -> Iterator[tuple[str, str, str, float]]:
    """The target, the rater, the size and the rate, once for the test on scores and once for that on ranks."""
    pairs = aligned_pairs(name, datasets)
    for size in SIZES:
        rates = rates_of_significance(pairs, size, range(seeds))
        if any(rate > SIGNIFICANCE for (rater, _), rate in rates.items() if rater in IGNORE_THE_TARGET):
            rates = rates_of_significance(pairs, size, range(seeds, seeds + more_seeds))
        yield from ((name, rater, str(size or "all"), rate) for (rater, _), rate in rates.items())


def translations(datasets: Datasets) -> list[str]:
    """The catalog's sets of pairs that translate another."""
    return [
        name
        for name, entry in datasets.catalog.items()
        if entry.fetchable and entry.parallel_to and entry.item_type == PAIR
        if entry.language != datasets.entry(entry.parallel_to).language
    ]


def print_summary(rows: list[tuple[str, str, str, float]]) -> None:
    table = pl.DataFrame(rows, ["target", "rater", "size", "rate"], orient="row")
    print(f"The mean over {table['target'].n_unique()} targets and both tests, with the lowest and the highest:\n")
    sizes = " | ".join(f"{size or 'All'} pairs" for size in SIZES)
    print(f"| Rater | {sizes} |\n{'|---' * (len(SIZES) + 1)}|")
    for (rater,), own in table.group_by("rater", maintain_order=True):
        rates = (some["rate"].to_numpy() for some in own.partition_by("size"))
        cells = (f"{each.mean():.1%} ({each.min():.1%} to {each.max():.1%})" for each in rates)
        print(f"| {rater} | {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--more-seeds", type=int, default=500)
    parser.add_argument("targets", nargs="*")
    arguments = parser.parse_args()
    datasets = Datasets({}, Path())
    names = arguments.targets or translations(datasets)
    print_summary([row for name in names for row in measure(name, datasets, arguments.seeds, arguments.more_seeds)])


if __name__ == "__main__":
    main()
