"""A cache file that is only read: perhaps another person's, perhaps not a cache at all."""

import re
import sqlite3
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Self

from ..common.errors import CacheError, InputError
from .location import network_under
from .schema import MIGRATIONS, format_version
from .vetting import MAX_PART_BYTES

_BUSY_SECONDS = 600
_SHARED_TABLES = ("series", "questions", "replies")
# People add these for their own queries.
_PLAIN_INDEX = re.compile(r"CREATE INDEX \w+ ON \w+ ?\([\w, ]+\)", re.IGNORECASE)


class ReadOnlyCache:
    """Changes nothing in the file, and leaves nothing beside it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            if not path.is_file():
                raise InputError(f"{path}: there is no such file. Name a cache, such as responses.sqlite.")
            self._at_rest = None if has_log(path) else stamp(path)
            self.connection = connect_read_only(path)
            try:
                self.connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 4 * MAX_PART_BYTES)
                check_tables(self.connection, path)
                if not format_version(self.connection, path):
                    raise InputError(f"{path}: this file is empty, and not a lexiprobe cache. Was it copied whole?")
            except BaseException:
                self.connection.close()
                raise
        except (OSError, sqlite3.Error, UnicodeError) as error:
            raise InputError(f"{path}: cannot be read as a cache: {error}. Name a cache, or get a new copy.") from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.connection.close()
        if kind is not KeyboardInterrupt and self._at_rest and stamp(self.path) != self._at_rest:
            raise ChangedError(f"{self.path}: something began to write to it while it was read. Run this again.")

    def copy_to(self, path: Path) -> None:
        try:
            with closing(sqlite3.connect(path)) as copy:
                self.connection.backup(copy)
        except sqlite3.Error as error:
            raise CacheError(f"{self.path}: cannot be copied to {path}: {error}. Is that disk full?") from error


class ChangedError(CacheError):
    pass


def connect_read_only(path: Path) -> sqlite3.Connection:
    """Works in a folder that is read-only, or on a file system without locks."""
    if has_log(path) and network_under(path):
        raise InputError(
            f"{path}: a run on another machine is writing to it, or was killed while it did, and that cannot be read "
            "safely over the network. Once it has stopped, copy it with its -wal file to a local disk, and use that."
        )
    mode = "mode=ro" if has_log(path) else "immutable=1"
    address = f"{path.resolve().as_uri()}?{mode}"
    return sqlite3.connect(address, uri=True, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False)


def check_tables(connection: sqlite3.Connection, path: Path) -> None:
    """Refuses a file that would run SQL of its own, through a view, a trigger or a computed column. Call it first."""
    connection.execute("PRAGMA trusted_schema = OFF")
    connection.execute("PRAGMA cell_size_check = ON")
    if connection.execute("SELECT 1 FROM sqlite_master WHERE name LIKE 'pragma%'").fetchone() or (
        (version := format_version(connection, path)) and _definitions(connection) != _expected(version)
    ):
        raise InputError(f"{path}: its tables are not as lexiprobe makes them, so it is not read. Get a new copy.")


def has_log(path: Path) -> bool:
    """Whether something is writing to it, or was killed while it did."""
    return any(Path(f"{path.resolve()}{suffix}").exists() for suffix in ("-wal", "-journal"))


def stamp(path: Path) -> tuple[int, ...] | None:
    """Differs once the file has been written or replaced."""
    try:
        facts = path.stat()
    except FileNotFoundError:
        return None
    return facts.st_ino, facts.st_size, facts.st_mtime_ns


@cache
def _expected(version: int) -> set[str]:
    with closing(sqlite3.connect(":memory:")) as blank:
        for statements in list(MIGRATIONS.values())[: max(version, 0)]:
            blank.executescript(";".join(statements))
        return _definitions(blank)


def _definitions(connection: sqlite3.Connection) -> set[str]:
    select = f"""SELECT CAST(sql AS TEXT) FROM sqlite_master
                 WHERE sql NOTNULL AND (lower(tbl_name) IN {_SHARED_TABLES} OR lower(type) = 'trigger')"""
    definitions = (" ".join(sql.split()) for (sql,) in connection.execute(select))
    return {one for one in definitions if not _PLAIN_INDEX.fullmatch(one)}
