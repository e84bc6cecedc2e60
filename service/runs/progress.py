"""Shows a run's progress: as a live display on a terminal, and as a line now and then anywhere else."""

import sys
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from time import monotonic
from typing import Self

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from ..dispatch.stopping import StopKind
from ..dispatch.tally import Tally
from ..wording import dollars, duration, printable

_REDRAW_SECONDS = 0.25
_FIRST_LINE_SECONDS, _LINE_SECONDS = 5, 30
_RATE_SAMPLES = 120


class Progress:
    """Call it with the tallies as often as you like, inside a `with` block."""

    def __init__(self, *, shown: bool = True, shards: int = 1) -> None:
        self._shards = shards
        self._shown = shown
        self._console = Console(file=sys.stderr)
        shows = shown and (self._console.is_terminal or self._console.is_jupyter)
        self._live = Live(console=self._console, auto_refresh=False, transient=True) if shows else None
        self._history: deque[tuple[float, dict[str, int]]] = deque(maxlen=_RATE_SAMPLES)
        self._next_line = monotonic() + _FIRST_LINE_SECONDS
        self._announced: set[str] = set()

    def __enter__(self) -> Self:
        if self._live:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            with suppress(OSError):
                self._live.stop()

    def __call__(self, tallies: Mapping[str, Tally]) -> None:
        now = monotonic()
        if not self._shown or (self._history and now - self._history[-1][0] < _REDRAW_SECONDS):
            return
        self._history.append((now, {label: tally.bought for label, tally in tallies.items()}))
        # A closed terminal or pipe is no reason to stop an overnight run.
        with suppress(OSError):
            self._announce_stops(tallies)
            if self._live:
                self._live.update(self._table(tallies), refresh=True)
            elif now >= self._next_line:
                self._next_line = now + _LINE_SECONDS
                for label, tally in tallies.items():
                    if tally.settled < tally.total:
                        self._say(f"{label}: {self._state(label, tally)}")

    def _announce_stops(self, tallies: Mapping[str, Tally]) -> None:
        for label, tally in tallies.items():
            kind = tally.stop_reason and tally.stop_reason.kind
            if kind is StopKind.INTERRUPTED:
                news = "Stopping: waiting for the replies to requests already sent. Ctrl-C again abandons them."
            elif kind in (StopKind.PROVIDER, StopKind.USELESS_REPLIES) and len(tallies) > 1:
                news = f"{label} is stopped, and the others carry on: {tally.stopped}"
            else:
                continue
            if news not in self._announced:
                self._announced.add(news)
                self._say(news)

    def _say(self, line: str) -> None:
        if self._live:
            self._console.print(Text(printable(line)))
        else:
            print(printable(line), file=sys.stderr, flush=True)

    def _table(self, tallies: Mapping[str, Tally]) -> Table:
        table = Table.grid(padding=(0, 1))
        for label, tally in tallies.items():
            if tally.total:
                bar = ProgressBar(tally.total, tally.settled, width=20)
                table.add_row(Text(printable(label)), bar, Text(printable(self._state(label, tally))))
        return table

    def _state(self, label: str, tally: Tally) -> str:
        (then, earlier), (now, _) = self._history[0], self._history[-1]
        rate = max(0, tally.bought - earlier.get(label, 0)) / (now - then) if now > then else 0
        parts = [f"{tally.settled:,}/{tally.total:,} draws"]
        if tally.stop_reason:
            parts.append("stopped")
        elif rate and not tally.wait and tally.done < tally.planned:
            parts += [f"{rate:,.1f}/s", f"{duration((tally.planned - tally.done) / self._shards / rate)} left"]
        if tally.spent:
            parts.append(dollars(tally.spent))
        if tally.failed_attempts:
            parts.append(f"{tally.failed_attempts:,} failed attempts")
        if tally.given_up:
            parts.append(f"{tally.given_up:,} given up")
        if tally.waiting:
            parts.append(tally.waiting)
        return ", ".join(parts)
