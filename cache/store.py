"""One connection to a cache file."""

import os
import sqlite3
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import NamedTuple, Self

from ..common.errors import CacheError, InputError
from .entries import Entry
from .location import network_under, require_local
from .schema import VERSION, format_version, migrate
from .series import Series
from .source import check_tables, connect_read_only

BUSY_SECONDS = 600
ROWS_IN_STATEMENT = 256
_MOST_OPEN_SERIES = 256
_PAGES_IN_LOG = 8000

# The digest, re-ask count, time and encoded Reply of one stored reply.
Stored = tuple[bytes, int, int, bytes]


class PackedRows(NamedTuple):
    """Entries, compressed into the rows of each table."""

    series: list[tuple[object, ...]]
    questions: list[tuple[object, ...]]
    replies: list[tuple[object, ...]]


class Store:
    def __init__(self, path: Path, *, create: bool = True) -> None:
        """Without `create`, a file that is absent reads as empty, and one that is up to date is left as it is."""
        self.path = path
        self._series: dict[str, Series] = {}
        try:
            self.connection = _connect(path, create)
            self._prepare(create)
        except (OSError, sqlite3.Error, CacheError) as error:
            raise InputError(
                f"{path}: cannot be opened as a cache: {error.__cause__ or error}. Name another file with --cache."
            ) from error

    def _prepare(self, create: bool) -> None:
        check_tables(self.connection, self.path)
        version = format_version(self.connection, self.path)
        if create:
            self._use_write_ahead_log()
        self.connection.execute("PRAGMA synchronous = FULL")
        # Keys are random, so each reply changes another page of their index. A longer log copies each page less often.
        self.connection.execute(f"PRAGMA wal_autocheckpoint = {_PAGES_IN_LOG}")
        if version < VERSION:
            with self.transaction():
                migrate(self.connection, self.path)

    def _use_write_ahead_log(self) -> None:
        # SQLite does not wait for this lock as it does for others, and two new runs may want it together.
        deadline = time.monotonic() + BUSY_SECONDS
        while True:
            try:
                self.connection.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                    raise
                time.sleep(0.02)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.connection.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        try:
            with self.connection:
                self.connection.execute("BEGIN IMMEDIATE")
                yield
        except sqlite3.Error as error:
            raise CacheError(
                f"{self.path}: cannot be written: {error}. What it held is safe. "
                "Free some disk space or mend the fault, then run the same command again."
            ) from error

    def lookup(self, keys: Collection[bytes]) -> dict[tuple[bytes, str, int], list[Stored]]:
        """Every reply to these questions, by key, stream and draw. The first in each list is the one to use."""
        found: dict[tuple[bytes, str, int], list[Stored]] = {}
        try:
            for row in self.connection.execute(
                f"""SELECT key, stream, draw, digest, reask, created, answer
                    FROM questions JOIN replies ON question = questions.id
                    WHERE key IN ({",".join("?" * len(keys))})""",
                tuple(keys),
            ):
                replies = found.setdefault(row[:3], [])
                replies.append(row[3:])
                if len(replies) > 1:
                    replies.sort(key=_precedence)
        except sqlite3.Error as error:
            raise CacheError(f"{self.path}: cannot be read: {error}. Run `lexiprobe cache verify`.") from error
        return found

    def add(self, entries: Iterable[Entry]) -> int:
        """Call inside a transaction. Gives the number that were new."""
        return self.insert(self.pack((entry, entry.digest()) for entry in entries))

    def pack(self, digested: Iterable[tuple[Entry, bytes]]) -> PackedRows:
        """The part of `add` that needs no connection."""
        if len(self._series) > _MOST_OPEN_SERIES:
            self._series.clear()
        used: dict[int, Series] = {}
        questions: dict[bytes, tuple[object, ...]] = {}
        replies: list[tuple[object, ...]] = []
        for entry, digest in digested:
            series = self._series.get(entry.form)
            if series is None or not series.room:
                series = self._series[entry.form] = Series(entry)
            series.room -= 1
            used[series.id] = series
            key = entry.key
            if key not in questions:
                questions[key] = (key, series.id, series.compress(entry.messages.encode()))
            facts = (entry.stream, entry.draw, digest, entry.reask, entry.created, entry.author, entry.answer)
            replies.append((key, *facts, series.id, series.compress(entry.raw)))
        return PackedRows([(one.id, one.form, one.sample) for one in used.values()], list(questions.values()), replies)

    def insert(self, packed: PackedRows) -> int:
        self._insert("series (id, form, sample)", "(?,?,?)", packed.series)
        self._insert("questions (key, series, messages)", "(?,?,?)", packed.questions)
        return self._insert(
            "replies (question, stream, draw, digest, reask, created, author, answer, series, raw)",
            "((SELECT id FROM questions WHERE key = ?),?,?,?,?,?,?,?,?,?)",
            packed.replies,
        )

    def _insert(self, table: str, placeholders: str, rows: Sequence[tuple[object, ...]]) -> int:
        # Unlike executemany, one statement for many rows takes the interpreter's lock from the event loop only once.
        # Sizes are powers of two, so that few statements have to be compiled.
        done = added = 0
        while done < len(rows):
            size = min(ROWS_IN_STATEMENT, 1 << ((len(rows) - done).bit_length() - 1))
            statement = f"INSERT INTO {table} VALUES {','.join([placeholders] * size)} ON CONFLICT DO NOTHING"
            added += self.connection.execute(statement, tuple(chain.from_iterable(rows[done : done + size]))).rowcount
            done += size
        return added


def _connect(path: Path, create: bool) -> sqlite3.Connection:
    if create:
        require_local(path)
        path.parent.mkdir(parents=True, exist_ok=True)
    elif path.exists() and (network_under(path) or not os.access(path.resolve().parent, os.W_OK)):
        return connect_read_only(path)
    target = path if create or path.exists() else ":memory:"
    return sqlite3.connect(target, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False)


def _precedence(stored: Stored) -> tuple[int, int, bytes]:
    digest, reask, created, _ = stored
    return -reask, created, digest
