"""Models and several groups of people rate the same pairs, and each is set against every other."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Literal

import polars as pl

from ...analysis.findings import ExperimentResults
from ...analysis.rating.agreement import agreement_findings
from ...analysis.rating.matrices import Sample
from ...analysis.rating.procedure import describe
from ...analysis.stats.bootstrap import MIN_CORRELATED
from ...common.errors import InputError
from ...common.exchange import AnswerFormat, Request
from ...common.phrases import listed
from ...gold import Dataset
from ..base import Experiment, Rater, Study
from ..samples import sample
from .survey import Survey, SurveySettings, notes_on_files

_WORDS = pl.col("word1").str.to_lowercase(), pl.col("word2").str.to_lowercase()
_KEY = pl.concat_str(pl.min_horizontal(_WORDS), pl.max_horizontal(_WORDS), separator="\t").alias("key")


class AgreementSettings(SurveySettings):
    kind: Literal["agreement"]


class Agreement(Experiment):
    settings = AgreementSettings

    def __init__(self, settings: AgreementSettings, study: Study) -> None:
        self.study, self._settings = study, settings
        if both := [rater.label for rater in study.raters if rater.label in settings.datasets]:
            raise InputError(f"{both[0]!r} names a model and a dataset, and both are raters here. Rename the model.")
        self.datasets = [study.datasets.load(name) for name in settings.datasets]
        first = self.datasets[0]
        pairs = sample(_shared_pairs(self.datasets), settings.sample, study.seed)
        self._humans = {each.name: pairs[f"score {index}"].to_numpy() for index, each in enumerate(self.datasets)}
        self._relation = settings.relation or first.relation
        shared = Sample(first.name, first.language, self._relation, first.scale, pairs)
        self._survey = Survey(settings, study, [(first, shared)])
        self.observations = {"ratings": self._survey.spool}
        self.prompt_hashes = self._survey.prompt_hashes

    def requests(self, rater: Rater) -> Iterator[Request]:
        return self._survey.requests(rater)

    def tasks(self, rater: Rater) -> Iterable[AnswerFormat]:
        return self._survey.tasks(rater)

    def planned_draws(self, rater: Rater) -> int:
        return self._survey.planned_draws(rater)

    def analyse(self) -> ExperimentResults:
        sheets = self._survey.sheets()
        findings = agreement_findings(sheets, self._humans, self.study.seed)
        findings.cautions += [replace(caution, dataset="") for caution in self._survey.cautions]
        findings.cautions += notes_on_files(self.datasets, self.study.raters)
        what = f"{sheets[0].sample.pairs.height:,} word pairs common to {listed(self._humans)}, in any case and order,"
        findings.method = (
            f"{describe(what, sheets, self._settings.pairs_per_request, self._settings.sample)} The relation was "
            f"{self._relation}. Each model's mean ratings and each dataset's scores were correlated with all others."
        )
        return findings


def _shared_pairs(datasets: Sequence[Dataset]) -> pl.DataFrame:
    """As the first dataset writes them, with `score N` from each. A pair that a dataset repeats gets its mean."""
    pairs = datasets[0].pairs.with_row_index("row").with_columns(_KEY).unique("key", keep="first", maintain_order=True)
    for index, dataset in enumerate(datasets):
        scores = dataset.pairs.group_by(_KEY).agg(pl.col("score").mean().round(12).alias(f"score {index}"))
        pairs = pairs.join(scores, on="key", maintain_order="left")
        if pairs.height < MIN_CORRELATED:
            names = listed(each.name for each in datasets[: index + 1])
            raise InputError(
                f"{names} have only {pairs.height} word pair(s) in common, and a correlation needs {MIN_CORRELATED}. "
                "Name datasets that repeat each other's pairs, such as mc30, rg65, ws353/combined and ps65."
            )
    return pairs.with_columns(score="score 0")
