"""Wires the dispatcher to a cache file and to buyers, and keeps watch while it runs."""

import asyncio
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AsyncExitStack, suppress

import msgspec
import uvloop

from ...cache.claims import claims_on, span_of_run
from ...cache.store import Store
from ...cache.writer import Writer
from ...clients import Model, check_ready
from ...common.errors import CacheError, InputError
from .batch_buyer import BatchBuyer
from .batch_clerk import BatchClerk
from .buyer import Buyer, RunResources
from .dispatcher import Dispatcher, ModelQueue
from .limits.budget import BudgetTracker
from .limits.pace import Pace
from .limits.prices import Rates, rates_of
from .live import LiveBuyer
from .lookup import CacheLookup
from .options import Demand, DispatchOptions
from .tally import Tally, UsedReplies

INTERRUPTED = "interrupted"
_WATCH_SECONDS = 0.05
_RECORD_SECONDS = 1


Demands = Mapping[str, Demand]


def dispatch(
    demands: Demands, terms: DispatchOptions, afresh: Callable[[], Demands] | None = None
) -> dict[str, ModelQueue]:
    """Raises KeyboardInterrupt, once all that was in flight has landed, if the brake was pressed.

    `afresh` gives the same demands anew, for another pass once batches are in. Without it, none is waited for.
    """
    rates = {} if terms.offline else {label: check_model(label, one.model, terms) for label, one in demands.items()}
    # A loop on its own thread works inside Jupyter too, and no signal can break into it halfway through a step.
    with ThreadPoolExecutor(1, "dispatcher") as thread:
        running = thread.submit(uvloop.run, Session(demands, rates, terms).run(afresh))
        while not running.done():
            try:
                wait([running], _RECORD_SECONDS)
            except KeyboardInterrupt:
                terms.brake.press()
    lanes = running.result()
    if terms.brake.presses:
        raise KeyboardInterrupt
    return lanes


def check_model(label: str, model: Model, terms: DispatchOptions) -> Rates | None:
    try:
        check_ready(model)
    except InputError as error:
        raise InputError(f"models.{label}: {error}") from None
    rates = rates_of(model)
    if terms.budget is not None and rates is None:
        raise InputError(
            f"models.{label}: the price of {model.model!r} is unknown, so no budget can be kept. Add "
            "`price = { input = 0.15, output = 0.6 }`, in dollars for a million tokens; zeros if it costs you nothing."
        )
    return rates


class Session:
    def __init__(self, demands: Demands, rates: Mapping[str, Rates | None], terms: DispatchOptions) -> None:
        self._terms = terms
        self._rates = rates
        self._lanes = {
            label: ModelQueue(one.model, one.requests, Tally(planned=one.planned_draws), observe=one.observe)
            for label, one in demands.items()
        }
        self._tallies = {label: lane.tally for label, lane in self._lanes.items()}
        self._market: RunResources | None = None
        self._clerks: list[BatchClerk] = []
        self._awaiting_batches = False

    async def run(self, afresh: Callable[[], Demands] | None) -> dict[str, ModelQueue]:
        terms = self._terms
        async with AsyncExitStack() as stack:
            store = stack.enter_context(Store(terms.cache, create=not terms.offline))
            self._dispatcher = Dispatcher(
                self._lanes,
                CacheLookup(store, reask=terms.reask, only=terms.only),
                None if terms.offline else claims_on(terms.cache),
                terms.shard,
                self._borrow if terms.remote and not terms.offline else None,
            )
            if not terms.offline:
                self._open_market(stack, store)
            await self._watch(asyncio.create_task(self._passes(afresh)))
        return self._lanes

    async def _passes(self, afresh: Callable[[], Demands] | None) -> None:
        await self._dispatcher.run()
        while afresh and not self._terms.brake.presses and await self._await_batches():
            for label, demand in afresh().items():
                lane = self._lanes[label]
                lane.planned, lane.used = demand.requests, UsedReplies()
                lane.tally.start_again()
            await self._dispatcher.run()
        for tally in self._tallies.values():
            # A batch may also have held draws that this sweep no longer wants.
            tally.cached = max(0, tally.cached)

    async def _await_batches(self) -> bool:
        self._awaiting_batches = True
        worth_another_pass = await asyncio.gather(*(clerk.settle() for clerk in self._clerks))
        self._awaiting_batches = False
        return any(worth_another_pass)

    def _open_market(self, stack: AsyncExitStack, reader: Store) -> None:
        terms = self._terms
        store = stack.enter_context(Store(terms.cache))
        purse = BudgetTracker(store, terms.account, terms.budget)
        claims = claims_on(terms.cache)
        if claims.take(span_of_run(purse.run)):
            stack.callback(claims.release, span_of_run(purse.run))
        if terms.remote:
            stack.push_async_callback(terms.remote.close)
        offer = terms.remote.offer if terms.remote else lambda _: None
        writer = Writer(store, purse.record)
        market = self._market = RunResources(writer, purse, claims, terms.author, self._dispatcher.fail, offer)
        stack.push_async_callback(self._close_market, market)
        for label, lane in self._lanes.items():
            clerk = BatchClerk(lane.model, lane.tally, reader, market)
            self._clerks.append(clerk)
            stack.push_async_callback(clerk.close)
            lane.buyer = BatchBuyer(clerk, market) if lane.model.batch else self._live_buyer(label, lane, market)
            stack.push_async_callback(lane.buyer.close)

    def _live_buyer(self, label: str, lane: ModelQueue, market: RunResources) -> Buyer:
        pace = self._terms.paces.get(label) or Pace(lane.model)
        return LiveBuyer(label, lane.model, self._rates[label], pace, lane.tally, market)

    async def _close_market(self, market: RunResources) -> None:
        market.purse.at_risk.clear()
        # If the disk is full, that is already being reported.
        with suppress(CacheError):
            await self._record()
        await market.writer.close()

    async def _borrow(self, keys: Sequence[bytes]) -> None:
        if self._market and self._terms.remote and (entries := await self._terms.remote.fetch(keys)):
            await self._market.writer.write((entry, entry.digest()) for entry in entries)

    async def _watch(self, running: asyncio.Task[None]) -> None:
        brake, recorded_at, ended = self._terms.brake, 0.0, False
        while not ended:
            if brake.presses:
                self._dispatcher.halt(INTERRUPTED)
            if brake.presses > 1 or (brake.presses and self._awaiting_batches):
                running.cancel()
            await asyncio.wait([running], timeout=_WATCH_SECONDS)
            # Noted before the look at the tallies, so that the last look is at the final ones.
            ended = running.done()
            for lane in self._lanes.values():
                lane.tally.stopped = lane.buyer.stopped if lane.buyer else None
            try:
                self._terms.watch(self._tallies)
                if time.monotonic() - recorded_at > _RECORD_SECONDS:
                    recorded_at = time.monotonic()
                    await self._record()
            except Exception as error:
                self._dispatcher.fail(error)
        if not running.cancelled():
            running.result()

    async def _record(self) -> None:
        if market := self._market:
            progress = msgspec.json.encode(self._tallies).decode()
            await market.writer.transact(lambda store: market.purse.record(store, progress))
