"""For a list of which people rated only some items: the mean score that they would give the whole list."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ...common.thresholds import LOW_COVERAGE
from ..blocks import Cell, Table
from ..cells import number_text
from ..experiment_results import ExperimentResults
from ..findings import Caution, Finding, FindingKind, Metric
from ..stats.bootstrap import Array
from ..stats.calibration import FEWEST_TO_FIT, fit_line
from ..stats.estimates import Labels, complete, noted, rounded, undefined_metric
from ..stats.prediction_powered import MeanEstimate, corrected_mean, human_only_mean
from .human_scale import calibrated, on_human_scale
from .matrices import RatingMatrix, Sample, by_sample

AMPLE_RATED = 60
"""With fewer rated items, the papers' 95% interval holds the truth less than 93% of the time, so it is widened."""
_UNLIKE_A_RANDOM_SAMPLE = 0.001
"""The p-value below which the rated items are said to differ from the rest."""

_CAPTION = (
    "The mean score that people would give the whole list, from their scores alone and with each model's help, with "
    "95% intervals. Both take the rated items to be a random sample. A model's calibrated rating is the intercept plus "
    "the slope times its mean rating."
)


def whole_list_results(matrices: Sequence[RatingMatrix], turned: Collection[str] = ()) -> ExperimentResults:
    """The estimates, with their findings and their table. It is empty unless a dataset is partly rated.

    `turned` names the datasets whose scale ran backwards, and was turned round.
    """
    results = ExperimentResults()
    table: list[list[Cell]] = []
    for sample, group in by_sample(matrices).items():
        if not _is_partly_rated(sample):
            continue
        people = _people_alone(sample)
        results.metrics.append(people)
        for matrix in group:
            corrected, line = mean_corrected(matrix), _line(matrix)
            results.metrics += [corrected, *line]
            results.findings.append(_finding(matrix, corrected, people, sample.name in turned))
            results.cautions += _signs_of_selection(matrix)
            table.append([*matrix.scope, len(sample.scored), people, corrected, *line])
    if table:
        columns = ["Model", "Dataset", "Prompt", "Rated by people", "People alone", "Corrected", "Intercept", "Slope"]
        results.blocks.append(Table("Mean of the whole list", _CAPTION, columns, table))
    return results


def describe_whole_list(matrices: Sequence[RatingMatrix]) -> Iterator[str]:
    """A sentence for the methods, if any dataset is partly rated."""
    if any(_is_partly_rated(matrix.sample) for matrix in matrices):
        yield (
            "Where people had rated only some items, their mean over the whole list was estimated by "
            "prediction-powered inference with power tuning (Angelopoulos et al., 2023), which takes the rated items "
            f"to be a random sample. With fewer than {AMPLE_RATED} of them, its interval used Student's t."
        )


def _is_partly_rated(sample: Sample) -> bool:
    return sample.has_scores and not sample.fully_scored


def _people_alone(sample: Sample) -> Metric:
    labels: Labels = {"dataset": sample.name}
    if len(sample.scored) < FEWEST_TO_FIT:
        return undefined_metric("mean_human_only", _too_few(sample), n=len(sample.scored), **labels)
    return _row("mean_human_only", human_only_mean(sample.human[sample.scored]), len(sample.scored), sample, labels)


def mean_corrected(matrix: RatingMatrix) -> Metric:
    """The mean that people would give the whole list. Ratings that are not on their scale are calibrated first."""
    sample = matrix.sample
    if (ratings := on_human_scale(matrix)) is None:
        ratings = calibrated(matrix)
    if (obstacle := _obstacle(matrix)) or ratings is None:
        return undefined_metric("mean_corrected", obstacle, **matrix.labels)
    human, of_rated = complete(sample.human, ratings)
    row = _row(
        "mean_corrected",
        corrected_mean(human, of_rated, _of_unrated(ratings, sample)),
        len(human),
        sample,
        matrix.labels,
    )
    if dropped := int(np.isnan(ratings).sum()):
        return noted(row, f"leaves out {dropped:,} of {len(ratings):,}, which the model did not rate")
    return row


