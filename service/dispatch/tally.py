"""The running count of one model's draws, for progress, `lexiprobe status` and the manifest."""

from array import array
from collections.abc import Iterable

import numpy as np
from msgspec import Struct, field

from ...clients import CallError
from .pending import Answer

REPLY_ID_BYTES = 8
_UNKNOWN = -1


class Trouble(Struct):
    count: int = 0
    example: str = ""


class Tally(Struct):
    """Stored in the cache as JSON, for `lexiprobe status`."""

    planned: int = 0
    cached: int = 0
    bought: int = 0
    missing: int = 0
    spent: float | None = None
    seconds_per_call: float = 0
    failures: dict[str, Trouble] = field(default_factory=dict)
    """Failed attempts by cause, whether or not a later one succeeded."""
    given_up: int = 0
    """Draws whose attempts all failed."""
    left_to_others: int = 0
    """Draws that belong to another shard."""
    waiting: str | None = None
    """Why nothing is moving just now."""
    stopped: str | None = None
    """Why no more is bought in this run."""
    finished: bool = False

    @property
    def done(self) -> int:
        return self.cached + self.bought + self.missing

    @property
    def settled(self) -> int:
        """Draws that have a reply, or are not this run's to get."""
        return self.cached + self.bought + self.left_to_others

    def start_again(self) -> None:
        """The next pass meets in the cache what this run has bought, which is not to be counted twice."""
        self.cached = -self.bought
        self.missing = self.given_up = self.left_to_others = 0
        self.finished = False

    def note_collected(self, draws: int, cost: float | None) -> None:
        self.bought += draws
        self.missing = max(0, self.missing - draws)
        if cost is not None:
            self.spent = (self.spent or 0) + cost

    def troubles(self) -> str:
        commonest = sorted(self.failures.items(), key=lambda item: -item[1].count)[:3]
        return "; ".join(f"{trouble.count:,} × {cause}: {trouble.example}" for cause, trouble in commonest)

    def note_failure(self, error: CallError) -> None:
        cause = f"{error.fault.value} (HTTP {error.status})" if error.status else error.fault.value
        trouble = self.failures.setdefault(cause, Trouble())
        trouble.count += 1
        trouble.example = str(error)


class UsedReplies:
    """The replies behind one model's results, in 32 bytes each."""

    def __init__(self) -> None:
        self._ids = bytearray()
        self._tokens = array("q")
        self.served_models: set[str] = set()
        self.reasked: set[bytes] = set()
        self.first: float = float("inf")
        self.last: float = 0

    def add(self, answers: Iterable[Answer]) -> None:
        for reply, digest, reask, created in answers:
            self._ids += digest[:REPLY_ID_BYTES]
            if (usage := reply.usage) is None:
                self._tokens.extend((0, 0, 0))
            elif usage.input is None or usage.output is None:
                self._tokens.extend((_UNKNOWN, 0, 0))
            else:
                self._tokens.extend((usage.input, usage.cached or 0, usage.output))
            if reply.served_model:
                self.served_models.add(reply.served_model)
            if reask:
                self.reasked.add(digest)
            if created < self.first:
                self.first = created
            if created > self.last:
                self.last = created

    @property
    def ids(self) -> np.ndarray:
        return np.frombuffer(self._ids, ">u8")

    def tokens(self) -> tuple[int, int, int] | None:
        """Input, cached and output tokens, each reply counted once. None if any call's usage is unknown."""
        counts = np.frombuffer(self._tokens, np.int64).reshape(-1, 3)[np.unique(self.ids, return_index=True)[1]]
        if (counts[:, 0] == _UNKNOWN).any():
            return None
        input_tokens, cached, output = counts.sum(axis=0).tolist()
        return input_tokens, cached, output
