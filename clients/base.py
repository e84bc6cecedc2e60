"""The interface between the dispatcher and every provider."""

from collections.abc import AsyncIterator, Callable, Collection, Mapping, Sequence
from enum import Enum
from typing import NamedTuple, Protocol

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


class Undecided(LexiprobeError):
    """Whether a batch was submitted cannot be told yet. Submit nothing in its place, and ask again later."""


class Ended(NamedTuple):
    """A batch that is over. Calls that have no outcome were not answered, and may be submitted again."""

    outcomes: AsyncIterator[tuple[str, Sequence[Delivery] | CallError]]
    """By id, in no set order, read as they are downloaded. If this raises CallError, ask for the results again."""
    failure: CallError | None
    """Why the provider refused the batch as a whole."""


class Batches(Protocol):
    """One model's batch API. Each method makes one attempt, and raises CallError."""

    max_calls: int
    max_bytes: int

    def size(self, call: Call) -> int:
        """The bytes that the call adds to a batch."""
        ...

    async def submit(self, token: str, calls: Mapping[str, Call]) -> str:
        """The new batch's id. Store the token first: after a crash or an error, only `find` can tell what happened.

        The token is unique to this submission. The calls' ids are up to 48 letters, digits, `_` and `-`.
        """
        ...

    async def find(self, token: str, *, calls: int, since: float, known: Collection[str] = ()) -> str | None:
        """The id of the batch that has this token, or None if there is none. May raise Undecided.

        `calls` is its size, `since` the Unix time when the token was stored, `known` the ids of other batches.
        """
        ...

    async def results(self, batch_id: str, call_of: Callable[[str], Call | None]) -> Ended | None:
        """None while the batch runs. `call_of` gives an id's form and draws, or None to skip it."""
        ...

    async def close(self) -> None: ...
