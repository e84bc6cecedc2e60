"""What a row of data is expected to hold. That is how a separator, a sheet and a header are recognised."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from .numbers import NUMBER

_ENDS_IN_DIGITS = re.compile(r"\s[+\-−]?\d+$")


@dataclass(frozen=True)
class RowShape:
    """How many words a row has at least, and whether it always has a score."""

    words: int
    always_scored: bool

    def is_rated(self, cells: Sequence[str]) -> bool:
        """Whether these cells hold enough words, and a number."""
        text = [cell for cell in cells if not NUMBER.fullmatch(cell.strip())]
        words = [cell for cell in text if any(map(str.isalpha, cell))]
        if self.words == 1:  # "cat 4,5" has a decimal comma. It is not the word "cat 4" with a score of 5.
            words = [word for word in words if not _ENDS_IN_DIGITS.search(word)]
        return len(words) >= self.words and len(text) < len(cells)

    def __str__(self) -> str:
        return ("a word" if self.words == 1 else "two words") + " and a score" * self.always_scored


RATED_PAIRS = RowShape(words=2, always_scored=True)
