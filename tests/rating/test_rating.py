import asyncio
import csv
import html
import json
import random
import re
import tomllib

import numpy as np
import polars as pl
import pytest
from scipy import stats

from lexiprobe.common.exchange import Reply
from lexiprobe.experiments.rating.judges import EmbeddingJudge
from support.lab import IDENTITY, toml
from support.standin import prompt_of

HUMAN = [index * 7 % 11 for index in range(30)]


def edit(lab, change):
    sweep = tomllib.loads((lab.folder / "sweep.toml").read_text())
    change(sweep)
    lab.write("sweep.toml", toml(sweep))


def index_of(body):
    return int(re.search(r"\b[ab](\d+)\b", prompt_of(body))[1])


def good(index):
    return round(HUMAN[index] * 0.4 + 1)


def poor(index):
    return good(index) if index % 3 == 0 else 1 + index * index % 5


def test_gpt4s_recorded_replies_give_the_published_correlations(lab, server, shared):
    path = shared / "data" / "replies" / "trott-simlex-gpt4.csv"
    with path.open() as file:
        replies = {f"{row['word1']}|{row['word2']}": row["gpt-4_response"] for row in csv.DictReader(file)}
    server.answer = lambda body: replies[prompt_of(body)]
    sweep = {
        "models": {
            "replayed": {"provider": "openai-compatible", "model": "gpt-4", "base_url": server.url, "answer": "text"},
            "recorded": {"provider": "recorded", "path": str(path), "columns": {"score": "gpt4_rating"}},
        },
        "prompts": {"pair": {"template": "{word1}|{word2}", "scale": [0, 10]}},
        "experiments": [
            {"kind": "rating", "datasets": ["simlex999"], "prompts": ["pair"]},
            {"kind": "rating", "name": "ceiling", "datasets": ["multisimlex/en"], "models": ["recorded"]},
        ],
    }
    lab.write("sweep.toml", toml(sweep))
    lab.run()
    for model in sweep["models"]:
        found = [lab.metric(kind, model=model, dataset="simlex999") for kind in ("spearman", "pearson", "kendall")]
        assert [round(row["value"], 4) for row in found] == [0.8641, 0.8610, 0.7241]
    difference = lab.metric("spearman_difference", model="replayed", versus="recorded")
    assert (difference["value"], difference["p_value"]) == (0, 1)
    assert lab.metric("human_ceiling", dataset="multisimlex/en")["value"] == pytest.approx(0.796, abs=0.0005)


def test_a_prompt_study(lab, server):
    def answer(body):
        careless = body["model"] == "small" and "(least)" in prompt_of(body)
        return 5 if body["model"] == "stuck" else (poor if careless else good)(index_of(body))

    server.answer = answer
    models = {
        "big": {"model": "big", "answer": "tool"},
        "small": {"model": "small", "answer": "json"},
        "stuck": {"model": "stuck"},
        "peek": {"model": "peek", "answer": "logprobs"},
    }
    lab.rating_sweep(server, repetitions=2, models=models, experiments=[{"prompts": ["basic", "scale"]}])
    parts = ["noun", "verb"] * 15
    lab.write("pairs.csv", "word1,word2,pos,score\n" + "".join(f"a{i},b{i},{parts[i]},{HUMAN[i]}\n" for i in range(30)))
    output = lab.run()

    assert server.draws == 30 * 2 * (2 + 2 + 2 + 1)
    assert not lab.metrics().select(IDENTITY).is_duplicated().any()
    ratings = {"good": list(map(good, range(30))), "poor": list(map(poor, range(30)))}
    rho = {name: stats.spearmanr(values, HUMAN)[0] for name, values in ratings.items()}
    for model in ("big", "small", "peek"):
        assert lab.metric("spearman", model=model, prompt="scale")["value"] == pytest.approx(rho["good"], abs=1e-6)
    verbs = lab.metric("kendall", "pos=verb", model="small", prompt="basic")
    assert verbs["value"] == pytest.approx(stats.kendalltau(ratings["poor"][1::2], HUMAN[1::2])[0], abs=1e-6)
    assert lab.metric("icc", model="big", prompt="basic")["value"] == 1
    assert lab.metric("probability_mass", model="peek", prompt="basic")["value"] == 1

    between_prompts = lab.metric("spearman_difference", model="small", prompt="basic", versus="scale")
    between_models = lab.metric("spearman_difference", model="big", prompt="basic", versus="small")
    assert between_models["value"] == -between_prompts["value"] == pytest.approx(rho["good"] - rho["poor"], abs=1e-6)
    assert float(between_models["p_value"]) < 0.05
    assert "Holm's correction over 6 tests" in between_models["note"]

    stuck = lab.metric("spearman", model="stuck", prompt="basic")
    assert (stuck["value"], stuck["note"]) == (None, "undefined: the ratings are constant (all 5)")
    assert "Every rating of stuck" in output
    r = {name: stats.pearsonr(values, HUMAN)[0] for name, values in ratings.items()}
    basic = lab.metric("mean_pearson_per_repetition", "language=en;relation=similarity", prompt="basic")
    assert basic["value"] == pytest.approx((2 * r["good"] + r["poor"]) / 3, abs=1e-6)
    assert "leaves out 1 of 4" in basic["note"]
    report = (lab.results / "report.html").read_text()
    assert all(title in report for title in ("Prompt table", "Use of the scale", "Models against people", "Words: "))


