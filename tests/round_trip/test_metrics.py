"""Every number against a short computation that shares no code with lexiprobe."""

import csv
from collections import defaultdict
from functools import cache
from hashlib import sha256

import numpy as np
import polars as pl
import pytest
from scipy.stats import kendalltau, pearsonr, spearmanr, zscore

from support.interpreter import SETS, Interpreter

CORRELATIONS = {"spearman": spearmanr, "pearson": pearsonr, "kendall": kendalltau}
EMBEDDINGS = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
REPETITIONS = 2


@cache
def edits(a, b):
    if not a or not b:
        return len(a + b)
    return min(edits(a[1:], b) + 1, edits(a, b[1:]) + 1, edits(a[1:], b[1:]) + (a[0] != b[0]))


def luck(*question):
    return sha256(repr(question).encode()).digest()[0]


def fallible(model):
    """A translator whose errors differ between repetitions."""

    def translate(source, target, word, repetition):
        wrong = {0: word, 1: model.sets[target][0][0], 2: model.gold(source, target, word)[1:] + "x"}
        return wrong.get(luck(word, repetition) % 12) or model.gold(source, target, word)

    model.translate = lambda *question: translate(*question, model.seed)
    model.rate = lambda *question: round(model.human(*question) * 0.6 + luck(question, model.seed) % 3, 1)
    return translate


def multisimlex(shared, code):
    def read(name):
        (path,) = (shared / "data/mirror/concepticon").rglob(name)
        return csv.DictReader(path.read_text().splitlines())

    words = zip(read("translation.csv"), read("scores.csv"), strict=True)
    return [(row[f"{code} 1"].strip(), row[f"{code} 2"].strip(), float(scores[code])) for row, scores in words]


def fold(word):
    return word.casefold().replace("ё", "е")


def expected(model, translate, source, target, ratings):
    places = [int(id) - 1 for id in ratings.filter(step="source", repetition=0)["pair_id"]]
    here, there = ([model.sets[language][place] for place in places] for language in (source, target))
    golds = defaultdict(set)
    for pair, gold in zip(model.sets[source], model.sets[target], strict=True):
        for position in (0, 1):
            golds[fold(pair[position])].add(fold(gold[position]))

    def each(rule):
        """By pair, repetition and position."""
        pairs = list(zip(here, there, strict=True))
        return np.array([[[fold(rule(a[p], b[p], r)) for p in (0, 1)] for r in range(REPETITIONS)] for a, b in pairs])

    word, gold = each(lambda w, g, r: w), each(lambda w, g, r: g)
    given = each(lambda w, g, r: translate(source, target, w, r))
    spelled = str if target == "de" else str.lower
    back = each(lambda w, g, r: translate(target, source, spelled(translate(source, target, w, r)), r))
    for step, words in (("translated", given), ("back-translated", back)):
        asked = ratings.filter(step=step).select("word1", "word2").rows()
        assert [list(map(fold, pair)) for pair in asked] == words.reshape(-1, 2).tolist()

    accepted = np.vectorize(lambda w, g: g in golds[w])(word, given)
    numbers = {
        "round_trip_match": np.mean((back == word) & ((given != word) | accepted)),
        "forward_match_any": accepted.mean(),
        "gold_backward_match": np.mean(each(lambda w, g, r: translate(target, source, g, r)) == word),
        "copied": np.mean(given == word),
        "copied_gold": np.mean(gold == word),
        "collapsed": np.mean(given[..., 0] == given[..., 1]),
        "collapsed_gold": np.mean(gold[..., 0] == gold[..., 1]),
    }
    for direction, got, wanted in (("forward", given, gold), ("backward", back, word)):
        same = got == wanted
        numbers |= {
            f"{direction}_match{end}": hits.mean()
            for end, hits in (("", same), ("_1", same[..., 0]), ("_2", same[..., 1]))
        }
        distances = np.vectorize(edits)(got, wanted)
        lengths = np.maximum(np.char.str_len(got), np.char.str_len(wanted))
        for end, values in (("", distances), ("_normalised", distances / lengths)):
            numbers |= {
                f"{direction}_levenshtein{end}": values.mean(),
                f"{direction}_levenshtein{end}_sd": values.std(),
            }

    steps = ("source", "target", "translated", "back-translated")
    rated = [np.array(ratings.filter(step=step)["reply"], float).reshape(-1, REPETITIONS) for step in steps]
    first, second, third, fifth = (values.mean(axis=1).round(9) for values in rated)
    people, others = (np.array([row[2] for row in rows]) for rows in (here, there))
    model_shift, human_shift = zscore(second) - zscore(first), zscore(others) - zscore(people)
    shuffled = np.random.default_rng(0).permuted(np.tile(zscore(second), (100, 1)), axis=1) - zscore(first)
    for name, correlate in CORRELATIONS.items():
        numbers[f"delta_{name}"] = correlate(model_shift.round(9), human_shift.round(9))[0]
        numbers[f"delta_{name}_raw"] = correlate((second - first).round(9), (others - people).round(9))[0]
        by_chance = [correlate(row.round(9), human_shift.round(9))[0] for row in shuffled]
        # These are other shuffles than lexiprobe's, so the two means differ by a few of their standard errors.
        numbers[f"delta_{name}_chance"] = pytest.approx(np.mean(by_chance), abs=0.4 * np.std(by_chance))
    drift, unchanged = rated[0] - rated[3], (back == word).all(axis=2)
    for end, drifts in (("", drift), ("_absolute", abs(drift))):
        numbers[f"rating_drift{end}"] = drifts.mean()
        numbers[f"retest_drift{end}"] = np.mean(
            [row[same].mean() for row, same in zip(drifts, unchanged, strict=True) if same.any()]
        )
    return numbers | {
        "spearman_source": spearmanr(first, people)[0],
        "spearman_target": spearmanr(second, others)[0],
        "difference_disagreement": abs(model_shift - human_shift).mean(),
        "translated_pearson": pearsonr(first, third)[0],
        "back_translated_pearson": pearsonr(first, fifth)[0],
    }


