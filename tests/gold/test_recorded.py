"""Tables of ratings that were made elsewhere."""

import pytest
from scipy.stats import spearmanr

from lexiprobe.common.errors import InputError
from lexiprobe.gold import Datasets, RecordedFile, read_recorded
from support.pairs import saved


def recorded(folder, text, **table):
    return read_recorded(RecordedFile(provider="recorded", path=saved(folder, text).name, **table), folder)


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("word1,word2,run 1,run 2,run 3\nold,new,1,,2\nsun,sky,4,5,NA\n", {}),
        ("word1,word2,rating_1,rating_2,rating_3,mean\nold,new,1,,2,1.5\nsun,sky,4,5,,4.5\n", {}),
        ("word1;word2;human;x;y;z\nold;new;9;1,0;;2\nsun;sky;9;4;5;\n", {"score": ["x", "y", 6]}),
        ("word1,word2,rep,rating\nold,new,10,2\nsun,sky,1,4\nold,new,1,1\nsun,sky,2,5\n", {}),
        ("old new 1\nsun sky 4\nold new NA\nsun sky 5\nold new 2\n", {}),
    ],
)
def test_repetitions_may_be_columns_or_rows(tmp_path, text, columns):
    ratings = recorded(tmp_path, text, columns=columns)
    assert ratings.repetitions == 3
    assert ratings.lookup_all([("old", "new"), ("sun", "sky"), ("cat", "dog")]) == [(1, None, 2), (4, 5, None), None]


def test_the_closest_spelling_of_a_pair_wins(tmp_path):
    ratings = recorded(tmp_path, "bank,money,1\nmoney,bank,2\nBank,Money,3\nsun,sky,4\n")
    asked = [("bank", "money"), ("money", "bank"), ("Bank", "Money"), ("MONEY", "bank"), ("Sky", "sun")]
    assert ratings.lookup_all(asked) == [(1,), (2,), (3,), (2,), (4,)]


def test_a_pair_that_occurs_twice_gets_its_rows_in_turn(tmp_path):
    ratings = recorded(tmp_path, "money,cash,1\nold,new,2\nmoney,cash,3\nsun,sky,4\nbig,large,5\n")
    assert ratings.lookup_all([("money", "cash"), ("old", "new")] * 2) == [(1,), (2,), (3,), (2,)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("word1,word2,score,gpt\nold,new,1,2\n", 'columns = { score = "gpt" }'),
        ("word1,word2,model,rating\nold,new,a,1\nold,new,b,2\n", "which are not repetitions"),
        ("word1,word2,rep,rating\nold,new,1,1\nold,new,1,2\n", "several rows for one value"),
        ("word1,word2,rating\nold,new,1\nsun,sky,4\ncat,dog,no idea\n", "line 4: 'no idea'"),
    ],
)
def test_a_doubtful_table_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        recorded(tmp_path, text)


def test_trotts_ratings_give_his_correlation(shared):
    file = RecordedFile(provider="recorded", path="trott-simlex-gpt4.csv", columns={"score": "gpt4_rating"})
    pairs = Datasets({}, shared).load("simlex999").pairs
    ratings = read_recorded(file, shared / "data" / "replies").lookup_all(pairs["word1", "word2"].rows())
    assert spearmanr([rating for (rating,) in ratings], pairs["score"])[0] == pytest.approx(0.8641, abs=5e-5)
