"""Buys one model's draws by calling it."""

import asyncio
from collections.abc import Callable, Sequence
from time import monotonic

from ...clients import CallError, Client, Fault, Model, connect, draws_per_request, takes_turns
from ...common.exchange import Delivery
from .buyer import RunResources, with_usage
from .limits.gate import Gate
from .limits.health import Attempts, Health
from .limits.meter import Meter
from .limits.pace import Pace
from .limits.prices import Rates
from .limits.stagger import Stagger
from .pending import Answer, PendingRequest
from .tally import Tally


class LiveBuyer:
    def __init__(
        self, label: str, model: Model, rates: Rates | None, pace: Pace, tally: Tally, market: RunResources
    ) -> None:
        self._model = model
        self._tally = tally
        self._market = market
        self._meter = Meter(label, model.concurrency, rates, pace, market.purse, tally)
        self._gate = Gate(model.concurrency, pace, market.purse, self._meter)
        self._health = Health(model, self._gate, tally)
        self._draws_per_call = draws_per_request(model)
        # A slot is held until the reply is committed, which bounds what a crash can lose.
        self._slots = asyncio.Semaphore(model.concurrency)
        # A model on this machine does best with a whole batch at once.
        self._stagger = None if takes_turns(model) else Stagger(model.concurrency)
        self._flights: set[asyncio.Task[None]] = set()
        self._client: Client | None = None
        self._has_turn = False

    @property
    def stopped(self) -> str | None:
        return self._gate.closed_because

    def stop(self, reason: str) -> None:
        self._gate.close(reason)

    async def buy(self, order: PendingRequest, done: Callable[[PendingRequest], None]) -> None:
        order.open += 1
        try:
            if self._client is None and not self.stopped:
                await self._connect_unless_stopped()
            for draws in order.folded(self._draws_per_call):
                if self.stopped or self._client is None:
                    break
                await self._slots.acquire()
                if self._stagger and (delay := self._stagger.delay(self._tally.seconds_per_call)):
                    await asyncio.sleep(delay)
                order.open += 1
                self._flights.add(asyncio.create_task(self._fly(self._client, order, draws, done)))
        finally:
            _let_go(order, done)

    async def rest(self) -> None:
        if self._has_turn and self._market.turns.wanted and not self._flights:
            await self._disconnect()

    async def end_pass(self) -> None:
        await self._disconnect()

    async def close(self) -> None:
        for flight in self._flights:
            flight.cancel()
        await asyncio.gather(*self._flights, return_exceptions=True)
        await self._disconnect()

    async def _connect_unless_stopped(self) -> None:
        connecting = asyncio.create_task(self._connect())
        stopping = asyncio.create_task(self._gate.sleep(None))
        try:
            await asyncio.wait((connecting, stopping), return_when=asyncio.FIRST_COMPLETED)
        finally:
            stopping.cancel()
            connecting.cancel()
            [failure] = await asyncio.gather(connecting, return_exceptions=True)
            self._tally.waiting = None
        if isinstance(failure, CallError):
            self.stop(str(failure))
        elif isinstance(failure, Exception):
            raise failure

    async def _connect(self) -> None:
        if takes_turns(self._model):
            self._tally.waiting = "waiting for its turn"
            await self._market.turns.take()
            self._has_turn = True
        self._tally.waiting = "starting"
        self._client = connect(self._model)
        await self._client.start()

    async def _disconnect(self) -> None:
        client, self._client = self._client, None
        if client:
            await client.close()
        if self._has_turn:
            self._has_turn = False
            self._market.turns.give_back()

    async def _fly(
        self, client: Client, order: PendingRequest, draws: range, done: Callable[[PendingRequest], None]
    ) -> None:
        try:
            # A provider may give fewer choices than it was asked for.
            while draws and (deliveries := await self._obtain(client, order, draws)):
                await self._keep(order, draws, deliveries)
                draws = draws[len(deliveries) :]
            if not self.stopped:
                self._tally.given_up += len(draws)
        except Exception as error:
            self._market.on_error(error)
        finally:
            self._flights.discard(asyncio.current_task())  # pyright: ignore[reportArgumentType]
            self._slots.release()
            _let_go(order, done)

    async def _obtain(self, client: Client, order: PendingRequest, draws: range) -> Sequence[Delivery]:
        """Tries until there is a reply, or no point in trying."""
        call, attempts = order.call(draws), Attempts(order.key)
        while quote := await self._gate.enter(call):
            sent_at = monotonic()
            try:
                deliveries, usage = with_usage(await client.ask(call))
            except CallError as error:
                # An error status is free. A reply that was lost on its way here may not be.
                lost = error.fault is Fault.TRANSIENT and error.status in (None, 200)
                self._meter.unanswered(quote, may_be_charged=lost)
                if not self._health.failed(error, attempts, sent_at):
                    break
            except BaseException:
                self._meter.unanswered(quote, may_be_charged=True)
                raise
            else:
                self._meter.answered(call, quote, usage, monotonic() - sent_at)
                self._health.succeeded(sent_at)
                return deliveries
            finally:
                self._gate.leave()
            await self._gate.sleep(attempts.backoff())
        return ()

    async def _keep(self, order: PendingRequest, draws: range, deliveries: Sequence[Delivery]) -> None:
        market = self._market
        entries = [order.entry(draw, one, market.author) for draw, one in zip(draws, deliveries, strict=False)]
        digested = [(entry, entry.digest()) for entry in entries]
        await market.writer.write(digested)
        for (entry, digest), delivery in zip(digested, deliveries, strict=False):
            order.answers[entry.draw] = Answer(delivery.reply, digest, entry.reask, entry.created)
        order.bought += len(entries)
        market.on_commit(entries)


def _let_go(order: PendingRequest, done: Callable[[PendingRequest], None]) -> None:
    order.open -= 1
    if not order.open:
        done(order)
