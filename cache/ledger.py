"""This user's runs: what each spent, and how far it got."""

import time
from typing import NamedTuple

from .store import Store


class RunRecord(NamedTuple):
    id: int
    started: float
    updated: float
    progress: str


def open_run(store: Store, sweep: str) -> int:
    now = time.time()
    with store.transaction():
        insert = "INSERT INTO runs (sweep, started, updated) VALUES (?, ?, ?) RETURNING id"
        [(run,)] = store.connection.execute(insert, (sweep, now, now)).fetchall()
    return run


def update_run(store: Store, run: int, spent: float, at_risk: float, progress: str | None) -> None:
    """`at_risk` is what the requests in flight would cost. If the run dies, it stays on the sweep's account."""
    store.connection.execute(
        "UPDATE runs SET updated = ?, spent = ?, at_risk = ?, progress = coalesce(?, progress) WHERE id = ?",
        (time.time(), spent, at_risk, progress, run),
    )


def spending(store: Store, sweep: str, *, but_for_run: int = 0) -> tuple[float, float]:
    """Dollars known to be spent on a sweep, and dollars that may be: in flight, lost in a crash, or in open batches."""
    return store.connection.execute(
        """SELECT total(spent), total(at_risk) + (SELECT total(reserved) FROM batches WHERE sweep = :sweep)
           FROM runs WHERE sweep = :sweep AND id != :run""",
        {"sweep": sweep, "run": but_for_run},
    ).fetchone()


def spending_under(store: Store, prefix: str) -> tuple[float, float]:
    """As `spending`, for all the sweeps whose names start so."""
    return store.connection.execute(
        """SELECT total(spent), total(at_risk) + (SELECT total(reserved) FROM batches WHERE instr(sweep, :prefix) = 1)
           FROM runs WHERE instr(sweep, :prefix) = 1""",
        {"prefix": prefix},
    ).fetchone()


def runs_of(store: Store, sweep: str) -> list[RunRecord]:
    """The latest first."""
    select = "SELECT id, started, updated, progress FROM runs WHERE sweep = ? ORDER BY id DESC"
    return [RunRecord(*row) for row in store.connection.execute(select, (sweep,))]
