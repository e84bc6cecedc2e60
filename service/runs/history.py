"""A sweep's runs, as the cache recorded them."""

from typing import NamedTuple

import msgspec

from ...cache import ledger
from ...cache.claims import claims_file, claims_on, span_of_run
from ...cache.store import Store
from ..dispatch.tally import Tally


class Run(NamedTuple):
    id: int
    started: float
    updated: float
    tallies: dict[str, Tally]


def runs_of(store: Store, sweep: str) -> list[Run]:
    """The latest first."""
    return [
        Run(run.id, run.started, run.updated, msgspec.json.decode(run.progress, type=dict[str, Tally]))
        for run in ledger.runs_of(store, sweep)
    ]


def is_alive(store: Store, run: Run) -> bool:
    return claims_file(store.path).exists() and claims_on(store.path).is_taken(span_of_run(run.id))
