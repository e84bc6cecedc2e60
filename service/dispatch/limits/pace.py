"""Request and token limits, met by spacing requests evenly and not in bursts."""

import threading

from ....clients import Model

# Timers wake a little late. Without this much catching up, a high limit would never be reached.
_SLACK_SECONDS = 0.05


class Pace:
    """Runs in one process that share a model's limits share one of these."""

    def __init__(self, model: Model) -> None:
        self._seconds_per_request = 60 / (model.requests_per_minute or float("inf"))
        self._seconds_per_token = 60 / (model.tokens_per_minute or float("inf"))
        self._requests_until = self._tokens_until = self._paused_until = 0.0
        self._mutex = threading.Lock()

    def take(self, now: float, tokens: float) -> float:
        """Takes a turn and gives 0, or else gives the seconds until there is one."""
        with self._mutex:
            delay = max(self._requests_until, self._tokens_until, self._paused_until) - now
            if delay > 0:
                return delay
            earliest = now - _SLACK_SECONDS
            self._requests_until = _after(self._requests_until, earliest, now) + self._seconds_per_request
            self._tokens_until = _after(self._tokens_until, earliest, now) + tokens * self._seconds_per_token
            return 0

    def correct(self, tokens: float) -> None:
        """By how many tokens a request turned out larger than its estimate."""
        with self._mutex:
            self._tokens_until += tokens * self._seconds_per_token

    def pause_until(self, time: float) -> None:
        self._paused_until = max(self._paused_until, time)


def _after(due: float, earliest: float, now: float) -> float:
    """Where the schedule goes on from: a turn that was only just missed is made up, idle time is not."""
    return due if due >= earliest else now
