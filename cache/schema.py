"""The cache's tables, and the migrations that lead to them. A released migration never changes."""

import sqlite3
from pathlib import Path

from ..common.errors import InputError

APPLICATION_ID = int.from_bytes(b"LXPB")
OLDEST_SQLITE = (3, 34)
"""The version that RHEL 9 has. Use nothing that came later, such as RETURNING."""

MIGRATIONS: dict[str, tuple[str, ...]] = {
    "questions, replies and local records": (
        # A series is a group of entries with the same question settings, which are stored as its `form`.
        # Its sample is the zstd dictionary for their messages and raw bodies.
        "CREATE TABLE series (id INTEGER PRIMARY KEY, form TEXT NOT NULL, sample BLOB NOT NULL)",
        """CREATE TABLE questions (
            id INTEGER PRIMARY KEY,
            key BLOB NOT NULL UNIQUE,
            series INTEGER NOT NULL REFERENCES series,
            messages BLOB NOT NULL
        )""",
        """CREATE TABLE replies (
            id INTEGER PRIMARY KEY,
            question INTEGER NOT NULL REFERENCES questions,
            stream TEXT NOT NULL,
            draw INTEGER NOT NULL,
            digest BLOB NOT NULL,
            reask INTEGER NOT NULL,
            created INTEGER NOT NULL,
            author TEXT NOT NULL,
            answer BLOB NOT NULL,
            series INTEGER NOT NULL REFERENCES series,
            raw BLOB NOT NULL,
            UNIQUE (question, stream, draw, digest)
        )""",
        # The rest are this user's own records, which no merge or export carries.
        """CREATE TABLE runs (
            id INTEGER PRIMARY KEY,
            sweep TEXT NOT NULL,
            started REAL NOT NULL,
            updated REAL NOT NULL,
            spent REAL NOT NULL DEFAULT 0,
            at_risk REAL NOT NULL DEFAULT 0,
            progress TEXT NOT NULL DEFAULT '{}'
        )""",
        """CREATE TABLE batches (
            token TEXT PRIMARY KEY,
            sweep TEXT NOT NULL,
            form TEXT NOT NULL,
            size INTEGER NOT NULL,
            reserved REAL NOT NULL,
            sent REAL,
            remote_id TEXT
        )""",
        """CREATE TABLE batch_draws (
            batch TEXT NOT NULL REFERENCES batches,
            place INTEGER NOT NULL,
            key BLOB NOT NULL,
            stream TEXT NOT NULL,
            draw INTEGER NOT NULL,
            reask INTEGER NOT NULL,
            messages TEXT NOT NULL,
            UNIQUE (batch, place),
            UNIQUE (key, stream, draw)
        )""",
    ),
}
VERSION = len(MIGRATIONS)


def require_recent_sqlite() -> None:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise InputError(
            f"this Python uses SQLite {sqlite3.sqlite_version}, and lexiprobe needs "
            f"{'.'.join(map(str, OLDEST_SQLITE))} or later.",
            "Install lexiprobe in a Python that brings its own SQLite, such as one from uv or conda.",
        )


def format_version(connection: sqlite3.Connection, path: Path) -> int:
    """The file's format, which is 0 if it is empty. Another program's file, or a newer lexiprobe's, is refused."""
    owner, version, tables = connection.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if owner != APPLICATION_ID and (owner or version or tables):
        raise InputError("this SQLite file is not a lexiprobe cache.", "Name another file.", place=str(path))
    if version > VERSION:
        raise InputError(
            f"this cache has format {version}, and this lexiprobe reads up to {VERSION}.",
            "Upgrade lexiprobe.",
            place=str(path),
        )
    return version


def migrate(connection: sqlite3.Connection, path: Path) -> None:
    """Brings the tables up to date. Call it inside a transaction, so that two processes cannot both do it."""
    for statements in list(MIGRATIONS.values())[format_version(connection, path) :]:
        for statement in statements:
            connection.execute(statement)
    connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    connection.execute(f"PRAGMA user_version = {VERSION}")
