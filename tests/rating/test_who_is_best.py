"""Which model is named as the best, among raters whose truth is known."""

import json

import numpy as np
import pytest
from scipy.stats import spearmanr

from support.studies import dataset, findings_of, pairs, recorded, row, study, table

SIZE = 999
random = np.random.default_rng(0)
HUMAN = random.uniform(0, 10, SIZE).round(2)
HARD = random.random(SIZE) < 0.08
FIFTHS = np.array_split(np.arange(SIZE), 5)


def noisy(spread):
    return (HUMAN + random.normal(0, spread, SIZE)).round(1)


RATINGS = {
    "careful": np.where(HARD, 10 - HUMAN, noisy(0.8)),
    "choosy": np.where(HARD, np.nan, noisy(1.4)),
    "three": np.where(np.arange(SIZE) < 3, HUMAN, np.nan),
    "one": noisy(2),
    "twin": noisy(2),
    "poor": noisy(6),
    "stuck": np.full(SIZE, 5),
    "top_half": np.where(np.arange(SIZE) < 500, noisy(0.5), np.nan),
    "low_half": np.where(np.arange(SIZE) >= 500, noisy(3), np.nan),
}


def rho(model, rows=slice(None)):
    return spearmanr(RATINGS[model][rows], HUMAN[rows], nan_policy="omit")[0]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder, items = tmp_path_factory.mktemp("best"), pairs(SIZE)
    parts = {
        f"part{number}": dataset(
            folder, f"part{number}", {key: np.take(items[key], rows) for key in items}, HUMAN[rows]
        )
        for number, rows in enumerate(FIFTHS)
    }
    experiments = {
        "choosy": (["choosy", "careful"], ["all"]),
        "three": (["three", "stuck", "poor", "one"], ["all"]),
        "five": (["one", "twin", "poor"], list(parts)),
        "copies": (["one", "poor"], ["all", "again"]),
        "apart": (["top_half", "low_half"], ["all"]),
        "gaps": (["poor", "top_half"], ["part0", "part4"]),
    }
    return study(
        folder,
        datasets=dict.fromkeys(("all", "again"), dataset(folder, "all", items, HUMAN)) | parts,
        models={name: recorded(folder, name, items, ratings) for name, ratings in RATINGS.items()},
        experiments=[
            {"kind": "rating", "name": name, "models": models, "datasets": datasets}
            for name, (models, datasets) in experiments.items()
        ],
    )


def verdicts(results, experiment, **where):
    return [(one["subject"], one["verdict"]) for one in findings_of(results, experiment, kind="best_model", **where)]


def test_a_model_that_declines_the_hard_pairs_does_not_win_by_it(results):
    assert rho("choosy") > rho("careful") + 0.05
    (finding,) = findings_of(results, "choosy")
    assert (finding["subject"], finding["verdict"]) == ("careful", "ahead")
    lead = rho("careful", ~HARD) - rho("choosy", ~HARD)
    assert f"on the {(~HARD).sum()} pairs that both rated it leads by {lead:.3f}" in finding["text"]
    assert "the higher score of choosy does not count" in finding["text"]


def test_three_pairs_or_one_rating_for_all_cannot_be_compared(results):
    assert row(results, "spearman", model="three")["value"] == 1
    assert verdicts(results, "three") == [("one", "ahead"), ("three", "not_comparable"), ("stuck", "not_comparable")]


def test_equal_models_are_tied_over_five_datasets_by_a_tested_mean(results):
    overall = findings_of(results, "five")[0]
    assert (overall["dataset"], overall["subject"], overall["verdict"]) == (None, None, "tied")
    assert (sorted(overall["tied"]), overall["text"].endswith(" beats poor.")) == (["one", "twin"], True)
    means = {model: np.mean([rho(model, rows) for rows in FIFTHS]) for model in ("one", "twin")}
    mean = row(results, "mean_spearman", experiment="five", model="one")
    assert mean["value"] == pytest.approx(means["one"])
    assert mean["ci_low"] < means["one"] < mean["ci_high"]
    difference = row(results, "mean_spearman_difference", experiment="five", model="one", versus="twin")
    assert difference["value"] == pytest.approx(means["one"] - means["twin"], abs=1e-9)
    assert difference["p_value"] > 0.05


def test_the_headline_table_gives_the_standings_of_the_findings(results):
    headline = table(results, "choosy", "correlation-with-human-ratings")
    assert headline.select("Model", "Standing").rows() == [("careful", "ahead"), ("choosy", "behind")]


def test_findings_json_holds_the_same_findings(results):
    written = json.loads((results.folder / "findings.json").read_text())
    assert written == results.findings
    assert all(one.keys() >= {"experiment", "kind", "subject", "dataset", "verdict", "text"} for one in written)


def test_a_copy_of_a_dataset_is_no_further_evidence(results):
    once = row(results, "spearman_difference", experiment="copies", dataset="all")
    twice = row(results, "mean_spearman_difference", experiment="copies")
    assert twice["ci_high"] - twice["ci_low"] == pytest.approx(once["ci_high"] - once["ci_low"], rel=0.1)


def test_models_that_share_no_pair_are_not_ranked(results):
    assert verdicts(results, "apart") == [(None, "not_comparable")]


def test_a_dataset_that_one_of_two_models_skipped_is_left_out_and_the_sentence_says_so(results):
    overall = findings_of(results, "gaps")[0]
    assert overall["text"].startswith("Averaged over the datasets that allow a comparison, top_half is ahead of poor")
    assert f"leads by {rho('top_half', FIFTHS[0]) - rho('poor', FIFTHS[0]):.3f}" in overall["text"]
    assert verdicts(results, "gaps", dataset="part4") == [("top_half", "not_comparable")]