def test_the_terminal_and_the_report_show_the_findings_and_whether_a_lead_is_real(lab, server):
    server.answer = lambda body: (poor if body["model"] == "small" else good)(index_of(body))
    experiments = [
        {"name": "unequal", "models": ["small", "big"], "prompts": ["basic"]},
        {"name": "equal", "models": ["big", "twin"], "prompts": ["basic"]},
        {"name": "prompts", "models": ["small", "big"], "prompts": ["basic", "scale"]},
    ]
    models = {name: {"model": name} for name in ("small", "big", "twin")}
    lab.rating_sweep(server, pairs=30, models=models, experiments=experiments)
    output, report = " ".join(lab.run().split()), html.unescape((lab.results / "report.html").read_text())
    findings = json.loads((lab.results / "findings.json").read_text())
    assert [(each["experiment"], each["kind"], each["subject"], each["verdict"]) for each in findings] == [
        ("unequal", "best_model", "big", "ahead"),
        ("equal", "best_model", None, "tied"),
        ("prompts", "best_model", "big", "ahead"),
        ("prompts", "best_prompt", None, "tied"),
    ]
    assert all(each["text"] in output and each["text"] in report for each in findings)
    best, next_best = (stats.spearmanr(list(map(rate, range(30))), HUMAN)[0] for rate in (good, poor))
    for ahead in findings[0], findings[2]:
        assert re.search(f"big is ahead of small: .* is {best:.3f}, .* leads by {best - next_best:.3f}", ahead["text"])
    assert findings[2]["text"].startswith("On mine, averaged over the prompts,")


def test_every_draw_is_accounted_for_and_comparisons_are_paired(lab, server):
    failures = {0: "I like both.", 1: "9", 2: ("", "content_filter"), 3: ("Let me think", "length")}
    server.answer = lambda body: (
        failures.get(index_of(body), good(index_of(body))) if body["model"] == "flaky" else poor(index_of(body))
    )
    lab.rating_sweep(server, pairs=30, repetitions=2, models={"flaky": {"model": "flaky"}, "m": {}})
    assert "Only 52 of 60 draws" in lab.run()
    statuses = ["unparseable", "out of scale", "refused", "cut off"]
    rows = lab.observations().filter(model="flaky", repetition=1).sort("position")
    assert rows["status"].to_list() == statuses + ["ok"] * 26
    assert (rows["rating"].null_count(), rows["reply"][0]) == (4, "I like both.")
    assert [lab.metric("draws", f"status={status}")["value"] for status in statuses] == [2] * 4
    assert lab.metric("coverage", model="flaky")["value"] == pytest.approx(26 / 30, abs=1e-6)
    first, second = (stats.spearmanr(list(map(rate, range(4, 30))), HUMAN[4:])[0] for rate in (good, poor))
    difference = lab.metric("spearman_difference")
    assert (difference["value"], difference["n"]) == (pytest.approx(first - second, abs=1e-6), 26)


