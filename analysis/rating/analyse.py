"""The analysis of a rating experiment: puts together its metrics, findings, tables, figures and warnings."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import polars as pl

from ...common.text import listed
from ..blocks import Block, Scores
from ..experiment_results import Analysis, ExperimentResults
from ..findings import Verdict
from ..learning.stored import StoredVectors
from ..stats.threads import one_thread
from . import cases, claims, displays, unrated
from .buying import price_results
from .check import PeopleReach, check_results, describe_check
from .choice_claims import choice_results
from .coverage import cautions, failures_table
from .languages import native_against_english
from .learned import Material, lessons
from .learned_claims import learning_results
from .matrices import by_sample
from .method import describe_analysis, describe_asking, describe_sample
from .metrics import RatingMetrics
from .partly_rated import describe_whole_list, whole_list_results
from .repetitions import repetition_results
from .survey import SurveyAnalysis, SurveyRecord
from .validity import validities
from .validity_claims import validity_results


@dataclass(frozen=True, eq=False, kw_only=True)
class RatingRecord(SurveyRecord):
    """The record of a `rating` experiment."""

    graded: Mapping[str, PeopleReach | None]
    """The datasets on which each model is to get a grade, with how well other people agree with them if known."""
    confirm: float | None
    """The share of the rated items that takes no part in choosing among models and ways of asking."""
    vectors: Mapping[str, StoredVectors]
    """Those of the models that a learned model has for members."""
    features: Mapping[str, pl.DataFrame]
    """For each dataset that names any, the columns of further numbers, with a row for each of its items."""
    outside: Mapping[str, pl.DataFrame]
    """The same for the outside measures, which the ratings are to predict."""

    def analyse(self) -> Analysis:
        return RatingAnalysis(self)


class RatingAnalysis(SurveyAnalysis):
    """Compares the models' ratings with people's and with each other's."""

    def __init__(self, record: RatingRecord) -> None:
        super().__init__(record)
        material = Material([one.sample for one in record.samples], self.matrices, record.vectors, record.features)
        learned = [lesson for model in record.learned for lesson in lessons(model, material)]
        for lesson in learned:
            self._add_learned(lesson)
        matrices = self.matrices
        self.metrics = RatingMetrics(matrices, record.ranking_experiments)
        results = self.results = _main_results(self.metrics, self.explain, record.outside)
        if learned:
            on_learning = learning_results(learned, matrices, record.datasets)
            results.findings[:0], results.blocks[1:1] = on_learning.findings, on_learning.blocks
            results.extend(replace(on_learning, findings=[], blocks=[]))
        self._add_validity(validity_results(list(validities(matrices, record.outside, record.features))))
        results.extend(choice_results(matrices))
        results.extend(whole_list_results(matrices, record.turned))
        results.extend(price_results(matrices))
        results.extend(repetition_results(matrices, results.metrics))
        on_grades = self._grade(record.graded)
        results.cautions += [*claims.against_the_scores(self.metrics, record.datasets), *record.cautions]
        samples = listed(map(describe_sample, by_sample(matrices)))
        asking = describe_asking(samples, matrices, record.describe_sampling())
        analysing = [*describe_analysis(self.metrics), results.method, *describe_whole_list(matrices), *on_grades]
        results.method = " ".join(filter(None, [*asking, *analysing]))

    def beside(self, others: Mapping[str, Analysis], probed: Mapping[tuple[str, str], Verdict]) -> ExperimentResults:
        ratings = {name: other.metrics for name, other in others.items() if isinstance(other, RatingAnalysis)}
        return native_against_english(self.metrics, ratings)

    def _add_validity(self, validity: ExperimentResults) -> None:
        """It opens the results, unless there are human scores to do that."""
        results = self.results
        if not self.metrics.scored:
            results.findings[:0], results.blocks[:0] = validity.findings, validity.blocks
            validity = replace(validity, findings=[], blocks=[])
        results.extend(validity)

    def _grade(self, graded: Mapping[str, PeopleReach | None]) -> list[str]:
        """Opens the results with a grade for each model. Gives the sentences for the methods."""
        grades, sentences = ExperimentResults(), []
        for sample, matrices in by_sample(self.metrics.scored).items():
            # A model that learned from these norms would be another on any other list, so its grade would mislead.
            if sample.name in graded and (asked := [one for one in matrices if not one.learned]):
                grades.extend(check_results(self.metrics, asked, graded[sample.name]))
                sentences.append(describe_check(graded[sample.name], sample.name))
        self.results.metrics += grades.metrics
        self.results.findings[:0] = grades.findings
        if isinstance(chart := self.results.picture, Scores):
            self.results.picture = displays.with_grades(chart, grades.findings)
        return sentences


@one_thread()
def _main_results(metrics: RatingMetrics, explain: cases.Explain, validated: Collection[str]) -> ExperimentResults:
    # The numbers come first, so that the correlations of one matrix follow each other and share its ranks.
    matrices, rows = metrics.matrices, metrics.rows()
    without_people = unrated.results_without_people(metrics, validated)
    headline, chart = displays.headline(metrics), displays.opening_chart(metrics)
    in_order = [matrix for sample in by_sample(metrics.scored) for matrix in metrics.in_rank_order(sample)]
    spread = displays.use_of_the_scale(matrices)
    blocks: list[Block] = [
        *headline[:1],
        *without_people.blocks,
        *displays.models_by_dataset(metrics),
        *headline[1:],
        *displays.by_language(metrics),
        *displays.against_people(in_order),
        *displays.prompt_tables(metrics),
        *displays.prompts_by_model(metrics),
        *displays.means_by_rival(metrics, "model"),
        *displays.means_by_rival(metrics, "prompt"),
        *displays.differences(metrics, "model"),
        *displays.differences(metrics, "prompt"),
        *(spread if chart else []),
        *displays.people(metrics),
        *displays.details(metrics),
        *failures_table(matrices),
        *cases.furthest_from_people(in_order, explain),
        *cases.not_rated(matrices, explain),
    ]
    return ExperimentResults(
        metrics=[*rows, *without_people.metrics],
        findings=[*claims.findings(metrics), *without_people.findings],
        blocks=blocks,
        cautions=list(dict.fromkeys(caution for matrix in matrices for caution in cautions(matrix))),
        picture=chart or next(iter(spread), None),
        main_scores=displays.main_scores(metrics),
        prompts=cases.sent_prompts(matrices, explain),
        items=cases.item_ratings(matrices),
    )
