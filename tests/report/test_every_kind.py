"""What the terminal and the report show of each kind of experiment."""

import re

import numpy as np
import pytest
from bs4 import BeautifulSoup
from rich.cells import cell_len

from support import probed
from support.browser import DESKTOP
from support.interpreter import Interpreter
from support.lab import Lab, toml
from support.panels import noisy
from support.reader import Reader
from support.standin import StandIn
from support.studies import dataset, pairs, recorded, saved, served

LONG_NAME = "some-laboratory/Large-Model-3.1-405B-Instruct-FP8"
TRUTH = np.random.default_rng(0).uniform(1, 7, 60).round(2)


def round_trip(lab, server):
    Interpreter(lab, server).write(target=["zh", "de"], models={LONG_NAME: served(server, "large")})


def ratings(lab, server):
    lab.rating_sweep(
        server, repetitions=2, models={LONG_NAME: {}, "通义千问二点五七十二亿参数指令模型": {"model": "other"}}
    )


def list_without_scores(lab, server):
    words = dataset(lab.folder, "words", {"word": [f"w{n}" for n in range(9)]}, None, item="word")
    sweep = {
        "models": {LONG_NAME: served(server, "large")},
        "datasets": {"words": words | {"dimension": "concreteness"}},
        "experiments": [{"kind": "rating", "datasets": ["words"]}],
    }
    lab.write("sweep.toml", toml(sweep | {"repetitions": 2}))


def replacement(lab, _):
    """The second model puts the pairs in the right order, but three points too high."""
    people = {f"rater{number}": column for number, column in enumerate(noisy(TRUTH, 1, 6, seed=1).T)}
    table = {"path": saved(lab.folder, "people", pairs(60), **people), "columns": {"raters": list(people)}}
    models = {LONG_NAME: TRUTH, "high": TRUTH + 3}
    sweep = {
        "models": {name: recorded(lab.folder, name[:4], pairs(60), own, scale=[0, 10]) for name, own in models.items()},
        "datasets": {"people": table | {"language": "en", "scale": [0, 10]}},
        "experiments": [{"kind": "replacement", "datasets": ["people"]}],
    }
    lab.write("sweep.toml", toml(sweep))


def memorisation(lab, server):
    server.answer = probed.reciter(dict(zip(zip(*pairs(60).values(), strict=True), TRUTH, strict=True)), "Pets-60")
    sweep = {
        "models": {LONG_NAME: served(server, "large")},
        "datasets": {"pets": dataset(lab.folder, "pets", pairs(60), TRUTH, title="Pets-60")},
        "experiments": [{"kind": "contamination", "datasets": ["pets"], "repetitions": 2}],
    }
    lab.write("sweep.toml", toml(sweep))


KINDS = [round_trip, ratings, list_without_scores, replacement, memorisation]


@pytest.fixture(scope="module")
def runs(run_once):
    """For each kind, what the command printed and the path of its report."""

    def run_all(folder):
        found = {}
        for write_sweep in KINDS:
            lab, server = Lab(folder / write_sweep.__name__), StandIn()
            try:
                write_sweep(lab, server)
                found[write_sweep] = lab.run(), lab.results / "report.html"
            finally:
                server.close()
        return found

    return run_once(run_all)


def page(runs, kind):
    return BeautifulSoup(runs[kind][1].read_text(encoding="utf-8"), "html.parser")


@pytest.mark.parametrize("kind", KINDS)
def test_the_summary_fits_80_columns_and_keeps_every_number_of_the_headline(runs, kind):
    summary = re.sub("Report: .*|.* draws asked.*", "", runs[kind][0])
    assert [line for line in summary.splitlines() if cell_len(line) > 80] == []
    numbers = [cell.contents[0].text for cell in page(runs, kind).select_one(".chapter table").select("td[title]")]
    assert numbers and [number for number in numbers if number not in summary] == []


@pytest.mark.parametrize("kind", KINDS)
def test_every_number_with_an_interval_has_a_sentence_that_explains_it(runs, kind):
    tables = page(runs, kind).select(".chapter .table table")
    unexplained = {
        heading.text
        for table in tables
        for row in table.select("tbody tr")
        if not row.select(".text small")  # Such a row explains its own metric.
        for heading, cell in zip(table.select("th"), row.select("td"), strict=True)
        if cell.small and not heading.get("title")
    }
    assert tables and unexplained == set()


def test_a_replacement_report_opens_with_who_passes(runs):
    charts = {
        chart.figcaption.text: [verdict.text for verdict in chart.select(".verdict")]
        for chart in page(runs, replacement).select(".picture figure")
    }
    assert charts == {
        "people, ratings as they stand": ["passes", "fails"],
        "people, ratings calibrated": ["passes", "passes"],
    }


def test_a_round_trip_opens_with_a_chart_for_each_target(runs):
    charts = page(runs, round_trip).select(".picture figure")
    assert [(chart.figcaption.text, len(chart.select(".score"))) for chart in charts] == [("zh", 2), ("de", 2)]


def test_the_items_of_a_round_trip_and_of_a_replacement_can_be_searched(browser, runs):
    reader = Reader(browser, DESKTOP)
    reader.open(runs[round_trip][1])
    for word, item, score in (("moon", "sun – moon", "1.500"), ("太阳", "太阳 – 月亮", "1.900")):
        reader.search(word)
        assert reader.texts("#found h3") == [item]
        assert reader.rows("#found")[:2] == [["People", score, "0 to 6"], ["m · ask", score, "0 to 6"]]
    reader.open(runs[replacement][1])
    reader.search("a59")
    assert reader.rows("#found")[2] == ["high", f"{TRUTH[59] + 3:.3f}", "0 to 10"]
