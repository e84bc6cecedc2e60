"""What the dispatcher hands missing draws to."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from msgspec.structs import replace

from ...cache.claims import Claims
from ...cache.entries import Entry
from ...cache.writer import Writer
from ...common.exchange import Delivery, Usage
from .limits.budget import BudgetTracker
from .pending import PendingRequest


class Buyer(Protocol):
    @property
    def stopped(self) -> str | None:
        """Why it buys no more, if so."""
        ...

    async def buy(self, order: PendingRequest, done: Callable[[PendingRequest], None]) -> None:
        """Returns when there is room for another order. Calls `done` exactly once, whatever happens."""
        ...

    async def rest(self) -> None:
        """Called now and then while there is nothing to hand over."""
        ...

    async def end_pass(self) -> None:
        """Called when every order is done."""
        ...

    def stop(self, reason: str) -> None:
        """Send nothing more, but let what is in flight land."""
        ...

    async def close(self) -> None:
        """Abandons what is still in flight."""
        ...


class Turns:
    """Models that need the machine to themselves run one at a time."""

    def __init__(self) -> None:
        self._lock = asyncio.Lock()
        self.wanted = 0

    async def take(self) -> None:
        self.wanted += 1
        try:
            await self._lock.acquire()
        finally:
            self.wanted -= 1

    def give_back(self) -> None:
        self._lock.release()


@dataclass
class RunResources:
    """What a run's buyers share."""

    writer: Writer
    purse: BudgetTracker
    claims: Claims
    author: str
    on_error: Callable[[Exception], None]
    on_commit: Callable[[Sequence[Entry]], None]
    turns: Turns = field(default_factory=Turns)


def with_usage(deliveries: Sequence[Delivery]) -> tuple[Sequence[Delivery], Usage]:
    """A stored reply without usage shared its call with another, so unknown usage has to be stored as such."""
    first = deliveries[0]
    if first.reply.usage is not None:
        return deliveries, first.reply.usage
    return [Delivery(replace(first.reply, usage=Usage()), first.raw), *deliveries[1:]], Usage()
