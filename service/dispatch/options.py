"""What a run wants of the dispatcher, and on what terms."""

import os
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

from ...cache.entries import Entry
from ...clients import Model
from ...common.exchange import Request
from .limits.pace import Pace
from .pending import PendingRequest
from .tally import Tally


class Demand(NamedTuple):
    """What is wanted of one model."""

    model: Model
    requests: Iterator[Request]
    planned_draws: int
    observe: Callable[[PendingRequest], None] | None = None


class RemoteCache(Protocol):
    """Another cache, to look in before buying. A run carries on without it: only a first `fetch` may raise."""

    async def fetch(self, keys: Sequence[bytes]) -> Sequence[Entry]: ...

    def offer(self, entries: Sequence[Entry]) -> None: ...

    async def close(self) -> None: ...


@dataclass
class StopSignal:
    """Pressed from any thread: once to let what is in flight land, twice to abandon it."""

    presses: int = 0

    def press(self) -> None:
        self.presses += 1


def _author() -> str:
    return os.environ.get("LEXIPROBE_AUTHOR") or os.environ.get("USER") or "unknown"


@dataclass(frozen=True)
class DispatchOptions:
    """How replies are to be had."""

    cache: Path
    account: str
    """The name under which spending and progress are recorded: the sweep's."""
    offline: bool = False
    budget: float | None = None
    reask: bool = False
    shard: tuple[int, int] = (0, 1)
    only: Container[bytes] | None = None
    remote: RemoteCache | None = None
    author: str = field(default_factory=_author)
    paces: Mapping[str, Pace] = field(default_factory=dict)
    """By label, for models whose rate limits are shared with other runs in this process."""
    brake: StopSignal = field(default_factory=StopSignal)
    watch: Callable[[Mapping[str, Tally]], None] = lambda _: None
    """Called many times a second."""
