"""The catalog's sets, and their files read as a user's own, against figures computed apart from lexiprobe."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.stats import kendalltau, pearsonr, spearmanr

from lexiprobe.common.errors import InputError
from lexiprobe.gold import DatasetFile, Datasets, RecordedFile, read_recorded

# Each set's number of scored items, its first item's words, and its mean score.
KNOWN = {
    "brysbaert/concreteness": (39954, "roadsweeper", 3.0363),
    "kuperman/aoa": (31105, "a", 11.0000),
    "warriner/valence": (13915, "aardvark", 5.0638),
    "warriner/arousal": (13915, "aardvark", 4.2106),
    "warriner/dominance": (13915, "aardvark", 5.1848),
    "glasgow/concreteness": (5553, "abattoir", 4.6426),
    "glasgow-senses/concreteness": (871, "address (postal)", 5.0527),
    "winter/iconicity": (3002, "asleep", 0.9158),
    "hinojosa/iconicity": (10995, "¡aba!", 2.9682),
    "verheyen/concreteness": (1000, "aandachtig", 4.4510),
    "lancaster/visual": (2708, "FIREWOOD", 3.3243),
    "bonin/concreteness": (718, "muscle", 3.8061),
    "brysbaert-nl/concreteness": (814, "trouw", 3.8163),
    "moors/valence": (575, "trouw", 4.1828),
    "xu/concreteness": (973, "柴火", 2.2050),
    "guasch/concreteness": (336, "músculo", 5.3806),
    "schmidtke/valence": (326, "Kuh", 0.2856),
    "rawc": (672, "act,act", 2.0359),
    "csnorms/visual": (448, "act", 3.1188),
    "scws": (2003, "Brazil,nut", 3.8522),
    "wic/dev": (638, "board,board", 0.5),
    "wic/test": (1400, "defeat,defeat", 0.5),
    "hyperlex": (2616, "conflict,disagreement", 3.3021),
    "hyperlex/0-10": (2616, "conflict,disagreement", 5.5035),
    "simlex999/th": (999, "เก่า,ใหม่", 3.2817),
    "ws353/th": (353, "ความรัก,เพศ", 5.5246),
    "semeval17/th": (500, "จูล,ยานอวกาศ", 1.7531),
    "tws65": (65, "แก้ว,ข้ารับใช้", 1.7393),
    "jwsd/noun": (1103, "文献,書籍ソース", 6.8794),
    "jwsd/verb": (1464, "あげる,表す", 5.9192),
    "jwsd/adj": (960, "あっけなく,苦労なく", 6.5170),
    "jwsd/adv": (902, "もちろん,勿論", 6.3022),
    "cos960": (960, "小心谨慎,谨慎小心", 1.5517),
    "dsd": (99, "skandaløs,uanstændig", 2.8051),
    "dsd/normalised": (99, "skandaløs,uanstændig", 0.4133),
    "simlex999/ro": (999, "vechi,nou", 3.0983),
    "finnsim": (292, "aikuinen,vauva", 2.1064),
    "simreluz/sim": (1418, "katta,ulkan", 4.9529),
    "simreluz/rel": (1418, "katta,ulkan", 7.5517),
    "visim400": (400, "biến,ngập", 2.4626),
    "visim400/0-10": (400, "biến,ngập", 4.1042),
    "akhtar/hi": (235, "मोहब्बत,सेक्स", 5.7200),
    "akhtar/ur": (100, "محبت,جنس", 5.8600),
    "akhtar/te": (111, "పులి,పిల్లి", 5.6273),
    "akhtar/gu": (163, "પ્રેમ,સેક્સ", 6.6802),
    "akhtar/pa": (143, "ਪਿਆਰ,ਸੈਕਸ", 5.6661),
    "akhtar/mr": (104, "वाघ,मांजर", 5.8438),
    # The file's 97 rows have a mean of 6.0838. The one that lacks a word has a score of 7.
    "akhtar/ta": (96, "புலி,பூனை", (97 * 6.0838 - 7) / 96),
}


def four_decimals(value):
    return pytest.approx(value, abs=5.1e-5)


def figures(dataset):
    scores = dataset.items["score"]
    return scores.count(), ",".join(dataset.item_type.words(dataset.rows()[0])), four_decimals(scores.mean())


@pytest.mark.parametrize("name", KNOWN)
def test_a_set_has_its_known_count_first_item_and_mean(sets, name):
    assert figures(sets.load(name)) == KNOWN[name]


@pytest.mark.parametrize(
    ("name", "parts", "first", "counts", "means"),
    [
        ("supersim/sim", (slice(1229), slice(1229, None)), ("bråka", "rättfärdiga"), [1229, 131], [1.6179, 1.4580]),
        ("supersim/rel", (slice(1229), slice(1229, None)), ("bråka", "rättfärdiga"), [1229, 131], [5.4719, 5.3405]),
        ("cosimlex/en", (slice(0, None, 2), slice(1, None, 2)), ("absence", "presence"), [340, 340], [5.5078, 5.6059]),
    ],
)
def test_a_set_in_two_parts_has_both(sets, name, parts, first, counts, means):
    dataset = sets.load(name)
    scores = [dataset.items["score"][part] for part in parts]
    assert (dataset.rows()[0][:2], list(map(len, scores))) == (first, counts)
    assert [part.mean() for part in scores] == four_decimals(means)


WORD = {"item": "word", "dimension": "concreteness"}


@pytest.mark.parametrize(
    ("file", "table", "name"),
    [
        ("brysbaert_2014_concreteness.csv", WORD, "brysbaert/concreteness"),
        ("kuperman_2012_AOA.csv", {"item": "word", "scores": "some"}, "kuperman/aoa"),
        ("Ratings_Warriner_et_al.csv", {"item": "word", "columns": {"score": "V.Mean.Sum"}}, "warriner/valence"),
        ("13428_2018_1099_MOESM2_ESM.csv", WORD, "glasgow/concreteness"),
        ("glasgow_norms.csv", WORD, "glasgow/concreteness"),
        ("glasgow_norms.csv", {"item": "word", "columns": {"score": "CNC M"}}, "glasgow/concreteness"),
        ("english_iconicity_ratings_winter2017.csv", {"item": "word", "scale": [-5, 5]}, "winter/iconicity"),
        ("word_ratings.xlsx", {"item": "word", "columns": {"score": "ico-m"}}, "hinojosa/iconicity"),
        ("verheyen_concreteness2019.csv", WORD, "verheyen/concreteness"),
        ("Xu-2020-Concreteness.tsv", WORD | {"columns": {"word": "CHINESE"}}, "xu/concreteness"),
        ("contextualized_sensorimotor_norms.csv", {"item": "word-in-context", "dimension": "visual"}, "csnorms/visual"),
        ("raw-c.csv", {"item": "pair-in-context", "columns": {"score": "mean_relatedness"}}, "rawc"),
        ("ratings.txt", {"item": "pair-in-context"}, "scws"),
        ("hyperlex.txt", {"item": "directed-pair"}, "hyperlex/0-10"),
        ("Marathi-WS.txt", {"scores": "some", "scale": [0, 10]}, "akhtar/mr"),
    ],
)
def test_a_sets_file_reads_the_same_as_a_users_own(sets, shared, file, table, name):
    path = next((shared / "data" / "mirror").rglob(file))
    mine = Datasets({"x": DatasetFile(path=str(path), language="en", **table)}, Path()).load("x")
    assert figures(mine) == KNOWN[name]
    assert mine.fixed_raters == (name == "verheyen/concreteness")


def test_a_file_with_many_means_names_them(shared):
    path = next((shared / "data" / "mirror").rglob("Ratings_Warriner_et_al.csv"))
    with pytest.raises(InputError, match=r"V\.Mean\.Sum.*A\.Mean\.Sum.*could each be the score"):
        Datasets({"x": DatasetFile(path=str(path), language="en", item="word", scale=(1, 9))}, Path()).load("x")


def correlations(dataset, shared, path, **table):
    ratings = read_recorded(RecordedFile(provider="recorded", path=path, **table), shared / "data" / "replies")
    both = zip(ratings.ratings_for(dataset), dataset.items["score"], strict=True)
    model, people = zip(*[(own[0], score) for own, score in both if own and own[0] is not None], strict=True)
    return len(model), four_decimals([test(model, people)[0] for test in (spearmanr, pearsonr, kendalltau)])


@pytest.mark.parametrize(
    ("column", "count", "known"),
    [
        ("Concreteness", 871, [0.8136, 0.7962, 0.6644]),
        ("Valence", 870, [0.7555, 0.8361, 0.6386]),
        ("Imageability", 871, [0.7431, 0.7299, 0.6072]),
        ("AoA", 870, [0.7258, 0.7314, 0.5857]),
        ("Familiarity", 871, [0.7065, 0.6709, 0.5827]),
        ("Size", 871, [0.6862, 0.7046, 0.5624]),
        ("Arousal", 871, [0.6608, 0.6630, 0.5161]),
        ("Gender", 871, [0.4673, 0.5826, 0.3863]),
        ("Dominance", 871, [0.3850, 0.4648, 0.3091]),
    ],
)
def test_trotts_glasgow_ratings_give_his_correlations(sets, shared, column, count, known):
    for work in ("glasgow", "glasgow-senses"):
        dataset = sets.load(f"{work}/{column.lower()}")
        found = correlations(dataset, shared, "trott-glasgow-gpt4.csv", item="word", columns={"score": column})
        assert found == (count, known)


@pytest.mark.parametrize("columns", [{}, {"word1": "word", "word2": "word", "context1": 2, "context2": 3}])
def test_trotts_rawc_ratings_give_his_correlations(sets, shared, columns):
    table = {"item": "pair-in-context", "columns": columns | {"score": "gpt4_rating"}}
    assert correlations(sets.load("rawc"), shared, "trott-rawc-gpt4.csv", **table) == (672, [0.8155, 0.8054, 0.6700])


@pytest.mark.parametrize(
    ("name", "count", "known"),
    [("rawc", 77, 0.7933), ("simlex999/en-leviant", 13, 0.6918), ("verheyen/concreteness", 20, 0.3898)],
)
def test_identified_raters_agree_as_is_known(sets, name, count, known):
    raters = np.array(sets.load(name).items["raters"].to_list(), dtype=float)
    each = [
        spearmanr(raters[:, n], np.nanmean(np.delete(raters, n, 1), axis=1), nan_policy="omit")[0] for n in range(count)
    ]
    assert (raters.shape[1], np.mean(each)) == (count, four_decimals(known))


def test_two_groups_of_people_agree_on_concreteness(sets):
    both = sets.load("brysbaert/concreteness").items.join(sets.load("glasgow/concreteness").items, on="word")
    assert (both.height, spearmanr(both["score"], both["score_right"])[0]) == (4446, four_decimals(0.9278))
    assert {"null", "none", "TRUE"} <= set(sets.load("brysbaert/concreteness").items["word"])


def test_a_reversed_set_rises_with_concreteness_once_turned(sets):
    firewood = sets.load("xu/concreteness").rising().items.row(0, named=True)
    assert (firewood["word"], firewood["score"]) == ("柴火", pytest.approx(6 - 1.925926))


def test_hyperlex_keeps_both_directions(sets):
    items = sets.load("hyperlex").items
    both = items.join(items, left_on=["word1", "word2"], right_on=["word2", "word1"])
    assert (both.height, (both["score"] - both["score_right"]).abs().mean()) == (606, four_decimals(2.5829))
    assert both.filter(word1="motorcycle", word2="vehicle").select("score", "score_right").row(0) == (5.91, 1.09)


@pytest.mark.parametrize(("name", "marks"), [("scws", 1), ("cosimlex/en", 2), ("wic/dev", 1)])
def test_a_context_marks_its_words_with_asterisks(sets, name, marks):
    dataset = sets.load(name)
    contexts = pl.concat(dataset.items.select(dataset.item_type.context_columns).get_columns())
    assert (contexts.str.count_matches(r"\*[^\s*]([^*]*[^\s*])?\*") >= marks).all()
    assert not contexts.str.contains("</?(b|strong)>").any()


def test_wic_marks_the_word_at_its_stated_place(sets):
    assert sets.load("wic/dev").rows()[0][2:] == ("Room and *board* .", "He nailed *boards* across the windows .")
