"""Sets each human rater against the others, and says who stands out. Nobody is dropped: that is the user's decision."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..stats.bootstrap import Array
from ..stats.calibration import Ends
from ..stats.correlations import spearman
from ..stats.estimates import complete
from ..stats.ranking import FEWEST_ITEMS

_FAR_BELOW = 0.2
"""How far a rater's correlation must lie below the typical rater's to be worth a remark."""
_STANDARD_ERRORS = 3
"""And by how many standard errors of Fisher's z, so that chance rarely does it on a short list."""
_FAR_OFF = 0.25
"""The share of the scale by which a rater's mean must differ from the others' to be worth a remark."""
_CAREFUL = 0.5
"""A rater counts as careful if their correlation reaches this share of the second highest."""
_PASSES = 3
_ONE_SIDED_99_PERCENT = 2.326


@dataclass(frozen=True)
class RaterCheck:
    """How one person's ratings compare with the mean of the others'."""

    name: str
    rated: int
    mean: float
    agreement: float
    """Spearman's correlation with the mean of the others. NaN where it is undefined, or rests on few items."""
    remark: str
    """Why this rater stands out or was not checked, as words that can follow their name. Otherwise it is empty."""
    stands_out: bool
    compared: int
    """On how many items they were set against the others. It is 0 if those are too few."""
    careless: bool
    """Whether they stand out because their ratings hardly follow the others', as a guesser's do."""


def check_raters(names: Sequence[str], scores: Array, scale: Ends) -> list[RaterCheck]:
    """`scores` has a row for each item and a column for each rater, with NaN for no rating."""
    scores = scores[np.isfinite(scores).any(axis=1)]
    agreements = _agreements(with_everyone := _beside_the_others(scores, np.ones(len(names), bool)))
    careful = _careful(scores, agreements)
    with_careful = _beside_the_others(scores, careful)
    follows = _agreements(with_careful)
    typical = float(np.nanmedian(follows[careful])) if np.isfinite(follows[careful]).any() else np.nan
    first_with: dict[bytes, str] = {}
    checks = []
    for number, (name, own, both) in enumerate(zip(names, scores.T, with_careful, strict=True)):
        (given,), twin = complete(own), first_with.setdefault(own.tobytes(), name)
        checked, careless = True, False
        if len(given) < FEWEST_ITEMS:
            remark, checked = "rated too few items to be checked", False
        elif np.ptp(given) == 0:
            remark, careless = f"gave every item {given[0]:g}", True
        elif twin != name:
            remark = f"has exactly the ratings of {twin}, so this may be one sheet twice"
        elif len(names) <= 2:
            remark = ""
        elif len(both[0]) < FEWEST_ITEMS:
            remark, checked = "shares too few items with the others to be checked", False
        else:
            remark, careless = _against_the_others(*both, agreement=follows[number], typical=typical, scale=scale)
        mean, shared = float(given.mean()) if len(given) else np.nan, len(with_everyone[number][0])
        agreement, compared = float(agreements[number]), shared if shared >= FEWEST_ITEMS else 0
        checks.append(
            RaterCheck(name, len(given), mean, agreement, remark, checked and bool(remark), compared, careless)
        )
    return checks


def discord(checks: Sequence[RaterCheck]) -> str:
    """Why these raters are no standard for anyone, as words that can follow "because". Otherwise it is empty."""
    compared = [check for check in checks if check.compared]
    if (careless := sum(check.careless for check in compared)) and 2 * careless >= len(compared):
        return f"the raters do not agree among themselves: {careless} of {len(compared)} hardly follow the others"
    if not (varied := [check for check in compared if np.isfinite(check.agreement)]):
        return ""
    # Each two raters meet in both their correlations, which doubles the variance of the mean.
    counts = [check.compared for check in varied]
    chance = _ONE_SIDED_99_PERCENT * np.sqrt(2 / sum(counts))
    if np.average([check.agreement for check in varied], weights=counts) < chance:
        return "the raters do not agree among themselves more than guessers might"
    return ""


def _careful(scores: Array, agreements: Array) -> NDArray[np.bool_]:
    """The raters to set everyone against. Guessers may be most of a panel, and would then pass for typical."""
    careful = np.ones(len(agreements), bool)
    for _ in range(_PASSES):
        ranked = np.sort(np.nan_to_num(agreements))
        if len(ranked) <= 2 or ranked[-2] <= 0:
            break
        careful = agreements >= _CAREFUL * ranked[-2]
        agreements = _agreements(_beside_the_others(scores, careful))
    return careful


def _beside_the_others(scores: Array, among: NDArray[np.bool_]) -> list[list[Array]]:
    """Each rater's scores and the means of the others `among` those marked, on the items that have both."""
    counted = np.isfinite(scores) & among
    values = np.where(counted, scores, 0)
    counts = counted.sum(axis=1)[:, None] - counted
    others = ((values.sum(axis=1)[:, None] - values) / np.where(counts > 0, counts, np.nan)).round(10)
    return [complete(own, rest) for own, rest in zip(scores.T, others.T, strict=True)]


def _agreements(raters: Sequence[Sequence[Array]]) -> Array:
    """NaN for a rater who shares too few items for a correlation to mean anything."""
    found = np.full(len(raters), np.nan)
    with np.errstate(invalid="ignore", divide="ignore"):
        for number, (own, others) in enumerate(raters):
            if len(own) >= FEWEST_ITEMS:
                found[number] = spearman(np.ones((len(own), 1)), own, others)[0]
    return found


def _against_the_others(own: Array, others: Array, agreement: float, typical: float, scale: Ends) -> tuple[str, bool]:
    """The remark, and whether the rater is careless."""
    chance = _STANDARD_ERRORS / np.sqrt(len(own) - 3)
    z_own, z_typical = np.arctanh(np.clip([agreement, typical], -0.99, 0.99))
    if z_own < -chance:
        return "disagrees with the others, and may have used the scale backwards", True
    if typical - agreement > _FAR_BELOW and z_typical - z_own > chance:
        careless = bool(agreement < _CAREFUL * typical)
        return (
            f"agrees with the others far less than they do with each other{', and may have guessed' * careless}",
            careless,
        )
    if abs(shift := float(np.mean(own - others))) > _FAR_OFF * (scale[1] - scale[0]):
        return f"rates {abs(shift):.1f} points {'higher' if shift > 0 else 'lower'} than the others", False
    return "", False
