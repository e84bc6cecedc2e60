"""Reads a reply as one rating, in every answer mode."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from ...common.exchange import Reading, Reply, Schema, source_of
from ...common.items import PAIR
from ...common.settings import on_scale
from ...common.status import DrawStatus
from ...common.thresholds import LEAST_MASS
from ..prompts.rating_prompt import YES_NO_POINTS, RatingPrompt, rating_schema, scale_points
from .first_tokens import doubt, expected, first_tokens
from .json_text import decoded, rating_field
from .numerals import with_plain_numbers
from .reply_text import answer_in, opens_thinking, said
from .words import begins_unknown, meaning_of_token, says_unknown, yes_or_no

MOST_DOUBT = 0.05
"""How far, as a share of the scale, the points that a server did not list may be able to move a rating."""

_LIKELY = 0.05
_UNKNOWN = object()
_SPACE_IN_A_VOCABULARY = "Ġ▁"
"""Some servers give a token as the tokenizer's vocabulary spells it."""
_REFUSALS = frozenset({"refused", "recitation", "rejected"})
_LONGEST_REMEMBERED = 40
_MOST_REMEMBERED = 4096


class ParsedRating(NamedTuple):
    """What one draw gave: a rating, or the reason why there is none. A record keeps it in its RATING_COLUMNS."""

    status: DrawStatus
    rating: float | None = None
    """None unless the status is ok."""
    mass: float | None = None
    """In a `logprobs` answer, the probability that the scale's points held together."""
    raw: str | None = None
    """What the model said."""
    listed_tokens: int | None = None
    """In a `logprobs` answer, how many first tokens the server listed."""
    served_model: str | None = None
    served_version: str | None = None
    fingerprint: str | None = None

    def about(self, item: tuple[str, ...]) -> Reading:
        note = None if self.mass is None else f"the scale's points held {self.mass:.1%} of the probability"
        return Reading(item, self.status, self.rating, note=note, mass=self.mass)

    def given_in(self, reply: Reply | None) -> "ParsedRating":
        """The same, with what the reply says of the model that gave it."""
        if reply is None:
            return self
        return tuple.__new__(
            ParsedRating, (*self[:4], len(reply.logprobs) if reply.logprobs else None, *source_of(reply))
        )


def failure(reply: Reply | None) -> ParsedRating | None:
    """The outcome of a draw that was refused or never answered. None for a reply that can be read."""
    return _unanswered(reply) if reply is None or reply.finish in _REFUSALS else None


def _unanswered(reply: Reply | None) -> ParsedRating:
    if reply is None:
        return ParsedRating(DrawStatus.NOT_ANSWERED)
    return ParsedRating(DrawStatus.REFUSED, raw=reply.refusal or reply.text)


def unreadable(reply: Reply) -> DrawStatus:
    """The status of a reply in which no answer was found."""
    return DrawStatus.CUT_OFF if reply.finish == "length" else DrawStatus.UNPARSEABLE


