import numpy as np
import pytest
from scipy import stats

from lexiprobe.analysis.contamination.probes import Observation, exact_values, recall
from lexiprobe.analysis.contamination.shuffle import PublishedValues


def listed(rounds, control=False):
    """Pairs whose names start with `real` are hits."""
    return [
        Observation(number, control, "ok", pair, pair and pair.startswith("real"))
        for number, pairs in enumerate(rounds)
        for pair in pairs or [None]
    ]


def names(kind, count):
    return [f"{kind}{number}" for number in range(count)]


def recalled(rounds, control_rounds):
    return recall("pairs_from_name", listed(rounds) + listed(control_rounds, True), "another set", 0, {})


def rated(published, ratings, values, pairs=None):
    pairs = range(len(published)) if pairs is None else pairs
    rows = zip(pairs, published, ratings, strict=True)
    observations = [Observation(0, False, "ok", str(pair), None, float(a), float(b)) for pair, a, b in rows]
    return exact_values(observations, values, 0, {})


@pytest.mark.parametrize(
    ("rounds", "score"),
    [
        ([["real1"]], 1 / 5),
        ([["real1"] * 5], 1 / 5),
        ([names("real", 4) + names("other", 6)], 4 / 10),
        ([names("real", 5), []], 1 / 2),
        ([names("real", 5), ["real1", "other"], names("other", 20)], (1 + 1 / 5 + 0) / 3),
    ],
)
def test_a_round_scores_its_distinct_real_pairs_over_the_larger_of_five_and_the_number_returned(rounds, score):
    assert recalled(rounds, [["other"]]).score.value == pytest.approx(score)


@pytest.mark.parametrize("table", [[[9, 11], [1, 24]], [[3, 2], [0, 5]], [[0, 8], [4, 4]], [[5, 0], [0, 5]]])
def test_recall_is_tested_as_scipy_tests_the_distinct_pairs_however_often_they_come(table):
    probe, control = ([names("real", hits) + names("other", misses)] * 10 for hits, misses in table)
    outcome = recalled(probe, control)
    expected = stats.fisher_exact(table, alternative="greater").pvalue
    assert outcome.score.p_value == pytest.approx(expected, rel=1e-5)
    assert outcome.score.note.startswith("evidence" if expected < 0.01 else "no evidence")
    assert [(row.value, row.n) for row in outcome.details] == [(hits, hits + misses) for hits, misses in table]


def test_no_hits_and_all_hits_have_the_exact_binomial_interval():
    outcome = recalled([names("real", 8)], [names("other", 20)])
    for row, hits, pairs in ((outcome.score, 8, 8), (outcome.chance, 0, 20)):
        assert (row.ci_low, row.ci_high) == pytest.approx(tuple(stats.binomtest(hits, pairs).proportion_ci()))


def test_a_significant_excess_below_five_points_is_no_evidence():
    outcome = recalled([names("real", 40) + names("other", 960)], [names("other", 1000)])
    assert outcome.score.p_value < 1e-6
    assert outcome.score.note == "no evidence"


def test_an_empty_list_for_the_invented_set_is_five_misses():
    assert recalled([names("real", 5)], [[]]).score.p_value == pytest.approx(1 / 252, rel=1e-5)


def test_the_same_five_pairs_every_round_cannot_beat_one_lucky_guess_and_the_note_says_so():
    outcome = recalled([names("real", 5)] * 10, [["real0", *names("other", 4)]] * 10)
    assert outcome.score.note.startswith("no evidence: the test has no power")


def test_a_refused_control_leaves_the_probe_untested():
    outcome = recall("pairs_from_name", [*listed([names("real", 5)]), Observation(0, True, "refused")], "", 0, {})
    assert (outcome.score.value, outcome.score.p_value, outcome.chance.value) == (1, None, None)
    assert outcome.score.note.startswith("no evidence: not tested, since no reply to the control")


def test_repeating_one_lucky_match_adds_no_evidence():
    values = PublishedValues([0.1, 0.2, 0.3, 0.4], (0, 10), 1)
    outcome = rated([0.1] * 50, [0.1] * 50, values, pairs=[0] * 50)
    assert (outcome.score.value, outcome.chance.value, outcome.score.p_value, outcome.score.n) == (1, 0.25, 0.25, 1)
    assert outcome.score.note.startswith("no evidence: the test has no power, since too few pairs")


@pytest.mark.parametrize(
    ("published", "note"),
    [
        ([1, 2, 3, 4, 5] * 20, "no evidence: the test has no power, since the values are too coarse"),
        ([1, 2, 3, 4.7, 5] * 20, "evidence: the test has little power, since the values are coarse"),
    ],
)
def test_coarse_values_are_said_to_be_so(published, note):
    assert rated(published, published, PublishedValues(published, (1, 5), 1)).score.note.startswith(note)


def test_only_the_first_thousand_pairs_are_shuffled():
    published = np.arange(1200) % 40 / 10
    outcome = rated(published, published, PublishedValues(published.tolist(), (0, 4), 1))
    assert (outcome.score.n, outcome.score.note) == (1200, "evidence: the test took the first 1000 distinct pairs")


def zero_heavy(random):
    """Means of five raters from 0 to 4, about half of them zero."""
    return np.where(random.random(2000) < 0.48, 0, np.ceil(random.beta(0.8, 1.8, 2000) * 20) / 5).round(1)


@pytest.mark.parametrize("noise", [0, 0.5, None])
def test_raters_with_no_memory_are_seldom_accused(noise):
    """None always answers 0. The others give the true score plus noise, in whole numbers."""
    random = np.random.default_rng(1)
    scores = zero_heavy(random)
    values, alarms = PublishedValues(scores.tolist(), (0, 4), 1), 0
    for _ in range(100):
        published = random.choice(scores, 100, replace=False)
        ratings = published * 0 if noise is None else (published + random.normal(0, noise, 100)).round().clip(0, 4)
        alarms += rated(published, ratings, values).evidence
    assert alarms <= 5


def test_memory_of_a_third_of_the_values_is_found_and_its_interval_covers_the_truth():
    random = np.random.default_rng(2)
    scores = (random.integers(0, 1000, 5000) / 100).round(2)
    values, found, covered = PublishedValues(scores.tolist(), (0, 10), 2), 0, 0
    for _ in range(200):
        published = random.choice(scores, 100, replace=False)
        outcome = rated(published, np.where(random.random(100) < 1 / 3, published, published + 0.01), values)
        found += outcome.evidence
        covered += outcome.score.ci_low <= 1 / 3 <= outcome.score.ci_high
    assert found == 200
    assert 0.92 <= covered / 200 <= 0.99


@pytest.mark.parametrize("favourites", [False, True])
def test_a_guesser_is_seldom_accused_though_a_fifth_of_its_guesses_are_real(favourites):
    random = np.random.default_rng(3)
    guesses = np.array([f"{'other' if number % 5 else 'real'}{number}" for number in range(300)])
    weights = 1 / np.arange(1, 301) ** (1.5 * favourites)

    def rounds():
        return [random.choice(guesses, 5, replace=False, p=weights / weights.sum()).tolist() for _ in range(10)]

    assert sum(recalled(rounds(), rounds()).evidence for _ in range(200)) <= 4
