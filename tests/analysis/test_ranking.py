import pytest

from lexiprobe.analysis.stats.ranking import Comparison, enough_to_compare, rank
from support.findings import metric


def ranked(*tests, rankings=1):
    """Each test is two one-letter names, the first's lead and its p-value."""
    comparisons = [Comparison(*names, metric(lead, p_value=p)) for names, lead, p in tests]
    ranking = rank(sorted({name for names, _, _ in tests for name in names}), comparisons, rankings)
    return ranking.verdict, "".join(ranking.leaders)


@pytest.mark.parametrize(
    ("tests", "expected"),
    [
        ([("ab", -0.1, 0.001)], ("ahead", "b")),
        ([("ab", -0.1, 0.05)], ("tied", "ba")),
        ([("ab", 0, 1)], ("tied", "ab")),
        ([("ab", 0.1, 0.01), ("ac", 0.2, 0.01), ("bc", 0.1, 0.5)], ("ahead", "a")),
        ([("ab", 0.1, 0.2), ("ac", 0.2, 0.01), ("bc", 0.1, 0.5)], ("tied", "ab")),
        # c rated few items: its large leads are noise, and do not hide that a beats b.
        ([("ab", 0.1, 0.01), ("ac", -0.3, 0.4), ("bc", -0.4, 0.3)], ("tied", "ac")),
        ([("ab", 0.1, 0.01), ("bc", 0.1, 0.01), ("ca", 0.1, 0.01)], ("not_comparable", "")),
        ([("ab", None, None), ("ac", 0.2, 0.01), ("bc", 0.1, 0.01)], ("not_comparable", "")),
    ],
)
def test_only_one_that_beats_every_other_is_ahead(tests, expected):
    assert ranked(*tests) == expected


def test_the_rankings_of_a_run_share_the_chance_of_a_false_winner():
    assert [ranked(("ab", 0.1, 0.01), rankings=count)[0] for count in (4, 5)] == ["ahead", "tied"]


def test_too_few_items_cannot_stand_for_a_set():
    assert all(enough_to_compare(*sizes) for sizes in [(10, 10), (15, 30), (30, 999)])
    assert not any(enough_to_compare(*sizes) for sizes in [(9, 9), (14, 30), (29, 999)])
