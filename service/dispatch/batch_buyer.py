"""Puts one model's missing draws into batches. They end as missing in this pass, and a later pass finds them."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, field

from ...cache import batches
from ...cache.batches import BatchDraw
from ...cache.claims import span_of_batch
from ...cache.store import Store
from ...common.exchange import Call
from .batch_clerk import BatchClerk
from .buyer import RunResources
from .limits.budget import most_cost
from .pending import PendingRequest

# A batch is in memory until it is sent.
_MOST_CALLS = 50_000
_ORDERS_IN_COMMIT = 256


@dataclass
class _Draft:
    form: str
    token: str = field(default_factory=lambda: secrets.token_hex(12))
    calls: dict[str, Call] = field(default_factory=dict)
    size: int = 0
    unwritten: list[BatchDraw] = field(default_factory=list)
    unwritten_cost: float = 0


class BatchBuyer:
    def __init__(self, clerk: BatchClerk, market: RunResources) -> None:
        self._clerk = clerk
        self._market = market
        self._drafts: dict[str, _Draft] = {}
        self._in_hand: list[tuple[PendingRequest, Callable[[PendingRequest], None]]] = []
        """Their claims are kept until the cache says that a batch holds their draws."""

    @property
    def stopped(self) -> str | None:
        return self._clerk.stopped

    def stop(self, reason: str) -> None:
        self._clerk.stop(reason)

    async def buy(self, order: PendingRequest, done: Callable[[PendingRequest], None]) -> None:
        try:
            for draw in order.wanted:
                await self._add(order, draw)
        finally:
            self._in_hand.append((order, done))
        if len(self._in_hand) >= _ORDERS_IN_COMMIT:
            await self.rest()

    async def rest(self) -> None:
        in_hand, self._in_hand = self._in_hand, []
        try:
            for draft in self._drafts.values():
                await self._write(draft)
        finally:
            for order, done in in_hand:
                done(order)

    async def end_pass(self) -> None:
        for draft in list(self._drafts.values()):
            await self._send(draft)

    async def close(self) -> None:
        for draft in self._drafts.values():
            self._market.claims.release(span_of_batch(draft.token))

    async def _add(self, order: PendingRequest, draw: int) -> None:
        if self.stopped:
            return
        api, purse, rates = self._clerk.api, self._market.purse, self._clerk.rates
        call = order.call(range(draw, draw + 1))
        size, cost = api.size(call), most_cost(call, rates) if rates else 0
        draft = self._drafts.get(order.form_text)
        if draft and (len(draft.calls) >= min(api.max_calls, _MOST_CALLS) or draft.size + size > api.max_bytes):
            await self._send(draft)
        if cost and cost > purse.left:
            self._clerk.short_of_money = True
            return
        if not (draft := self._drafts.get(order.form_text)):
            draft = self._drafts[order.form_text] = _Draft(order.form_text)
            self._market.claims.take(span_of_batch(draft.token))
        place = len(draft.calls)
        draft.calls[str(place)] = call
        draft.size += size
        draft.unwritten.append(
            BatchDraw(place, order.key, order.request.stream, draw, order.reask(draw), order.messages)
        )
        draft.unwritten_cost += cost
        purse.reserved += cost

    async def _write(self, draft: _Draft) -> None:
        draws, cost, purse = draft.unwritten, draft.unwritten_cost, self._market.purse
        draft.unwritten, draft.unwritten_cost = [], 0

        def write(store: Store) -> None:
            batches.add_draws(store, draft.token, purse.sweep, draft.form, draws, cost)

        if draws:
            await self._market.writer.transact(write)
            purse.reserved -= cost

    async def _send(self, draft: _Draft) -> None:
        await self._write(draft)
        await self._clerk.submit(draft.token, draft.calls)
        del self._drafts[draft.form]
        self._market.claims.release(span_of_batch(draft.token))
