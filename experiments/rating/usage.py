"""Counts the tokens behind one series of ratings, so that their price can be set against their quality."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from ...common.exchange import Reply, Request
from ..base import Tokens

_Then = Callable[[Sequence[Reply | None]], Iterable[Request] | None]


class TokenCounter:
    """Adds up the tokens of the replies to some requests, whether they are bought now or come from the cache."""

    def __init__(self) -> None:
        self._input = self._cached = self._output = 0
        self._asked = self._answered = 0
        self._all_known = True

    def counting(self, requests: Iterable[Request]) -> Iterator[Request]:
        """The same requests, whose replies are now counted when they come."""
        for request in requests:
            request.then = partial(self._count, request.then)
            yield request

    def tokens(self) -> Tokens | None:
        """What all the draws take, if those with no reply are like the rest. None where the provider did not say."""
        if not (self._all_known and self._input):
            return None
        factor = self._asked / self._answered
        return Tokens(self._input * factor, self._cached * factor, self._output * factor)

    def _count(self, then: _Then, replies: Sequence[Reply | None]) -> Iterable[Request] | None:
        self._asked += len(replies)
        for reply in filter(None, replies):
            self._answered += 1
            if (usage := reply.usage) is None:
                continue
            self._all_known &= usage.input is not None and usage.output is not None
            self._input += usage.input or 0
            self._cached += usage.cached or 0
            self._output += usage.output or 0
        return then(replies)
