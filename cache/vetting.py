"""Checks an entry from elsewhere before it joins a cache."""

import math
from functools import lru_cache
from typing import Any, Literal

from msgspec import Struct, json

from ..common.exchange import Reply
from .entries import Entry, decode_reply, question_key

MAX_PART_BYTES = 16 << 20
"""For each of an entry's messages, answer and raw body."""
MAX_SETTINGS_CHARACTERS = 1 << 20
MAX_NAME_CHARACTERS = 4096
MAX_COUNT = 2**31 - 1
_LAST_MILLISECOND = 253_402_300_799_999  # Of the year 9999.


class SettingsFacts(Struct, frozen=True):
    """The parts of a question's stored settings that must be there."""

    provider: str
    endpoint: str
    model: str
    revision: str | None
    answer: str
    params: dict[str, Any]


read_settings = lru_cache(maxsize=32)(json.Decoder(SettingsFacts).decode)
_read_messages = json.Decoder(list[tuple[Literal["system", "user", "assistant"], str]]).decode
_TYPES = (bytes, str, str, str, int, int, int, str, bytes, bytes)


def problem_with(entry: Entry) -> str | None:
    """Why the entry cannot be stored, as a phrase that repeats none of its text. None if it can."""
    e = entry
    fields = (e.key, e.form, e.messages, e.stream, e.draw, e.reask, e.created, e.author, e.answer, e.raw)
    if tuple(map(type, fields)) != _TYPES:
        return "a field has the wrong type"
    if not (0 <= e.draw <= MAX_COUNT and 0 <= e.reask <= MAX_COUNT and 0 <= e.created <= _LAST_MILLISECOND):
        return "its draw, re-ask count or time is out of range"
    if len(e.stream) > MAX_NAME_CHARACTERS or len(e.author) > MAX_NAME_CHARACTERS:
        return f"its stream or author is longer than {MAX_NAME_CHARACTERS:,} characters"
    if len(e.answer) > MAX_PART_BYTES or len(e.raw) > MAX_PART_BYTES:
        return f"its reply is larger than {MAX_PART_BYTES >> 20} MiB"
    return _problem_with_question(e.key, e.form, e.messages) or _problem_with_answer(e.answer)


# The draws of a question come one after another.
@lru_cache(maxsize=1)
def _problem_with_question(key: bytes, settings: str, messages: str) -> str | None:
    try:
        encoded = messages.encode()
        if len(encoded) > MAX_PART_BYTES or len(settings) > MAX_SETTINGS_CHARACTERS:
            return "its request is too large"
        read_settings(settings)
        _read_messages(encoded)
    except (ValueError, RecursionError):
        return "its request is not well formed"
    return None if question_key(settings, messages) == key else "its key does not match its request"


def _problem_with_answer(answer: bytes) -> str | None:
    try:
        reply = decode_reply(answer)
    except (ValueError, RecursionError):
        return "its answer does not decode"
    return None if _is_in_range(reply) else "its answer holds impossible numbers"


def _is_in_range(reply: Reply) -> bool:
    if usage := reply.usage:
        for tokens in (usage.input, usage.output, usage.cached, usage.reasoning, usage.cache_written):
            if tokens is not None and not 0 <= tokens <= MAX_COUNT:
                return False
    if reply.logprobs and not all(logprob < math.inf for _, logprob in reply.logprobs):
        return False
    return reply.vector is None or len(reply.vector) % 4 == 0
