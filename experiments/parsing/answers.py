"""Reading a reply as a rating, in every answer mode."""

import math
import re
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import msgspec

from ...common.exchange import Reply, Schema
from ...common.items import PAIR
from ...common.status import DrawStatus
from ..prompts.rating_prompt import rating_schema, scale_points
from .free_text import find_rating, opens_with_rating

_REFUSALS = frozenset({"refused", "recitation", "rejected"})
_REMEMBERED_LENGTH = 200
_NAMES_A_RATING = re.compile(r'(?:rating|score|similarity|relatedness|answer|nota)"\s*:', re.IGNORECASE)


class ParsedRating(NamedTuple):
    status: DrawStatus
    rating: float | None = None
    """None unless the status is ok."""
    mass: float | None = None
    """In a `logprobs` answer, the probability that the scale's tokens held."""
    raw: str | None = None
    """What the model said."""


def failure(reply: Reply | None) -> ParsedRating | None:
    """The reading of a draw that holds no answer to read, if it is one."""
    return _unanswered(reply) if reply is None or reply.finish in _REFUSALS else None


def _unanswered(reply: Reply | None) -> ParsedRating:
    return (
        ParsedRating(DrawStatus.NOT_ANSWERED)
        if reply is None
        else ParsedRating(DrawStatus.REFUSED, raw=reply.refusal or reply.text)
    )


def unreadable(reply: Reply) -> DrawStatus:
    return DrawStatus.CUT_OFF if reply.finish == "length" else DrawStatus.UNPARSEABLE


def said(reply: Reply) -> str:
    """The function call's arguments, or else the text."""
    return reply.text if reply.arguments is None else reply.arguments


def decoded(text: str) -> Any:
    """The JSON value that the text is, perhaps in a Markdown fence, or None."""
    text = text.strip()
    if text.startswith("```"):
        text = text.strip("`").removeprefix("json")
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        return None


class RatingScale:
    """A scale's points, and the reading of answers on it."""

    def __init__(self, ends: tuple[float, float], step: float) -> None:
        self.ends = ends
        self.step = step
        self.tokens = scale_points(ends, step)
        """The points as a model writes them. Where any number is allowed, the whole ones."""
        self._read_remembered = lru_cache(4096)(self._read_text)

    @cached_property
    def schema(self) -> Schema:
        return rating_schema(PAIR, self.ends, self.step)

    def read(self, reply: Reply | None, words: Sequence[str] = ()) -> ParsedRating:
        """A `tool`, `json` or `text` answer. Numbers inside the `words` are not ratings."""
        if reply is None or reply.finish in _REFUSALS:
            return _unanswered(reply)
        text = said(reply)
        read = self._read_remembered if len(text) <= _REMEMBERED_LENGTH else self._read_text
        return read(text, reply.finish == "length", *words)

    def read_logprobs(self, reply: Reply | None) -> ParsedRating:
        """The expected value over the scale's tokens."""
        if reply is None or reply.finish in _REFUSALS:
            return _unanswered(reply)
        mass = total = 0.0
        for token, logprob in reply.logprobs or ():
            if (point := self.tokens.get(token.strip())) is not None and logprob < 0.01:
                mass += math.exp(logprob)
                total += math.exp(logprob) * point
        if not mass:
            return ParsedRating(DrawStatus.UNPARSEABLE, None, 0.0 if reply.logprobs else None, reply.text)
        return ParsedRating(DrawStatus.OK, round(total / mass, 12), mass, reply.text)

    def read_value(self, value: object, raw: str | None) -> ParsedRating:
        """A rating that came as a field of its own."""
        if isinstance(value, str):
            value = find_rating(value, self.ends)
        if isinstance(value, bool) or not isinstance(value, int | float):
            return ParsedRating(DrawStatus.UNPARSEABLE, raw=raw)
        if self.ends[0] <= value <= self.ends[1]:
            return ParsedRating(DrawStatus.OK, float(value), None, raw)
        return ParsedRating(DrawStatus.OUT_OF_SCALE, raw=raw)

    def _read_text(self, text: str, cut_off: bool, *words: str) -> ParsedRating:
        answer = decoded(text) if "{" in text else None
        if isinstance(answer, dict):
            if "rating" in answer and text.count('"rating"') == 1:
                return self.read_value(answer["rating"], text)
            if not _NAMES_A_RATING.search(text):
                return ParsedRating(DrawStatus.UNPARSEABLE, raw=text)
        value = find_rating(text, self.ends, words) if not cut_off or opens_with_rating(text) else None
        if value is None:
            return ParsedRating(DrawStatus.CUT_OFF if cut_off else DrawStatus.UNPARSEABLE, raw=text)
        return self.read_value(value, text)


@lru_cache(64)
def shared_scale(ends: tuple[float, float], step: float) -> RatingScale:
    """One for all the models, datasets and prompts on that scale, so that remembered readings are kept once."""
    return RatingScale(ends, step)
