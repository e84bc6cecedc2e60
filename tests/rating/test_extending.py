"""A new experiment, its analysis and a new metric are each one file, and at most one line in one table."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGES = ("analysis", "cache", "clients", "common", "experiments", "gold", "service")

ANALYSIS = """
from dataclasses import dataclass

import polars as pl

from .blocks import Table
from .experiment_results import Analysis, ExperimentResults
from .findings import Finding, FindingKind, Metric
from .record import Record


@dataclass(frozen=True, eq=False, kw_only=True)
class DefiningRecord(Record):
    definitions: pl.LazyFrame

    def analyse(self):
        return DefiningAnalysis(self)


class DefiningAnalysis(Analysis):
    def __init__(self, record):
        self.definitions = record.definitions.collect()
        row = Metric(metric="definition_length", value=self.definitions["definition"].str.len_chars().mean())
        text = f"A definition has {row.value:.3f} letters."
        finding = Finding(kind=FindingKind.AGREEMENT, subject=None, dataset=None, verdict=None, text=text)
        self.results = ExperimentResults([row], [finding], [Table("Lengths", "", ["Mean"], [[row]])])

    def rows(self):
        yield "definitions", self.definitions
"""

EXPERIMENT = """
from typing import Literal

import polars as pl

from ..analysis.defining import DefiningRecord
from ..common.exchange import AnswerFormat, Message, Request
from .base import Asking, Experiment, ExperimentSettings
from .spool import Spool


class DefiningSettings(ExperimentSettings):
    kind: Literal["defining"]
    words: list[str]


class Defining(Experiment):
    settings = DefiningSettings
    row_files = ["definitions"]

    def __init__(self, settings, study):
        self.study, self.words, self.datasets, self.prompt_hashes, self.cautions = study, settings.words, [], {}, []

    def planned_draws(self, rater):
        return len(self.words)

    def start(self, scratch):
        return DefiningAsking(self, scratch)


class DefiningAsking(Asking):
    def __init__(self, experiment, scratch):
        super().__init__()
        self.experiment = experiment
        self.rows = Spool(scratch, {"model": pl.String, "word": pl.String, "definition": pl.String})

    def requests(self, rater):
        for word in self.experiment.words:
            def keep(replies, word=word):
                self.rows.append(rater.label, word, replies[0].text)

            yield Request(rater.label, AnswerFormat(max_tokens=50), [Message("user", f"Define {word}")], range(1), keep)

    def record(self):
        return DefiningRecord(**self._common_fields(self.experiment), definitions=self.rows.in_order())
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
    add(copy / "experiments", "defining.py", EXPERIMENT, "kinds.py", "KINDS = {", "", '"defining": "defining:Defining"')
    (copy / "analysis" / "defining.py").write_text(ANALYSIS)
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
