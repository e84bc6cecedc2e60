"""One request on its way through the dispatcher."""

import time
from collections.abc import Iterator
from typing import NamedTuple

from ...cache.entries import Entry, encode_reply, messages_text, question_key
from ...common.exchange import Call, Delivery, QuestionSettings, Reply, Request
from ...common.hashing import digest

# Leaves room for the user's seed and the draw below 2**31, where some providers stop.
_SEED_OFFSETS = 1 << 30


class Answer(NamedTuple):
    reply: Reply
    digest: bytes
    reask: int
    created: int


class PendingRequest:
    __slots__ = ("answers", "bought", "claim", "form", "form_text", "key", "messages", "open", "request", "wanted")

    def __init__(self, request: Request, form: QuestionSettings, form_text: str) -> None:
        self.request = request
        self.form = form
        self.form_text = form_text
        self.messages = messages_text(request.messages)
        self.key = question_key(form_text, self.messages)
        self.answers: dict[int, Answer] = {}
        self.wanted: list[int] = []
        """The draws to buy, in rising order."""
        self.bought = 0
        self.claim: range | None = None
        self.open = 0
        """How many hands are still working on it."""

    def reask(self, draw: int) -> int:
        """The re-ask count that a new reply to this draw gets."""
        old = self.answers.get(draw)
        return old.reask + 1 if old else 0

    def folded(self, most: int) -> Iterator[range]:
        """The wanted draws, in runs that one call can ask for."""
        first = previous = self.wanted[0]
        for draw in self.wanted[1:]:
            if draw != previous + 1 or draw - first >= most or self.reask(draw) != self.reask(first):
                yield range(first, previous + 1)
                first = draw
            previous = draw
        yield range(first, previous + 1)

    def call(self, draws: range) -> Call:
        seed = self.form.params.get("seed")
        if seed is not None:
            seed += draws.start + _seed_offset(self.request.stream, self.reask(draws.start))
        return Call(self.form, self.request.messages, len(draws), seed)

    def entry(self, draw: int, delivery: Delivery, author: str) -> Entry:
        place = (self.key, self.form_text, self.messages, self.request.stream, draw, self.reask(draw))
        return Entry(*place, now(), author, encode_reply(delivery.reply), delivery.raw)


def now() -> int:
    return time.time_ns() // 1_000_000


def _seed_offset(stream: str, reask: int) -> int:
    """Another stream, or a re-ask, with the first seed would only get the first reply again."""
    return int.from_bytes(digest(stream, reask)[:4]) % _SEED_OFFSETS if stream or reask else 0
