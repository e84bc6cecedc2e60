import asyncio
import shutil
import signal
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lexiprobe.cache.reader import CacheReader
from lexiprobe.cache.sharing.merge import merge
from lexiprobe.cache.store import Store
from support.caches import NOON, contents, entry, fingerprint, make_cache, sql

entries = st.builds(
    entry,
    st.sampled_from(["dog", "狗"]),
    model=st.sampled_from(["toy", "big"]),
    draw=st.integers(0, 1),
    reask=st.integers(0, 1),
    created=st.integers(NOON, NOON + 1),
    author=st.sampled_from(["ana", "bo"]),
)


async def stored_replies(cache, keys):
    async with CacheReader(cache) as reader:
        return (await reader.find(keys)).replies


@settings(max_examples=15, derandomize=True, deadline=None, database=None)
@given(st.lists(st.lists(entries, max_size=12), min_size=3, max_size=3))
def test_any_order_and_any_number_of_merges_give_the_union_and_one_choice(tmp_path_factory, holdings):
    folder = tmp_path_factory.mktemp("merge")
    sources = [make_cache(folder / f"{n}.sqlite", held) for n, held in enumerate(holdings)]
    union = {one for held in holdings for one in held}
    for n, order in enumerate(list(permutations(sources))[::2]):
        mine = shutil.copy(order[0], folder / f"mine-{n}.sqlite")
        assert merge(order[1:], mine).added == len(contents(mine)) - len(contents(order[0]))
        assert merge([*order, mine], mine).added == 0
        assert contents(mine) == sorted({row for source in sources for row in contents(source)})
        found = asyncio.run(stored_replies(mine, {one.key for one in union} | {bytes(16)}))
        assert found.keys() == {(one.key, one.stream, one.draw) for one in union}
        for place, (chosen, *_) in found.items():
            rivals = [one for one in union if (one.key, one.stream, one.draw) == place]
            assert chosen[0] == min(rivals, key=lambda one: (-one.reask, one.created, one.digest())).digest()


def test_two_peoples_replies_are_both_kept_and_a_manifest_replays_its_own(lab, server, monkeypatch):
    lab.rating_sweep(server, pairs=6)
    for author, rating in (("ana", 1), ("bo", 5)):
        server.answer = lambda _, rating=rating: rating
        monkeypatch.setenv("LEXIPROBE_AUTHOR", author)
        lab.run("--cache", f"{author}.sqlite", "--out", author)

    said = lab.lexiprobe("cache", "merge", "ana.sqlite", "--cache", "bo.sqlite")
    assert "Added 6 replies" in said
    assert "6 draws now have more than one reply" in said
    assert "ana (6), bo (6)" in lab.lexiprobe("cache", "stats", "--cache", "bo.sqlite")
    assert sql(lab.folder / "bo.sqlite", "SELECT count(*) FROM runs") == [(1,)]

    lab.run("--offline", "--cache", "bo.sqlite")
    assert lab.observations()["rating"].to_list() == [1] * 6
    lab.run("--cache", "bo.sqlite", "--manifest", "bo/manifest.json")
    assert lab.observations()["rating"].to_list() == [5] * 6
    assert (lab.results / "metrics.csv").read_bytes() == (lab.folder / "bo" / "metrics.csv").read_bytes()

    lab.lexiprobe("cache", "export", "own.sqlite", "--cache", "bo.sqlite", "--manifest", "bo/manifest.json")
    assert sql(lab.folder / "own.sqlite", "SELECT author, count(*) FROM replies GROUP BY 1") == [("bo", 6)]
    flags = ("--cache", "ana.sqlite", "--manifest", "bo/manifest.json")
    assert "6 more replies are not in ana.sqlite" in lab.lexiprobe("cache", "export", "no.sqlite", *flags, status=3)


def test_a_source_is_not_changed_and_nothing_is_left_beside_it(tmp_path):
    theirs = make_cache(tmp_path / "from ana? 100% #1" / "responses.sqlite", [entry("dog")])
    before = fingerprint(theirs.parent)
    assert merge([theirs], tmp_path / "mine.sqlite").added == 1
    assert fingerprint(theirs.parent) == before


def test_replies_that_a_killed_run_left_in_its_log_are_merged(tmp_path):
    with Store(tmp_path / "live.sqlite") as store:
        with store.transaction():
            store.add([entry("dog")])
        for suffix in ("", "-wal"):
            shutil.copy(f"{store.path}{suffix}", tmp_path / f"killed.sqlite{suffix}")
    before = (tmp_path / "killed.sqlite").read_bytes()
    assert merge([tmp_path / "killed.sqlite"], tmp_path / "mine.sqlite").added == 1
    assert (tmp_path / "killed.sqlite").read_bytes() == before


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    return make_cache(tmp_path_factory.mktemp("large") / "large.sqlite", map(entry, range(30_000)))


def is_locked(path):
    with closing(sqlite3.connect(path, timeout=0, isolation_level=None)) as connection:
        try:
            connection.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError:
            return True
    return False


def test_a_merge_killed_while_it_writes_adds_all_or_nothing(lab, large):
    with Store(make_cache(lab.cache, [entry("dog")])):
        merging = lab.start("cache", "merge", large)
        while not is_locked(lab.cache):
            assert merging.poll() is None
            time.sleep(0.002)
        merging.send_signal(signal.SIGKILL)
        merging.wait()
    assert len(contents(lab.cache)) in (1, 30_001)
    lab.lexiprobe("cache", "merge", large)
    assert "All 30,001 replies are sound" in lab.lexiprobe("cache", "verify")


def test_a_run_merges_and_exports_share_a_cache(lab, server, large):
    lab.rating_sweep(server, pairs=300, concurrency=1)
    server.latency = 0.2
    running = lab.start("run", "sweep.toml")
    server.wait_for(3)
    lab.lexiprobe("cache", "export", "early.sqlite")
    lab.lexiprobe("cache", "merge", large)
    assert running.poll() is None
    server.latency = 0
    lab.finish(running)
    assert len(server.requests) == 300
    assert len(contents(lab.cache)) == 30_300
    assert 2 <= len(early := contents(lab.folder / "early.sqlite")) < 300
    assert set(early) <= set(contents(lab.cache))


@pytest.mark.parametrize("network", [False, True])
def test_merges_at_the_same_moment_lose_nothing(tmp_path, monkeypatch, network):
    if network:
        monkeypatch.setenv("LEXIPROBE_NETWORK_FOLDERS", str(tmp_path / "lab"))
    sources = [make_cache(tmp_path / f"{n}.sqlite", (entry(f"{n}-{i}") for i in range(500))) for n in range(4)]
    with ThreadPoolExecutor(4) as threads:
        merged = list(threads.map(lambda source: merge([source], tmp_path / "lab" / "all.sqlite"), sources))
    assert [one.added for one in merged] == [500] * 4
    assert len(contents(tmp_path / "lab" / "all.sqlite")) == 2000
