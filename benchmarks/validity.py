"""How often the claims about validity are wrong, with raters whose truth is known.

    python benchmarks/validity.py [RUNS]

The ratings are whole numbers from 1 to 7, and the times are skewed. The truth comes from a million such items.
"""

import sys

import numpy as np
import polars as pl
from scipy import stats

from lexiprobe.analysis.stats.bootstrap import Array, bootstrap
from lexiprobe.analysis.stats.correlations import partial_spearman
from lexiprobe.analysis.stats.paired import PairedTest
from lexiprobe.analysis.stats.shared_words import SharedWords

RIVALS = {
    "Equally good": (0.5, 0.5, 0.6),
    "Equally good, with one's scale turned": (0.5, -0.5, -0.6),
    "Both useless": (0, 0, 0),
    "Nearly the same ratings, with opposite signs": (0.05, -0.05, 0.95),
    "One is better": (0.6, 0.4, 0.6),
}
"""Each one's correlation with the times, and that between the two, before ratings are rounded."""


def items(draw: np.random.Generator, size: int, first: float, second: float, between: float) -> list[Array]:
    covariance = [[1, between, first], [between, 1, second], [first, second, 1]]
    a, b, times = draw.multivariate_normal([0, 0, 0], covariance, size).T
    return [(4 + 1.5 * a).round().clip(1, 7), (4 + 1.5 * b).round().clip(1, 7), np.exp(times)]


def true_partial(*columns: Array) -> float:
    precision = np.linalg.inv(stats.spearmanr(np.column_stack(columns))[0])
    return float(-precision[0, 1] / np.sqrt(precision[0, 0] * precision[1, 1]))


def main(runs: int) -> None:
    draw = np.random.default_rng(0)
    rating, frequency, times = items(draw, 1_000_000, *RIVALS["One is better"])
    truth = true_partial(rating, times, frequency)
    for size in (30, 200):
        words = SharedWords.of(pl.DataFrame({"word": map(str, range(size))}), ["word"])
        for name, correlations in RIVALS.items():
            tests = (PairedTest.of_spearman(*items(draw, size, *correlations), 0, words) for _ in range(runs))
            named = np.mean([(test.row_of_sizes("").p_value or 0) < 0.05 for test in tests])
            print(f"{size:4} items  {name:46} a winner in {named:.1%}")
        held = 0
        for rating, frequency, times in (items(draw, size, *RIVALS["One is better"]) for _ in range(runs)):
            low, high = bootstrap(partial_spearman, [rating, times, frequency[:, None]], 0).interval() or (0, 0)
            held += low <= truth <= high
        print(f"{size:4} items  The interval of validity_partial held the truth in {held / runs:.1%}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