def test_lists_and_swapped_words(lab, server):
    def answer(body):
        entries = [{"word1": "cat", "word2": "dog", "rating": 3}]
        for word1, word2 in reversed(re.findall(r'"([ab]\d+)", "([ab]\d+)"', prompt_of(body))):
            index = int(word1[1:])
            rating = min(good(index), 4) + word1.startswith("b")
            if index == 5:
                word1, word2 = word2, word1
            if index != 4:
                entries.append({"word1": word1, "word2": word2, "rating": rating})
        return {"ratings": entries}

    server.answer = answer
    experiment = {"prompts": ["basic"], "pairs_per_request": 8, "swap_order": True}
    lab.rating_sweep(server, pairs=30, repetitions=2, answer="tool", experiments=[experiment])
    lab.run()

    assert len({prompt_of(body) for body in server.requests}) == len(server.requests) == 4 * 2 * 2
    counts = [lab.metric(f"{kind}_pairs")["value"] for kind in ("missing", "swapped", "invented")]
    assert counts == [2, 2, 8]
    rated = [index for index in range(30) if index != 4]
    expected = stats.pearsonr([min(good(index), 4) for index in rated], [HUMAN[index] for index in rated])[0]
    assert lab.metric("pearson")["value"] == pytest.approx(expected, abs=1e-6)
    assert lab.metric("order_effect")["value"] == 1
    assert lab.observations().height == 30 * 2 * 2


def test_recorded_repetitions_are_analysed_as_a_models_are(lab, server):
    lab.rating_sweep(server, pairs=6)
    lab.write("made.csv", "word1,word2,r1,r2\na0,b0,1,2\nb1,a1,5,4\na2,b2,2,\na3,b3,5,99\na4,b4,3,3\n")
    model = {"provider": "recorded", "path": "made.csv", "columns": {"score": ["r1", "r2"]}, "scale": [1, 5]}
    edit(lab, lambda sweep: sweep.update(models={"made": model}))
    lab.run()
    assert lab.metric("pearson")["value"] == pytest.approx(stats.pearsonr([1.5, 4.5, 2, 5, 3], HUMAN[:5])[0], abs=1e-6)
    assert lab.metric("draws", "status=not answered")["value"] == 3
    assert lab.metric("draws", "status=out of scale")["value"] == 1
    assert not server.requests


def test_a_killed_run_resumes_and_replays_to_the_same_bytes(lab, server):
    """The replies first come in a jumbled order, and then from the cache in the planned one."""
    delays = random.Random(0)

    async def answer(body):
        await asyncio.sleep(delays.random() / 20)
        return f"{delays.uniform(1, 5):.1f}" if delays.random() > 0.1 else "hm"

    server.answer = answer
    rating = {"prompts": ["basic", "short"], "sample": 20}
    agreement = {"kind": "agreement", "prompts": ["anchored"]}
    lab.rating_sweep(server, pairs=30, repetitions=3, concurrency=8, experiments=[rating, agreement])
    process = lab.start("run", "sweep.toml")
    server.wait_for(60)
    process.kill()
    process.wait()
    lab.run()
    assert len(server.requests) <= (20 * 2 + 30) * 3 + 8
    first = (lab.results / "metrics.csv").read_bytes()
    server.stop()
    lab.run("--offline", "--out", "again")
    assert (lab.folder / "again" / "metrics.csv").read_bytes() == first
    means = lab.observations().filter(experiment="rating", prompt="short").group_by("pair_id")
    means = means.agg(pl.col("rating").mean(), pl.col("human").first()).drop_nulls()
    expected = np.corrcoef(means["rating"], means["human"])[0, 1]
    assert lab.metric("pearson", experiment="rating", prompt="short")["value"] == pytest.approx(expected, abs=1e-6)


