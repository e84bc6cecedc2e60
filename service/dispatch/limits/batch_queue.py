"""Finds out how many requests fit in a provider's queue of batches. Providers say so only by refusing a batch."""

import math

_SAFE_SHARE = 0.9


class BatchQueue:
    """The number of requests that one model may submit in one round of batches."""

    def __init__(self) -> None:
        self.room: float = math.inf
        self.tokens_per_call = 0.0
        """An estimate, from the requests that were last put in a batch."""
        self._ceiling: float = math.inf
        self._has_fitted = False

    def refused(self, calls: int, accepted_calls: int, token_limit: int | None) -> None:
        """A batch of `calls` did not fit, in a round in which `accepted_calls` did."""
        if token_limit and self.tokens_per_call:
            self._ceiling = min(self._ceiling, max(1, int(_SAFE_SHARE * token_limit / self.tokens_per_call)))
        estimate_explains_it = self._ceiling < _SAFE_SHARE * calls
        self.room = max(1, accepted_calls, self._ceiling if estimate_explains_it else calls // 2)
        if self._has_fitted and calls > 1:
            self._ceiling = self.room
        elif calls == 1:
            # Then it is other people's batches that fill the queue, and there will be room again.
            self._ceiling, self._has_fitted = math.inf, False

    def fitted(self) -> None:
        """Tries twice as many next time, until that has once been too many."""
        if self.room < math.inf:
            self._has_fitted = True
            self.room = max(self.room, min(2 * self.room, self._ceiling))
