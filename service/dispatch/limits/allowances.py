"""Keeps to the rate limits that a provider reports with its replies, so that nobody has to look them up."""

from dataclasses import dataclass

from ....clients import Allowance, RateLimits
from .meter import Quote

_MINUTE = 60
# Above this share of a limit, requests are not slowed at all, so a small job never waits.
_LOW_SHARE = 0.25


@dataclass
class _Balance:
    """What is left of one limit, until the time when the provider will have restored it."""

    limit: float
    left: float
    restored_at: float
    next_at: float = 0


class Allowances:
    """Slows one model's requests as the provider's allowances run low, and holds them when one is used up."""

    def __init__(self) -> None:
        self._balances: dict[int, _Balance] = {}

    def __bool__(self) -> bool:
        return bool(self._balances)

    def update(self, limits: RateLimits, now: float, in_flight: int, quote: Quote) -> None:
        """Takes in the latest report. The requests in flight may not have been counted in it."""
        reported = (limits.requests, limits.tokens, limits.input_tokens, limits.output_tokens)
        for kind, (allowance, use) in enumerate(zip(reported, _uses(quote), strict=True)):
            if allowance and (balance := _balance(allowance, now)):
                balance.left -= in_flight * use
                balance.next_at = min(self._balances.get(kind, balance).next_at, balance.restored_at)
                self._balances[kind] = balance

    def ready_at(self, quote: Quote, now: float) -> float:
        """The time from which this request may be sent."""
        uses, ready = _uses(quote), now
        for kind, balance in self._balances.items():
            if now >= balance.restored_at:
                balance.left, balance.restored_at = balance.limit, now + _MINUTE
            is_used_up = balance.left < min(uses[kind], balance.limit)
            ready = max(ready, balance.restored_at if is_used_up else balance.next_at)
        return ready

    def take(self, quote: Quote, now: float) -> None:
        uses = _uses(quote)
        for kind, balance in self._balances.items():
            if 0 < balance.left < _LOW_SHARE * balance.limit:
                # What is left is spread over the time until it is restored.
                balance.next_at = now + (balance.restored_at - now) * min(1, uses[kind] / balance.left)
            balance.left -= uses[kind]


def _balance(allowance: Allowance, now: float) -> _Balance | None:
    if allowance.remaining is None:
        return None
    # A limit for a whole day is not waited out in silence: after a minute, the provider is asked again.
    seconds = _MINUTE if allowance.reset_in is None else min(allowance.reset_in, _MINUTE)
    return _Balance(allowance.per_minute or max(allowance.remaining, 1), allowance.remaining, now + seconds)


def _uses(quote: Quote) -> tuple[float, float, float, float]:
    return 1, quote.tokens, quote.input_tokens, quote.output_tokens
