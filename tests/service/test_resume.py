"""Kills, interrupts, a full disk and runs side by side."""

import resource
import signal
import sqlite3
import time
from collections import Counter
from contextlib import closing

import pytest

from support.standin import failure, prompt_of


def test_each_kill_costs_at_most_what_was_in_flight(lab, server):
    server.latency = 0.01
    lab.rating_sweep(server, pairs=600, concurrency=8)
    for requests in (1, 40, 200, 450):
        process = lab.start("run", "sweep.toml")
        server.wait_for(requests)
        process.kill()
        process.wait()
    assert "killed" in lab.lexiprobe("status", "sweep.toml")
    lab.run()

    assert 600 <= len(server.requests) <= 600 + 4 * 8
    assert server.most_in_flight <= 2 * 8
    assert lab.metric("coverage")["value"] == 1


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_lets_what_is_in_flight_land(lab, server, stop):
    server.latency = 0.5
    lab.rating_sweep(server, pairs=200, concurrency=8)
    process = lab.start("run", "sweep.toml")
    server.wait_for(9)
    process.send_signal(stop)
    assert "run the same command again" in lab.finish(process, 130)
    assert len(server.requests) < 200

    server.latency = 0
    lab.run()
    assert Counter(Counter(map(prompt_of, server.requests)).values()) == {1: 200}


def test_a_second_interrupt_does_not_wait(lab, server):
    server.latency = 3000
    lab.rating_sweep(server, timeout=3000)
    process = lab.start("run", "sweep.toml")
    server.wait_for(1)
    process.send_signal(signal.SIGINT)
    assert "Ctrl-C again" in process.stderr.readline()
    process.send_signal(signal.SIGINT)
    lab.finish(process, 130)


@pytest.mark.parametrize("server_is", ["working", "refusing", "not asked"])
def test_replies_that_lie_behind_a_long_stretch_of_new_questions_are_found(lab, server, server_is):
    lab.rating_sweep(server, pairs=700)
    header, *rows = (lab.folder / "pairs.csv").read_text().splitlines(keepends=True)
    lab.write("pairs.csv", "".join([header, *rows[-70:]]))
    lab.run()

    lab.rating_sweep(server, pairs=700)
    if server_is == "refusing":
        server.intercept = lambda _: failure(401, "Incorrect key")
    lab.lexiprobe("run", "sweep.toml", *["--offline"] * (server_is == "not asked"), status=3 * (server_is != "working"))

    assert lab.metric("coverage")["value"] == (1 if server_is == "working" else 0.1)
    assert max(Counter(map(prompt_of, server.requests)).values()) == 1


def test_runs_that_share_a_new_cache_share_the_work(lab, server):
    server.latency = 0.1
    lab.rating_sweep(server, pairs=150, repetitions=2, concurrency=8)
    processes = [lab.start("run", "sweep.toml", "--out", name) for name in "abc"]
    for process in processes:
        lab.finish(process)

    assert server.draws == 300
    assert len({(lab.folder / name / "metrics.csv").read_bytes() for name in "abc"}) == 1


def test_a_run_takes_over_the_draws_of_one_that_dies(lab, server):
    server.latency = 3000
    lab.rating_sweep(server, pairs=40, concurrency=4, timeout=3000)
    doomed = lab.start("run", "sweep.toml")
    server.wait_for(1)
    server.latency = 0
    survivor = lab.start("run", "sweep.toml")
    server.wait_for(20)
    time.sleep(0.3)
    assert survivor.poll() is None
    doomed.kill()
    lab.finish(survivor)
    assert len(server.requests) == 41


def test_a_full_disk_stops_the_spending_and_leaves_the_cache_whole(lab, server):
    lab.rating_sweep(server, pairs=2000, concurrency=4)

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, 600_000))

    assert "cannot be written" in lab.lexiprobe("run", "sweep.toml", status=3, preexec_fn=little_room)
    with closing(sqlite3.connect(lab.cache)) as cache:
        assert cache.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert 0 < len(server.requests) < 2000
    lab.run()
    assert len(server.requests) <= 2000 + 4


def test_a_newer_or_foreign_cache_is_refused_untouched(lab, server):
    lab.rating_sweep(server, pairs=3)
    lab.run()
    with closing(sqlite3.connect(lab.cache)) as cache:
        cache.execute("PRAGMA user_version = 99")
    with closing(sqlite3.connect(lab.folder / "foreign.sqlite")) as foreign:
        foreign.execute("CREATE TABLE notes (text)")

    for name, cause in [
        ("responses.sqlite", "Upgrade lexiprobe"),
        ("foreign.sqlite", "not a lexiprobe cache"),
        ("pairs.csv", "not a database"),
    ]:
        before = (lab.folder / name).read_bytes()
        assert cause in lab.run("--cache", name, status=2)
        assert (lab.folder / name).read_bytes() == before
    assert len(server.requests) == 3
