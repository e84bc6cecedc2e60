"""What each vendor's headers say of an account's limits."""

import asyncio
import time
from contextlib import suppress
from datetime import UTC, datetime

import pytest

from lexiprobe.clients import CallError, Model, counts_token_limit, form_for
from lexiprobe.common.exchange import Call
from support.asking import QUESTION, TASK, connected, model_at
from support.standin import failure

DAY = 86_400
TOMORROW = time.time() + DAY


def limits_after_a_call(vendors, provider="openai"):
    model = model_at(vendors, provider)

    async def ask():
        async with connected(model) as client:
            assert client.rate_limits() is None
            with suppress(CallError):
                await client.ask(Call(form_for(model, TASK), QUESTION))
            return client.rate_limits()

    return asyncio.run(ask())


def headers(names, *values):
    return {
        names.format(part): str(value) for part, value in zip(("limit", "remaining", "reset"), values, strict=False)
    }


@pytest.mark.parametrize(
    ("sent", "unit", "expected"),
    [
        (headers("x-ratelimit-{}-requests", 500, 499, "23h59m59s1000ms"), "requests", (500, 499, DAY)),
        (headers("x-ratelimit-{}-tokens", 200_000, 0, "1440m0s"), "tokens", (200_000, 0, DAY)),
        (
            headers("x-ratelimit-{}-tokens", 900, 9) | headers("x-ratelimit-{}-project-tokens", 100, 1),
            "tokens",
            (100, 1, None),
        ),
        (
            headers("anthropic-ratelimit-output-tokens-{}", 80, 8, datetime.fromtimestamp(TOMORROW, UTC).isoformat()),
            "output_tokens",
            (80, 8, DAY),
        ),
        (headers("x-ratelimit-{}-req-minute", 60, 59), "requests", (60, 59, None)),
        (headers("X-RateLimit-{}", 20, 3, int(TOMORROW * 1000)), "requests", (None, 3, DAY)),
        (headers("x-ratelimit-{}-requests", "-1", 7, "soon"), "requests", (None, 7, None)),
    ],
)
def test_each_vendors_headers_are_read_on_success_and_on_failure(vendors, sent, unit, expected):
    vendors.reply_headers = sent
    after_success = limits_after_a_call(vendors)
    vendors.intercept = lambda _: failure(429, headers=sent)
    for limits in (after_success, limits_after_a_call(vendors)):
        [(name, allowance)] = [(name, one) for name, one in limits._asdict().items() if one]
        assert (name, allowance[:2]) == (unit, expected[:2])
        assert allowance.reset_in == (expected[2] and pytest.approx(DAY, rel=0.1))


def test_no_headers_and_nonsense_give_no_limits(vendors):
    assert limits_after_a_call(vendors) is None
    vendors.reply_headers = headers("x-ratelimit-{}-tokens", "nan", "inf", "0001-01-01")
    assert limits_after_a_call(vendors) is None


def test_openai_counts_the_token_limit_and_anthropic_does_not():
    assert counts_token_limit(Model(provider="openai", model="toy"))
    assert not counts_token_limit(Model(provider="anthropic", model="toy"))
