"""Reads what a response says about rate limits: how long to wait, and how much the account may send."""

import math
import re
import time
from collections.abc import Mapping
from datetime import datetime
from email.utils import mktime_tz, parsedate_tz

from ..base import Allowance, RateLimits
from .phrases import RETRY_DELAY

# For each limit, the names that vendors give its headers. "{}" stands for limit, remaining or reset.
_HEADER_NAMES = {
    "requests": ("x-ratelimit-{}-requests", "anthropic-ratelimit-requests-{}", "x-ratelimit-{}-req-minute"),
    "tokens": ("x-ratelimit-{}-tokens", "x-ratelimit-{}-project-tokens", "x-ratelimit-{}-tokens-minute"),
    "input_tokens": ("anthropic-ratelimit-input-tokens-{}",),
    "output_tokens": ("anthropic-ratelimit-output-tokens-{}",),
}
_SECONDS_IN = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_DURATION_PART = re.compile(r"(\d+(?:\.\d+)?)(ms|s|m|h)")
# A reset above these is a moment, counted from 1970, and not a length of time.
_EPOCH_SECONDS, _EPOCH_MILLISECONDS = 1e9, 1e12


def read_rate_limits(headers: Mapping[str, str], age: float) -> RateLimits | None:
    """The limits in the headers of a response that came `age` seconds ago."""
    if not any("ratelimit" in name.lower() for name in headers):
        return None
    limits: dict[str, Allowance] = {}
    for unit, spellings in _HEADER_NAMES.items():
        if found := [allowance for names in spellings if (allowance := _allowance(headers, names, age))]:
            limits[unit] = min(found, key=lambda allowance: allowance.per_minute or math.inf)
    # OpenRouter and many gateways count requests, and do not say over what period.
    if "requests" not in limits and (allowance := _allowance(headers, "x-ratelimit-{}", age)):
        limits["requests"] = allowance._replace(per_minute=None)
    return RateLimits(**limits) if limits else None


def _allowance(headers: Mapping[str, str], names: str, age: float) -> Allowance | None:
    limit, remaining = _number(headers.get(names.format("limit"))), _number(headers.get(names.format("remaining")))
    if not limit and remaining is None:
        return None
    return Allowance(limit or None, remaining, _seconds_until(headers.get(names.format("reset"), ""), age))


def _seconds_until(reset: str, age: float) -> float | None:
    if (number := _number(reset)) is not None:
        moment = number / 1000 if number > _EPOCH_MILLISECONDS else number
        return max(0, moment - time.time() if moment > _EPOCH_SECONDS else number - age)
    if reset and not _DURATION_PART.sub("", reset):
        return max(0, sum(float(amount) * _SECONDS_IN[unit] for amount, unit in _DURATION_PART.findall(reset)) - age)
    try:
        return max(0, datetime.fromisoformat(reset).timestamp() - time.time())
    except (ValueError, OverflowError):
        return None


def requested_wait(headers: Mapping[str, str], text: str) -> float | None:
    """The seconds that a failed response asks us to wait, in its headers or in the text of its body."""
    if (milliseconds := _number(headers.get("retry-after-ms"))) is not None:
        return milliseconds / 1000
    if (seconds := _number(headers.get("retry-after"))) is not None:
        return seconds
    if (date := parsedate_tz(headers.get("retry-after"))) and 1970 <= date[0] <= 9999:
        return max(0, mktime_tz(date) - time.time())
    delay = RETRY_DELAY.search(text)
    return _number(delay[1]) if delay else None


def _number(text: str | None) -> float | None:
    if not text:
        return None
    try:
        number = float(text)
    except ValueError:
        return None
    return number if 0 <= number < math.inf else None
