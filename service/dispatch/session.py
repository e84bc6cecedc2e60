"""Wires the dispatcher to a cache file and to buyers, and keeps watch while it runs."""

import asyncio
import os
import time
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

import msgspec
import uvloop

from ...cache.claims import claims_on, span_of_run
from ...cache.entries import Entry
from ...cache.store import Store
from ...cache.writer import Writer
from ...clients import Model, check_ready
from ...common.errors import CacheError, InputError
from ...common.exchange import Request
from ..prices import Rates, rates_of
from .buyer import Buyer, Market
from .dispatcher import Dispatcher, Lane
from .live import LiveBuyer
from .order import Order
from .pace import Pace
from .purse import Purse
from .shelf import Shelf
from .tally import Tally

INTERRUPTED = "interrupted"
_WATCH_SECONDS = 0.05
_RECORD_SECONDS = 1


class Demand(NamedTuple):
    """What is wanted of one model."""

    model: Model
    requests: Iterator[Request]
    planned_draws: int
    observe: Callable[[Order], None] | None = None


class Remote(Protocol):
    """Another cache, to look in before buying. It never raises: a run carries on without it."""

    async def fetch(self, keys: Sequence[bytes]) -> Sequence[Entry]: ...

    def offer(self, entries: Sequence[Entry]) -> None: ...

    async def close(self) -> None: ...


@dataclass
class Brake:
    """Pressed from any thread: once to let what is in flight land, twice to abandon it."""

    presses: int = 0

    def press(self) -> None:
        self.presses += 1


def _author() -> str:
    return os.environ.get("LEXIPROBE_AUTHOR") or os.environ.get("USER") or "unknown"


@dataclass(frozen=True)
class Terms:
    """How replies are to be had."""

    cache: Path
    account: str
    """The name under which spending and progress are recorded: the sweep's."""
    offline: bool = False
    budget: float | None = None
    reask: bool = False
    shard: tuple[int, int] = (0, 1)
    only: Container[bytes] | None = None
    remote: Remote | None = None
    author: str = field(default_factory=_author)
    paces: Mapping[str, Pace] = field(default_factory=dict)
    """By label, for models whose rate limits are shared with other runs in this process."""
    brake: Brake = field(default_factory=Brake)
    watch: Callable[[Mapping[str, Tally]], None] = lambda _: None
    """Called many times a second."""


def dispatch(demands: Mapping[str, Demand], terms: Terms) -> dict[str, Lane]:
    """Raises KeyboardInterrupt, once all that was in flight has landed, if the brake was pressed."""
    rates = {} if terms.offline else {label: _check(label, one.model, terms) for label, one in demands.items()}
    # A loop on its own thread works inside Jupyter too, and no signal can break into it halfway through a step.
    with ThreadPoolExecutor(1, "dispatcher") as thread:
        running = thread.submit(uvloop.run, _Session(demands, rates, terms).run())
        while not running.done():
            try:
                wait([running], _RECORD_SECONDS)
            except KeyboardInterrupt:
                terms.brake.press()
    lanes = running.result()
    if terms.brake.presses:
        raise KeyboardInterrupt
    return lanes


def _check(label: str, model: Model, terms: Terms) -> Rates | None:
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


class _Session:
    def __init__(self, demands: Mapping[str, Demand], rates: Mapping[str, Rates | None], terms: Terms) -> None:
        self._terms = terms
        self._rates = rates
        self._lanes = {
            label: Lane(one.model, one.requests, Tally(planned=one.planned_draws), observe=one.observe)
            for label, one in demands.items()
        }
        self._tallies = {label: lane.tally for label, lane in self._lanes.items()}
        self._market: Market | None = None

    async def run(self) -> dict[str, Lane]:
        terms = self._terms
        async with AsyncExitStack() as stack:
            store = stack.enter_context(Store(terms.cache, create=not terms.offline))
            self._dispatcher = Dispatcher(
                self._lanes,
                Shelf(store, reask=terms.reask, only=terms.only),
                None if terms.offline else claims_on(terms.cache),
                terms.shard,
                self._borrow if terms.remote and not terms.offline else None,
            )
            if not terms.offline:
                self._open_market(stack)
            await self._watch(asyncio.create_task(self._dispatcher.run()))
        return self._lanes

    def _open_market(self, stack: AsyncExitStack) -> None:
        terms = self._terms
        store = stack.enter_context(Store(terms.cache))
        purse = Purse(store, terms.account, terms.budget)
        claims = claims_on(terms.cache)
        if claims.take(span_of_run(purse.run)):
            stack.callback(claims.release, span_of_run(purse.run))
        if terms.remote:
            stack.push_async_callback(terms.remote.close)
        offer = terms.remote.offer if terms.remote else lambda _: None
        market = self._market = Market(Writer(store, purse.record), purse, terms.author, self._dispatcher.fail, offer)
        stack.push_async_callback(self._close_market, market)
        for label, lane in self._lanes.items():
            lane.buyer = self._buyer(label, lane, market)
            stack.push_async_callback(lane.buyer.close)

    def _buyer(self, label: str, lane: Lane, market: Market) -> Buyer:
        pace = self._terms.paces.get(label) or Pace(lane.model)
        return LiveBuyer(label, lane.model, self._rates[label], pace, lane.tally, market)

    async def _close_market(self, market: Market) -> None:
        market.purse.at_risk.clear()
        # If the disk is full, that is already being reported.
        with suppress(CacheError):
            await self._record()
        await market.writer.close()

    async def _borrow(self, keys: Sequence[bytes]) -> None:
        if self._market and self._terms.remote and (entries := await self._terms.remote.fetch(keys)):
            await self._market.writer.write((entry, entry.digest()) for entry in entries)

    async def _watch(self, running: asyncio.Task[None]) -> None:
        brake, recorded_at = self._terms.brake, 0.0
        while not running.done():
            if brake.presses:
                self._dispatcher.halt(INTERRUPTED)
            if brake.presses > 1:
                running.cancel()
            await asyncio.wait([running], timeout=_WATCH_SECONDS)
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
