"""The running count of one model's draws, which the progress display and `lexiprobe status` show."""

from collections.abc import Mapping
from enum import Enum

import msgspec
from msgspec import Struct, field

from ...clients import CallError
from ...common.errors import Interface, Problem
from .stopping import StopKind, StopReason

_TROUBLES_SHOWN = 3


class Trouble(Struct):
    """The failed attempts that had one cause."""

    count: int = 0
    example: str = ""


class WaitKind(Enum):
    """What a model's requests can be waiting for. The values are stored in the cache."""

    START = "start"
    PAUSE = "pause"
    """The provider has asked for a pause, or says that a rate limit is used up."""
    OUTAGE = "outage"
    BATCHES = "batches"
    OTHER_RUN = "other run"
    CACHE = "cache"


class Wait(Struct, frozen=True):
    """Why a model's requests are not moving just now."""

    kind: WaitKind
    problem: Problem
    until: float | None = None
    """The Unix time at which the wait will end, if that is known."""


class Tally(Struct):
    """How one model's share of a run stands. A draw that several experiments want is counted once.

    It is stored in the cache as JSON, which released versions also read. So fields may be added, but never changed.
    """

    planned: int = 0
    """An upper bound, which falls as draws turn out to be shared."""
    cached: int = 0
    bought: int = 0
    missing: int = 0
    spent: float | None = None
    """US dollars, or None if the model's price is unknown."""
    assumed: float = 0
    """The part of `spent` that is only an upper bound, because the reply or its token counts were lost."""
    seconds_per_call: float = 0
    failures: dict[str, Trouble] = field(default_factory=dict)
    """Failed attempts by cause, whether or not a later attempt succeeded."""
    given_up: int = 0
    """Draws whose attempts all failed."""
    left_to_others: int = 0
    """Missing draws that belong to another shard."""
    wait: Wait | None = None
    stop_reason: StopReason | None = None
    waiting: str | None = None
    stopped: str | None = None
    """`wait` and `stop_reason` as text, for released versions."""
    finished: bool = False

    @property
    def answered(self) -> int:
        return self.cached + self.bought

    @property
    def done(self) -> int:
        """The draws that the run has dealt with so far, whether or not they got a reply."""
        return self.answered + self.missing

    @property
    def total(self) -> int:
        return max(self.planned, self.done)

    @property
    def settled(self) -> int:
        """Draws that have a reply, or are not this run's to get."""
        return self.answered + self.left_to_others

    @property
    def failed_attempts(self) -> int:
        return sum(trouble.count for trouble in self.failures.values())

    @property
    def is_stopped_for_good(self) -> bool:
        """Of all the reasons to stop, only the budget can pass during a run: a batch may cost less than was held."""
        return self.stop_reason is not None and self.stop_reason.kind is not StopKind.BUDGET

    def stop(self, reason: StopReason) -> None:
        if not self.is_stopped_for_good:
            self.stop_reason, self.stopped = reason, reason.problem.describe(Interface.COMMAND_LINE)

    def resume(self) -> None:
        self.stop_reason = self.stopped = None

    def start_waiting(self, kind: WaitKind, problem: Problem, until: float | None = None) -> None:
        self.wait, self.waiting = Wait(kind, problem, until), problem.describe(Interface.COMMAND_LINE)

    def stop_waiting(self, kind: WaitKind) -> None:
        if self.wait and self.wait.kind is kind:
            self.wait = self.waiting = None

    def charge(self, dollars: float, assumed: float = 0) -> None:
        self.spent = (self.spent or 0) + dollars
        self.assumed += assumed

    def note_failure(self, error: CallError) -> None:
        cause = f"{error.fault.value} (HTTP {error.status})" if error.status else error.fault.value
        trouble = self.failures.setdefault(cause, Trouble())
        trouble.count += 1
        trouble.example = str(error)

    def commonest_failures(self) -> str:
        commonest = sorted(self.failures.items(), key=lambda item: -item[1].count)[:_TROUBLES_SHOWN]
        return "; ".join(f"{trouble.count:,} × {cause}: {trouble.example}" for cause, trouble in commonest)


def encode_tallies(tallies: Mapping[str, Tally]) -> str:
    return msgspec.json.encode(tallies).decode()


def decode_tallies(text: str) -> dict[str, Tally]:
    """Also reads the tallies of released versions, which stored only the text of a wait or a stop."""
    tallies = msgspec.json.decode(text, type=dict[str, Tally])
    for tally in tallies.values():
        if tally.stopped and not tally.stop_reason:
            tally.stop(StopReason(StopKind.PROVIDER, Problem(tally.stopped)))
        if tally.waiting and not tally.wait:
            tally.start_waiting(WaitKind.PAUSE, Problem(tally.waiting))
    return tallies
