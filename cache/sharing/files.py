"""Writing a cache wherever it lives, so that a reader sees all of the change or none of it."""

import os
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_bytes, token_hex
from typing import TypeVar

from ...common.errors import CacheError, InputError
from ..location import local_folder, network_under
from ..source import ChangedError, ReadOnlyCache, has_log, stamp
from ..store import Store

T = TypeVar("T")

# The lock is held for a few system calls, so one that has not changed hands in this time has lost its owner.
_LOCK_LIFE_SECONDS = 60
_ATTEMPTS = 10
# From SQLite's file format, which holds the counter twice.
_HEADER_BYTES, _CHANGE_COUNTER_OFFSETS = 100, (24, 92)


def update(path: Path, work: Callable[[Store], T]) -> T:
    """On a network file system the work is done on a copy, and done again if another's copy got there first."""
    if not network_under(path):
        with Store(path) as store:
            return work(store)
    for _ in range(_ATTEMPTS):
        with suppress(ChangedError):
            return _update_a_copy(path.resolve(), work)
    raise CacheError(f"{path}: others keep replacing it, so nothing was added. Run this again when they have finished.")


def _update_a_copy(path: Path, work: Callable[[Store], T]) -> T:
    before = _header(path)
    with local_folder() as folder:
        copy = folder / path.name
        if before:
            with ReadOnlyCache(path) as source:
                source.copy_to(copy)
        with Store(copy) as store:
            result = work(store)
            seal(store)
        _mark_as_new(copy)
        with beside(path) as new:
            shutil.copyfile(copy, new)
            if before:
                _share_as_before(path, new)
            flush(new)
            with _lock(path):
                if _header(path) != before or has_log(path):
                    raise ChangedError(place=str(path))
                new.replace(path)
    return result


def _header(path: Path) -> bytes:
    """A client may report a file's old size and time for a minute, but opening it always asks the server."""
    try:
        with path.open("rb") as file:
            return file.read(_HEADER_BYTES)
    except FileNotFoundError:
        return b""
    except OSError as error:
        raise InputError(f"{path}: cannot be opened as a cache: {error.strerror}.") from error


def _mark_as_new(path: Path) -> None:
    """Gives the file a header that no other version of it has."""
    count = token_bytes(4)
    with path.open("r+b") as file:
        for offset in _CHANGE_COUNTER_OFFSETS:
            file.seek(offset)
            file.write(count)


def seal(store: Store) -> None:
    """Leaves one file that needs no other beside it, even to be read."""
    try:
        store.connection.execute("PRAGMA journal_mode = DELETE")
    except sqlite3.Error as error:
        raise CacheError(f"{store.path}: cannot be written: {error}. Free some disk space.") from error


@contextmanager
def beside(path: Path) -> Iterator[Path]:
    """A name for the file that is to take this one's place. Whatever is left under that name is removed."""
    new = path.with_name(f".{path.name}.{token_hex(4)}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield new
    except OSError as error:
        raise CacheError(f"{path}: cannot be written: {error.strerror or error}. It is as it was before.") from error
    finally:
        with suppress(OSError):
            new.unlink()


def flush(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())


def _share_as_before(old: Path, new: Path) -> None:
    with suppress(OSError):
        shutil.copymode(old, new)
        os.chown(new, -1, old.stat().st_gid)


@contextmanager
def _lock(path: Path) -> Iterator[None]:
    """Making a folder is atomic on network file systems, whether or not they have locks."""
    lock = Path(f"{path}-replacing")
    owner, since = None, time.monotonic()
    while not _made(lock):
        if (current := stamp(lock)) != owner:
            owner, since = current, time.monotonic()
        elif time.monotonic() - since > _LOCK_LIFE_SECONDS:
            lock.rmdir()
        time.sleep(0.05)
    try:
        yield
    finally:
        with suppress(OSError):
            lock.rmdir()


def _made(folder: Path) -> bool:
    try:
        folder.mkdir()
    except FileExistsError:
        return False
    return True
