"""One shard's task. Its cache is on the node's own disk, and all that it buys also goes to a shared journal."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from secrets import token_hex

import msgspec

from ...cache import ledger
from ...cache.entries import Entry
from ...cache.location import local_folder
from ...cache.sharing.journal import Journal, JournalRecord, notes_in
from ...cache.sharing.merge import absorb
from ...cache.sharing.reading import Digested
from ...cache.source import ChangedError, ReadOnlyCache
from ...cache.store import Store
from ...clients import Model, takes_turns
from ..dispatch.limits.pace import Pace
from ..dispatch.options import DispatchOptions
from ..dispatch.session import dispatch
from ..dispatch.tally import Tally
from ..runs.missing import whats_missing
from ..runs.planner import Plan
from ..runs.progress import Progress
from ..runs.runner import RunResult
from .submission import Submission


def work(submission: Submission, shard: int) -> RunResult:
    journal_file = submission.folder / f"{shard}-{token_hex(8)}.journal"
    with local_folder() as scratch:
        cache = scratch / "responses.sqlite"
        spent_before = _bring_up_to_date(cache, submission, shard)
        share = submission.shares[shard]
        plan = Plan(submission.sweep(), scratch / "rows")
        with Store(cache) as store, Journal(journal_file) as journal, Progress() as progress:
            scribe = _Scribe(journal, store, journal_file.name, progress)
            terms = DispatchOptions(
                cache,
                journal_file.name,
                budget=None if share is None else max(0, share - spent_before),
                shard=(shard, submission.shards),
                remote=scribe,
                paces={label: _pace(model, len(submission.shares)) for label, model in plan.models.items()},
                watch=scribe.watch,
            )
            ended = False
            try:
                lanes = dispatch(plan.demands(), terms)
                ended = True
            finally:
                scribe.note((), ended=ended)
    return RunResult({label: lane.tally for label, lane in lanes.items()}, whats_missing(lanes, terms))


def entries_in(journals: Iterable[Path], last_notes: list[JournalRecord]) -> Iterator[Digested]:
    """Adds the last note of each journal to the list on the way."""
    for journal in journals:
        note = None
        for note in notes_in(journal):
            yield from ((entry, entry.digest()) for entry in note.entries)
        if note:
            last_notes.append(note)


def _bring_up_to_date(cache: Path, submission: Submission, shard: int) -> float:
    """With the main cache, and with what this task bought before it was requeued. Gives what that may have cost."""
    while (main := Path(submission.cache)).exists():
        with suppress(ChangedError):
            with ReadOnlyCache(main) as source:
                source.copy_to(cache)
            break
    earlier: list[JournalRecord] = []
    with Store(cache) as store:
        absorb(store, entries_in(submission.journals(shard), earlier))
    return sum(note.spent + note.at_risk for note in earlier)


def _pace(model: Model, tasks: int) -> Pace:
    """A model that the task runs itself has its limits to itself."""
    if takes_turns(model):
        return Pace(model)
    limits = {"requests_per_minute": model.requests_per_minute, "tokens_per_minute": model.tokens_per_minute}
    return Pace(model.model_copy(update={name: limit and limit / tasks for name, limit in limits.items()}))


class _Scribe:
    """Stands where a remote cache would. Unlike one it raises, since what cannot be kept must not be bought."""

    def __init__(self, journal: Journal, store: Store, account: str, progress: Progress) -> None:
        self._journal = journal
        self._store = store
        self._account = account
        self._progress = progress
        self._started = time.time()
        self._tallies: Mapping[str, Tally] = {}

    def watch(self, tallies: Mapping[str, Tally]) -> None:
        self._tallies = tallies
        self._progress(tallies)

    def note(self, entries: Sequence[Entry], *, ended: bool = False) -> None:
        spent, at_risk = ledger.spending(self._store, self._account)
        progress = msgspec.json.encode(self._tallies).decode()
        self._journal.write(JournalRecord(entries, self._started, time.time(), spent, at_risk, progress, ended))

    def offer(self, entries: Sequence[Entry]) -> None:
        self.note(entries)

    async def fetch(self, keys: Sequence[bytes]) -> Sequence[Entry]:
        return ()

    async def close(self) -> None:
        pass
