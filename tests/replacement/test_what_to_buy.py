"""Grids of parameters, prices, and how many repetitions are enough."""

import re

import numpy as np
import pytest
from pytest import approx

from lexiprobe.service import InputError, Model, Sweep, run
from support.panels import analysed, dataset, noisy, recorded
from support.standin import prompt_of

GPT = {"provider": "openai", "model": "gpt", "params": {"seed": 1}}
RATING = {"kind": "rating", "datasets": ["set"]}
TRUTH = np.random.default_rng(0).uniform(3, 7, 400).round(2)


@pytest.mark.parametrize("given_as", [dict, Model])
def test_a_grid_makes_a_model_of_each_combination_wherever_it_is_named(given_as):
    models = {
        "gpt": given_as(**GPT, grid={"temperature": [0, 0.7], "reasoning_effort": ["none"]}),
        "panel": {"provider": "ensemble", "members": ["gpt"]},
    }
    names = ["gpt[temperature=0,reasoning_effort=none]", "gpt[temperature=0.7,reasoning_effort=none]"]
    sweep = Sweep(models=models, experiments=[RATING | {"models": ["gpt"]}, RATING | {"models": names[1:]}])
    assert list(sweep.models) == [*names, "panel"]
    assert sweep.models[names[1]].params == {"seed": 1, "temperature": 0.7, "reasoning_effort": "none"}
    assert (sweep.models["panel"].members, *(one.models for one in sweep.experiments)) == (names, names, names[1:])


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({"temperature": 0.7}, "models.gpt.grid: give a list of values"),
        ({"temperature": []}, "give a list of values"),
        ([0, 1], "give a list of values"),
        ({"temperature": [1, 1.0]}, "listed twice"),
        ({"seed": [1, 2]}, "seed is in both `params` and `grid`"),
        ({name: list(range(100)) for name in "abcdefgh"}, "at most 1,000"),
    ],
)
def test_a_faulty_grid_is_refused(grid, message):
    with pytest.raises(InputError, match=message):
        Sweep.from_tables({"models": {"gpt": GPT | {"grid": grid}}, "experiments": [RATING]})


def test_prices_and_the_best_trade_offs_are_the_same_from_the_cache(server, tmp_path):
    errors = {"cheap": 2, "poor": 3, "dear": 0.3, "unpriced": 1}
    ratings = {name: noisy(TRUTH[:40], error, 1, seed=1)[:, 0].round() for name, error in errors.items()}
    server.answer = lambda body: int(ratings[body["model"]][int(re.search(r"a(\d+)", prompt_of(body))[1])])
    served = {"provider": "openai-compatible", "base_url": server.url, "answer": "text"}
    prices = {"cheap": 1, "poor": 2, "dear": 10}
    models = {
        name: served | {"model": name, "price": {"input": each, "output": 5 * each}} for name, each in prices.items()
    }
    tables = {
        "models": models | {"unpriced": served | {"model": "unpriced", "grid": {"temperature": [0]}}},
        "datasets": {"set": dataset(TRUTH[:40])},
        "prompts": {"short": {"template": "Rate {word1} and {word2}.", "scale": [0, 10]}},
        "experiments": [RATING | {"prompts": ["short"], "repetitions": 2}],
    }
    first, again = (run(Sweep.from_tables(tables, folder=tmp_path), progress=False) for _ in range(2))
    assert server.draws == 4 * 40 * 2
    assert {body.get("temperature") for body in server.requests if body["model"] == "unpriced"} == {0}
    assert first.metrics.equals(again.metrics)
    found = dict(first.metrics.filter(metric="dollars_per_1000_items").select("model", "value").rows())
    assert found == approx({name: 1000 * 2 * (100 + 5 * 10) * each / 1e6 for name, each in prices.items()})
    (text,) = [one["text"] for one in first.findings if "trade-off" in one["text"]]
    assert re.findall(r"(\w+) \((\$[\d.]+)", text) == [("cheap", "$0.30"), ("dear", "$3.00")]
    assert "tokens is unknown: unpriced[temperature=0]" in first.report.read_text()


def test_enough_repetitions_for_models_whose_noise_is_known():
    """The truth has a variance of 4/3. With noise of variance v, K draws correlate with it at (1 + 3v / 4K) ** -0.5."""
    models = {
        "steady": recorded(np.tile(noisy(TRUTH, 1, 1, seed=1), 10)),
        "fair": recorded(noisy(TRUTH, 0.33, 10, seed=2)),  # It falls short of 1 by 0.013 at K = 3, and 0.008 at 5.
        "erratic": recorded(noisy(TRUTH, 1.2, 10, seed=3)),  # It still falls short by 0.05 at K = 10.
        "random": recorded(noisy(np.full(400, 5), 1, 10, seed=4)),
    }
    found = analysed(models, dataset(TRUTH))
    assert [found.value("repetitions_enough", model=name) for name in models] == [1, 5, None, None]
    (text,) = [one["text"] for one in found.findings if "repetitions" in one["text"]]
    assert "that is enough is 1 for steady and 5 for fair, as" in text
    assert "for erratic, more repetitions are still expected to raise the correlation" in text
    (figure,) = [one for one in found.experiments["replacement"].blocks if one.title == "Agreement against repetitions"]
    curve = figure.panels["set"]["erratic"]
    assert curve.x == [1, 2, 3, 5, 10]
    assert curve.y == approx([(1 + 3 * 1.44 / (4 * count)) ** -0.5 for count in curve.x], abs=0.03)