def check(model, languages, **settings):
    translate = fallible(model)
    results = model.run(repetitions=REPETITIONS, model={"params": {"seed": 0}}, **settings)
    rows = results.metrics.filter(pl.col("metric") != "coverage")
    numbers = expected(model, translate, *languages, results.ratings)
    assert dict(rows.select("metric", "value").rows()) == {
        name: pytest.approx(value, abs=1e-6) if isinstance(value, float) else value for name, value in numbers.items()
    }
    assert rows.select((pl.col("ci_low") <= pl.col("value")) & (pl.col("value") <= pl.col("ci_high"))).to_series().all()


@pytest.mark.parametrize("languages", [("en", "zh"), ("zh", "de")])
def test_on_a_small_benchmark(model, languages):
    check(model, languages, source=languages[0], target=languages[1])


@pytest.mark.parametrize("codes", [{"en": "ENG", "zh": "CMN"}, {"fr": "FRA", "ru": "RUS"}])
def test_on_multisimlex(lab, server, shared, codes):
    model = Interpreter(lab, server, {language: multisimlex(shared, code) for language, code in codes.items()})
    source, target = (f"multisimlex/{language}" for language in codes)
    check(model, list(codes), source=source, target=target, sample=80)


def test_the_interval_of_a_match_rate_resamples_words(model, lab):
    """Half of the first words are one word, which is wrong: over pairs the interval would be about 0.4 to 0.6."""
    model.write()
    for language, letter in (("en", "e"), ("zh", "z")):
        rows = [(f"{letter}{max(number, 49)}", f"{letter}{number}x", number % 7) for number in range(100)]
        lab.write(f"{language}.csv", "word1,word2,score\n" + "".join(f"{a},{b},{score}\n" for a, b, score in rows))
    model.translate = lambda source, target, word: "wrong" if word == "e49" else "z" + word[1:]
    lab.run()
    row = lab.metric("forward_match_1")
    assert (row["value"], row["n"], row["ci_high"]) == (0.5, 51, 1)
    assert row["ci_low"] < 0.3


def test_embeddings_with_the_real_model(model, lab):
    library = pytest.importorskip("sentence_transformers")
    errors = {"dog": "狼", "moon": "星星", "星星": "stars", "书": "volume"}
    model.translate = lambda source, target, word: errors.get(word) or model.gold(source, target, word)
    results = model.run(target=["zh", "de"], embeddings=True, sample=None)
    encode = cache(library.SentenceTransformer(EMBEDDINGS).encode)

    def cosine(a, b):
        return float(encode(a) @ encode(b) / np.linalg.norm(encode(a)) / np.linalg.norm(encode(b)))

    source, gold = ([row[:2] for row in SETS[language]] for language in ("en", "zh"))
    given = [[model.translate("en", "zh", word) for word in pair] for pair in source]
    back = [[model.translate("zh", "en", word) for word in pair] for pair in given]
    with_gold, with_given, with_back = (
        np.array([cosine(" ".join(a), " ".join(b)) for a, b in zip(source, pairs, strict=True)])
        for pairs in (gold, given, back)
    )
    within_source, within_gold, within_given = ([cosine(*pair) for pair in pairs] for pairs in (source, gold, given))
    numbers = {
        "embedding_gold": with_gold.mean(),
        "embedding_model": with_given.mean(),
        "embedding_drift": (with_given - with_gold).mean(),
        "embedding_back": with_back.mean(),
        "pair_cosine_pearson": pearsonr(within_source, within_given)[0],
        "pair_cosine_pearson_gold": pearsonr(within_source, within_gold)[0],
    }
    assert results.complete
    evaluated, _, procedure = (results.folder / "paper" / "methods.txt").read_text().partition("\n")
    assert ("MiniLM" in evaluated, "MiniLM" in procedure) == (False, True)
    assert {name: model.value(name, versus="zh") for name in numbers} == pytest.approx(numbers, abs=1e-4)

    nouns = {word.lower(): word for row in SETS["de"] for word in row[:2]}
    model.translate = lambda source, target, word: model.gold(
        source, target, nouns.get(word, word) if source == "de" else word
    ).lower()
    model.run(target="de", embeddings=True, model={"model": "faultless"})
    assert model.value("embedding_drift") == 0
    assert model.value("embedding_back") == 1
    assert model.run(target="de", embeddings=True, model={"model": "faultless"}, offline=True).complete
