"""A Polars or pandas frame in place of a file."""

import json

import pandas as pd
import polars as pl
import pytest

from lexiprobe.common.errors import InputError
from lexiprobe.gold import DatasetFile, Datasets
from lexiprobe.service import Sweep, run

COLUMNS = {"Word": ["null", "007", "cat"], "Rating": [1.5, None, 4.0]}
RECORDED = {
    "provider": "recorded",
    "frame": pl.DataFrame({"word1": list("abcd"), "word2": list("efgh"), "r": [1, 3, 2, 4]}),
}
EXPERIMENTS = [{"kind": "rating", "datasets": ["mine"]}]


def load(frame, folder):
    return Datasets({"x": DatasetFile(frame=frame, language="en", item="word", scores="some")}, folder).load("x")


@pytest.mark.parametrize(
    "make",
    [
        pl.DataFrame,
        pl.LazyFrame,
        pd.DataFrame,
        lambda columns: pd.DataFrame(columns).set_index("Word"),
        lambda columns: pd.DataFrame(columns, index=[7, 3, 5]).convert_dtypes(),
        lambda columns: pd.DataFrame(columns | {"x": [1, "a", None], "y": [{}, {"a": 1}, {}]}).astype(
            {"Word": "category"}
        ),
    ],
)
def test_a_frame_is_read_as_a_file_is(tmp_path, make):
    dataset = load(make(COLUMNS), tmp_path)
    assert dataset.items.select("word", "score").rows() == [("null", 1.5), ("007", None), ("cat", 4)]
    rows = dict(dataset.source.own_rows())
    assert [rows[n][0] for n in (dataset.source.header_row, *dataset.source.item_rows)] == ["Word", *COLUMNS["Word"]]


def test_the_checksum_follows_the_cells(tmp_path):
    frames = [pl.DataFrame(COLUMNS), pd.DataFrame(COLUMNS), pl.DataFrame(COLUMNS | {"Rating": [1.5, None, 4.5]})]
    first, same, other = (load(frame, tmp_path).sha256 for frame in frames)
    assert first == same != other


def test_a_sweep_of_frames_runs_and_writes_its_manifest(tmp_path):
    frame = pd.DataFrame({"word1": list("abcd"), "word2": list("efgh"), "score": [1, 2, 3, 4]})
    mine = {"frame": frame, "language": "en", "scale": [0, 10]}
    sweep = Sweep(models={"m": RECORDED}, datasets={"mine": mine}, experiments=EXPERIMENTS)
    frame["score"] = 0
    results = run(sweep, out=tmp_path / "out", cache=tmp_path / "cache.sqlite", progress=False)
    assert results.metrics.filter(metric="spearman")["value"][0] == pytest.approx(0.8)
    manifest = json.loads((results.folder / "manifest.json").read_text())
    assert manifest["sweep"]["datasets"]["mine"]["frame"] == "a frame of 4 rows, with the columns word1, word2, score"
    assert len(manifest["datasets"]["mine"]["sha256"]) == 64


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"frame": "words.csv"}, "takes a Polars or pandas frame"),
        ({"frame": pl.DataFrame(COLUMNS), "path": "words.csv"}, "either `path` or `frame`"),
        ({"frame": pd.DataFrame([[1, 2]], columns=["a", "a"])}, "two of the frame's columns are called 'a'"),
        (pl.DataFrame(COLUMNS), '"frame": frame, "language": "en"'),
        ({"frame": pl.DataFrame(), "language": "en"}, "the table is empty"),
        ({"frame": pl.DataFrame(COLUMNS), "language": "en", "item": "word"}, "frame, row 2: there is no score"),
    ],
)
def test_a_wrong_frame_is_refused(tmp_path, table, message):
    with pytest.raises(InputError, match=message):
        sweep = Sweep.from_tables({"models": {"m": RECORDED}, "datasets": {"mine": table}, "experiments": EXPERIMENTS})
        Datasets(sweep.datasets, tmp_path).load("mine")
