"""Buys one model's draws by calling it."""

import asyncio
from collections.abc import Callable, Sequence
from time import monotonic

from ...clients import CallError, Client, Fault, Model, connect, draws_per_request, takes_turns
from ...common.exchange import Call, Delivery, Usage
from ..prices import Rates
from .buyer import Market, with_usage
from .gate import Gate
from .health import Attempts, Health
from .order import Answer, Order
from .pace import Pace
from .purse import most_cost
from .tally import Tally

_CHARACTERS_PER_TOKEN = 4
_WEIGHT_OF_LATEST = 0.1


class LiveBuyer:
    def __init__(self, label: str, model: Model, rates: Rates | None, pace: Pace, tally: Tally, market: Market) -> None:
        self._label = label
        self._model = model
        self._rates = rates
        self._tally = tally
        self._market = market
        self._gate = Gate(model.concurrency, pace, market.purse)
        self._health = Health(model, self._gate, tally)
        self._draws_per_call = draws_per_request(model)
        # A slot is held until the reply is committed, which bounds what a crash can lose.
        self._slots = asyncio.Semaphore(model.concurrency)
        self._flights: set[asyncio.Task[None]] = set()
        self._client: Client | None = None
        self._has_turn = False
        self._typical_tokens = self._typical_cost = self._highest_cost = 0.0

    @property
    def stopped(self) -> str | None:
        return self._gate.closed_because

    def stop(self, reason: str) -> None:
        self._gate.close(reason)

    async def buy(self, order: Order, done: Callable[[Order], None]) -> None:
        order.open += 1
        try:
            if self._client is None and not self.stopped:
                await self._connect_unless_stopped()
            for draws in order.folded(self._draws_per_call):
                if self.stopped or self._client is None:
                    break
                await self._slots.acquire()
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

    async def _fly(self, client: Client, order: Order, draws: range, done: Callable[[Order], None]) -> None:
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

    async def _obtain(self, client: Client, order: Order, draws: range) -> Sequence[Delivery]:
        """Tries until there is a reply, or no point in trying."""
        call, gate, purse = order.call(draws), self._gate, self._market.purse
        attempts = Attempts(order.key)
        tokens = self._typical_tokens or len(order.messages) / _CHARACTERS_PER_TOKEN
        reserved = 0.0
        if purse.limit is not None and self._rates:
            reserved = max(most_cost(call, self._rates), self._highest_cost)
        while await gate.enter(tokens, reserved):
            sent_at, cost = monotonic(), self._typical_cost
            try:
                deliveries, usage = with_usage(await client.ask(call))
                cost = self._learn_from(call, usage, tokens)
                self._health.succeeded(sent_at)
                self._tally.seconds_per_call = _moved_towards(self._tally.seconds_per_call, monotonic() - sent_at)
                return deliveries
            except CallError as error:
                # An error status is free. A reply that was lost on its way here may not be.
                if error.fault is not Fault.TRANSIENT or error.status not in (None, 200):
                    cost = 0
                if not self._health.failed(error, attempts, sent_at):
                    break
            finally:
                self._charge(reserved, cost)
                gate.leave()
            await gate.sleep(attempts.backoff())
        return ()

    def _learn_from(self, call: Call, usage: Usage, estimated_tokens: float) -> float:
        """Gives the call's cost."""
        if tokens := (usage.input or 0) + (usage.output or 0):
            self._gate.pace.correct(tokens - estimated_tokens)
            self._typical_tokens = _moved_towards(self._typical_tokens, tokens)
        if not self._rates:
            return 0
        cost = self._rates.of(usage) or most_cost(call, self._rates)
        self._typical_cost = _moved_towards(self._typical_cost, cost)
        self._highest_cost = max(self._highest_cost, cost)
        self._market.purse.at_risk[self._label] = self._typical_cost * self._model.concurrency
        return cost

    def _charge(self, reserved: float, cost: float) -> None:
        if self._rates:
            self._market.purse.settle(reserved, cost)
            self._tally.spent = (self._tally.spent or 0) + cost

    async def _keep(self, order: Order, draws: range, deliveries: Sequence[Delivery]) -> None:
        market = self._market
        entries = [order.entry(draw, one, market.author) for draw, one in zip(draws, deliveries, strict=False)]
        digested = [(entry, entry.digest()) for entry in entries]
        await market.writer.write(digested)
        for (entry, digest), delivery in zip(digested, deliveries, strict=False):
            order.answers[entry.draw] = Answer(delivery.reply, digest, entry.reask, entry.created)
        order.bought += len(entries)
        market.on_commit(entries)


def _let_go(order: Order, done: Callable[[Order], None]) -> None:
    order.open -= 1
    if not order.open:
        done(order)


def _moved_towards(typical: float, latest: float) -> float:
    return typical + _WEIGHT_OF_LATEST * (latest - typical) if typical else latest
