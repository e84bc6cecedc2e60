"""One connection to a cache file, through which replies are added."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from itertools import chain
from pathlib import Path
from typing import NamedTuple, Self

from ..common.errors import CacheError, InputError, PerInterface
from .claims import WRITING, Claims, claims_on
from .entries import Entry
from .location import sharing_of
from .schema import VERSION, format_version, migrate, require_recent_sqlite
from .series import CompressionSeries
from .source import check_tables, connect_read_only, file_id, log_of
from .waiting import LockedError, WaitWatcher, when_unlocked

FLUSH_THE_DRIVE = "PRAGMA fullfsync = ON"
"""Without it, a commit on macOS does not outlast a power cut."""

_ROWS_IN_STATEMENT = 256
_MOST_OPEN_SERIES = 2048
"""More than a grid has models. With fewer, each of those would start a new series every few replies."""
_PAGES_IN_LOG = 8000
# SQLite waits this long for a lock by itself, in silence. After that, `when_unlocked` says so and goes on waiting.
_SILENT_SECONDS = 3

# Without OR FAIL, SQLite would copy every page that a statement changes, so as to undo that statement alone.
_ADD_SERIES = "INSERT OR FAIL INTO series (id, form, sample) VALUES {} ON CONFLICT DO NOTHING"
_ADD_QUESTIONS = "INSERT OR FAIL INTO questions (key, series, messages) VALUES {} ON CONFLICT DO NOTHING"
_ADD_REPLIES = """
    INSERT OR FAIL INTO replies (question, stream, draw, digest, reask, created, author, answer, series, raw)
    SELECT questions.id, column2, column3, column4, column5, column6, column7, column8, column9, column10
    FROM (VALUES {}) LEFT JOIN questions ON key = column1 WHERE true ON CONFLICT DO NOTHING"""

_NAME_ANOTHER_FILE = PerInterface(
    command_line="Name another file with --cache.",
    python="Name another file in `cache`.",
    web="Tell whoever runs this service.",
)


class PackedRows(NamedTuple):
    """Entries, compressed into the rows of each table. Blobs are bytearrays, which sqlite3 binds faster than bytes."""

    series: list[tuple[object, ...]]
    questions: list[tuple[object, ...]]
    replies: list[tuple[object, ...]]


class Store:
    """An open cache file."""

    def __init__(self, path: Path, *, create: bool = True, on_wait: WaitWatcher | None = None) -> None:
        """Without `create`, a file that is absent reads as empty, and one that is up to date is left as it is."""
        require_recent_sqlite()
        self.path = path
        self._on_wait = on_wait
        self._series: dict[str, CompressionSeries] = {}
        self._claims: Claims | None = None
        self._files: dict[Path, tuple[int, int] | None] = {}
        self.was_moved = False
        """Whether a commit has found that the file, or its log, is no longer under the name that it was opened by."""
        try:
            self.connection = _connect(path, create)
            when_unlocked(lambda: self._prepare(create), path, on_wait)
        except (OSError, sqlite3.Error) as error:
            is_the_disk = getattr(error, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR"))
            cure = "Is its disk full? Free some space, then try again." if is_the_disk else _NAME_ANOTHER_FILE
            raise InputError(f"cannot be opened as a cache: {error}.", cure, place=str(path)) from error

    def _prepare(self, create: bool) -> None:
        execute = self.connection.execute
        execute(FLUSH_THE_DRIVE)
        check_tables(self.connection, self.path)
        version = format_version(self.connection, self.path)
        if create:
            self._claims = claims_on(self.path)
            execute("PRAGMA journal_mode = WAL")
        execute("PRAGMA synchronous = FULL")
        # Keys are random, so each reply changes another page of their index. A longer log copies each page less often.
        execute(f"PRAGMA wal_autocheckpoint = {_PAGES_IN_LOG}")
        if version < VERSION:
            with self._transaction():
                migrate(self.connection, self.path)
        if create:
            format_version(self.connection, self.path)  # SQLite opens the log at the first reading.
            self._files = {file: file_id(file) for file in (self.path.resolve(), log_of(self.path))}

    def moved_files(self) -> dict[Path, tuple[int, int] | None]:
        """Of the cache and its log, those that are not where they were, each with its `file_id`."""
        return {file: opened for file, opened in self._files.items() if file_id(file) != opened}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.connection.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All that is written inside reaches the disk together, or none of it does."""
        try:
            with self._transaction():
                yield
        except sqlite3.Error as error:
            raise CacheError(
                f"cannot be written: {error}.",
                "What it held is safe. Free some disk space or mend the fault, then try again.",
                place=str(self.path),
            ) from error

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._writing_alone(self._claims) if self._claims else nullcontext():
            with self.connection:
                when_unlocked(lambda: self.connection.execute("BEGIN IMMEDIATE"), self.path, self._on_wait)
                yield
            # A commit goes to the log, which SQLite finds by its name, and abandons once the two files are parted.
            if self.moved_files():
                self.was_moved = True
                self.connection.execute("PRAGMA wal_checkpoint(FULL)")

    @contextmanager
    def _writing_alone(self, claims: Claims) -> Iterator[None]:
        """Keeps our other connections from writing until this one has committed, and has made any checkpoint.

        SQLite's own lock ends before the checkpoint that follows a commit. Up to version 3.51.2, a write by another
        connection at that instant can corrupt the file (https://sqlite.org/wal.html, "The WAL-Reset Bug").
        """

        def take_claim() -> None:
            if not claims.take(WRITING):
                raise LockedError(claims.holder(WRITING))

        when_unlocked(take_claim, self.path, self._on_wait)
        try:
            yield
        finally:
            claims.release(WRITING)

    def add(self, entries: Iterable[Entry]) -> int:
        """Adds the entries, and returns how many were new. Call it inside a transaction."""
        return self.insert(self.pack((entry, entry.digest()) for entry in entries))

    def pack(self, digested: Iterable[tuple[Entry, bytes]]) -> PackedRows:
        """The first half of `add`: it compresses the entries, and needs no transaction."""
        if len(self._series) > _MOST_OPEN_SERIES:
            self._series.clear()
        used: dict[int, CompressionSeries] = {}
        questions: dict[bytes, tuple[object, ...]] = {}
        replies: list[tuple[object, ...]] = []
        for entry, digest in digested:
            series = self._series.get(entry.form)
            if series is None or not series.room:
                series = self._series[entry.form] = CompressionSeries(entry)
            series.room -= 1
            used[series.id] = series
            if entry.key not in questions:
                questions[entry.key] = (bytearray(entry.key), series.id, series.compress(entry.messages.encode()))
            key, raw = questions[entry.key][0], series.compress(entry.raw) if entry.raw else series.nothing
            facts = (entry.stream, entry.draw, bytearray(digest), entry.reask, entry.created, entry.author)
            replies.append((key, *facts, bytearray(entry.answer), series.id, raw))
        return PackedRows([(one.id, one.form, one.sample) for one in used.values()], list(questions.values()), replies)

    def insert(self, packed: PackedRows) -> int:
        """The second half of `add`."""
        self._insert(_ADD_SERIES, packed.series)
        self._insert(_ADD_QUESTIONS, packed.questions)
        return self._insert(_ADD_REPLIES, packed.replies)

    def _insert(self, insert: str, rows: Sequence[tuple[object, ...]]) -> int:
        # Unlike executemany, one statement for many rows takes the interpreter's lock from the event loop only once.
        # Sizes are powers of two, so that few statements have to be compiled.
        done = added = 0
        while done < len(rows):
            size = min(_ROWS_IN_STATEMENT, 1 << ((len(rows) - done).bit_length() - 1))
            statement = insert.format(",".join([f"({','.join('?' * len(rows[0]))})"] * size))
            added += self.connection.execute(statement, tuple(chain.from_iterable(rows[done : done + size]))).rowcount
            done += size
        return added


def _connect(path: Path, create: bool) -> sqlite3.Connection:
    if log_of(path).exists() and not path.exists():
        raise InputError(
            f"it has been moved or deleted, but {log_of(path).name} is still here, and holds its latest replies.",
            "Put it back. If you mean to start with an empty cache, delete that file too.",
            place=str(path),
        )
    if create:
        path.parent.mkdir(parents=True, exist_ok=True)
    elif path.exists() and (sharing_of(path) or not os.access(path.resolve().parent, os.W_OK)):
        return connect_read_only(path)
    target = path if create or path.exists() else ":memory:"
    return sqlite3.connect(target, timeout=_SILENT_SECONDS, isolation_level=None, check_same_thread=False)