def test_system_text_example_turns_and_the_warning_about_examples(lab, server):
    lab.rating_sweep(server, pairs=5, provider="vllm")
    lab.write("pairs.csv", "word1,word2,score\n{min},{0.__class__},1\nTea,cup,2\ncat,dog,3\nrate,and,4\n")
    prompt = {
        "system": "You judge {language} words.",
        "examples": [{"user": "First: cup\nSecond: tea", "assistant": "{{{max}}}"}],
        "reply_start": "Rating: ",
    }
    edit(lab, lambda sweep: sweep["prompts"]["short"].update(prompt))
    assert "shows as examples pairs that mine tests: Tea–cup." in lab.run()
    (sent,) = (body["messages"] for body in server.requests if "class" in json.dumps(body))
    assert [(message["role"], message["content"]) for message in sent] == [
        ("system", "You judge English words."),
        ("user", "First: cup\nSecond: tea"),
        ("assistant", "{6}"),
        ("user", "Rate {min} and {0.__class__} from 0 to 6."),
        ("assistant", "Rating: "),
    ]


@pytest.mark.parametrize(
    ("experiment", "model", "message"),
    [
        ({"prompts": ["scael"]}, {}, "Did you mean 'scale'?"),
        ({"prompts": ["basic", "basic"]}, {}, "'basic' is listed twice"),
        ({"prompts": ["basic"], "pairs_per_request": 5}, {"answer": "logprobs"}, "one pair a request"),
        ({"kind": "agreement", "datasets": ["mine", "other"]}, {}, "only 1 word pair"),
    ],
)
def test_mistakes_cost_no_request(lab, server, experiment, model, message):
    lab.rating_sweep(server, experiments=[experiment], **model)
    lab.write("other.csv", "word1,word2,score\na1,b1,1\nc,d,2\ne,f,3\n")
    edit(lab, lambda sweep: sweep["datasets"].update(other=sweep["datasets"]["mine"] | {"path": "other.csv"}))
    assert message in lab.run(status=2)
    assert not server.requests


def test_the_human_block_of_mc30_matches_the_paper(lab, server, shared):
    experiment = {"kind": "agreement", "datasets": ["mc30", "rg65", "ws353/combined", "ps65"], "prompts": ["basic"]}
    lab.rating_sweep(server, experiments=[experiment])
    lab.run()
    rows = lab.metrics().filter(pl.col("model") != "m", metric="pearson")
    assert {(row["model"], row["versus"]): round(row["value"], 4) for row in rows.iter_rows(named=True)} == {
        ("mc30", "rg65"): 0.9684,
        ("mc30", "ws353/combined"): 0.9465,
        ("mc30", "ps65"): 0.9513,
        ("rg65", "ws353/combined"): 0.9123,
        ("rg65", "ps65"): 0.9625,
        ("ws353/combined", "ps65"): 0.9181,
    }
    assert set(rows["n"]) == {29}
    assert len(server.requests) == 29
    assert all("similar" in prompt_of(body) for body in server.requests)


