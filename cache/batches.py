"""The cache's record of open batches and the draws in them. A batch is recorded before anything is sent."""

import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .reader import CacheReader
from .store import Store


class BatchRecord(NamedTuple):
    """A batch whose replies have not all been collected yet."""

    token: str
    """Our own name for it."""
    sweep: str
    """The sweep that submitted it, and pays for it."""
    form: str
    """The settings that its questions share, as text."""
    size: int
    reserved: float
    """The most that it can cost, in US dollars."""
    sent: float | None
    """When sending began. It is None while the batch is being filled."""
    remote_id: str | None
    """The provider's name for it. It is None until the provider is known to have the batch."""

    @property
    def name(self) -> str:
        """What the user is shown."""
        return self.remote_id or self.token


class BatchDraw(NamedTuple):
    """One draw in a batch."""

    place: int
    key: bytes
    stream: str
    draw: int
    reask: int
    messages: str


_SELECT_BATCHES = f"SELECT {', '.join(BatchRecord._fields)} FROM batches ORDER BY rowid"
_DRAW_COLUMNS = ", ".join(BatchDraw._fields)


async def open_batches(reader: CacheReader) -> list[BatchRecord]:
    """The batches of every sweep, the oldest first."""
    return [BatchRecord(*row) for row in await reader.rows(_SELECT_BATCHES)]


def add_draws(store: Store, token: str, sweep: str, settings: str, draws: Sequence[BatchDraw], reserved: float) -> None:
    """Adds draws to a batch that is being filled, and records the batch if it is new."""
    store.connection.execute(
        """INSERT INTO batches (token, sweep, form, size, reserved) VALUES (?, ?, ?, ?, ?)
           ON CONFLICT (token) DO UPDATE SET size = size + excluded.size, reserved = reserved + excluded.reserved""",
        (token, sweep, settings, len(draws), reserved),
    )
    store.connection.executemany(
        f"INSERT INTO batch_draws (batch, {_DRAW_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?)",
        ((token, *draw) for draw in draws),
    )


def mark_sending(store: Store, token: str) -> None:
    store.connection.execute("UPDATE batches SET sent = ? WHERE token = ?", (time.time(), token))


def mark_submitted(store: Store, token: str, remote_id: str) -> None:
    store.connection.execute("UPDATE batches SET remote_id = ? WHERE token = ?", (remote_id, token))


def take_draws(store: Store, token: str, places: Iterable[int]) -> list[BatchDraw]:
    """Takes draws out of a batch. Those that an earlier, interrupted collection took are not returned again."""
    select = f"SELECT {_DRAW_COLUMNS} FROM batch_draws WHERE batch = ? AND place = ?"
    draws = [BatchDraw(*row) for place in places for row in store.connection.execute(select, (token, place))]
    delete = "DELETE FROM batch_draws WHERE batch = ? AND place = ?"
    store.connection.executemany(delete, ((token, draw.place) for draw in draws))
    return draws


def remaining_draws(store: Store, token: str) -> list[BatchDraw]:
    select = f"SELECT {_DRAW_COLUMNS} FROM batch_draws WHERE batch = ?"
    return [BatchDraw(*row) for row in store.connection.execute(select, (token,))]


def forget_if_unsent(store: Store, token: str) -> None:
    if store.connection.execute("SELECT 1 FROM batches WHERE token = ? AND sent IS NULL", (token,)).fetchall():
        forget(store, token)


def forget(store: Store, token: str) -> None:
    """Ends the record of a batch, which frees its draws and the money that was reserved for it."""
    store.connection.execute("DELETE FROM batch_draws WHERE batch = ?", (token,))
    store.connection.execute("DELETE FROM batches WHERE token = ?", (token,))
