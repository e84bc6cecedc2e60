"""A grid of some hundred models, each of which has a single request in flight."""

import sqlite3
from contextlib import closing

import polars as pl

SEEDS, PAIRS = 300, 4


def test_each_model_gets_its_own_replies_once_and_keeps_one_compression_series(lab, server):
    server.answer = lambda body: body["seed"] % 7
    lab.rating_sweep(server, pairs=PAIRS, grid={"seed": list(range(SEEDS))}, concurrency=1)

    lab.lexiprobe("run", "sweep.toml")
    lab.lexiprobe("run", "sweep.toml")

    assert len(server.requests) == SEEDS * PAIRS
    means = pl.read_csv(lab.results / "scores.csv").select("model", "mean").unique()
    assert sorted(means.rows()) == sorted((f"m[seed={seed}]", seed % 7) for seed in range(SEEDS))
    with closing(sqlite3.connect(lab.folder / "responses.sqlite")) as cache:
        assert cache.execute("SELECT count(*) FROM series").fetchall() == [(SEEDS,)]
