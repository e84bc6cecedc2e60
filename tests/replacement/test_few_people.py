"""The mean of a whole list, where people rated only some of it."""

import numpy as np
import polars as pl
import pytest
from pytest import approx

from support.panels import analysed, dataset, noisy, recorded

TRUTH = np.random.default_rng(0).uniform(1, 7, 300).round(2)
MODEL = noisy(TRUTH + 2, 0.5, 1, seed=1)[:, 0]


def partly(ratings, rated, kind="rating", human=TRUTH, **keys):
    return analysed({"m": recorded(ratings)}, dataset(np.where(rated, human, np.nan), scores="some", **keys), kind)


@pytest.mark.parametrize("kind", ["rating", "replacement"])
def test_every_tenth_pair_of_simlex_gives_the_known_estimates(shared, kind):
    table = pl.read_csv(shared / "data/replies/trott-simlex-gpt4.csv", infer_schema_length=None)
    found = partly(table["gpt4_rating"], np.arange(999) % 10 == 0, kind, table["SimLex999"])
    known = {"mean_corrected": (4.5823, 4.2990, 4.8657, 100), "mean_human_only": (4.3881, 3.8611, 4.9151, 100)}
    for metric, expected in known.items():
        row = found.row(metric)
        assert (row["value"], row["ci_low"], row["ci_high"], row["n"]) == approx(expected, abs=5.1e-5)
        assert "random sample" in row["note"]
    assert any("estimated at 4.58 (95% interval 4.30 to 4.87)" in one["text"] for one in found.findings)


@pytest.mark.parametrize(
    ("ratings", "rated", "why"),
    [
        (MODEL, 12, "people rated fewer than 20"),
        (np.full(300, 5), 60, "the same rating"),
        (np.where(np.arange(300) < 200, MODEL, np.nan), 60, "too many pairs unrated"),
    ],
)
def test_bad_input_gets_no_estimate(ratings, rated, why):
    row = partly(ratings, np.arange(300) < rated).row("mean_corrected")
    assert (row["value"], why in row["note"]) == (None, True)


def test_rated_items_that_are_no_random_sample_are_noticed():
    assert "do not look like a random sample" in partly(MODEL, TRUTH > 5).warnings()
    assert "random sample" not in partly(MODEL, np.arange(300) < 100).warnings()


def test_the_mean_of_a_backward_scale_says_that_it_was_turned():
    found = partly(MODEL, np.arange(300) < 100, human=10 - TRUTH, scale=[10, 0])
    assert found.value("mean_human_only") == approx(TRUTH[:100].mean())
    assert any("whole list" in one["text"] and "turned round" in one["text"] for one in found.findings)
