"""Reads the token counts that a server reports, and sets aside those that cannot be true.

A reply is paid for whatever its counts say, so odd counts never fail it. They make its usage unknown, and the budget
then books the most that the request could have cost.
"""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import msgspec

from ..common.exchange import Call, Usage

T = TypeVar("T")
Count = Annotated[int, msgspec.Meta(ge=0, le=2**31 - 1)] | None

UNKNOWN = Usage()

# These bounds are generous, because disbelieving a true count could let a run pass its budget.
_HIDDEN_PROMPT_TOKENS = 20_000
_LONGEST_CONTEXT = 2_000_000
# Some servers do not count thinking against the token limit.
_UNLIMITED_THINKING_TOKENS = 200_000
_LONGEST_TIER_NAME = 40


def read_usage(reported: Any, shape: type[T], convert: Callable[[T], Usage]) -> Usage | None:
    """The usage in a response's own table of counts, which has this shape. None if the response has no counts."""
    if reported is None:
        return None
    try:
        usage = convert(msgspec.convert(reported, shape, strict=False))
    except msgspec.ValidationError:
        return UNKNOWN
    return None if usage.input is None and usage.output is None else usage


def tier_name(reported: Any) -> str | None:
    """The service tier that a response names, in lower case."""
    return reported.lower() if isinstance(reported, str) and 0 < len(reported) <= _LONGEST_TIER_NAME else None


def is_ordinary(usage: Usage) -> bool:
    """Whether any call at all could have had this usage. It is a quick test that nearly every reply passes."""
    return _adds_up(usage) and (usage.input or 0) + (usage.output or 0) <= _HIDDEN_PROMPT_TOKENS


def is_possible(usage: Usage, call: Call) -> bool:
    """Whether the call could have had this usage. A call that was read back from the cache has no messages."""
    if not _adds_up(usage):
        return False
    # No token is shorter than a byte.
    prompt = sum(len(content.encode()) for _, content in call.messages) or _LONGEST_CONTEXT
    most_input = (prompt + _HIDDEN_PROMPT_TOKENS) * call.draws
    most_output = (call.form.params.get("max_tokens", 0) + _UNLIMITED_THINKING_TOKENS) * call.draws
    return (usage.input or 0) <= most_input and (usage.output or 0) <= most_output


def _adds_up(usage: Usage) -> bool:
    return usage.input is None or (usage.input > 0 and (usage.cached or 0) + (usage.cache_written or 0) <= usage.input)
