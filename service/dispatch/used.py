"""Remembers which draws a run has met, in little memory, so that each is counted once."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
from msgspec import Struct, field

from ...common.exchange import Defaults, Reply, Usage, source_of
from .limits.prices import FREE, Rates
from .pending import Answer

ID_BYTES = 8
_MOST_FINGERPRINTS = 100


class IdSet(Struct, eq=False):
    """A set of random 8-byte ids. It takes about 10 bytes for each, where Python's own set would take 80."""

    _buckets: dict[int, bytearray] = {}
    _size: int = 0

    def __post_init__(self) -> None:
        self._buckets = defaultdict(bytearray, self._buckets)

    def __len__(self) -> int:
        return self._size

    def __contains__(self, one: object) -> bool:
        return isinstance(one, bytes) and one in self._bucket(one)

    def add(self, new: bytes) -> bool:
        """Returns whether the id was new."""
        bucket = self._bucket(new)
        if new in bucket:
            return False
        bucket += new
        self._size += 1
        return True

    def discard(self, old: bytes) -> bool:
        """Returns whether the id was there."""
        bucket = self._bucket(old)
        if (start := bucket.find(old)) < 0:
            return False
        del bucket[start : start + ID_BYTES]
        self._size -= 1
        return True

    def as_array(self) -> np.ndarray:
        return np.frombuffer(b"".join(self._buckets.values()), ">u8")

    def _bucket(self, one: bytes) -> bytearray:
        return self._buckets[(one[0] << 6) | (one[1] >> 2)]


class UsedReplies(Struct, eq=False):
    """The replies behind one model's results: which they are, when they were given and what they cost."""

    sources: set[tuple[str | None, str | None, str | None]] = set()
    """The fields of a `Source`, for each that gave any of them."""
    defaults: set[Defaults | None] = set()
    """The sampling settings that the model's own files gave them. None stands for replies that do not say."""
    reasked: set[bytes] = set()
    """The digests of replies that took the place of an unusable one."""
    first: float = float("inf")
    last: float = 0
    _ids: IdSet = field(default_factory=IdSet)
    _input: int = 0
    _cached: int = 0
    _output: int = 0
    _billionths: int = 0
    """The cost in whole billionths of a dollar, so that the sum does not depend on the order of the replies."""
    _usage_is_known: bool = True

    def __len__(self) -> int:
        return len(self._ids)

    def add(self, answer: Answer, rates: Rates | None, on_new_source: Callable[[Reply], None]) -> bool:
        """Returns whether the reply was new."""
        reply, digest, created = answer.reply, answer.digest, answer.created
        if not self._ids.add(digest[:ID_BYTES]):
            return False
        if reply.usage is not None and (reply.finish != "rejected" or reply.usage.input):
            self._add_usage(reply.usage, created, rates)
        if (source := source_of(reply)) not in self.sources:
            on_new_source(reply)
            self.sources.add(source if len(self.sources) < _MOST_FINGERPRINTS else (*source[:2], None))
        if reply.logprobs is None:
            self.defaults.add(reply.defaults)
        if answer.replaces_another:
            self.reasked.add(digest)
        if created < self.first:
            self.first = created
        if created > self.last:
            self.last = created
        return True

    def _add_usage(self, usage: Usage, created: int, rates: Rates | None) -> None:
        if usage.input is None or usage.output is None:
            self._usage_is_known = False
            return
        self._input += usage.input
        self._cached += usage.cached or 0
        self._output += usage.output
        if rates:
            self._billionths += round(1e9 * (rates.today(usage, created / 1000) or 0))

    @property
    def ids(self) -> np.ndarray:
        """The start of each reply's digest, in no set order."""
        return self._ids.as_array()

    def tokens(self) -> tuple[int, int, int] | None:
        """Input, cached and output tokens. None if any request's usage is unknown."""
        return (self._input, self._cached, self._output) if self._usage_is_known else None

    def cost(self, rates: Rates | None) -> float | None:
        """US dollars at today's prices. None if the price, or any request's usage, is unknown."""
        is_known = rates == FREE or (rates and self._usage_is_known)
        return self._billionths / 1e9 if is_known else None
