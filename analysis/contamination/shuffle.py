"""The control for exact values: what a good rater with no memory would match.

Published values are shuffled among the pairs in the same tenth of the scale. That keeps what any good rater
knows of a pair, roughly where it lies, and destroys what only memory could give: its last digits.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate
from math import comb, floor, perm

import numpy as np
from numpy.typing import NDArray

MAX_DECIMALS = 9
"""Digits past this are a computed mean's rounding error."""

Answered = tuple[float, float]
"""A pair's published value, and the answer given for it."""


class PublishedValues:
    """The values of a set's distinct pairs."""

    def __init__(self, values: Sequence[float], scale: tuple[float, float], decimals: int) -> None:
        self._scale = scale
        self._decimals = min(decimals, MAX_DECIMALS)
        self.size = len(values)
        self._tenths: defaultdict[int, Counter[float]] = defaultdict(Counter)
        for value in values:
            self._tenths[self._tenth(value)][self.rounded(value)] += 1
        self._sizes = {tenth: counts.total() for tenth, counts in self._tenths.items()}

    def rounded(self, value: float) -> float:
        return round(value, self._decimals)

    def matches(self, published: float, answer: float) -> bool:
        return self.rounded(published) == self.rounded(answer)

    def chance(self, published: float, answer: float) -> float:
        """How likely the answer is to match after the shuffle."""
        tenth = self._tenth(published)
        return self._tenths[tenth][self.rounded(answer)] / self._sizes[tenth]

    def best_constant(self) -> tuple[float, float]:
        """The one answer that matches most of the set, and the share that it matches."""
        counts = sum(self._tenths.values(), Counter[float]())
        value = max(sorted(counts), key=counts.__getitem__)
        return value, counts[value] / counts.total()

    def p_value(self, pairs: Iterable[Answered]) -> float:
        """The share of all shuffles that match at least as many answers. No pair may come twice."""
        answers: defaultdict[int, Counter[float]] = defaultdict(Counter)
        matched = 0
        for published, answer in pairs:
            answers[self._tenth(published)][self.rounded(answer)] += 1
            matched += self.matches(published, answer)
        distribution = np.ones(1)
        for tenth in sorted(answers):
            distribution = np.convolve(distribution, _matches_distribution(answers[tenth], self._tenths[tenth]))
        return 1.0 if distribution[:matched].sum() == 0 else min(1.0, float(distribution[matched:].sum()))

    def _tenth(self, published: float) -> int:
        low, high = self._scale
        # Rounded, or 0.3 on a scale of 0 to 3 would fall just short of the second tenth.
        position = round(10 * (self.rounded(published) - low) / (high - low), MAX_DECIMALS)
        return min(max(floor(position), 0), 9)


def _matches_distribution(answers: Counter[float], published: Counter[float]) -> NDArray[np.float64]:
    """The probability of 0, 1, 2… matches when the published values are dealt at random to the answers.

    This is the card-matching problem, solved by rook polynomials. Its sums alternate in sign, so they are done
    in Python's unbounded integers.
    """
    rooks = np.ones(1, dtype=object)
    for value, given in answers.items():
        held = published[value]
        ways = [comb(given, k) * perm(held, k) for k in range(min(given, held) + 1)]
        rooks = np.convolve(rooks, np.array(ways, dtype=object))
    size, most = published.total(), len(rooks) - 1
    # Inclusion and exclusion turns "these k match, whatever the rest do" into "exactly k match": it is the
    # substitution of x - 1 for x, done by repeated synthetic division.
    remaining = [rooks[k] * perm(size - k, most - k) for k in range(most, -1, -1)]
    exactly = []
    while remaining:
        remaining = list(accumulate(remaining, lambda carried, term: term - carried))
        exactly.append(remaining.pop())
    deals = perm(size, most)
    return np.array([ways / deals for ways in exactly])
