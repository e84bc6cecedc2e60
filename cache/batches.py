"""Batches that a provider is working on, and the draws in them. Written before anything is sent."""

import time
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from .store import Store


class BatchRecord(NamedTuple):
    token: str
    form: str
    size: int
    reserved: float
    """The most that it can cost."""
    sent: float | None
    """When sending began. None while it is being filled."""
    remote_id: str | None
    """None until the provider is known to have it."""


class BatchDraw(NamedTuple):
    place: int
    key: bytes
    stream: str
    draw: int
    reask: int
    messages: str


def open_batches(store: Store) -> list[BatchRecord]:
    return [
        BatchRecord(*row) for row in store.connection.execute(f"SELECT {', '.join(BatchRecord._fields)} FROM batches")
    ]


def held_draws(store: Store, keys: Collection[bytes]) -> set[tuple[bytes, str, int]]:
    if not store.connection.execute("SELECT 1 FROM batches").fetchall():
        return set()
    select = f"SELECT key, stream, draw FROM batch_draws WHERE key IN ({','.join('?' * len(keys))})"
    return set(store.connection.execute(select, tuple(keys)))


def add_draws(store: Store, token: str, sweep: str, form: str, draws: Sequence[BatchDraw], reserved: float) -> None:
    store.connection.execute(
        """INSERT INTO batches (token, sweep, form, size, reserved) VALUES (?, ?, ?, ?, ?)
           ON CONFLICT DO UPDATE SET size = size + excluded.size, reserved = reserved + excluded.reserved""",
        (token, sweep, form, len(draws), reserved),
    )
    store.connection.executemany(
        f"INSERT INTO batch_draws (batch, {', '.join(BatchDraw._fields)}) VALUES (?, ?, ?, ?, ?, ?, ?)",
        ((token, *draw) for draw in draws),
    )


def mark_sending(store: Store, token: str) -> None:
    store.connection.execute("UPDATE batches SET sent = ? WHERE token = ?", (time.time(), token))


def mark_submitted(store: Store, token: str, remote_id: str) -> None:
    store.connection.execute("UPDATE batches SET remote_id = ? WHERE token = ?", (remote_id, token))


def take_draws(store: Store, token: str, places: Iterable[int]) -> list[BatchDraw]:
    """Takes them out of the batch. Those that an earlier, interrupted collection took are not given again."""
    delete = f"DELETE FROM batch_draws WHERE batch = ? AND place = ? RETURNING {', '.join(BatchDraw._fields)}"
    return [BatchDraw(*row) for place in places for row in store.connection.execute(delete, (token, place))]


def forget(store: Store, token: str) -> None:
    store.connection.execute("DELETE FROM batch_draws WHERE batch = ?", (token,))
    store.connection.execute("DELETE FROM batches WHERE token = ?", (token,))
