"""What is saved of a complete pass, so that one with more items need ask only about those."""

from typing import Self

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from .counter import DrawCounter


class SavedSeries(Struct):
    """One rater's questions about one sample, where each item has questions of its own."""

    asked: bytes
    """A checksum of how they were asked and read."""
    items: bytes
    """A hash of each, which holds only for one version of Polars."""
    counters: list[DrawCounter]
    """One for each word order."""

    def places_in(self, later: Self) -> NDArray[np.intp] | None:
        """Where each of its items stands in the later series. None unless all are there, and are asked as before."""
        old, new = (np.frombuffer(one.items, np.uint64) for one in (self, later))
        old_order, new_order = np.argsort(old, kind="stable"), np.argsort(new, kind="stable")
        old, new = old[old_order], new[new_order]
        earlier_copies = np.arange(len(old)) - np.searchsorted(old, old)
        found = np.searchsorted(new, old) + earlier_copies
        if self.asked != later.asked or (found >= len(new)).any() or (new[found] != old).any():
            return None
        places = np.empty(len(old), np.intp)
        places[old_order] = new_order[found]
        return places
