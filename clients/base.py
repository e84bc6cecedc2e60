"""The interface between the dispatcher and every provider."""

from collections.abc import Sequence
from enum import Enum
from typing import Protocol

from ..common.errors import LexiprobeError
from ..common.exchange import Call, Delivery


class Fault(Enum):
    """What a failed call means. A lasting rejection of one prompt is no failure: it is a reply."""

    THROTTLED = "rate limited"
    """Try again, more slowly."""
    UNREACHABLE = "unreachable"
    """Nothing answers at the address, on any replica. Try again."""
    TRANSIENT = "temporary failure"
    """Try again."""
    BAD_REQUEST = "bad request"
    """This call cannot succeed in this run. Carry on with the others."""
    NO_CREDIT = "out of credit"
    """Stop this model."""
    FATAL = "every request will fail"
    """Stop this model."""


class CallError(LexiprobeError):
    """A failed call. Its message holds no secret, and for a fault that stops the model it gives the cure."""

    def __init__(self, fault: Fault, message: str, *, status: int | None = None, wait: float | None = None) -> None:
        super().__init__(message)
        self.fault = fault
        self.status = status
        self.wait = wait


class Client(Protocol):
    """A connection to one model. It is made only when there is something to buy."""

    async def start(self) -> None:
        """Get ready, by loading the model or starting its server. Raises CallError. Cancelling is safe."""
        ...

    async def ask(self, call: Call) -> Sequence[Delivery]:
        """One attempt. Gives between one and `call.draws` deliveries, in order of draw, or raises CallError."""
        ...

    async def close(self) -> None:
        """Release everything, whether or not `start` finished."""
        ...
