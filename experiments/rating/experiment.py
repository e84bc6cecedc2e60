"""Models rate word pairs, and their ratings are set against people's."""

from collections.abc import Iterable, Iterator
from typing import Literal

from ...analysis.findings import ExperimentResults
from ...analysis.rating.findings import rating_findings
from ...analysis.rating.matrices import Sample
from ...analysis.rating.procedure import describe
from ...common.errors import InputError
from ...common.exchange import AnswerFormat, Request
from ...common.phrases import listed
from ...gold import Dataset
from ..base import Experiment, Rater, Study
from ..samples import sample
from .survey import Survey, SurveySettings, notes_on_files

_STATISTICS = (
    "Each pair's mean rating was correlated with its human score. Differences between models and between prompts were "
    "tested on the pairs that both had rated, with a paired bootstrap and Holm's correction within each dataset."
)


class RatingSettings(SurveySettings):
    kind: Literal["rating"]
    swap_order: bool = False
    """Also ask about each pair with its two words swapped, which doubles the requests."""


class Rating(Experiment):
    settings = RatingSettings
    ranks_models = True

    def __init__(self, settings: RatingSettings, study: Study) -> None:
        self.study, self._settings = study, settings
        self.datasets = [study.datasets.load(name) for name in settings.datasets]
        both = [rater.label for rater in study.raters if rater.label in settings.prompts]
        if both and len(study.raters) > 1 and len(settings.prompts) > 1:
            raise InputError(f"{both[0]!r} names a model and a prompt, so `versus` could mean either. Rename one.")
        samples = [(dataset, self._sample(dataset)) for dataset in self.datasets]
        self._survey = Survey(settings, study, samples, settings.swap_order)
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
        findings = rating_findings(sheets, self.study.seed, self._survey.cases)
        findings.cautions += self._survey.cautions
        findings.cautions += notes_on_files(self.datasets, self.study.raters)
        sources = listed(f"{sheet.sample.name} ({sheet.sample.pairs.height:,} pairs)" for sheet in sheets)
        asking = describe(f"Word pairs from {sources}", sheets, self._settings.pairs_per_request, self._settings.sample)
        findings.method = f"{asking} {_STATISTICS}"
        return findings

    def _sample(self, dataset: Dataset) -> Sample:
        pairs = sample(dataset.pairs.with_row_index("row"), self._settings.sample, self.study.seed)
        relation = self._settings.relation or dataset.relation
        return Sample(dataset.name, dataset.language, relation, dataset.scale, pairs, dataset.fixed_raters)
