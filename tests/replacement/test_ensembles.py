"""An ensemble is the mean of its members, and asks nothing."""

import json

import numpy as np
import pytest
from pytest import approx
from scipy.stats import pearsonr, spearmanr

from lexiprobe.service import InputError
from support.interpreter import SETS, Interpreter
from support.lab import toml
from support.panels import analysed, dataset, noisy, recorded
from support.standin import failure, prompt_of, steady_rating

TRUTH = np.random.default_rng(0).uniform(1, 9, 80).round(2)
THRICE, ONCE = noisy(TRUTH, 3, 3, seed=1), noisy(TRUTH, 2, 1, seed=2)[:, 0]
PANEL = {"provider": "ensemble", "members": ["a", "b"]}


@pytest.mark.parametrize("kind", ["rating", "replacement", "agreement"])
def test_members_count_equally_whatever_their_scales_and_repetitions(kind):
    gappy = THRICE.copy()
    gappy[::4, 1] = np.nan
    models = {"a": recorded(gappy), "b": recorded(1 + 0.4 * ONCE, scale=[1, 5]), "panel": PANEL}
    found = analysed(models, dataset(TRUTH), kind)
    expected = pearsonr(np.nanmean(gappy, axis=1) + ONCE, TRUTH).statistic
    if kind == "replacement":
        assert found.value("mean_model", model="panel") == approx((np.nanmean(gappy, axis=1) + ONCE).mean() / 2)
    else:
        assert found.value("pearson", model="panel") == approx(expected)


def test_an_item_that_a_member_lacks_is_not_rated_by_the_others_alone():
    models = {"a": recorded(THRICE), "b": recorded(np.where(np.arange(80) < 20, np.nan, ONCE)), "panel": PANEL}
    found = analysed(models, dataset(TRUTH), "rating")
    assert (found.row("spearman", model="panel")["n"], found.value("coverage", model="panel")) == (60, 0.75)
    assert not any(finding["partial"] for finding in found.findings)


@pytest.mark.parametrize(
    ("others", "message"),
    [
        (
            {"panel": PANEL | {"members": ["a", "bb"]}},
            r"models.panel.members: there is no \[models.bb\]. Did you mean 'b'",
        ),
        ({"panel": PANEL | {"members": ["a"]}}, "at least two members"),
        ({"panel": PANEL | {"members": ["a", "b", "a"]}}, "'a' is listed twice"),
        ({"panel": PANEL | {"members": ["a", "panel"]}}, "panel is an ensemble too"),
        ({"panel": PANEL | {"provider": "ensamble"}}, "models.panel.provider.*ensemble"),
        ({"panel": {"provider": "ensemble"}}, "models.panel.members: this key is missing"),
        ({"panel": PANEL, "b": recorded(ONCE, scale=None)}, r"b has no `scale`.*\[models.b\]"),
        ({"panel": PANEL, "b": {"provider": "embeddings", "model": "some"}}, "b gives cosines"),
    ],
)
def test_members_that_cannot_be_averaged_are_refused(others, message):
    with pytest.raises(InputError, match=message):
        analysed({"a": recorded(THRICE), "b": recorded(ONCE)} | others, dataset(TRUTH), "rating")


def test_an_ensemble_asks_nothing_and_is_partial_when_a_member_is(lab, server):
    def answer(body):
        if body["model"] == "b" and "a3 " in prompt_of(body):
            return failure(400) if prompt_of(body).startswith("Rate a3 ") else 1
        return steady_rating(body) if body["model"] == "a" else 6 - steady_rating(body) % 3

    server.answer = answer
    sweep = lab.rating_sweep(
        server,
        repetitions=2,
        models={name: {"model": name} for name in ("a", "b", "unused")},
        experiments=[{"models": ["panel"], "swap_order": True}],
        price={"input": 1, "output": 2},
    )
    sweep.write_text(sweep.read_text().replace('"models" = { ', '"models" = { ' + toml({"panel": PANEL}) + ", ", 1))
    lab.run(status=3)
    assert {body["model"] for body in server.requests} == {"a", "b"}
    ratings = lab.observations().pivot("model", index=["position", "swapped", "repetition"], values="rating")
    assert ratings.height == 80
    assert ratings["panel"].to_list() == ((ratings["a"] + ratings["b"]) / 2).to_list()
    assert (
        lab.observations().filter(model="panel", position=3, swapped=False)["status"].to_list() == ["not answered"] * 2
    )
    findings = json.loads((lab.results / "findings.json").read_text())
    assert {one["subject"] for one in findings if one["kind"] == "incomplete"} == {"b", "panel"}
    # Each of two members is asked twice, at 100 tokens in and 10 out.
    assert lab.metric("dollars_per_1000_items", model="panel")["value"] == approx(1000 * 4 * 120e-6)
    assert lab.manifest()["models"]["panel"]["model"] == "a + b"


def test_in_a_round_trip_an_ensemble_rates_both_languages_and_translates_nothing(lab, server):
    model = Interpreter(lab, server)
    model.rate = lambda language, *words: len("".join(words)) % 5
    rows = "".join(f"{a},{b},{2 * score}\n" for language in ("en", "zh") for a, b, score in SETS[language][1:])
    lab.write("table.csv", "word1,word2,score\n" + rows)
    table = {"provider": "recorded", "path": "table.csv", "scale": [0, 12]}
    results = model.run(repetitions=2, models={"table": table, "panel": PANEL | {"members": ["table", "m"]}})
    assert "panel" not in results.translations["model"]
    for step, language in (("source", "en"), ("target", "zh")):
        own = results.ratings.filter(model="panel", step=step, repetition=1)
        expected = [(len(a + b) % 5 + score) / 2 for a, b, score in SETS[language][1:]]
        assert (own["rating"][0], own["status"][0]) == (None, "not answered")
        assert own["rating"][1:].to_list() == approx(expected)
        assert own.select("word1", "word2").rows() == [tuple(row[:2]) for row in SETS[language]]
        human = [score for *_, score in SETS[language][1:]]
        assert model.value(f"spearman_{step}", model="panel") == approx(spearmanr(np.round(expected, 9), human)[0])
