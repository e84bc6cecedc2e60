"""Rate limits, the user's and the provider's. A busy machine can only slow a run, so no test here asks for speed."""

import asyncio
import time
from bisect import bisect_left
from types import SimpleNamespace

import pytest
from asyncio_throttle import throttler

from lexiprobe.service import Model
from lexiprobe.service.dispatch.limits import pace
from support.runs import Asker, Forked, until
from support.standin import failure

TIMER_LATENESS = 0.0005


def turns_in(seconds, monkeypatch, tokens=0, **limits):
    """The times at which requests are let out, on a clock that moves only when they sleep."""
    clock = SimpleNamespace(now=1000.0)

    async def sleep(delay):
        clock.now += delay + TIMER_LATENESS

    for module in (pace, throttler):
        monkeypatch.setattr(module, "asyncio", SimpleNamespace(sleep=sleep))
    monkeypatch.setattr(pace, "monotonic", lambda: clock.now)
    monkeypatch.setattr(throttler, "time", SimpleNamespace(monotonic=lambda: clock.now))

    async def take_turns():
        limited, times = pace.Pace(Model(provider="openai", model="toy", **limits)), []
        while clock.now < 1000 + seconds:
            await limited.wait_for_turn(tokens)
            times.append(clock.now)
        return times

    return asyncio.run(take_turns())


def in_each_minute(times):
    return [bisect_left(times, start + 60) - place for place, start in enumerate(times) if start + 60 < times[-1]]


@pytest.mark.parametrize("limit", [1, 7, 60, 500, 601, 10_000, 30_000])
def test_every_minute_has_nearly_the_stated_requests_and_never_more(monkeypatch, limit):
    counts = in_each_minute(turns_in(130, monkeypatch, requests_per_minute=limit))
    assert 0.95 * limit <= min(counts) <= max(counts) <= limit


@pytest.mark.parametrize(("limit", "each"), [(200_000, 300), (200_000, 4096), (10_000_000, 300)])
def test_every_minute_has_nearly_the_stated_tokens_and_never_more(monkeypatch, limit, each):
    counts = in_each_minute(turns_in(70, monkeypatch, each, tokens_per_minute=limit))
    assert 0.95 * limit <= min(counts) * each <= max(counts) * each <= limit


@pytest.mark.parametrize(("provider", "counted"), [("openai", 4000), ("anthropic", 110)])
def test_tokens_are_counted_as_the_provider_counts_them(lab, vendors, monkeypatch, provider, counted):
    """Each reply has 100 tokens in and 10 out. OpenAI counts the whole of max_tokens, however short the reply is."""
    asked_for, wait_for_turn = [], pace.Pace.wait_for_turn
    monkeypatch.setattr(pace.Pace, "wait_for_turn", lambda self, n: asked_for.append(n) or wait_for_turn(self, n))
    settings = {"tokens_per_minute": 10**8, "params": {"max_tokens": 3900}, "concurrency": 1}
    Asker(lab, vendors, provider=provider, api_key_env="TEST_KEY", **settings)(4)
    assert asked_for[-1] == counted


@pytest.mark.parametrize("unit", ["requests", "tokens"])
def test_an_allowance_that_the_provider_says_is_used_up_is_waited_out(lab, vendors, unit):
    times = []

    def report_limits(_):
        times.append(time.monotonic())
        left = {"limit": "10000", "remaining": "0" if len(times) == 1 else "9999", "reset": "800ms"}
        vendors.reply_headers = {f"x-ratelimit-{name}-{unit}": value for name, value in left.items()}

    vendors.intercept = report_limits
    assert Asker(lab, vendors, provider="openai", api_key_env="TEST_KEY")(5) == ({"ok": 5}, "")
    assert times[1] - times[0] > 0.7


def test_a_run_keeps_to_a_limit_that_only_the_headers_give(lab, vendors):
    """The provider allows 20 requests in each second, and says so."""
    window, refused = SimpleNamespace(end=0, left=0), []

    def limit(_):
        if (now := time.monotonic()) >= window.end:
            window.end, window.left = now + 1, 20
        if not window.left:
            refused.append(now)
            return failure(429)
        window.left -= 1
        said = {"limit": 20, "remaining": window.left, "reset": f"{window.end - now:.3f}s"}
        vendors.reply_headers = {f"x-ratelimit-{name}-requests": str(value) for name, value in said.items()}
        return None

    vendors.intercept = limit
    assert Asker(lab, vendors, provider="openai", api_key_env="TEST_KEY", concurrency=32)(60) == ({"ok": 60}, "")
    assert len(refused) <= 6


def test_a_wait_longer_than_patience_stops_the_model_at_once(lab, server):
    server.answer = lambda _: failure(429, "Slow down", headers={"Retry-After": "86400"})
    asked = Asker(lab, server)()
    assert "a wait of 86400 s (24.0 h), which is longer than this model's `patience`" in asked.warning
    assert len(server.requests) == 1


def test_a_long_wait_is_shown(lab, server):
    server.answer = lambda _: failure(429, headers={"Retry-After": "600"})
    lab.rating_sweep(server)
    Forked(lab, "run", "sweep.toml")
    server.wait_for(1)
    until(lambda: "min more for the provider's rate limit" in lab.lexiprobe("status", "sweep.toml"))
    assert len(server.requests) == 1
