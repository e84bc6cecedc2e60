"""Writes to the cache from an event loop. The writing is done in groups, on a thread of its own."""

import asyncio
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import TypeVar

from .entries import Entry
from .store import PackedRows, Store

T = TypeVar("T")

# Responses that have already arrived need a few turns of the event loop to get here. Fewer commits take less CPU.
_TURNS_BEFORE_COMMIT = 6


class CacheWriter:
    """Commits replies in groups: whatever arrives during one commit goes into the next."""

    def __init__(self, store: Store, transaction: Callable[[], AbstractContextManager[None]] | None = None) -> None:
        """`transaction` takes the place of the store's own, for a caller that adds something to every commit."""
        self._store = store
        self._transaction = transaction or store.transaction
        self._thread = ThreadPoolExecutor(1, "cache-writer")
        self._group: list[tuple[Entry, bytes]] = []
        self._waiting: list[asyncio.Future[None]] = []
        self._committing: asyncio.Task[None] | None = None

    def write(self, digested: Iterable[tuple[Entry, bytes]] = ()) -> asyncio.Future[None]:
        """Joins the next commit. The future is done once that commit, with these entries, is on disk."""
        self._group.extend(digested)
        committed = asyncio.get_running_loop().create_future()
        self._waiting.append(committed)
        if self._committing is None:
            self._committing = asyncio.create_task(self._commit_groups())
        return committed

    async def transact(self, work: Callable[[Store], T]) -> T:
        """Does the work in a transaction of its own."""

        def in_transaction() -> T:
            with self._transaction():
                return work(self._store)

        return await asyncio.get_running_loop().run_in_executor(self._thread, in_transaction)

    async def close(self) -> None:
        if self._committing:
            await self._committing
        self._thread.shutdown()

    async def _commit_groups(self) -> None:
        while self._waiting:
            for _ in range(_TURNS_BEFORE_COMMIT):
                await asyncio.sleep(0)
            group, waiting, self._group, self._waiting = self._group, self._waiting, [], []
            failure = None
            try:
                await self._commit(self._store.pack(group))
            except Exception as error:
                failure = error
            for committed in waiting:
                if committed.cancelled():
                    continue
                if failure:
                    committed.set_exception(failure)
                else:
                    committed.set_result(None)
        self._committing = None

    async def _commit(self, packed: PackedRows) -> None:
        await self.transact(lambda store: store.insert(packed))
