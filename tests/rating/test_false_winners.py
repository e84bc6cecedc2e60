"""A short form of benchmarks/winners.py, on made-up sets."""

import runpy
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from lexiprobe.analysis.rating.matrices import Sample
from support.studies import pairs

BENCHMARK = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "winners.py"))


def outcomes(scenario, runs, copies=1, size=80):
    """The shares of runs with a model ahead, a prompt ahead, and the worse one ahead."""
    random = np.random.default_rng(0)
    items = pl.DataFrame(pairs(size) | {"score": random.uniform(0, 10, size)}).with_columns(origin_id="word1")
    samples = [
        Sample(name=f"set{number}", language="en", quality="similarity", scale=(0, 10), items=items)
        for number in range(copies)
    ]
    return np.mean([BENCHMARK["run"](BENCHMARK["SCENARIOS"][scenario], samples, random) for _ in range(runs)], axis=0)


@pytest.mark.parametrize(("scenario", "copies"), [("two", 1), ("two-skipping", 1), ("two", 3)])
def test_of_two_equal_models_one_is_rarely_ahead(scenario, copies):
    assert outcomes(scenario, 60, copies)[0] <= 0.05


def test_the_better_model_is_usually_ahead_and_a_choosy_worse_one_never():
    model_ahead, _, worse_ahead = outcomes("worse-but-choosy", 15, size=400)
    assert (model_ahead >= 0.9, worse_ahead) == (True, 0)
