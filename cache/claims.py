"""Claims tell all the runs on one cache who is doing what just now, so that no two buy the same draw.

A claim is a lock on a few bytes of an empty file beside the cache. The operating system drops the lock when its process
dies, however that happens, so nothing is ever left to expire or clean up.
"""

import errno
import fcntl
import os
import struct
import sys
import threading
import zlib
from contextlib import suppress
from pathlib import Path

from ..common.errors import CacheError, InputError
from ..common.files import file_problem

# The offsets of claims are shared with released versions, which may be running on the same cache.
_FIRST_RUN_OFFSET = 1 << 61
WRITING = range(_FIRST_RUN_OFFSET - 1, _FIRST_RUN_OFFSET)
"""The claim of whoever is writing to the cache."""


class Claims:
    """This process's handle on the claims file of one cache. Any thread may use it."""

    def __init__(self, cache: Path) -> None:
        self._file = claims_file(cache)
        try:
            self._descriptor = os.open(self._file, os.O_RDWR | os.O_CREAT, 0o666)
        except OSError as error:
            raise InputError.of(file_problem(error)) from None
        # Whoever may write to the cache must be able to claim, too.
        with suppress(OSError):
            os.fchmod(self._descriptor, os.fstat(self._descriptor).st_mode | cache.stat().st_mode & 0o666)
        # The system's locks do not keep two threads of one process apart.
        self._held: set[int] = set()
        self._mutex = threading.Lock()

    def take(self, span: range) -> bool:
        """Takes the claim and returns True, unless someone holds any part of it."""
        with self._mutex:
            if not self._held.isdisjoint(span):
                return False
            try:
                fcntl.lockf(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB, len(span), span.start)
            except OSError as error:
                if error.errno in (errno.EACCES, errno.EAGAIN):
                    return False
                raise CacheError(
                    f"cannot be locked: {error.strerror}.", "Keep the cache on a local disk.", place=str(self._file)
                ) from error
            self._held.update(span)
            return True

    def release(self, span: range) -> None:
        with self._mutex:
            fcntl.lockf(self._descriptor, fcntl.LOCK_UN, len(span), span.start)
            self._held.difference_update(span)

    def holder(self, span: range) -> int | None:
        """The id of the process that holds this claim, which may be this one. It is 0 in another container."""
        with self._mutex:
            if not self._held.isdisjoint(span):
                return os.getpid()
            return _other_holder(self._descriptor, span)

    def is_deleted(self) -> bool:
        return not os.fstat(self._descriptor).st_nlink

    def __del__(self) -> None:
        with suppress(AttributeError):
            os.close(self._descriptor)


def _other_holder(descriptor: int, span: range) -> int | None:
    """Python has no wrapper for this question, and Linux and macOS order the fields of `struct flock` differently."""
    if sys.platform == "linux":
        asked = struct.pack("hhqqi0q", fcntl.F_WRLCK, os.SEEK_SET, span.start, len(span), 0)
        kind, _, _, _, process = struct.unpack("hhqqi0q", fcntl.fcntl(descriptor, fcntl.F_GETLK, asked))
    else:
        asked = struct.pack("qqihh", span.start, len(span), 0, fcntl.F_WRLCK, os.SEEK_SET)
        _, _, process, kind, _ = struct.unpack("qqihh", fcntl.fcntl(descriptor, fcntl.F_GETLK, asked))
    return None if kind == fcntl.F_UNLCK else process


_open_files: dict[Path, Claims] = {}
_opening = threading.Lock()


def claims_file(cache: Path) -> Path:
    return Path(f"{cache.resolve()}-claims")


def claims_on(cache: Path) -> Claims:
    """The one handle on this cache's claims. Closing a second handle would drop all of this process's locks."""
    with _opening:
        for file in [file for file, claims in _open_files.items() if claims.is_deleted()]:
            del _open_files[file]
        if (file := claims_file(cache)) not in _open_files:
            _open_files[file] = Claims(cache)
        return _open_files[file]


def span_of_draws(key: bytes, stream: str, draws: range) -> range:
    """The claim of whoever is buying these draws."""
    start = int.from_bytes(key[:7]) + (zlib.crc32(stream.encode()) << 20)
    return range(start + draws.start, start + draws.stop)


def span_of_batch(token: str) -> range:
    """The claim of whoever is filling, sending or collecting this batch."""
    return span_of_draws(bytes.fromhex(token), "", range(1))


def span_of_run(run: int) -> range:
    """The claim that a run holds for as long as it lives."""
    return range(_FIRST_RUN_OFFSET + run, _FIRST_RUN_OFFSET + run + 1)
