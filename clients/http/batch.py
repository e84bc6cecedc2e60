"""What the batch APIs share: a call as a line, a line as an outcome, and the search for a lost batch."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import httpx
import msgspec

from ...common.exchange import Call, Delivery, QuestionSettings
from ..base import CallError, Ended, Fault
from ..keys import Scrubber
from ..settings import Model
from ..wire import Json, Wire, decode
from .failures import Failures
from .host import MAX_REPLY_BYTES, NETWORK_ERRORS, Host, read

T = TypeVar("T")

_LINE_OVERHEAD = 160
_SLOW_UPLINK = 50_000
"""Bytes a second."""
_SETTLE_SECONDS = 3
_CLOCK_ERROR = 24 * 3600


class Finished(NamedTuple):
    files: Sequence[str]
    """The paths of its results."""
    failure: CallError | None = None


class Result(NamedTuple):
    call_id: str
    status: int
    """The HTTP status that the call would have had on its own."""
    body: bytes


class BatchApi(ABC):
    max_calls = 50_000
    max_bytes = 100_000_000
    """Within every provider's limits, and small enough to hold in memory."""

    def __init__(self, model: Model, wire_type: type[Wire], key: str) -> None:
        self.model = model
        self.wire_type = wire_type
        self._wires: dict[QuestionSettings, Wire] = {}
        self._scrubber = Scrubber(key)
        self.failures = Failures(model, self._scrubber)
        self._host = Host(model.urls[0], wire_type.headers(key, model), self._scrubber)

    @abstractmethod
    async def submit(self, token: str, calls: Mapping[str, Call]) -> str: ...

    @abstractmethod
    async def search(self, token: str, calls: int, earliest: float, known: Collection[str]) -> str | None: ...

    @abstractmethod
    async def poll(self, batch_id: str) -> Finished | None: ...

    @abstractmethod
    def result(self, line: bytes) -> Result | None:
        """None for a call that the batch never reached. Raises ValueError."""

    def size(self, call: Call) -> int:
        return len(msgspec.json.encode(self.body(call))) + _LINE_OVERHEAD

    async def find(self, token: str, *, calls: int, since: float, known: Collection[str] = ()) -> str | None:
        if found := await self.search(token, calls, since - _CLOCK_ERROR, known):
            return found
        # The provider may still be taking in a submission whose sender has only just died.
        await asyncio.sleep(_SETTLE_SECONDS)
        return await self.search(token, calls, since - _CLOCK_ERROR, known)

    async def results(self, batch_id: str, call_of: Callable[[str], Call | None]) -> Ended | None:
        try:
            finished = await self.poll(batch_id)
        except CallError as error:
            if error.status != 404:
                raise
            cure = "Use a key of the account that submitted it, or set batch = false to buy its replies again."
            raise CallError(Fault.FATAL, f"the provider knows no batch {batch_id}. {cure}", status=404) from None
        return finished and Ended(self._outcomes(finished.files, call_of), finished.failure)

    async def close(self) -> None:
        await self._host.close()

    async def _outcomes(
        self, files: Iterable[str], call_of: Callable[[str], Call | None]
    ) -> AsyncIterator[tuple[str, Sequence[Delivery] | CallError]]:
        for path in files:
            async for line in self.lines(path):
                try:
                    result = self.result(line)
                except ValueError:
                    raise CallError(Fault.TRANSIENT, "a batch's results came torn", status=200) from None
                if result and (call := call_of(result.call_id)):
                    yield result.call_id, self._outcome(call, result)

    def _outcome(self, call: Call, result: Result) -> Sequence[Delivery] | CallError:
        try:
            return self.failures.settle(self._wire(call.form), call.draws, result.status, {}, result.body)
        except CallError as error:
            return error

    def body(self, call: Call) -> Json:
        return self._wire(call.form).body(call)

    def _wire(self, form: QuestionSettings) -> Wire:
        return self._wires.get(form) or self._wires.setdefault(form, self.wire_type(form, self.model))

    async def get(self, path: str, shape: type[T], **query: str | int) -> T:
        request = self._host.request("GET", path, query)
        return await self._answer(request, shape, self.model.timeout)

    async def post(self, path: str, shape: type[T], **content: Any) -> T:
        """`content` is as httpx takes it."""
        request = self._host.request("POST", path, {}, **content)
        return await self._answer(request, shape, self.model.timeout + len(request.read()) / _SLOW_UPLINK)

    async def _answer(self, request: httpx.Request, shape: type[T], seconds: float) -> T:
        response, body = await self._host.send(request, seconds)
        try:
            if response.is_success:
                return decode(body, shape)
        except ValueError:
            pass
        raise self.failures.error(response.status_code, response.headers, body)

    async def lines(self, path: str) -> AsyncGenerator[bytes]:
        """A file's lines as they arrive. One that the provider no longer keeps has none."""
        request = self._host.request("GET", path, {})
        request.extensions["timeout"] = {"read": self.model.timeout}
        try:
            response = await self._host.transport.handle_async_request(request)
            try:
                if response.status_code == 200:
                    async for line in _split(response.aiter_raw()):
                        yield self._scrubber.body(line)
                elif response.status_code not in (404, 410):
                    raise self.failures.error(response.status_code, response.headers, await read(response))
            finally:
                await response.aclose()
        except NETWORK_ERRORS as error:
            raise self._host.failure(error, self.model.timeout) from None


async def _split(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """By newline alone: httpx's own `aiter_lines` also splits at characters that a JSON string may hold."""
    rest = bytearray()
    async for chunk in chunks:
        rest += chunk
        if b"\n" in chunk:
            *lines, rest = rest.split(b"\n")
            for line in filter(bytearray.strip, lines):
                yield bytes(line)
        if len(rest) > MAX_REPLY_BYTES:
            raise CallError(Fault.FATAL, f"a line of a batch's results is over {MAX_REPLY_BYTES >> 20} MiB")
    if rest.strip():
        yield bytes(rest)
