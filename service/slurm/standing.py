"""Brings the tasks' journals into the main cache, and works out what the sweep still lacks."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from ...cache import ledger
from ...cache.sharing.files import update
from ...cache.sharing.journal import JournalRecord
from ...cache.sharing.merge import absorb
from ...cache.store import Store
from ..dispatch.dispatcher import ModelQueue, shard_of
from ..dispatch.pending import PendingRequest
from ..dispatch.tally import Tally
from ..runs.selection import rehearse
from .submission import Submission
from .task import entries_in


class Standing(NamedTuple):
    lanes: Mapping[str, ModelQueue]
    lacking: Counter[int]
    """For each shard, the draws that it could ask for now."""
    spent: float
    """On all runs of the sweep, with what may have been lost in flight."""
    tasks_ended: int

    @property
    def answered(self) -> int:
        return sum(lane.tally.cached + lane.tally.bought for lane in self.lanes.values())


def take_stock(submission: Submission) -> Standing:
    """Call only while none of the sweep's tasks runs."""
    cache, journals = Path(submission.cache), submission.journals()
    if not journals:
        with Store(cache, create=False) as store:
            return _survey(submission, store, [])

    def collect(store: Store) -> Standing:
        notes: list[JournalRecord] = []
        absorb(store, entries_in(journals, notes), lambda _: _charge(store, submission.name, notes))
        standing = _survey(submission, store, notes)
        _record_progress(store, submission.name, standing, notes)
        return standing

    standing = update(cache, collect)
    for journal in journals:
        journal.unlink(missing_ok=True)
    return standing


def _survey(submission: Submission, store: Store, notes: Sequence[JournalRecord]) -> Standing:
    lacking: Counter[int] = Counter()

    def observe(order: PendingRequest) -> None:
        if order.wanted:
            lacking[shard_of(order.key, submission.shards)] += len(order.wanted)

    lanes = rehearse(submission.sweep(), store.path, observe)
    for note in notes:
        for label, tally in msgspec.json.decode(note.progress, type=dict[str, Tally]).items():
            if label in lanes:
                _add_work(lanes[label].tally, tally)
    return Standing(lanes, lacking, sum(ledger.spending(store, submission.name)), sum(note.ended for note in notes))


def _add_work(whole: Tally, part: Tally) -> None:
    bought = min(part.bought, whole.cached)
    whole.bought += bought
    whole.cached -= bought
    if part.spent is not None:
        whole.spent = (whole.spent or 0) + part.spent
    whole.seconds_per_call = part.seconds_per_call or whole.seconds_per_call
    if whole.missing:
        whole.stopped = whole.stopped or part.stopped
    for cause, trouble in part.failures.items():
        if whole.failures.setdefault(cause, trouble) is not trouble:
            whole.failures[cause].count += trouble.count


def _charge(store: Store, sweep: str, notes: Sequence[JournalRecord]) -> None:
    """A run is known by when it started, so a journal that is collected twice is charged once."""
    for note in notes:
        store.connection.execute("DELETE FROM runs WHERE sweep = ? AND started = ?", (sweep, note.started))
        store.connection.execute(
            "INSERT INTO runs (sweep, started, updated, spent, at_risk) VALUES (?, ?, ?, ?, ?)",
            (sweep, note.started, note.updated, note.spent, note.at_risk),
        )


def _record_progress(store: Store, sweep: str, standing: Standing, notes: Sequence[JournalRecord]) -> None:
    """`lexiprobe status` shows the latest run, so that one speaks for the whole round."""
    progress = msgspec.json.encode({label: lane.tally for label, lane in standing.lanes.items()}).decode()
    with store.transaction():
        store.connection.executemany(
            "UPDATE runs SET progress = ? WHERE sweep = ? AND started = ?",
            [(progress, sweep, note.started) for note in notes[-1:]],
        )
