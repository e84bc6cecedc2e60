"""Measures one model's ratings against the raters', as they stand and once calibrated, and reaches the verdicts."""

from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from ...common.thresholds import LOW_COVERAGE
from ..findings import Metric, MetricNote, NoteKind, Verdict
from ..rating.human_scale import on_human_scale
from ..rating.matrices import RatingMatrix
from ..stats.bootstrap import Array, bootstrap, mean_of_defined
from ..stats.calibration import FEWEST_TO_FIT, cross_validated, fit_line
from ..stats.estimates import Labels, as_metric, complete, mean, noted, rounded, undefined_metric
from ..stats.ranking import FEWEST_ITEMS
from .alt_test import FEWEST_ITEMS_PER_RATER, FEWEST_RATERS, PASS_MARK, AltTest, alt_test
from .crowds import CrowdContest, contests
from .panel import RaterPanel

LEAST_SHARE_OF_ONE_RATER = 0.8
"""For a pass to count, a model's correlation with the other raters must reach this share of one person's."""
_STANDARD_ERRORS_FOR_95_PERCENT_ONE_SIDED = 1.645

_NO_SCALE = "its ratings are not on the scale of the human scores"
_ALT_METRICS = ("alt_winning_rate", "alt_raters_beaten", "alt_advantage")
_DISTANCE_METRICS = ("bias", "mae", "mean_model", "mean_human")


class AltOutcome(Enum):
    """How the alternative annotator test ended."""

    PASSED = auto()
    FAILED = auto()
    CLOSE_BUT_OUT_OF_ORDER = auto()
    """It reached the pass mark, but is not shown to order the items nearly as well as a person.

    The test measures only distance. Where raters disagree a lot, keeping to the middle of the scale reaches the mark.
    """
    NOT_TESTED = auto()

    @property
    def verdict(self) -> Verdict:
        return {AltOutcome.PASSED: Verdict.PASSES, AltOutcome.NOT_TESTED: Verdict.NOT_TESTED}.get(self, Verdict.FAILS)


@dataclass(frozen=True)
class Examination:
    """What was found for one form of a model's ratings: as they stand, or calibrated."""

    outcome: AltOutcome
    obstacle: str
    """Why the test was not made, if it was not."""
    rows: dict[str, Metric]
    """By the metric's name."""
    items_per_rater: float = 0
    """The median number of items on which the test compared the model with a rater."""


@dataclass(frozen=True)
class Assessment:
    """All that was found for one model, dataset and prompt."""

    matrix: RatingMatrix
    as_given: Examination
    calibrated: Examination
    contests: list[CrowdContest]
    """Crowds of 1, 2, 3 and more people against the ratings as they stand."""
    epsilon: float
    backwards: bool
    """Whether its ratings fall as people's rise, so that calibration turns them round."""

    @property
    def may_pass(self) -> bool:
        """Whether it passes as it stands or once calibrated."""
        return AltOutcome.PASSED in (self.as_given.outcome, self.calibrated.outcome)


def assess(matrix: RatingMatrix, panel: RaterPanel, epsilon: float) -> Assessment:
    """Uses only the items that people rated. `epsilon` is the model's head start in the alternative annotator test."""
    sample = matrix.sample
    means, human = matrix.means[sample.scored], sample.human[sample.scored]
    examiner = _Examiner(matrix, panel, epsilon)
    crowds = examiner.contests(means)
    if (rescaled := on_human_scale(matrix)) is None:
        as_given = examiner.without_ratings(examiner.flaw or _NO_SCALE, crowds, subset="")
    else:
        as_given = examiner.examine(rescaled[sample.scored], crowds, subset="")
    backwards = (line := fit_line(means, human)) is not None and line.slope < 0
    predicted = None if examiner.flaw else cross_validated(means, human, sample.scale, sample.seed)
    if predicted is None:
        too_few = f"calibration needs {FEWEST_TO_FIT} {sample.item_type.plural} that both it and people rated"
        calibrated = examiner.without_ratings(examiner.flaw or too_few, [], subset="calibrated")
    else:
        # One line keeps the order of the items, or turns it round. The folds' lines differ, which would only add noise.
        calibrated = examiner.examine(predicted, examiner.contests(-means) if backwards else crowds, "calibrated")
    return Assessment(matrix, as_given, calibrated, crowds, epsilon, backwards)


