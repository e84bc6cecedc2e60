"""A model behind HTTP, on one server or several replicas."""

from collections.abc import Sequence
from dataclasses import dataclass
from time import monotonic

import msgspec

from ...common.exchange import Call, Delivery, QuestionSettings
from ..base import CallError, Fault
from ..keys import Scrubber
from ..settings import Model
from ..wire import Wire
from .failures import Failures
from .host import Host

_LONGEST_REST = 30


@dataclass(eq=False)
class _Replica:
    host: Host
    busy: int = 0
    rest: float = 0
    """Seconds between tries while it is set aside."""
    back_at: float = 0

    def set_aside(self) -> None:
        if not self.rest:
            self.rest = 0.5
            self.back_at = monotonic() + self.rest


class HttpClient:
    def __init__(self, model: Model, wire_type: type[Wire], key: str, *, own_server: str | None = None) -> None:
        self._model = model
        self._wire_type = wire_type
        self._wires: dict[QuestionSettings, Wire] = {}
        scrubber, headers = Scrubber(key), wire_type.headers(key, model)
        self._failures = Failures(model, scrubber)
        urls = [own_server] if own_server else model.urls
        self._replicas = [_Replica(Host(url, headers, scrubber, direct=bool(own_server))) for url in urls]

    async def start(self) -> None:
        """Connections are opened as they are needed."""

    async def ask(self, call: Call) -> Sequence[Delivery]:
        wire = self._wires.get(call.form) or self._wires.setdefault(call.form, self._wire_type(call.form, self._model))
        body = msgspec.json.encode(wire.body(call))
        untried = self._replicas
        while True:
            replica = _least_busy(untried) if len(untried) > 1 else untried[0]
            replica.busy += 1
            try:
                request = replica.host.json_request(wire.path, body)
                response, reply = await replica.host.send(request, self._model.timeout)
                deliveries = self._failures.settle(wire, call.draws, response.status_code, response.headers, reply)
            except CallError as error:
                if error.fault in (Fault.UNREACHABLE, Fault.TRANSIENT):
                    replica.set_aside()
                # Nothing was sent to an unreachable replica, so trying the next is still one attempt.
                untried = [other for other in untried if other is not replica]
                if error.fault is not Fault.UNREACHABLE or not untried:
                    raise
            else:
                replica.rest = replica.back_at = 0
                return deliveries
            finally:
                replica.busy -= 1

    async def close(self) -> None:
        for replica in self._replicas:
            await replica.host.close()


def _least_busy(replicas: Sequence[_Replica]) -> _Replica:
    """One that was set aside gets a single call now and then, to see whether it is back."""
    now = monotonic()
    chosen = min(replicas, key=lambda replica: (replica.back_at > now, replica.busy, not replica.rest))
    if chosen.rest:
        chosen.rest = min(2 * chosen.rest, _LONGEST_REST)
        chosen.back_at = now + chosen.rest
    return chosen
