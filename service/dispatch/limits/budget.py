"""Money: what a run has spent, what it has promised, and how much more it may."""

from ....cache import ledger
from ....cache.store import Store
from ....common.exchange import Call
from ....common.hashing import canonical
from .prices import Rates

_TOKENS_AROUND_MESSAGE = 16
# Providers explain a schema to the model in a hidden prompt, and charge for it.
_TOKENS_AROUND_SCHEMA = 600


class BudgetTracker:
    def __init__(self, store: Store, sweep: str, limit: float | None) -> None:
        self.sweep = sweep
        self.limit = limit
        self.run = ledger.open_run(store, sweep)
        self._spent_live = 0.0
        self.spent_on_batches = 0.0
        """Apart, because it is the cache's writing thread that adds to it."""
        self.at_risk: dict[str, float] = {}
        """For each model, what a full load of requests in flight would cost if the run died now."""
        self.reserved = 0.0
        self.reservations = 0
        self._elsewhere = sum(ledger.spending(store, sweep))

    @property
    def spent(self) -> float:
        return self._spent_live + self.spent_on_batches

    @property
    def left(self) -> float:
        return float("inf") if self.limit is None else self.limit - self._elsewhere - self.spent - self.reserved

    def reserve(self, dollars: float) -> None:
        self.reserved += dollars
        self.reservations += bool(dollars)

    def settle(self, reserved: float, cost: float) -> None:
        self.reserved -= reserved
        self.reservations -= bool(reserved)
        self._spent_live += cost

    def record(self, store: Store, progress: str | None = None) -> None:
        """Part of every commit, so that the replies on disk are never ahead of their cost."""
        ledger.update_run(store, self.run, self.spent, sum(list(self.at_risk.values())), progress)
        if self.limit is not None:
            self._elsewhere = sum(ledger.spending(store, self.sweep, but_for_run=self.run))

    def exhausted(self) -> str:
        return (
            f"the budget of ${self.limit:g} is used up (${self._elsewhere + self.spent:.4f} over all runs of this "
            "sweep, and the next request could pass it). Raise --budget to go on."
        )


def most_cost(call: Call, rates: Rates) -> float:
    """An upper bound: no token is shorter than a byte, and no reply longer than its limit."""
    form = call.form
    tokens = sum(len(content.encode()) + _TOKENS_AROUND_MESSAGE for _, content in call.messages)
    tokens += len(form.reply_start.encode())
    if form.schema:
        tokens += len(canonical(form.schema.parameters)) + len(form.schema.description) + _TOKENS_AROUND_SCHEMA
    return rates.cost(tokens, 0, form.params.get("max_tokens", 0) * call.draws)
