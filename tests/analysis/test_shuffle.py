from itertools import permutations
from math import factorial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from lexiprobe.analysis.contamination.shuffle import PublishedValues


def test_distinct_values_in_one_tenth_are_the_hat_check_problem():
    values = [0.1, 0.2, 0.3, 0.4, 0.5]
    published = PublishedValues(values, (0, 10), 1)
    assert published.p_value(zip(values, values, strict=True)) == pytest.approx(1 / factorial(5))
    # 44 of the 120 orders of five things leave none in its place.
    assert published.p_value(zip(values, [0.1, 0.3, 0.2, 0.5, 0.4], strict=True)) == pytest.approx(1 - 44 / 120)


def test_two_values_in_one_tenth_are_fishers_test():
    pairs = [(0.0, 0.0)] * 330 + [(0.0, 0.5)] * 270 + [(0.5, 0.0)] * 180 + [(0.5, 0.5)] * 220
    published = PublishedValues([value for value, _ in pairs], (0, 10), 1)
    expected = stats.fisher_exact([[330, 270], [180, 220]], alternative="greater").pvalue
    assert published.p_value(pairs) == pytest.approx(expected, rel=1e-9)


def test_pairs_that_were_not_asked_take_part_in_the_shuffle():
    published = PublishedValues([0.0] * 60 + [0.5] * 40, (0, 10), 1)
    pairs = [(0.0, 0.0)] * 17 + [(0.5, 0.0)] * 3
    assert published.p_value(pairs) == pytest.approx(stats.hypergeom.sf(16, 100, 60, 20))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.data())
def test_it_agrees_with_trying_every_shuffle(data):
    value = st.sampled_from([0.0, 0.2, 0.9, 1.0, 1.5])
    values = data.draw(st.lists(value, min_size=1, max_size=6))
    answers = data.draw(st.lists(value, min_size=1, max_size=len(values)))
    shuffles = [order for order in permutations(values) if list(map(int, order)) == list(map(int, values))]
    observed, *_ = matches = [sum(a == b for a, b in zip(order, answers, strict=False)) for order in shuffles]
    published, pairs = PublishedValues(values, (0, 10), 1), list(zip(values, answers, strict=False))

    assert published.p_value(pairs) == pytest.approx(sum(count >= observed for count in matches) / len(matches))
    assert sum(published.chance(*pair) for pair in pairs) == pytest.approx(sum(matches) / len(matches))


def test_an_answer_is_compared_at_the_sets_precision():
    published = PublishedValues([3.92, 0.0], (0, 4), 2)
    assert published.matches(3.92, 3.9201)
    assert not published.matches(3.92, 3.9)
    assert not published.matches(0.0, 0.4)


def test_a_value_on_the_edge_of_a_tenth_is_in_the_upper_one_and_the_top_is_in_the_last():
    published = PublishedValues([1.0, 1.3, 1.5, 3.7, 4.0], (1, 4), 1)
    assert [published.chance(value, value) for value in (1.0, 1.3, 4.0)] == [1, 0.5, 0.5]


def test_the_best_constant_is_the_commonest_value():
    assert PublishedValues([1.0, 2.5, 2.5, 4.0], (1, 4), 1).best_constant() == (2.5, 0.5)
