"""The loop at the centre: for each model, take requests, look them up, buy what is missing, hand back the replies."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from time import monotonic

from ...cache.claims import Claims, span_of_draws
from ...cache.entries import form_text
from ...clients import Model, form_for
from ...common.exchange import AnswerFormat, QuestionSettings, Request
from .buyer import Buyer
from .lookup import CacheLookup
from .pending import PendingRequest
from .tally import Tally, UsedReplies

_FEWEST_IN_LOOKUP, _MOST_IN_LOOKUP = 16, 256
_POLL_SECONDS = 0.05


@dataclass
class ModelQueue:
    """One model's share of a run. Lanes never wait for each other."""

    model: Model
    planned: Iterator[Request]
    tally: Tally
    buyer: Buyer | None = None
    observe: Callable[[PendingRequest], None] | None = None
    """Sees each order as it ends."""
    used: UsedReplies = field(default_factory=UsedReplies)
    follow_ups: deque[Request] = field(default_factory=deque)
    deferred: list[PendingRequest] = field(default_factory=list)
    """Orders that someone else is buying. They are looked up again shortly."""
    retry_at: float = 0
    wake: asyncio.Event = field(default_factory=asyncio.Event)
    forms: dict[AnswerFormat, tuple[QuestionSettings, str]] = field(default_factory=dict)

    def order(self, request: Request) -> PendingRequest:
        if request.task not in self.forms:
            form = form_for(self.model, request.task)
            self.forms[request.task] = form, form_text(form)
        return PendingRequest(request, *self.forms[request.task])


def shard_of(key: bytes, shards: int) -> int:
    return int.from_bytes(key[-8:]) % shards


class Dispatcher:
    def __init__(
        self,
        lanes: Mapping[str, ModelQueue],
        shelf: CacheLookup,
        claims: Claims | None = None,
        shard: tuple[int, int] = (0, 1),
        borrow: Callable[[Sequence[bytes]], Awaitable[None]] | None = None,
    ) -> None:
        """`borrow` brings what another cache holds for some keys into this one."""
        self._lanes = lanes
        self._shelf = shelf
        self._claims = claims
        self._shard = shard
        self._borrow = borrow
        self._planning = self._unfinished = 0
        self._halted = False
        self._error: Exception | None = None

    async def run(self) -> None:
        """One pass through what the lanes have planned."""
        self._planning = len(self._lanes)
        await asyncio.gather(*map(self._drive, self._lanes.values()))
        for lane in self._lanes.values():
            if lane.buyer and not self._error:
                await lane.buyer.end_pass()
        if self._error:
            raise self._error

    def halt(self, reason: str) -> None:
        """Take no more requests, and let those in flight land."""
        self._halted = True
        for lane in self._lanes.values():
            if lane.buyer:
                lane.buyer.stop(reason)

    def fail(self, error: Exception) -> None:
        self._error = self._error or error
        self.halt(str(error))

    async def _drive(self, lane: ModelQueue) -> None:
        planning = True
        while self._planning or self._unfinished:
            try:
                if orders := self._next_orders(lane):
                    await self._serve(lane, orders)
                    await asyncio.sleep(0)
                elif planning:
                    planning = False
                    self._planning -= 1
                else:
                    await self._idle(lane)
            except Exception as error:
                self.fail(error)
        lane.tally.finished = not self._halted
        for other in self._lanes.values():
            other.wake.set()

    def _next_orders(self, lane: ModelQueue) -> list[PendingRequest]:
        """Follow-ups go first, so that chains end and what they hold is freed."""
        # Out of step with the concurrency, so that the pause for a lookup does not delay the same slots every time.
        out_of_step = min(max(lane.model.concurrency * 3 // 4, _FEWEST_IN_LOOKUP), _MOST_IN_LOOKUP)
        size = _MOST_IN_LOOKUP if self._borrow else out_of_step
        requests = [lane.follow_ups.popleft() for _ in range(min(size, len(lane.follow_ups)))]
        self._unfinished -= len(requests)
        if self._halted:
            self._unfinished -= len(lane.follow_ups) + len(lane.deferred)
            lane.follow_ups.clear()
            lane.deferred.clear()
            return []
        requests += islice(self._own_share(lane), size - len(requests))
        orders = [lane.order(request) for request in requests]
        self._unfinished += len(orders)
        if lane.deferred and monotonic() >= lane.retry_at:
            orders += lane.deferred[:_MOST_IN_LOOKUP]
            del lane.deferred[:_MOST_IN_LOOKUP]
        return orders

    def _own_share(self, lane: ModelQueue) -> Iterator[Request]:
        """One model's plan may hold a request for another, such as for an embedding."""
        for request in lane.planned:
            if self._lanes[request.model] is lane:
                yield request
            else:
                self._follow_up(request)

    async def _idle(self, lane: ModelQueue) -> None:
        lane.wake.clear()
        if lane.buyer:
            await lane.buyer.rest()
        with suppress(TimeoutError):
            async with asyncio.timeout(_POLL_SECONDS):
                await lane.wake.wait()

    async def _serve(self, lane: ModelQueue, orders: list[PendingRequest]) -> None:
        in_hand = dict.fromkeys(orders)
        try:
            self._shelf.fill(orders)
            for order in await self._claim(lane, [order for order in orders if order.wanted], in_hand):
                if lane.buyer and order.wanted:
                    del in_hand[order]
                    await lane.buyer.buy(order, self._finish)
        finally:
            for order in in_hand:
                self._finish(order)

    async def _claim(
        self, lane: ModelQueue, lacking: list[PendingRequest], in_hand: dict[PendingRequest, None]
    ) -> list[PendingRequest]:
        """The orders that this run is to buy."""
        if lacking and self._borrow:
            await self._borrow([order.key for order in lacking])
            self._shelf.fill(lacking)
        claimed = []
        index, shards = self._shard
        for order in lacking:
            if shard_of(order.key, shards) != index:
                lane.tally.left_to_others += len(order.request.draws) - len(order.answers)
            elif not order.wanted or not lane.buyer or lane.buyer.stopped:
                continue
            elif self._take_claim(order):
                claimed.append(order)
            else:
                del in_hand[order]
                lane.deferred.append(order)
                lane.retry_at = monotonic() + _POLL_SECONDS
        if claimed:
            self._shelf.fill_last_time(claimed)
        return claimed

    def _take_claim(self, order: PendingRequest) -> bool:
        if self._claims is None:
            return True
        span = span_of_draws(order.key, order.request.stream, range(order.wanted[0], order.wanted[-1] + 1))
        order.claim = span if self._claims.take(span) else None
        return order.claim is not None

    def _finish(self, order: PendingRequest) -> None:
        request, answers = order.request, order.answers
        lane = self._lanes[request.model]
        self._unfinished -= 1
        lane.tally.bought += order.bought
        lane.tally.cached += len(answers) - order.bought
        lane.tally.missing += len(request.draws) - len(answers)
        try:
            if order.claim and self._claims:
                self._claims.release(order.claim)
            if not self._halted:
                lane.used.add(answers.values())
                if lane.observe:
                    lane.observe(order)
                replies = [answers[draw].reply if draw in answers else None for draw in request.draws]
                for follow_up in request.then(replies) or ():
                    self._follow_up(follow_up)
        except Exception as error:
            self.fail(error)
        if not self._unfinished:
            lane.wake.set()

    def _follow_up(self, request: Request) -> None:
        lane = self._lanes[request.model]
        lane.follow_ups.append(request)
        lane.wake.set()
        self._unfinished += 1
