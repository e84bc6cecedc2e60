"""Looks replies up for a running sweep, on a thread of its own, so that a slow disk holds up no request."""

import asyncio
import sqlite3
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import aiosqlite
from zstandard import ZstdDecompressor, ZstdError

from ..common.errors import CacheError
from .series import decompressor, inflate
from .store import Store
from .waiting import WaitWatcher

_MOST_OPEN_SERIES = 1024
_MOST_KEYS_JOINED = 256

DrawId = tuple[bytes, str, int]
"""A question's key, a stream and the number of a draw."""

StoredReply = tuple[bytes, int, int, bytes, int, bytes]
"""A reply's digest, re-ask count, time, encoded Reply, series and compressed body. A plain tuple is fastest to make."""


class FoundDraws(NamedTuple):
    """What the cache knows of some questions."""

    replies: dict[DrawId, list[StoredReply]]
    """Where a draw has several replies, the latest re-ask comes first, and then the earliest reply."""
    in_batches: dict[DrawId, str]
    """The token of the open batch that holds each draw."""

    def add(self, draw: DrawId, replies: list[StoredReply]) -> None:
        if (known := self.replies.setdefault(draw, replies)) is not replies:
            self.replies[draw] = sorted(known + replies, key=_precedence)


class _Search(NamedTuple):
    """A look-up that has not begun, so that more keys can join it."""

    keys: set[bytes]
    found: asyncio.Task[FoundDraws]


class CacheReader:
    """A connection that only reads. Use it with `async with`."""

    def __init__(self, path: Path, on_wait: WaitWatcher | None = None) -> None:
        self.path = path
        self._database = aiosqlite.Connection(lambda: Store(path, create=False, on_wait=on_wait).connection, 64)
        self._decompressors: dict[int, ZstdDecompressor] = {}
        self._next: _Search | None = None

    async def __aenter__(self) -> Self:
        await self._database
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._database.close()

    async def rows(self, select: str, parameters: Sequence[object] = ()) -> Iterable[Any]:
        try:
            return await self._database.execute_fetchall(select, parameters)
        except sqlite3.Error as error:
            raise self.damaged(f"cannot be read: {error}.") from error

    async def find(self, keys: Collection[bytes]) -> FoundDraws:
        """It may hold other questions too: a grid's many models, which each want a few, share one look-up."""
        if self._next is None or len(self._next.keys) + len(keys) > _MOST_KEYS_JOINED:
            joined = set[bytes]()
            self._next = _Search(joined, asyncio.create_task(self._find_all(joined)))
        self._next.keys.update(keys)
        return await asyncio.shield(self._next.found)

    async def _find_all(self, keys: set[bytes]) -> FoundDraws:
        """One statement sees one moment, so a draw that is just moving from a batch to the replies is not missed."""
        if self._next and self._next.keys is keys:
            self._next = None
        found = FoundDraws({}, {})
        select = f"""
            WITH wanted (key) AS (VALUES {",".join(["(?)"] * len(keys))})
            SELECT key, stream, draw, digest, reask, created, answer, replies.series, raw
            FROM wanted CROSS JOIN questions USING (key) CROSS JOIN replies ON question = questions.id
            UNION ALL
            SELECT key, stream, draw, NULL, NULL, NULL, NULL, NULL, batch
            FROM wanted CROSS JOIN batch_draws USING (key)"""
        for row in await self.rows(select, tuple(keys)):
            if row[3] is None:
                found.in_batches[row[:3]] = row[-1]
            else:
                found.add(row[:3], [row[3:]])
        return found

    async def settings_held(self, texts: Sequence[str]) -> set[str]:
        """Those of these question settings that some reply or open batch has."""
        marks = ",".join("?" * len(texts))
        select = f"SELECT form FROM series WHERE form IN ({marks}) UNION SELECT form FROM batches"
        return {text for (text,) in await self.rows(select, texts)} & set(texts)

    async def all_settings(self) -> list[str]:
        """The question settings that its replies have."""
        return [text for (text,) in await self.rows("SELECT DISTINCT form FROM series")]

    async def latest_with(self, settings: Sequence[str], most: int) -> list[bytes]:
        """The encoded replies that were last added with any of these question settings, the latest first."""
        marks = ",".join("?" * len(settings))
        select = f"""
            SELECT answer FROM replies WHERE series IN (SELECT id FROM series WHERE form IN ({marks}))
            ORDER BY id DESC LIMIT ?"""
        return [answer for (answer,) in await self.rows(select, (*settings, most))]

    async def body_of(self, stored: StoredReply) -> bytes:
        """The provider's own response. It is empty if the reply came in the same response as an earlier draw's."""
        *_, series, compressed = stored
        try:
            return inflate(self._decompressors.get(series) or await self._load_series(series), compressed)
        except (ZstdError, TypeError, ValueError) as error:
            raise self.damaged("a reply is damaged.") from error

    async def _load_series(self, series: int) -> ZstdDecompressor:
        if len(self._decompressors) > _MOST_OPEN_SERIES:
            self._decompressors.clear()
        [(sample,)] = await self.rows("SELECT sample FROM series WHERE id = ?", (series,))
        loaded = self._decompressors[series] = decompressor(sample)
        return loaded

    def damaged(self, cause: str) -> CacheError:
        return CacheError(cause, "Run `lexiprobe cache verify`.", place=str(self.path))


def _precedence(stored: StoredReply) -> tuple[int, int, bytes]:
    digest, reask, created, *_ = stored
    return -reask, created, digest
