"""A short, seeded form of benchmarks/replacement.py."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from lexiprobe.gold import Datasets


@pytest.fixture(scope="module")
def benchmark():
    return SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "replacement.py")))


@pytest.mark.parametrize("rated", [20, 150])
def test_the_corrected_mean_of_a_biased_model_covers_the_truth_as_often_as_it_says(benchmark, rated):
    random = np.random.default_rng(0)
    scores = 1 + 4 * random.beta(2, 3, 5000)
    assert benchmark.biased_model(scores, (1, 5), random).mean() > scores.mean() + 0.7
    covered, _ = benchmark.share_covered(scores, (1, 5), rated, runs=1500, random=random)
    assert 0.93 <= covered <= 0.97


@pytest.mark.parametrize("name", ["simlex999/en-leviant", "verheyen/concreteness"])
def test_a_clearly_worse_rater_rarely_passes_and_a_better_one_does(benchmark, shared, name):
    dataset, random = Datasets({}, Path()).load(name), np.random.default_rng(0)

    def passing(model, runs):
        """As it stands, and once calibrated."""
        return benchmark.share_passing(benchmark.scores_of(dataset), dataset.scale, model, 200, runs, random)[:2]

    worse = np.mean([passing(model, 20) for model in ("Twice the error", "Half guessed", "Near the middle")], axis=0)
    assert worse.max() <= 0.05
    assert passing("Three people", 10).min() >= 0.8
