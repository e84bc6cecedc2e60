import random

import polars as pl
import pytest

from lexiprobe.experiments import spool
from lexiprobe.experiments.spool import Spool


@pytest.mark.parametrize("count", [0, 1, 700])
def test_rows_come_out_in_one_order_however_they_arrived(tmp_path, monkeypatch, count):
    for name, value in {"ROWS_IN_MEMORY": 45, "_ROWS_SORTED_AT_ONCE": 100, "_ROWS_FOR_EACH_SAMPLED_KEY": 10}.items():
        monkeypatch.setattr(spool, name, value)
    expected = [(model, position, "text") for model in (None, "a", "b") for position in range(count)]
    for seed, order in enumerate([None, ["model", "position"]]):
        rows = Spool(tmp_path / str(seed), {"model": pl.String, "position": pl.Int32, "reply": pl.String}, order)
        for row in random.Random(seed).sample(expected, len(expected)):
            rows.append(*row)
        assert rows.in_order().collect().rows() == expected