class RatingScale:
    """Reads answers on one scale."""

    def __init__(
        self, ends: tuple[float, float], step: float, yes_no: bool = False, allows_unknown: bool = False
    ) -> None:
        self.ends = ends
        self.step = step
        self.yes_no, self.allows_unknown = yes_no, allows_unknown
        self.tokens = YES_NO_POINTS if yes_no else scale_points(ends, step)
        """Each point by the way a model writes it. Where any number is allowed, these are the whole ones."""
        self._remembered: dict[str, ParsedRating] = {}
        """Most replies are a bare number or a small JSON object, which read the same whatever the item."""
        self._read_token = lru_cache(_MOST_REMEMBERED)(self._written_and_point)

    @cached_property
    def schema(self) -> Schema:
        return rating_schema(PAIR, self.ends, self.step)

    def read(self, reply: Reply | None, item: Sequence[str] = ()) -> ParsedRating:
        """Reads a `tool`, `json` or `text` answer. The item is needed so that its own words are not misread."""
        if reply is None or reply.finish in _REFUSALS:
            return _unanswered(reply)
        raw = reply.text if reply.arguments is None else reply.arguments
        may_be_remembered = 0 < len(raw) <= _LONGEST_REMEMBERED and reply.finish != "length"
        if may_be_remembered and (reading := self._remembered.get(raw)):
            return reading
        text, cut_off = answer_in(reply)
        structured = decoded(text) if "{" in text else None
        value = self._value_in(text, item, cut_off=cut_off) if structured is None else rating_field(structured)
        reading = self.read_value(value, said(reply))
        if cut_off and value is None:
            reading = reading._replace(status=DrawStatus.CUT_OFF)
        same_for_any_item = structured is not None or text.strip().replace(".", "", 1).isdecimal()
        if may_be_remembered and same_for_any_item and len(self._remembered) < _MOST_REMEMBERED:
            self._remembered[raw] = reading
        return reading

    def read_logprobs(self, reply: Reply | None) -> ParsedRating:
        """The mean of the scale's points, each weighted by the probability that the reply would start with it."""
        if reply is None or reply.finish in _REFUSALS:
            return _unanswered(reply)
        if not (listed := first_tokens(reply.logprobs or ())):
            return ParsedRating(DrawStatus.UNPARSEABLE, raw=reply.text)
        weights: dict[float, float] = {}
        off_the_scale = thinking = unknown = 0.0
        for token, probability in listed:
            written, point = self._read_token(token)
            if point is not None:
                weights[point] = weights.get(point, 0) + probability
            elif self.allows_unknown and begins_unknown(written):
                unknown += probability
            elif written.isdecimal():
                off_the_scale += probability
            elif probability > _LIKELY and opens_thinking(written):
                thinking += probability
        mass = min(sum(weights.values()), 1)
        if unknown > max(mass, off_the_scale, thinking, _LIKELY):
            return ParsedRating(DrawStatus.UNKNOWN, raw=reply.text)
        if off_the_scale > max(mass, _LIKELY):
            return ParsedRating(DrawStatus.OUT_OF_SCALE, None, mass, reply.text)
        if mass < max(thinking, LEAST_MASS):
            return ParsedRating(DrawStatus.UNPARSEABLE, None, mass, reply.text)
        if doubt(weights, self.tokens.values(), listed) > MOST_DOUBT * (self.ends[1] - self.ends[0]):
            return ParsedRating(DrawStatus.UNPARSEABLE, None, mass, reply.text)
        return ParsedRating(DrawStatus.OK, round(expected(weights), 12), mass, reply.text)

    def read_value(self, value: object, raw: str | None) -> ParsedRating:
        """Reads a rating that came as a field of its own, which may be a number or text."""
        if isinstance(value, str):
            value = self._value_in(value)
        if value is _UNKNOWN:
            return ParsedRating(DrawStatus.UNKNOWN, raw=raw)
        if self.yes_no:
            value = float(bool(value)) if value in (False, True) else None
        if isinstance(value, bool) or not isinstance(value, int | float):
            return ParsedRating(DrawStatus.UNPARSEABLE, raw=raw)
        if (rating := on_scale(value, self.ends)) is not None:
            return ParsedRating(DrawStatus.OK, rating, None, raw)
        return ParsedRating(DrawStatus.OUT_OF_SCALE, raw=raw)

    def _written_and_point(self, token: str) -> tuple[str, float | None]:
        """A token in plain writing, and the point of the scale that it stands for, if any."""
        written = with_plain_numbers(token).strip().lstrip(_SPACE_IN_A_VOCABULARY)
        point = meaning_of_token(written) if self.yes_no else self.tokens.get(written)
        return written, None if point is None else float(point)

    def _value_in(self, text: str, item: Sequence[str] = (), *, cut_off: bool = False) -> object:
        from .free_text import find_rating  # Its patterns are slow to compile, and most answer modes need none.

        value = yes_or_no(text) if self.yes_no else find_rating(text, self.ends, item, cut_off=cut_off)
        return _UNKNOWN if value is None and self.allows_unknown and says_unknown(text) else value


@lru_cache(64)
def shared_scale(ends: tuple[float, float], step: float, yes_no: bool = False, unknown: bool = False) -> RatingScale:
    """One reader for all the models, datasets and prompts on a scale, so that what it remembers is kept once."""
    return RatingScale(ends, step, yes_no, unknown)


def scale_of(prompt: RatingPrompt) -> RatingScale:
    return shared_scale(prompt.scale, prompt.step, prompt.takes_yes_and_no, prompt.allows_unknown)
