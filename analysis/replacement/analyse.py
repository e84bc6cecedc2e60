"""The analysis of a replacement experiment: tests each model as a stand-in for the human raters."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from ...common.text import listed
from ..experiment_results import Analysis, ExperimentResults
from ..findings import Metric, Verdict
from ..rating import coverage
from ..rating.buying import price_results
from ..rating.cases import furthest_from_people, item_ratings, not_rated, sent_prompts
from ..rating.choice_claims import choice_results
from ..rating.correlations import by_number_of_draws, correlations
from ..rating.matrices import by_sample
from ..rating.method import describe_asking, describe_sample
from ..rating.partly_rated import describe_whole_list, whole_list_results
from ..rating.reliability import icc
from ..rating.repetitions import repetition_results
from ..rating.survey import SurveyAnalysis, SurveyRecord
from . import claims, displays
from .assessment import Assessment, assess
from .method import describe_tests
from .panel import panel_of


@dataclass(frozen=True, eq=False, kw_only=True)
class ReplacementRecord(SurveyRecord):
    """The record of a `replacement` experiment."""

    epsilon: float
    """The head start that a model gets for being cheap."""

    def analyse(self) -> Analysis:
        return ReplacementAnalysis(self)


class ReplacementAnalysis(SurveyAnalysis):
    """The verdicts wait for `beside`, since each one says what the memorisation probes found."""

    def __init__(self, record: ReplacementRecord) -> None:
        super().__init__(record)
        panels = {sample: panel_of(sample) for sample in by_sample(self.matrices)}
        self._assessments = [assess(matrix, panels[matrix.sample], record.epsilon) for matrix in self.matrices]
        asking = describe_asking(listed(map(describe_sample, panels)), self.matrices, record.describe_sampling())
        method = " ".join([*asking, *describe_tests(self._assessments), *describe_whole_list(self.matrices)])
        self.results = ExperimentResults(cautions=list(record.cautions), method=method)

    def beside(self, others: Mapping[str, Analysis], probed: Mapping[tuple[str, str], Verdict]) -> ExperimentResults:
        published = {dataset.name for dataset in self._record.datasets if dataset.is_published}
        results = _results(self._assessments, probed, published)
        results.blocks += [*furthest_from_people(self.matrices, self.explain), *not_rated(self.matrices, self.explain)]
        results.extend(choice_results(self.matrices))
        results.extend(whole_list_results(self.matrices, self._record.turned))
        results.extend(price_results(self.matrices))
        results.extend(repetition_results(self.matrices, results.metrics))
        results.prompts, results.items = sent_prompts(self.matrices, self.explain), item_ratings(self.matrices)
        return results


def _results(
    assessments: Sequence[Assessment],
    memorisation: Mapping[tuple[str, str], Verdict],
    published: Collection[str],
) -> ExperimentResults:
    """`memorisation` holds what the probes found for each model and dataset.

    `published` names the datasets that a model may have met in its training.
    """
    matrices, epsilon = [each.matrix for each in assessments], assessments[0].epsilon
    spearmans = {matrix: next(correlations(matrix)) for matrix in matrices}
    probed = {matrix: memorisation.get((matrix.model, matrix.sample.name)) for matrix in matrices}
    results = ExperimentResults()
    for sample, panel in {each.matrix.sample: each.panel for each in assessments}.items():
        if odd := panel.odd_raters:
            results.metrics.append(Metric(metric="raters_standing_out", value=len(odd), dataset=sample.name))
            results.cautions.append(claims.on_odd_raters(sample, odd))
        if panel.careless:
            results.metrics.append(
                Metric(metric="careless_raters", value=panel.careless, n=panel.compared, dataset=sample.name)
            )
    for assessment, matrix in zip(assessments, matrices, strict=True):
        results.metrics += [spearmans[matrix], *_metrics(assessment)]
        results.findings.append(claims.finding(assessment, probed[matrix]))
        results.cautions += claims.on_assessment(assessment)
        if assessment.may_pass and matrix.sample.name in published and not probed[matrix]:
            results.cautions.append(claims.on_not_being_probed(matrix))
    results.cautions = list(dict.fromkeys(results.cautions))
    results.picture = displays.verdicts_chart(assessments) or displays.correlations_chart(spearmans)
    results.blocks = [
        displays.verdicts_table(assessments, spearmans, probed, epsilon),
        displays.details_table(assessments),
        *displays.crowds_table(assessments),
        *coverage.failures_table(matrices),
    ]
    return results


def _metrics(assessment: Assessment) -> Iterator[Metric]:
    yield Metric(metric="epsilon", value=assessment.epsilon, **assessment.matrix.labels)
    yield from assessment.as_given.rows.values()
    yield from assessment.calibrated.rows.values()
    for rows in assessment.crowd_rows():
        yield from rows
    if assessment.contests and not (last := assessment.contests[-1]).crowd_surely_wins:
        yield Metric(metric="largest_crowd_tried", value=last.size, **assessment.matrix.labels)
    for measure in (coverage.draw_counts, by_number_of_draws, icc):
        yield from measure(assessment.matrix)
