"""Limits, failures and outages."""

import asyncio
import random
import sqlite3
import time
from contextlib import closing
from itertools import pairwise

import pytest
from aiohttp import web

from support.standin import failure, prompt_of, steady_rating


def test_a_server_that_is_not_there_is_reported_and_the_others_finish(lab, make_server):
    absent, present = make_server(), make_server()
    absent.stop()
    lab.rating_sweep(present, models={"absent": {"model": "other", "base_url": absent.url}, "present": {}})
    output = lab.run(status=3)
    assert f"absent: 20 of 20 draws have no reply: cannot connect to {absent.url.removesuffix('/v1')}" in output
    assert lab.metric("coverage", model="present")["value"] == 1
    assert lab.observations().filter(model="absent")["status"].to_list() == ["not answered"] * 20


def test_a_model_that_hangs_holds_up_no_other(lab, make_server):
    slow, fast = make_server(), make_server()

    async def until_the_other_is_done(_):
        while fast.draws < 600:  # noqa: ASYNC110
            await asyncio.sleep(0.05)

    slow.intercept = until_the_other_is_done
    lab.rating_sweep(fast, pairs=600, models={"slow": {"model": "other", "base_url": slow.url}, "fast": {}})
    lab.run()
    assert slow.times[1] > fast.times[-1]


def test_a_wrong_key_costs_one_call(lab, server):
    server.answer = lambda _: failure(401, "Incorrect API key provided")
    lab.rating_sweep(server, pairs=200)
    assert "Incorrect API key" in lab.run(status=3)
    assert len(server.requests) == 1


def test_the_cause_is_given_when_a_model_stops_while_the_cache_is_busy(lab, server):
    async def refuse_during_a_merge(_):
        merge.execute("BEGIN IMMEDIATE")
        await asyncio.sleep(1.5)
        asyncio.get_running_loop().call_later(0.5, merge.rollback)
        return failure(401, "Incorrect API key provided")

    server.intercept = refuse_during_a_merge
    lab.rating_sweep(server)
    with closing(sqlite3.connect(lab.cache, check_same_thread=False)) as merge:
        output = lab.run(status=3)
    assert "Incorrect API key" in output
    assert "Run again to retry" not in output


def test_running_out_of_credit_stops_the_model_and_keeps_its_replies(lab, server):
    server.answer = lambda _: 3 if len(server.requests) <= 50 else failure(429, "no money", code="insufficient_quota")
    lab.rating_sweep(server, pairs=200, concurrency=1)
    assert "150 of 200 draws have no reply" in lab.run(status=3)
    assert len(server.requests) == 51


def test_a_bad_request_is_recorded_and_asked_again_next_time(lab, server):
    server.answer = lambda body: failure(400, "maximum context length is 8") if "a0 " in prompt_of(body) else 3
    lab.rating_sweep(server)
    assert "1 of 20 draws have no reply" in lab.run(status=3)
    assert "bad request (HTTP 400)" in lab.lexiprobe("status", "sweep.toml")
    server.answer = steady_rating
    lab.run()
    assert len(server.requests) == 21


def test_a_prompt_that_always_fails_is_given_up_and_is_no_outage(lab, server):
    server.answer = lambda body: failure(500) if "a0 " in prompt_of(body) else 3
    lab.rating_sweep(server)
    assert "12 × temporary failure (HTTP 500)" in lab.run(status=3)
    assert lab.metric("coverage")["value"] == 19 / 20


@pytest.mark.parametrize("limit", [{"requests_per_minute": 1200}, {"tokens_per_minute": 1200 * 110}])
def test_limits_are_met_without_bursts(lab, server, limit):
    lab.rating_sweep(server, pairs=50, **limit)
    lab.run()
    # Twenty a second. A stalled test machine can only bunch a few together.
    assert server.times[-1] - server.times[0] > 2
    assert all(later - earlier > 0.4 for earlier, later in zip(server.times, server.times[20:], strict=False))


def test_retry_after_is_obeyed_by_the_whole_model(lab, server):
    server.latency = 0.05
    server.intercept = lambda _: failure(429, headers={"Retry-After": "2"}) if len(server.requests) == 10 else None
    lab.rating_sweep(server, pairs=60, concurrency=4)
    lab.run()
    assert max(later - earlier for earlier, later in pairwise(server.times[9:20])) > 1.5
    assert len(server.requests) == 61


def test_concurrency_finds_the_level_that_the_server_bears(lab, server):
    server.latency = 0.02
    server.intercept = lambda _: failure(429) if server.in_flight > 8 else None
    lab.rating_sweep(server, pairs=1000, concurrency=64)
    lab.run()
    assert server.draws == 1000
    assert len(server.requests) < 1300


def test_an_outage_pauses_the_model_and_it_carries_on(lab, server):
    server.latency = 0.02
    lab.rating_sweep(server, pairs=300, concurrency=8)
    process = lab.start("run", "sweep.toml")
    server.wait_for(30)
    server.stop()
    time.sleep(3)
    status = lab.lexiprobe("status", "sweep.toml")
    server.start()
    lab.finish(process)
    assert "running for" in status
    assert "giving up after 1800 s" in status


def test_patience_ends_the_wait_and_little_is_sent_meanwhile(lab, server):
    server.answer = lambda _: 3 if len(server.requests) <= 10 else failure(503, "back soon")
    lab.rating_sweep(server, pairs=500, concurrency=4, patience=4)
    output = lab.run(status=3)
    assert "patience" in output
    assert "back soon" in output
    assert len(server.requests) < 60


def misfortunes(seed):
    """One request in five fails, in one of the ways that real ones do."""
    chance = random.Random(seed)

    async def torn(request):
        response = web.StreamResponse(headers={"Content-Length": "500"})
        await response.prepare(request)
        await response.write(b'{"choices": [{"message": {"content": "6')
        request.transport.close()
        return response

    async def reset(request):
        request.transport.abort()
        return web.Response()

    async def hang(_):
        await asyncio.sleep(3600)

    ways = [
        lambda _: failure(429, headers={"retry-after-ms": "10"}),
        lambda _: failure(chance.choice([500, 502, 503, 529])),
        lambda _: web.Response(status=chance.choice([200, 502]), text="<html>Bad gateway 4</html>"),
        lambda _: failure(200, "overloaded", code=503),
        lambda _: web.Response(content_type="application/json"),
        torn,
        reset,
        hang,
    ]
    return lambda request: chance.choice(ways)(request) if chance.random() < 0.2 else None


def test_a_run_through_every_fault_and_twenty_kills_equals_a_clean_one(lab, server):
    server.answer = lambda body: (steady_rating(body) + body["seed"]) % 7
    lab.rating_sweep(server, pairs=400, repetitions=3, concurrency=16, timeout=2, params={"seed": 0})
    lab.run("--cache", "clean.sqlite", "--out", "clean")

    server.intercept, server.draws = misfortunes(seed=1), 0
    chance = random.Random(2)
    for kill in range(20):
        process = lab.start("run", "sweep.toml")
        server.wait_for(len(server.requests) + chance.randint(1, 50))
        if kill % 7 == 3:
            server.stop()
            time.sleep(0.3)
            server.start()
            server.wait_for(len(server.requests) + 10)
        process.kill()
        assert "Traceback" not in process.communicate()[1]
    lab.run()

    assert (lab.results / "metrics.csv").read_bytes() == (lab.folder / "clean" / "metrics.csv").read_bytes()
    assert server.draws <= 1200 + 23 * 16
