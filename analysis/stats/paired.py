"""The paired test: whether one correlation with people is higher than another, on the same items.

Both are worked out in the same resamples, so that what makes an item hard for both drops out of their difference. The
order of the items decides which of them each resample holds: give them in one that the timing of replies cannot change.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Unpack

import numpy as np

from ..findings import Metric
from .bootstrap import MIN_CORRELATED, Array, Bounds, Estimate, bootstrap_several
from .correlations import spearman_by_column
from .estimates import Labels, as_metric, with_p_value
from .shared_words import SharedWords


@dataclass(frozen=True, eq=False)
class PairedTest:
    """Two correlations that were resampled on the same items, in the same order and with the same seed."""

    first: Estimate
    second: Estimate

    @classmethod
    def of_spearman(cls, first: Array, second: Array, human: Array, seed: int, words: SharedWords) -> "PairedTest":
        """Spearman's correlation of each set of ratings with the human scores, on the items that have all three."""
        used = np.isfinite(first + second + human)
        if (words := words[used]).count < MIN_CORRELATED:
            return cls(Estimate.undefined(words.count), Estimate.undefined(words.count))
        columns = [np.column_stack([first[used], second[used]]), human[used]]
        return cls(*bootstrap_several(spearman_by_column, columns, seed, words))

    @cached_property
    def difference(self) -> Estimate:
        """The first less the second."""
        return self.first - self.second

    def row(
        self,
        metric: str,
        *,
        undefined: str = "one of the correlations is undefined",
        bounds: Bounds = (-2, 2),
        **labels: Unpack[Labels],
    ) -> Metric:
        """The difference, with its interval and its two-sided p-value. Give a family of such rows to `holm`."""
        return as_metric(metric, self.difference, undefined=undefined, bounds=bounds, test=True, **labels)

    def row_of_sizes(self, metric: str, **labels: Unpack[Labels]) -> Metric:
        """The same for how far each lies from zero.

        The sizes are equal if the correlations are equal or opposite, so the test must rule out both.
        """
        gap = abs(self.first) - abs(self.second)
        row = as_metric(metric, gap, undefined="one of the correlations is undefined", bounds=(-1, 1), **labels)
        equal, opposite = self.difference.p_value(), (self.first - -self.second).p_value()
        return row if equal is None or opposite is None else with_p_value(row, max(equal, opposite))
