"""A new kind of experiment, and a new metric, is each one file and one line in one table."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGES = ("analysis", "cache", "clients", "common", "experiments", "gold", "service")

EXPERIMENT = """
from typing import Literal

import polars as pl

from ..analysis.blocks import Table
from ..analysis.experiment_results import ExperimentResults
from ..analysis.findings import Finding, FindingKind, Metric
from ..common.exchange import AnswerFormat, Message, Request
from .base import Experiment, ExperimentSettings
from .spool import Spool


class DefiningSettings(ExperimentSettings):
    kind: Literal["defining"]
    words: list[str]


class Defining(Experiment):
    settings = DefiningSettings

    def __init__(self, settings, study):
        self.study, self.words, self.datasets, self.prompt_hashes = study, settings.words, [], {}
        self.rows = Spool(study.scratch, {"model": pl.String, "word": pl.String, "definition": pl.String})
        self.observations = {"definitions": self.rows}

    def requests(self, rater):
        for word in self.words:
            def keep(replies, word=word):
                self.rows.append(rater.label, word, replies[0].text)

            yield Request(rater.label, AnswerFormat(max_tokens=50), [Message("user", f"Define {word}")], range(1), keep)

    def planned_draws(self, rater):
        return len(self.words)

    def analyse(self):
        length = self.rows.scan().select(pl.col("definition").str.len_chars().mean()).collect().item()
        row = Metric(metric="definition_length", value=length)
        text = f"A definition has {length:.3f} letters."
        finding = Finding(kind=FindingKind.AGREEMENT, subject=None, dataset=None, verdict=None, text=text)
        return ExperimentResults(metrics=[row], findings=[finding], blocks=[Table("Lengths", "", ["Mean"], [[row]])])
"""

METRIC = """
from ..stats.estimates import mean


def share_at_the_top(matrix):
    yield mean("share_at_the_top", matrix.means == matrix.scale[1], seed=matrix.sample.seed, **matrix.labels)
"""


def add(folder, file, text, table_file, table_start, imported, line):
    """Writes the file, and lists it in the table with the import that this needs."""
    (folder / file).write_text(text)
    before, start, after = (folder / table_file).read_text().partition(table_start)
    assert start
    (folder / table_file).write_text(f"{before}{imported}\n{start}\n    {line},{after}")


def test_a_copy_of_the_code_with_a_new_experiment_and_a_new_metric_runs_them(lab, server, tmp_path):
    copy = tmp_path / "copy" / "lexiprobe"
    for package in PACKAGES:
        shutil.copytree(ROOT / package, copy / package)
    (copy / "__init__.py").touch()
    add(
        copy / "experiments",
        "defining.py",
        EXPERIMENT,
        "kinds.py",
        "KINDS: dict[str, type[Experiment]] = {",
        "from .defining import Defining",
        '"defining": Defining',
    )
    add(
        copy / "analysis" / "rating",
        "top.py",
        METRIC,
        "measures.py",
        "MEASURES = [",
        "from . import top",
        'Measure(top.share_at_the_top, STEADINESS, {"share_at_the_top": "At the very top"})',
    )
    replies = {"Define cup": "a vessel", "Define sky": "blue", "Rate a0 and b0 from 0 to 6.": 6}
    server.answer = lambda body: replies.get(body["messages"][-1]["content"], 2)
    defining = {"kind": "defining", "words": ["cup", "sky"], "datasets": None, "prompts": None}
    lab.rating_sweep(server, pairs=8, experiments=[{}, defining])

    output = lab.lexiprobe("run", "sweep.toml", env=os.environ | {"PYTHONPATH": str(copy.parent)})

    assert lab.metric("share_at_the_top", model="m")["value"] == pytest.approx(1 / 8)
    assert lab.metric("definition_length", experiment="defining")["value"] == 6
    assert lab.observations("definitions").rows() == [("m", "cup", "a vessel"), ("m", "sky", "blue")]
    assert "A definition has 6.000 letters." in output
    report = (lab.results / "report.html").read_text()
    assert all(text in report for text in ("At the very top", "Lengths", "A definition has 6.000 letters."))
