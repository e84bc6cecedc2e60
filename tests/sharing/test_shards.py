"""Shards started by hand, each with a server and a cache of its own."""

import shutil
from collections import Counter

from support.caches import contents
from support.interpreter import Interpreter
from support.standin import prompt_of


def one_round(lab, servers):
    """Gives what the shards said."""
    sweep = (lab.folder / "sweep.toml").read_text()
    said = ""
    for shard, server in enumerate(servers):
        lab.write(f"{shard}/sweep.toml", sweep.replace(servers[0].url, server.url))
        for file in (*lab.folder.glob("*.csv"), *lab.folder.glob("responses.sqlite")):
            shutil.copy(file, lab.folder / str(shard))
        said += lab.lexiprobe("run", f"{shard}/sweep.toml", "--shard", f"{shard}/3")
    lab.lexiprobe("cache", "merge", *(f"{shard}/responses.sqlite" for shard in range(3)))
    return said


def asked(servers):
    return Counter(prompt_of(body) for server in servers for body in server.requests)


def check_against_one_whole_run(lab, servers):
    by_shards = asked(servers)
    shares = [set(asked([server])) for server in servers]
    assert all(shares)
    assert sum(map(len, shares)) == len(by_shards)

    lab.lexiprobe("cache", "merge", *(f"{shard}/responses.sqlite" for shard in (2, 0, 1)), "--cache", "other.sqlite")
    assert contents(lab.folder / "other.sqlite") == contents(lab.cache)
    lab.run("--offline")
    lab.run("--offline", "--cache", "other.sqlite", "--out", "other")
    servers[0].requests.clear()
    lab.run("--cache", "whole.sqlite", "--out", "whole")
    assert by_shards == asked(servers[:1])
    for out in ("other", "whole"):
        assert (lab.folder / out / "metrics.csv").read_bytes() == (lab.results / "metrics.csv").read_bytes()


def test_three_shards_of_a_rating_buy_each_draw_once(lab, make_server):
    servers = [make_server() for _ in range(3)]
    lab.rating_sweep(servers[0], pairs=30, repetitions=2)
    assert "another round" not in one_round(lab, servers)
    assert asked(servers).total() == 60
    check_against_one_whole_run(lab, servers)


def test_three_shards_of_a_round_trip_take_rounds_and_say_so(lab, make_server):
    servers = [make_server() for _ in range(3)]
    first, *_ = [Interpreter(lab, server) for server in servers]
    first.write()
    rounds = 1
    while "another round" in one_round(lab, servers):
        rounds += 1
        assert rounds <= 4
    assert rounds > 1
    check_against_one_whole_run(lab, servers)
