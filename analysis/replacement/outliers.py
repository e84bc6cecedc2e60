"""Sets each human rater against the others, and says who stands out. Nobody is dropped: that is the user's decision."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..stats.bootstrap import MIN_CORRELATED, Array, spearman
from ..stats.calibration import Ends
from ..stats.estimates import complete
from ..stats.ranking import FEWEST_ITEMS

_FAR_BELOW = 0.2
"""How far a rater's correlation must lie below the median rater's to be worth a remark."""
_STANDARD_ERRORS = 3
"""And by how many standard errors of Fisher's z, so that chance rarely does it on a short list."""
_FAR_OFF = 0.25
"""The share of the scale by which a rater's mean must differ from the others' to be worth a remark."""


@dataclass(frozen=True)
class RaterCheck:
    """How one person's ratings compare with the mean of the others'."""

    name: str
    rated: int
    mean: float
    agreement: float
    """Spearman's correlation with the mean of the others. NaN where it is undefined."""
    remark: str
    """Why this rater stands out or was not checked, as words that can follow their name. Otherwise it is empty."""
    stands_out: bool


def check_raters(names: Sequence[str], scores: Array, scale: Ends) -> list[RaterCheck]:
    """`scores` has a row for each item and a column for each rater, with NaN for no rating."""
    scores = scores[np.isfinite(scores).any(axis=1)]
    totals, counts = np.nansum(scores, axis=1), np.isfinite(scores).sum(axis=1)
    others = np.where(counts > 1, counts - 1, np.nan)
    shared = [complete(own, ((totals - own) / others).round(10)) for own in scores.T]
    agreements = np.array([_agreement(*both) for both in shared])
    typical = float(np.nanmedian(agreements)) if np.isfinite(agreements).any() else np.nan
    first_with: dict[bytes, str] = {}
    checks = []
    for name, own, both, agreement in zip(names, scores.T, shared, agreements, strict=True):
        (given,), twin = complete(own), first_with.setdefault(own.tobytes(), name)
        checked = True
        if len(given) < FEWEST_ITEMS:
            remark, checked = "rated too few items to be checked", False
        elif np.ptp(given) == 0:
            remark = f"gave every item {given[0]:g}"
        elif twin != name:
            remark = f"has exactly the ratings of {twin}, so this may be one sheet twice"
        elif len(names) <= 2:
            remark = ""
        elif len(both[0]) < FEWEST_ITEMS:
            remark, checked = "shares too few items with the others to be checked", False
        else:
            remark = _against_the_others(*both, agreement=agreement, typical=typical, scale=scale)
        mean = float(given.mean()) if len(given) else np.nan
        checks.append(RaterCheck(name, len(given), mean, float(agreement), remark, checked and bool(remark)))
    return checks


def _agreement(own: Array, others: Array) -> float:
    with np.errstate(invalid="ignore", divide="ignore"):
        return float(spearman(np.ones((len(own), 1)), own, others)[0]) if len(own) >= MIN_CORRELATED else np.nan


def _against_the_others(own: Array, others: Array, agreement: float, typical: float, scale: Ends) -> str:
    chance = _STANDARD_ERRORS / np.sqrt(len(own) - 3)
    z_own, z_typical = np.arctanh(np.clip([agreement, typical], -0.99, 0.99))
    if z_own < -chance:
        return "disagrees with the others, and may have used the scale backwards"
    if typical - agreement > _FAR_BELOW and z_typical - z_own > chance:
        return "agrees with the others far less than they do with each other"
    if abs(shift := float(np.mean(own - others))) > _FAR_OFF * (scale[1] - scale[0]):
        return f"rates {abs(shift):.1f} points {'higher' if shift > 0 else 'lower'} than the others"
    return ""
