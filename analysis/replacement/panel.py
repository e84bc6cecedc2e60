"""The human raters that a model is tested against."""

from dataclasses import dataclass

import numpy as np

from ..rating.matrices import Sample, item_means
from ..rating.people import rater_scores
from ..stats.bootstrap import MIN_CORRELATED, Array
from ..stats.estimates import complete

_SAME_SCALE = 0.1
"""Two scales count as one where their means and their spreads differ by less than this share of the spread."""
_SAME_SCORES = 0.95
"""The least correlation at which the raters' mean can be the dataset's score on another scale."""


@dataclass(frozen=True)
class RaterPanel:
    """Each rater's own scores of the items that people rated, on the scale of the dataset's scores."""

    scores: Array | None
    """A row for each item and a column for each rater, with NaN for no score. None where there are none to use."""
    identified: bool = False
    """Whether a column is one person throughout."""
    lack: str = ""
    """Why these are not the scores of identified raters."""


def panel_of(sample: Sample) -> RaterPanel:
    """Some sets give their raters' scores as they were collected, and the mean on a scale such as 0 to 1."""
    if (scores := rater_scores(sample)) is None:
        return RaterPanel(None, lack="the dataset does not give the scores of several single raters")
    if (scores := _on_scale_of(sample.human[sample.scored], scores[sample.scored])) is None:
        return RaterPanel(None, lack="the dataset's scores are not the means of its raters' columns")
    if not sample.fixed_raters:
        return RaterPanel(scores, lack="the dataset does not say which rater gave which score")
    return RaterPanel(scores, identified=True)


def _on_scale_of(published: Array, scores: Array) -> Array | None:
    """A published mean may also leave some raters out, which moves it a little and calls for no rescaling."""
    means, published = complete(item_means(scores), published)
    if len(means) < MIN_CORRELATED or np.ptp(means) == 0 or np.ptp(published) == 0:
        return scores
    if max(abs(means.mean() - published.mean()), abs(means.std() - published.std())) < _SAME_SCALE * published.std():
        return scores
    if abs(np.corrcoef(means, published)[0, 1]) < _SAME_SCORES:
        return None
    slope, intercept = np.polyfit(means, published, 1)
    return (intercept + slope * scores).round(10)
