"""Submits one model's batches, waits for them, and stores their replies. A crash at any point repeats nothing."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from functools import cached_property

from ...cache import batches
from ...cache.batches import BatchRecord
from ...cache.claims import span_of_batch
from ...cache.entries import Entry, encode_reply, form_of
from ...cache.store import Store
from ...clients import Batches, CallError, Fault, Model, Undecided, connect_batches
from ...common.exchange import Call, Delivery
from .buyer import RunResources, with_usage
from .limits.prices import Rates, rates_of
from .pending import now
from .tally import Tally

_FIRST_POLL_SECONDS, _LONGEST_POLL_SECONDS = 0.25, 60
_OUTCOMES_IN_COMMIT = 512
_FRUITLESS_ROUNDS = 3
# No provider keeps results for longer.
_KEPT_SECONDS = 31 * 24 * 3600


class BatchClerk:
    """Every model has one: batches that were submitted are collected even if `batch` has since been turned off."""

    def __init__(self, model: Model, tally: Tally, store: Store, market: RunResources) -> None:
        self.stopped: str | None = None
        self.short_of_money = False
        self._model = model
        self._tally = tally
        self._store = store
        self._market = market
        self._gave_up_waiting = False
        self._fruitless_rounds = 0
        self._refused: CallError | None = None

    @cached_property
    def api(self) -> Batches:
        return connect_batches(self._model)

    @cached_property
    def rates(self) -> Rates | None:
        return rates_of(self._model.model_copy(update={"batch": True}))

    def stop(self, reason: str) -> None:
        self.stopped = self.stopped or reason

    async def close(self) -> None:
        if "api" in vars(self):
            await self.api.close()

    async def submit(self, token: str, calls: Mapping[str, Call]) -> None:
        transact = self._market.writer.transact
        if self.stopped:
            return await transact(lambda store: batches.forget(store, token))
        await transact(lambda store: batches.mark_sending(store, token))
        try:
            remote_id = await self.api.submit(token, calls)
        except CallError as error:
            self._note(error)
            # Unless the provider said no, it may have the batch: `settle` finds out.
            if error.status and 400 <= error.status < 500:
                await transact(lambda store: batches.forget(store, token))
                self._refused = error
            return None
        return await transact(lambda store: batches.mark_submitted(store, token, remote_id))

    async def settle(self) -> bool:
        """Waits until none of the model's batches is open. True if another pass could get further."""
        bought, refused, self._refused = self._tally.bought, self._refused, None
        short_of_money, self.short_of_money = self.short_of_money, False
        if self._gave_up_waiting or not (self._open() or refused):
            if short_of_money:
                self.stop(self._market.purse.exhausted())
            return False
        await self._wait_for_all()
        self._fruitless_rounds = 0 if self._tally.bought > bought else self._fruitless_rounds + 1
        if self._fruitless_rounds >= _FRUITLESS_ROUNDS:
            self.stop(f"{_FRUITLESS_ROUNDS} rounds of batches brought no reply. {self._tally.troubles()}")
        elif refused and not self.stopped:
            await asyncio.sleep(min(refused.wait or 2**self._fruitless_rounds, _LONGEST_POLL_SECONDS))
        return self._tally.bought > bought or not self.stopped

    def _open(self) -> list[BatchRecord]:
        model = self._model
        return [
            batch
            for batch in batches.open_batches(self._store)
            if ((form := form_of(batch.form)).provider, form.endpoint, form.model)
            == (model.provider, model.endpoint, model.model)
        ]

    async def _wait_for_all(self) -> None:
        pause, heard_at = _FIRST_POLL_SECONDS, time.monotonic()
        while waiting := self._open():
            self._tally.waiting = (
                f"waiting for {sum(batch.size for batch in waiting):,} draws in batches; it is safe to stop, "
                "and to run again later"
            )
            errors = [error for batch in waiting if (error := await self._attend(batch.token))]
            heard_at = heard_at if len(errors) == len(waiting) else time.monotonic()
            hopeless = all(error.fault in (Fault.FATAL, Fault.NO_CREDIT) for error in errors)
            if len(errors) == len(waiting) and (hopeless or time.monotonic() - heard_at > self._model.patience):
                self._gave_up_waiting = True
                self.stopped = f"its open batches cannot be reached; a later run will try again. {errors[0]}"
                break
            if self._open():
                await asyncio.sleep(pause)
                pause = min(pause * 1.5, _LONGEST_POLL_SECONDS)
        self._tally.waiting = None

    async def _attend(self, token: str) -> CallError | None:
        """Leaves alone a batch that another run is filling or collecting."""
        claims, span = self._market.claims, span_of_batch(token)
        if not claims.take(span):
            return None
        try:
            for batch in self._open():
                if batch.token == token and await self._is_over(batch):
                    await self._market.writer.transact(lambda store: batches.forget(store, token))
        except CallError as error:
            self._tally.note_failure(error)
            return error
        finally:
            claims.release(span)
        return None

    async def _is_over(self, batch: BatchRecord) -> bool:
        if batch.sent is None:
            return True
        try:
            remote_id = batch.remote_id or await self._find(batch, batch.sent)
            return remote_id is None or await self._collect(batch, remote_id)
        except Undecided:
            return False
        except CallError as error:
            if error.status == 404 and time.time() - batch.sent > _KEPT_SECONDS:
                return True
            raise

    async def _find(self, batch: BatchRecord, sent: float) -> str | None:
        known = [other.remote_id for other in self._open() if other.remote_id]
        if remote_id := await self.api.find(batch.token, calls=batch.size, since=sent, known=known):
            await self._market.writer.transact(lambda store: batches.mark_submitted(store, batch.token, remote_id))
        return remote_id

    async def _collect(self, batch: BatchRecord, remote_id: str) -> bool:
        call = Call(form_of(batch.form), ())
        ended = await self.api.results(remote_id, lambda place: call if place.isdecimal() else None)
        if ended is None:
            return False
        if ended.failure:
            self._note(ended.failure)
        arrived: dict[int, Sequence[Delivery]] = {}
        async for place, outcome in ended.outcomes:
            if isinstance(outcome, CallError):
                self._note(outcome)
            else:
                arrived[int(place)] = outcome
            if len(arrived) >= _OUTCOMES_IN_COMMIT:
                await self._keep(batch, arrived)
                arrived = {}
        await self._keep(batch, arrived)
        return True

    async def _keep(self, batch: BatchRecord, arrived: Mapping[int, Sequence[Delivery]]) -> None:
        market, rates = self._market, self.rates

        def keep(store: Store) -> tuple[list[Entry], float]:
            entries, cost = [], 0.0
            for place, key, stream, draw, reask, messages in batches.take_draws(store, batch.token, arrived):
                [(reply, raw), *_], usage = with_usage(arrived[place])
                answer = encode_reply(reply)
                entries.append(Entry(key, batch.form, messages, stream, draw, reask, now(), market.author, answer, raw))
                cost += (rates and rates.of(usage)) or batch.reserved / batch.size
            store.add(entries)
            market.purse.spent_on_batches += cost
            return entries, cost

        entries, cost = await market.writer.transact(keep)
        market.on_commit(entries)
        self._tally.note_collected(len(entries), cost if rates else None)

    def _note(self, error: CallError) -> None:
        self._tally.note_failure(error)
        if error.fault in (Fault.FATAL, Fault.NO_CREDIT):
            self.stop(str(error))
