"""What one model's calls take in tokens and dollars: estimated before each, and booked after."""

from typing import NamedTuple

from ....common.exchange import Call, Usage
from ..tally import Tally
from .budget import BudgetTracker, most_cost
from .pace import Pace
from .prices import Rates

_CHARACTERS_PER_TOKEN = 4
_WEIGHT_OF_LATEST = 0.1


class Quote(NamedTuple):
    tokens: float
    dollars: float
    """The most that the call can cost, or 0 where there is no budget to keep."""


class Meter:
    def __init__(
        self, label: str, concurrency: int, rates: Rates | None, pace: Pace, purse: BudgetTracker, tally: Tally
    ) -> None:
        self._label = label
        self._concurrency = concurrency
        self._rates = rates
        self._pace = pace
        self._purse = purse
        self._tally = tally
        self._typical_tokens = self._typical_cost = self._highest_cost = 0.0

    def quote(self, call: Call) -> Quote:
        tokens = self._typical_tokens or sum(len(content) for _, content in call.messages) / _CHARACTERS_PER_TOKEN
        if self._purse.limit is None or not self._rates:
            return Quote(tokens, 0)
        return Quote(tokens, max(most_cost(call, self._rates), self._highest_cost))

    def answered(self, call: Call, quote: Quote, usage: Usage, seconds: float) -> None:
        self._tally.seconds_per_call = _moved_towards(self._tally.seconds_per_call, seconds)
        if tokens := (usage.input or 0) + (usage.output or 0):
            self._pace.correct(tokens - quote.tokens)
            self._typical_tokens = _moved_towards(self._typical_tokens, tokens)
        if self._rates:
            cost = self._rates.of(usage) or most_cost(call, self._rates)
            self._typical_cost = _moved_towards(self._typical_cost, cost)
            self._highest_cost = max(self._highest_cost, cost)
            self._purse.at_risk[self._label] = self._typical_cost * self._concurrency
            self._book(quote, cost)

    def unanswered(self, quote: Quote, *, may_be_charged: bool) -> None:
        if self._rates:
            self._book(quote, self._typical_cost or quote.dollars if may_be_charged else 0)

    def _book(self, quote: Quote, cost: float) -> None:
        self._purse.settle(quote.dollars, cost)
        self._tally.spent = (self._tally.spent or 0) + cost


def _moved_towards(typical: float, latest: float) -> float:
    return typical + _WEIGHT_OF_LATEST * (latest - typical) if typical else latest
