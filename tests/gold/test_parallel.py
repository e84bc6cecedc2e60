"""Two files of the user's own, declared parallel."""

import pytest

from lexiprobe.common.errors import InputError
from support.pairs import own

ENGLISH = "id,word1,word2,score\np1,old,new,1\np2,big,large,9\np3,sun,sky,4\n"
GERMAN = "alt,neu,2\ngroß,riesig,8\nSonne,Himmel,5\n"
FRENCH = "id,word1,word2,score\np3,soleil,ciel,3\np1,vieux,neuf,0\np9,chat,chien,5\n"


def aligned(sets, source, target):
    return sets.align(sets.load(source), sets.load(target)).select("id", "word1", "target_word1", "target_score").rows()


def test_files_align_by_row_by_id_and_through_their_original(tmp_path):
    sets = own(
        tmp_path,
        en={"text": ENGLISH},
        de={"text": GERMAN, "parallel_to": "en"},
        fr={"text": FRENCH, "parallel_to": "en"},
    )
    assert aligned(sets, "en", "de") == [("p1", "old", "alt", 2), ("p2", "big", "groß", 8), ("p3", "sun", "Sonne", 5)]
    assert aligned(sets, "fr", "en") == [("p3", "soleil", "sun", 4), ("p1", "vieux", "old", 1)]
    assert aligned(sets, "de", "fr") == [("1", "alt", "vieux", 0), ("3", "Sonne", "soleil", 3)]


def test_each_may_name_the_other(tmp_path):
    sets = own(tmp_path, en={"text": ENGLISH, "parallel_to": "de"}, de={"text": GERMAN, "parallel_to": "en"})
    assert aligned(sets, "de", "en")[1] == ("2", "groß", "big", 9)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"text": GERMAN, "parallel_to": None}, "set `parallel_to`"),
        ({"text": GERMAN + "a,b,1\n"}, "they have 4 and 3 pairs"),
        ({"text": GERMAN, "parallel_by": "id"}, "other has no column of unique ids"),
        ({"text": FRENCH.replace("\np", "\nq")}, "they share no id"),
        ({"text": FRENCH.replace("p9", "p2"), "parallel_by": "row"}, "same ids in different orders"),
        ({"text": GERMAN, "parallel_to": "enn"}, "Did you mean 'en'"),
    ],
)
def test_files_that_do_not_match_are_refused(tmp_path, table, message):
    with pytest.raises(InputError, match=message):
        aligned(own(tmp_path, en={"text": ENGLISH}, other={"parallel_to": "en"} | table), "en", "other")


def test_rows_in_another_order_are_noticed_by_their_scores(tmp_path):
    rows = [f"a{n},b{n},{n / 30}\n" for n in range(300)]
    sets = own(
        tmp_path, en={"text": "".join(rows)}, hr={"text": "".join(sorted(rows, reverse=True)), "parallel_to": "en"}
    )
    with pytest.raises(InputError, match="as shuffled rows would"):
        aligned(sets, "en", "hr")


def test_every_translation_goes_back_to_one_original(tmp_path):
    sets = own(
        tmp_path,
        en={"text": ENGLISH, "parallel_to": "de"},
        de={"text": GERMAN, "parallel_to": "en"},
        fr={"text": FRENCH, "parallel_to": "en"},
        alone={"text": GERMAN},
    )
    origins = {name: sets.origin(sets.load(name)) for name in ("en", "de", "fr", "alone")}
    assert {name: (origin, ids.to_list()) for name, (origin, ids) in origins.items()} == {
        "en": ("de", ["1", "2", "3"]),
        "de": ("de", ["1", "2", "3"]),
        "fr": ("de", ["3", "1", None]),
        "alone": ("alone", ["1", "2", "3"]),
    }
