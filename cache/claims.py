"""Who is buying which draws just now, among all the runs on one cache.

A claim is a lock on a few bytes of an empty file beside the cache, at an offset given by the question's key. The
system drops it when its process dies, however that happens, so nothing is ever left to expire or clean up.
"""

import errno
import fcntl
import os
import threading
import zlib
from pathlib import Path

from ..common.errors import CacheError

_FIRST_RUN_OFFSET = 1 << 61


class Claims:
    def __init__(self, file: Path) -> None:
        self._file = file
        self._descriptor = os.open(file, os.O_RDWR | os.O_CREAT, 0o666)
        # The system's locks do not keep a process from itself.
        self._held: set[int] = set()
        self._mutex = threading.Lock()

    def take(self, span: range) -> bool:
        with self._mutex:
            if not self._held.isdisjoint(span):
                return False
            try:
                fcntl.lockf(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB, len(span), span.start)
            except OSError as error:
                if error.errno in (errno.EACCES, errno.EAGAIN):
                    return False
                raise CacheError(f"{self._file}: cannot be locked: {error}. Keep the cache on a local disk.") from error
            self._held.update(span)
            return True

    def release(self, span: range) -> None:
        with self._mutex:
            fcntl.lockf(self._descriptor, fcntl.LOCK_UN, len(span), span.start)
            self._held.difference_update(span)

    def is_taken(self, span: range) -> bool:
        if free := self.take(span):
            self.release(span)
        return not free


_open: dict[Path, Claims] = {}
_opening = threading.Lock()


def claims_file(cache: Path) -> Path:
    return Path(f"{cache.resolve()}-claims")


def claims_on(cache: Path) -> Claims:
    """One for each file, never closed: closing any descriptor would drop all of this process's locks on it."""
    file = claims_file(cache)
    with _opening:
        if file not in _open or not file.exists():
            _open[file] = Claims(file)
        return _open[file]


def span_of_draws(key: bytes, stream: str, draws: range) -> range:
    start = int.from_bytes(key[:7]) + (zlib.crc32(stream.encode()) << 20)
    return range(start + draws.start, start + draws.stop)


def span_of_batch(token: str) -> range:
    return span_of_draws(bytes.fromhex(token), "", range(1))


def span_of_run(run: int) -> range:
    """Held for as long as that run lives."""
    return range(_FIRST_RUN_OFFSET + run, _FIRST_RUN_OFFSET + run + 1)