class _Examiner:
    """Holds what the two examinations of one model share."""

    def __init__(self, matrix: RatingMatrix, panel: RaterPanel, epsilon: float) -> None:
        self._matrix, self._panel, self._epsilon = matrix, panel, epsilon
        self._sample, self._plural = matrix.sample, matrix.sample.item_type.plural
        self.flaw = self._flaw()
        """Why these ratings cannot be set against any raters, or nothing."""

    def contests(self, ratings: Array) -> list[CrowdContest]:
        if self.flaw or self._panel.scores is None:
            return []
        return contests(ratings, self._panel.scores, identified=self._panel.identified, seed=self._sample.seed)

    def examine(self, ratings: Array, crowds: list[CrowdContest], subset: str) -> Examination:
        labels: Labels = {**self._matrix.labels, "subset": subset}
        rows = [self._raters_to_beat(crowds, labels), *self._distances(ratings, labels)]
        obstacle, scores = self.flaw or self._panel.lack, self._panel.scores
        test = None if obstacle or scores is None else alt_test(ratings, scores, self._epsilon)
        if test is None:
            too_few = (
                f"the test needs {FEWEST_RATERS} raters who each share {FEWEST_ITEMS_PER_RATER} {self._plural} with "
                "the model and with another rater"
            )
            return _not_tested(obstacle or too_few, rows, labels)
        if test.winning_rate < PASS_MARK:
            outcome = AltOutcome.FAILED
        else:
            outcome = AltOutcome.PASSED if self._orders_like_a_person(crowds) else AltOutcome.CLOSE_BUT_OUT_OF_ORDER
        rows = [*self._alt_rows(test, outcome, labels), *rows]
        return Examination(outcome, "", {row.metric: row for row in rows}, float(np.median(test.compared.sum(axis=0))))

    def without_ratings(self, why: str, crowds: list[CrowdContest], subset: str) -> Examination:
        """The examination of a form of the ratings that does not exist."""
        labels: Labels = {**self._matrix.labels, "subset": subset}
        rows = [undefined_metric(metric, why, **labels) for metric in _DISTANCE_METRICS]
        return _not_tested(why, [self._raters_to_beat(crowds, labels), *rows], labels)

    def _flaw(self) -> str:
        scored = self._sample.scored
        ratings, human = complete(self._matrix.means[scored], self._sample.human[scored])
        if len(scored) < FEWEST_ITEMS:
            return f"people rated fewer than {FEWEST_ITEMS} of the {self._plural}"
        if len(ratings) < LOW_COVERAGE * len(scored):
            share = f"under {LOW_COVERAGE:.0%}" if len(ratings) else "none"
            return f"it rated {share} of the {self._plural} that people rated"
        if np.ptp(ratings) == 0:
            return f"it gave all the {self._plural} the same rating"
        if np.ptp(human) == 0:
            return f"all the {self._plural} have the same human score"
        return ""

    def _orders_like_a_person(self, crowds: list[CrowdContest]) -> bool:
        """Whether it is shown, with 95% confidence, to follow the other raters nearly as well as one of them does."""
        chance = _STANDARD_ERRORS_FOR_95_PERCENT_ONE_SIDED * np.nanstd(self._matrix.spearman.resampled)
        return bool(crowds) and bool(crowds[0].model - chance > max(LEAST_SHARE_OF_ONE_RATER * crowds[0].crowd, 0))

    def _alt_rows(self, test: AltTest, outcome: AltOutcome, labels: Labels) -> list[Metric]:
        raters = len(test.beaten)
        rate = Metric(metric="alt_winning_rate", value=rounded(test.winning_rate), n=raters, **labels)
        rate = noted(rate, outcome.verdict, NoteKind.VERDICT)
        if outcome is AltOutcome.CLOSE_BUT_OUT_OF_ORDER:
            rate = noted(rate, f"not shown to order the {self._plural} nearly as well as one rater")
        columns = [test.model_took.astype(np.float32), test.compared.astype(np.float32)]
        advantage = bootstrap(_advantage, columns, self._sample.seed)
        return [
            rate,
            Metric(metric="alt_raters_beaten", value=int(test.beaten.sum()), n=raters, **labels),
            as_metric("alt_advantage", replace(advantage, value=test.advantage), undefined="", bounds=(0, 1), **labels),
        ]

    def _raters_to_beat(self, crowds: list[CrowdContest], labels: Labels) -> Metric:
        if crowds and crowds[-1].crowd_wins:
            return Metric(metric="raters_to_beat", value=crowds[-1].size, n=self._matrix.spearman.n, **labels)
        if crowds:
            why = f"more than {crowds[-1].size}, the largest crowd that could be tried"
        elif self._panel.scores is None:
            why = self._panel.lack
        else:
            why = self.flaw or f"too few {self._plural} have the scores of several raters"
        return undefined_metric("raters_to_beat", why, **labels)

    def _distances(self, ratings: Array, labels: Labels) -> list[Metric]:
        ratings, human = complete(ratings, self._sample.human[self._sample.scored])
        if self.flaw:
            return [undefined_metric(metric, self.flaw, n=len(human), **labels) for metric in _DISTANCE_METRICS]
        values = (ratings - human, np.abs(ratings - human), ratings, human)
        return [
            mean(metric, each, seed=self._sample.seed, **labels)
            for metric, each in zip(_DISTANCE_METRICS, values, strict=True)
        ]


def _not_tested(why: str, other_rows: list[Metric], labels: Labels) -> Examination:
    notes = (MetricNote("not tested", NoteKind.VERDICT), MetricNote(why))
    rows = [Metric(metric=metric, value=None, notes=notes, **labels) for metric in _ALT_METRICS]
    return Examination(AltOutcome.NOT_TESTED, why, {row.metric: row for row in [*rows, *other_rows]})


def _advantage(weights: Array, model_took: Array, compared: Array) -> Array:
    return mean_of_defined((model_took.T @ weights) / (compared.T @ weights))
