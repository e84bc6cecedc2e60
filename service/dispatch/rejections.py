"""Holds a content filter's rejections back until it is clear that they are about the prompt, and not the account.

A rejection of one prompt is kept as that prompt's reply. But a provider may reject every prompt of a suspended account
in the same words, and those must not be cached. The proof is a real answer to a request that was sent later.
"""

from collections.abc import Sequence
from typing import NamedTuple

from ...common.exchange import Delivery
from .buyer import Done
from .pending import PendingRequest

# After a model's very last prompts, no later answer can come. This many are believed if the model has answered others.
PROMPTS_BELIEVED_AT_END = 3


class Rejection(NamedTuple):
    """A call that a content filter rejected, with all that is needed to store its replies later."""

    pending: PendingRequest
    draws: range
    deliveries: Sequence[Delivery]
    done: Done
    sent_at: float
    received_at: float


class HeldRejections:
    """The rejections of one model that no later answer has confirmed yet."""

    def __init__(self) -> None:
        self.held: list[Rejection] = []

    def confirmed_by(self, answer_sent_at: float) -> list[Rejection]:
        """Takes out the rejections that had come back before this answered request was sent."""
        confirmed = [one for one in self.held if one.received_at < answer_sent_at]
        self.held = [one for one in self.held if one.received_at >= answer_sent_at]
        return confirmed

    def take_all(self, last_answer_sent_at: float, has_answers: bool) -> tuple[list[Rejection], list[Rejection]]:
        """For when nothing more is in flight. Takes out those to believe, and those that are still in doubt."""
        held, self.held = self.held, []
        last = [one for one in held if one.sent_at > last_answer_sent_at]
        if has_answers and len({one.pending.key for one in last}) <= PROMPTS_BELIEVED_AT_END:
            return held, []
        return [one for one in held if one.sent_at <= last_answer_sent_at], last
