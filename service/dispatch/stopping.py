"""How a run is told to stop, and the reasons for which it stops asking a model."""

from dataclasses import dataclass
from enum import Enum

from ...common.errors import Problem


class StopKind(Enum):
    """Why a model is asked no more. The values are stored in the cache."""

    INTERRUPTED = "interrupted"
    BUDGET = "budget"
    PROVIDER = "provider"
    """The provider refuses the account or the settings, or has been out of reach for too long."""
    USELESS_REPLIES = "useless replies"
    FAULT = "fault"
    """Something failed on this machine, such as the disk."""


@dataclass(frozen=True)
class StopReason:
    """Why a model is asked no more in this run, and what the user can do about it."""

    kind: StopKind
    problem: Problem


INTERRUPTED = StopReason(StopKind.INTERRUPTED, Problem("interrupted"))


class HangUp(KeyboardInterrupt):
    """The terminal was closed. This stops a run as a first Ctrl-C does, and never counts as a second."""


@dataclass
class StopSignal:
    """Lets any thread ask a run to stop."""

    requested: bool = False
    """Send nothing more, but wait for the replies to requests already sent."""
    abandon: bool = False
    """Do not wait for those replies either."""

    def press(self) -> None:
        """As Ctrl-C: the first time it requests a stop, and the second time it abandons the requests in flight."""
        self.abandon = self.requested
        self.requested = True

    def press_for(self, interrupt: KeyboardInterrupt) -> None:
        if not (isinstance(interrupt, HangUp) and self.requested):
            self.press()
