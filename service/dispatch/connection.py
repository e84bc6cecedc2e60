"""Connects to a model when there is first something to buy from it, and lets go of it afterwards."""

import asyncio

from ...clients import CallError, Client, Model, connect, takes_turns
from ...common.errors import Problem
from .buyer import Turns
from .limits.gate import Gate
from .stopping import StopKind, StopReason
from .tally import Tally, WaitKind


class ModelConnection:
    """One model's client. A model that needs the whole machine waits for its turn before it is loaded."""

    def __init__(self, model: Model, turns: Turns, gate: Gate, tally: Tally) -> None:
        self.client: Client | None = None
        self._model = model
        self._turns = turns
        self._gate = gate
        self._tally = tally
        self._has_turn = False

    @property
    def is_in_the_way(self) -> bool:
        """Whether another model is waiting for the machine that this one has."""
        return self._has_turn and self._turns.waiting > 0

    async def open(self) -> None:
        """Gives up as soon as the model is stopped. If the client cannot start, that stops the model."""
        connecting = asyncio.create_task(self._connect())
        stopping = asyncio.create_task(self._gate.sleep(None))
        try:
            await asyncio.wait((connecting, stopping), return_when=asyncio.FIRST_COMPLETED)
        finally:
            stopping.cancel()
            connecting.cancel()
            [failure] = await asyncio.gather(connecting, return_exceptions=True)
            self._tally.stop_waiting(WaitKind.START)
        if isinstance(failure, CallError):
            self._gate.close(StopReason(StopKind.PROVIDER, failure.problems[0]))
        elif isinstance(failure, Exception):
            raise failure

    async def close(self) -> None:
        client, self.client = self.client, None
        if client:
            await client.close()
        if self._has_turn:
            self._has_turn = False
            self._turns.give_back()

    async def _connect(self) -> None:
        if takes_turns(self._model):
            self._tally.start_waiting(WaitKind.START, Problem("waiting for its turn on this machine."))
            await self._turns.take()
            self._has_turn = True
        self._tally.start_waiting(WaitKind.START, Problem("starting."))
        self.client = connect(self._model)
        self._gate.rate_limits = self.client.rate_limits
        await self.client.start()