def test_the_agreement_matrix(lab, server):
    server.answer = lambda body: {"x": good, "y": poor}[body["model"]](index_of(body))
    experiment = {"kind": "agreement", "datasets": ["mine", "other"], "prompts": ["short", "basic"]}
    lab.rating_sweep(server, pairs=30, models={"x": {"model": "x"}, "y": {"model": "y"}}, experiments=[experiment])
    other = [(score + index % 4) / 2 for index, score in enumerate(HUMAN[:20])]
    lines = [f"B{index},a{index},{score}\n" for index, score in enumerate(other)]
    lab.write("other.csv", "word1,word2,score\nc,d,1\n" + "".join(reversed(lines)) + "a0,b0,2\n")
    other[0] = (other[0] + 2) / 2
    edit(lab, lambda sweep: sweep["datasets"].update(other=sweep["datasets"]["mine"] | {"path": "other.csv"}))
    lab.run()

    assert not lab.metrics().select(IDENTITY).is_duplicated().any()
    r = np.corrcoef([list(map(good, range(20))), list(map(poor, range(20))), HUMAN[:20], other])
    for row, expected in [
        (lab.metric("pearson", model="y", versus="other", prompt="short"), r[1, 3]),
        (lab.metric("mean_model_model", prompt="basic"), r[0, 1]),
        (lab.metric("mean_model_human", model="", prompt="basic"), r[:2, 2:].mean()),
        (lab.metric("mean_model_human", model="x", prompt="basic"), r[0, 2:].mean()),
        (lab.metric("mean_human_human"), r[2, 3]),
    ]:
        assert row["value"] == pytest.approx(expected, abs=1e-6)
        assert row["ci_low"] < row["value"] < row["ci_high"]
    assert "Agreement matrix: short" in (lab.results / "report.html").read_text()


def test_an_analysis_of_no_replies_and_of_one_pair_says_what_is_undefined(lab, server):
    experiments = [
        {"prompts": ["basic", "short"], "swap_order": True},
        {"name": "lists", "prompts": ["basic"], "pairs_per_request": 3},
        {"name": "one", "sample": 1},
        {"kind": "agreement"},
    ]
    lab.rating_sweep(server, repetitions=2, models={"m": {}, "n": {"model": "other"}}, experiments=experiments)
    server.answer = lambda body: "I cannot say."
    lab.run()
    rows = lab.metrics()
    assert set(rows.filter(pl.col("value").is_not_null())["metric"]) == {
        "coverage", "draws", "missing_pairs", "swapped_pairs", "invented_pairs", "shared_items"
    }  # fmt: skip
    assert rows.filter(pl.col("value").is_null())["note"].str.starts_with("undefined: ").all(ignore_nulls=False)
    lab.cache.unlink()
    server.answer = lambda body: 3
    lab.run()
    assert "fewer than 3 pairs" in lab.metric("spearman", experiment="one", model="m")["note"]


def test_a_large_study_opens_with_one_row_a_model(lab, server):
    server.answer = lambda body: {"x": good, "y": poor}[body["model"]](index_of(body))
    names = [f"set{number}" for number in range(7)]
    experiment = {"datasets": names, "prompts": ["basic", "scale", "short"]}
    lab.rating_sweep(server, pairs=8, models={"y": {"model": "y"}, "x": {"model": "x"}}, experiments=[experiment])
    edit(lab, lambda sweep: sweep.update(datasets=dict.fromkeys(names, sweep["datasets"]["mine"])))
    output = lab.run()
    rho = stats.spearmanr(list(map(good, range(8))), HUMAN[:8])[0]
    assert re.search(rf"\nx +{rho:.3f} \[.*\] +21 of 21 .*\ny ", output)
    assert not re.search("set3 +(basic|scale|short)", output)
    assert "Models by dataset" in (lab.results / "report.html").read_text()


def test_embeddings_are_asked_once_a_word_and_may_come_in_any_order():
    judge, found = EmbeddingJudge("e"), {}
    vectors = {"a": [1, 0], "b": [3, 4], "zero": [0, 0], "lost": None}

    def ask(*pair):
        return list(judge.ask(pair, lambda readings: found.update({pair: readings[0][:2]})))

    requests = [each for pair in [("a", "b"), ("b", "b"), ("a", "zero"), ("lost", "b")] for each in ask(*pair)]
    assert [request.messages[0].content for request in requests] == list(vectors)
    for request, vector in reversed(list(zip(requests, vectors.values(), strict=True))):
        request.then([vector and Reply(vector=np.array(vector, "<f4").tobytes())])
    assert ask("b", "a") == []
    assert found == {
        ("a", "b"): ("ok", 0.6),
        ("b", "a"): ("ok", 0.6),
        ("b", "b"): ("ok", 1),
        ("a", "zero"): ("unparseable", None),
        ("lost", "b"): ("not answered", None),
    }
