"""lexiprobe's own ratings and scores files, read back as a dataset and as recorded ratings."""

import polars as pl
import pytest

from lexiprobe.analysis.report.spreadsheet import number_field, text_field, write_csv
from lexiprobe.common.errors import InputError
from lexiprobe.gold import DatasetFile, Datasets, RecordedFile, read_recorded
from lexiprobe.service import Sweep, run
from support.pairs import own, saved

WORDS = ["=1+1", "-ing", "@home", "'s", "007", "-5", "TRUE", "NA", 'a, "b"', "x\u202ey", "Mean"]
COLUMNS = ["experiment", "model", "dataset", "prompt", "word", "word1", "word2", "mean", "sd", "n", "human"]


def dataset(folder, path, **table):
    return Datasets({"x": DatasetFile(path=path, language="en", **table)}, folder).load("x")


def recorded(folder, path, **table):
    return read_recorded(RecordedFile(provider="recorded", path=path, **table), folder)


@pytest.fixture(scope="module")
def scores(tmp_path_factory):
    """Two models' scores of some awkward words, and one's of a pair in two datasets."""
    rows = [
        ("norms", model, "words", "concreteness", word, None, None, n / 4 + shift, 0.5, 3, 1.0)
        for model, shift in [("=a", 1), ("b", 2)]
        for n, word in enumerate(WORDS)
    ]
    rows += [
        ("rating", "b", name, "scale", None, "cup", "mug", mean, None, 1, 9.0) for name, mean in [("en", 8), ("nl", 2)]
    ]
    folder = tmp_path_factory.mktemp("scores")
    pl.DataFrame(rows, COLUMNS, orient="row").write_parquet(folder / "scores.parquet")
    fields = [[text_field(cell) if isinstance(cell, str) else number_field(cell) for cell in row] for row in rows]
    write_csv(folder / "scores.csv", [COLUMNS, *fields], encoding="utf-8-sig")
    return folder


@pytest.mark.parametrize("path", ["scores.csv", "scores.parquet"])
def test_scores_come_back_as_the_words_they_were(scores, path):
    expected = [(word, n / 4 + 1, 0.5) for n, word in enumerate(WORDS)]
    words = dataset(scores, path, where={"model": "=a"})
    assert words.items.select("word", "score", "sd").rows() == expected
    assert recorded(scores, path, where={"model": "=a"}).ratings_for(words) == [(mean,) for _, mean, _ in expected]
    assert dataset(scores, path, where={"model": "=a"}, columns={"score": "human"}).items["score"].mean() == 1


def test_each_dataset_gets_the_recorded_scores_under_its_own_name(scores, tmp_path):
    sets = own(tmp_path, **{name: {"text": "mug,cup,5\n"} for name in ("en", "nl", "other")})
    ratings = recorded(scores, "scores.csv", item="pair", where={"model": "b"})
    assert [ratings.ratings_for(sets.load(name)) for name in ("en", "nl", "other")] == [[(8,)], [(2,)], [(8,)]]


@pytest.mark.parametrize(
    ("read", "table", "message"),
    [
        (dataset, {"item": "word"}, r"""mixes several models \('=a' and 'b'\). .* where = { model = "=a" }"""),
        (recorded, {"item": "word"}, "mixes several models"),
        (dataset, {"where": {"model": "b"}}, r"datasets \('words', 'en' and 'nl'\)"),
        (recorded, {"where": {"model": "b"}}, "it holds pairs and words"),
        (dataset, {"where": {"model": "c"}}, "no row has 'c' .* '=a' and 'b'"),
        (dataset, {"where": {"model": "=a"}, "item": "pair"}, "none of its rows holds a pair"),
    ],
)
def test_a_mixture_is_refused_with_what_it_holds(scores, read, table, message):
    with pytest.raises(InputError, match=message):
        read(scores, "scores.csv", **table)


def test_a_runs_ratings_serve_as_gold_and_as_a_model(tmp_path):
    saved(tmp_path, "word1,word2,score\ncup,mug,9\nsun,sky,4\ncup,mug,8\ncat,car,1\n", "pairs.csv")
    saved(tmp_path, "word1,word2,run 1,run 2\ncup,mug,7,9\nsun,sky,3,\ncup,mug,5,6\ncat,car,0,2\nx,y,1,1\n", "runs.csv")
    model = {"provider": "recorded", "path": "runs.csv"}
    tables = {
        "models": {"a": model, "b": model | {"columns": {"score": "run 1"}}},
        "datasets": {"pairs": {"path": "pairs.csv", "language": "en", "scale": [0, 10]}},
        "experiments": [{"kind": "rating", "datasets": ["pairs"]}],
    }
    folder = run(Sweep.from_tables(tables, folder=tmp_path), progress=False).folder
    with pytest.raises(InputError, match=r'where = { model = "a" }'):
        dataset(folder, "ratings.parquet", scale=(0, 10))
    gold = dataset(folder, "ratings.parquet", scale=(0, 10), where={"model": "a"})
    assert gold.items.select("word1", "score").rows() == [("cup", 8), ("sun", 3), ("cup", 5.5), ("cat", 1)]
    again = recorded(folder, "ratings.parquet", where={"model": "a"})
    assert again.ratings_for(gold) == [(7, 9), (3, None), (5, 6), (0, 2)]


def test_ratings_with_the_words_swapped_are_left_out(tmp_path):
    labels = {"experiment": "e", "model": "m", "dataset": "d", "prompt": "p", "status": "ok", "repetition": 0}
    rows = {"position": [1, 0, 0], "word1": ["c", "a", "a"], "word2": ["d", "b", "b"], "rating": [None, 2.0, 9.0]}
    pl.DataFrame(labels | rows | {"swapped": [False, False, True]}).write_parquet(tmp_path / "ratings.parquet")
    with pytest.raises(InputError, match='scores = "some"'):
        dataset(tmp_path, "ratings.parquet", scale=(0, 10))
    items = dataset(tmp_path, "ratings.parquet", scale=(0, 10), scores="some").items
    assert items.select("word1", "score").rows() == [("a", 2), ("c", None)]
