"""Tells a request's own failure from a model's outage, and decides how long to bear either."""

import random
from dataclasses import dataclass
from time import monotonic

from ....clients import CallError, Fault, Model
from ..tally import Tally
from .gate import Gate

MOST_STRIKES = 12
# A request that timed out may well be charged for, so it is given up sooner.
_STRIKES_FOR_TIMEOUT = 3
_QUESTIONS_IN_OUTAGE = 8
_BAD_QUESTIONS_AT_START = 20
_OUTAGE_STATUSES = (502, 503, 504, 529)
_SECONDS_FOR_FIRST_CONTACT = 3
_FIRST_BACKOFF_SECONDS = 0.1
_LONGEST_BACKOFF_SECONDS = 2
_LONGEST_PAUSE_SECONDS = 15


@dataclass(slots=True)
class Attempts:
    """One call's history."""

    key: bytes
    made: int = 0
    strikes: int = 0
    successes_seen: int = 0
    """How many calls to the model had succeeded when this one last failed."""

    def backoff(self) -> float:
        return random.uniform(0.5, 1) * min(_LONGEST_BACKOFF_SECONDS, _FIRST_BACKOFF_SECONDS * 2 ** min(self.made, 9))


class Health:
    def __init__(self, model: Model, gate: Gate, tally: Tally) -> None:
        self._model = model
        self._gate = gate
        self._tally = tally
        self._successes = 0
        self._ever_reached = False
        self._refused: set[bytes] = set()
        self._failing_since = 0.0
        self._failing: set[bytes] = set()
        """The questions that have failed since the last success."""

    def succeeded(self, sent_at: float) -> None:
        self._successes += 1
        self._ever_reached = True
        if self._failing:
            self._failing.clear()
            self._tally.waiting = None
        self._gate.widen()
        if self._was_slow(sent_at):
            self._gate.narrow(sent_at)

    def failed(self, error: CallError, attempts: Attempts, sent_at: float) -> bool:
        """Whether the call should be tried again."""
        fault = error.fault
        self._tally.note_failure(error)
        self._ever_reached |= fault is not Fault.UNREACHABLE
        if fault in (Fault.FATAL, Fault.NO_CREDIT):
            self._gate.close(str(error))
        elif fault is Fault.BAD_REQUEST and not self._successes and not self._tally.cached:
            self._refused.add(attempts.key)
            if len(self._refused) >= _BAD_QUESTIONS_AT_START:
                self._gate.close(f"its first {_BAD_QUESTIONS_AT_START} prompts were all refused. The last: {error}")
        if fault in (Fault.FATAL, Fault.NO_CREDIT, Fault.BAD_REQUEST):
            return False

        if not self._failing:
            self._failing_since = monotonic() if self._ever_reached else sent_at
        if len(self._failing) < _QUESTIONS_IN_OUTAGE:
            self._failing.add(attempts.key)
        slow = self._was_slow(sent_at)
        if slow or fault is Fault.THROTTLED:
            self._gate.narrow(sent_at)
        if error.wait:
            self._obey(error, error.wait)
        if self._is_outage(error, attempts):
            self._sit_out(error)
        else:
            attempts.strikes += _STRIKES_FOR_TIMEOUT if slow else 1
        attempts.made += 1
        attempts.successes_seen = self._successes
        return attempts.strikes < MOST_STRIKES

    def _was_slow(self, sent_at: float) -> bool:
        return monotonic() - sent_at > self._model.timeout / 2

    def _is_outage(self, error: CallError, attempts: Attempts) -> bool:
        if error.fault is not Fault.TRANSIENT or len(self._failing) >= _QUESTIONS_IN_OUTAGE:
            return True
        others_got_through = attempts.made and self._successes > attempts.successes_seen
        return error.status in _OUTAGE_STATUSES and not others_got_through and not attempts.strikes

    def _obey(self, error: CallError, seconds: float) -> None:
        if seconds > self._model.patience:
            self._gate.close(
                f"the provider asks for a wait of {seconds:g} s, which is more than `patience` "
                f"({self._model.patience:g} s). Run again later, or raise it. {error}"
            )
        self._gate.pace.pause_until(monotonic() + seconds)

    def _sit_out(self, error: CallError) -> None:
        now = monotonic()
        lasted = now - self._failing_since
        if not self._ever_reached and lasted > _SECONDS_FOR_FIRST_CONTACT:
            self._gate.close(str(error))
        elif lasted > self._model.patience:
            self._gate.close(
                f"nothing succeeded for {lasted:.0f} s, which ends its `patience`. "
                f"Run again when it is back. The last failure: {error}"
            )
        elif lasted > 1:
            self._gate.alone = True
            self._gate.pace.pause_until(now + min(lasted / 4, _LONGEST_PAUSE_SECONDS, self._model.patience - lasted))
            self._tally.waiting = f"{error.fault.value} for {lasted:.0f} s; giving up after {self._model.patience:g} s"