def _of_unrated(ratings: Array, sample: Sample) -> Array:
    return ratings[np.isfinite(ratings) & np.isnan(sample.human)]


def _obstacle(matrix: RatingMatrix) -> str:
    """Why the model's ratings cannot be used, or nothing."""
    sample, rated = matrix.sample, np.isfinite(matrix.means)
    if len(sample.scored) < FEWEST_TO_FIT:
        return _too_few(sample)
    lowest_share = min(rated[sample.scored].mean(), rated[np.isnan(sample.human)].mean())
    if lowest_share < LOW_COVERAGE or rated[sample.scored].sum() < FEWEST_TO_FIT:
        return f"the model left too many {sample.item_type.plural} unrated"
    if np.ptp(complete(matrix.means, sample.human)[0]) == 0:
        return f"the model gave the same rating to all the {sample.item_type.plural} that people rated"
    return ""


def _too_few(sample: Sample) -> str:
    return f"people rated fewer than {FEWEST_TO_FIT} {sample.item_type.plural}"


def _row(metric: str, found: MeanEstimate, rated: int, sample: Sample, labels: Labels) -> Metric:
    low, high = map(rounded, found.interval if rated >= AMPLE_RATED else found.small_sample_interval(rated))
    row = Metric(metric=metric, value=rounded(found.value), ci_low=low, ci_high=high, n=rated, **labels)
    row = noted(row, f"assumes that the {sample.item_type.plural} that people rated are a random sample")
    if found.standard_error < 1e-12:
        return noted(replace(row, ci_low=None, ci_high=None), "the human scores do not vary, so there is no interval")
    return row


def _line(matrix: RatingMatrix) -> list[Metric]:
    ratings, human = complete(matrix.means, matrix.sample.human)
    names = ("calibration_intercept", "calibration_slope")
    if not (line := fit_line(ratings, human)):
        why = f"it needs {FEWEST_TO_FIT} {matrix.sample.item_type.plural} with a human score and ratings that vary"
        return [undefined_metric(name, why, n=len(human), **matrix.labels) for name in names]
    return [
        Metric(metric=name, value=rounded(value), n=len(human), **matrix.labels)
        for name, value in zip(names, (line.intercept, line.slope), strict=True)
    ]


def _finding(matrix: RatingMatrix, corrected: Metric, people: Metric, turned: bool) -> Finding:
    sample = matrix.sample
    if corrected.value is None:
        text = f"The human mean of all of {sample.name} is not estimated with {matrix.rater}: {_obstacle(matrix)}."
    else:
        text = (
            f"If the {people.n:,} {sample.item_type.plural} that people rated are a random sample of {sample.name}, "
            f"people's mean score for the whole list is estimated at {_with_interval(corrected)} with the help of "
            f"{matrix.rater}, and at {_with_interval(people)} from their scores alone"
        )
        text += ", on their scale turned round so that a high score means more" * turned + "."
    return Finding(kind=FindingKind.AGREEMENT, subject=matrix.model, dataset=sample.name, verdict=None, text=text)


def _with_interval(row: Metric) -> str:
    value, low, high = (number_text(number, 2) for number in (row.value, row.ci_low, row.ci_high))
    return value if row.ci_low is None else f"{value} (95% interval {low} to {high})"


def _signs_of_selection(matrix: RatingMatrix) -> list[Caution]:
    """The model rated every item, so it can tell whether those that people rated are like the others."""
    from scipy.stats import mannwhitneyu

    sample = matrix.sample
    if _obstacle(matrix):
        return []
    of_rated, of_unrated = complete(matrix.means, sample.human)[0], _of_unrated(matrix.means, sample)
    if mannwhitneyu(of_rated, of_unrated, method="asymptotic").pvalue >= _UNLIKE_A_RANDOM_SAMPLE:
        return []
    text = (
        f"The {sample.item_type.plural} of {sample.name} that people rated do not look like a random sample: "
        f"{matrix.rater} rates them {'higher' if of_rated.mean() > of_unrated.mean() else 'lower'} than the rest "
        f"(p < {_UNLIKE_A_RANDOM_SAMPLE}). What is said of the whole list, and the calibration, may then not hold."
    )
    return [Caution(text, *matrix.scope)]
