"""Keeps one model's requests a little apart.

Requests that leave together come back together, and each then waits while all the others are read and committed.
"""

from time import monotonic

# About twice the CPU that one request takes.
_GAP_SECONDS = 0.0006
# Timers count in milliseconds, so a shorter wait is carried over to the next request.
_SHORTEST_WAIT_SECONDS = 0.002


class Stagger:
    def __init__(self, concurrency: int) -> None:
        self._seconds_per_round = concurrency * _GAP_SECONDS
        self._due = 0.0

    def delay(self, seconds_per_call: float) -> float:
        """Takes the next turn, and gives the seconds to wait for it. None is needed where gaps would be the limit."""
        if seconds_per_call < self._seconds_per_round:
            return 0
        now = monotonic()
        self._due = max(self._due, now) + _GAP_SECONDS
        ahead = self._due - now
        return ahead - _SHORTEST_WAIT_SECONDS if ahead > 2 * _SHORTEST_WAIT_SECONDS else 0
