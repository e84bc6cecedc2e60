"""Lets one model's requests out, as fast as its limits, its health and the budget allow."""

import asyncio
from contextlib import suppress
from time import monotonic

from ....common.exchange import Call
from .budget import BudgetTracker
from .meter import Meter, Quote
from .pace import Pace

_SHRINK = 0.7
_LEAST_GROWTH = 0.02
_PURSE_POLL_SECONDS = 0.02
# Short, so that a turn given back by `Pace.correct` is noticed.
_LONGEST_NAP_SECONDS = 0.25


class Gate:
    def __init__(self, concurrency: int, pace: Pace, purse: BudgetTracker, meter: Meter) -> None:
        self.pace = pace
        self.alone = True
        """One request at a time: until the first has succeeded, and during an outage."""
        self.closed_because: str | None = None
        self._purse = purse
        self._meter = meter
        self._most = concurrency
        self._limit = float(concurrency)
        self._shrunk_at = 0.0
        self._in_flight = 0
        self._queue = asyncio.Lock()
        self._changed = asyncio.Event()
        self._closed = asyncio.Event()

    async def enter(self, call: Call) -> Quote | None:
        """None once the gate is closed. Only the head of the queue ever watches the clock."""
        async with self._queue:
            while self.closed_because is None:
                quote = self._meter.quote(call)
                if not (delay := self._take_turn(*quote)):
                    self._in_flight += 1
                    self._purse.reserve(quote.dollars)
                    return quote
                self._changed.clear()
                await _wait(self._changed, min(delay, _LONGEST_NAP_SECONDS))
            return None

    def _take_turn(self, tokens: float, dollars: float) -> float:
        if self._in_flight >= (1 if self.alone else int(self._limit)):
            return float("inf")
        if dollars and dollars > self._purse.left:
            if not self._purse.reservations:
                self.close(self._purse.exhausted())
            return _PURSE_POLL_SECONDS
        return self.pace.take(monotonic(), tokens)

    def leave(self) -> None:
        self._in_flight -= 1
        self._changed.set()

    def widen(self) -> None:
        self.alone = False
        self._limit = min(self._most, self._limit + max(1 / self._limit, _LEAST_GROWTH))

    def narrow(self, sent_at: float) -> None:
        """Requests that were already out at the last narrowing say nothing about the new limit."""
        if sent_at > self._shrunk_at and not self.alone:
            self._shrunk_at = monotonic()
            self._limit = max(1, self._limit * _SHRINK)

    def close(self, reason: str) -> None:
        self.closed_because = self.closed_because or reason
        self._changed.set()
        self._closed.set()

    async def sleep(self, seconds: float | None) -> None:
        """Ends early if the gate closes."""
        await _wait(self._closed, seconds)


async def _wait(event: asyncio.Event, seconds: float | None) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
