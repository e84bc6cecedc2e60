"""Durable writes from an event loop, committed in groups on a thread of their own."""

import asyncio
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from .entries import Entry
from .store import PackedRows, Store

T = TypeVar("T")


class Writer:
    """Whatever arrives during one commit goes into the next, so groups grow with the load and nothing waits idly."""

    def __init__(self, store: Store, with_each_commit: Callable[[Store], None]) -> None:
        self._store = store
        self._with_each_commit = with_each_commit
        self._thread = ThreadPoolExecutor(1, "cache-writer")
        self._group: list[tuple[Entry, bytes]] = []
        self._waiting: list[asyncio.Future[None]] = []
        self._committing: asyncio.Task[None] | None = None

    def write(self, digested: Iterable[tuple[Entry, bytes]]) -> asyncio.Future[None]:
        """Done once the entries are on disk."""
        self._group.extend(digested)
        committed = asyncio.get_running_loop().create_future()
        self._waiting.append(committed)
        if self._committing is None:
            self._committing = asyncio.create_task(self._commit_groups())
        return committed

    async def transact(self, work: Callable[[Store], T]) -> T:
        def in_transaction() -> T:
            with self._store.transaction():
                result = work(self._store)
                self._with_each_commit(self._store)
                return result

        return await asyncio.get_running_loop().run_in_executor(self._thread, in_transaction)

    async def close(self) -> None:
        if self._committing:
            await self._committing
        self._thread.shutdown()

    async def _commit_groups(self) -> None:
        while self._waiting:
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
