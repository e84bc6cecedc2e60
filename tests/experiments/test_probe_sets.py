from itertools import islice
from pathlib import Path

import pytest

from lexiprobe.experiments.contamination.sets import ItemSet, invented_citation, other_set, samples
from lexiprobe.gold import Datasets


def test_rounds_deal_out_the_whole_set_before_any_pair_comes_again():
    keys = [str(number) for number in range(35)]
    rounds = list(islice(samples(keys, 10, 0), 6))
    assert all(len(set().union(*deal)) == 30 for deal in (rounds[:3], rounds[3:]))
    assert rounds[:3] != rounds[3:]
    assert rounds == list(islice(samples(reversed(keys), 10, 0), 6))
    assert rounds != list(islice(samples(keys, 10, 1), 6))


@pytest.mark.parametrize(
    ("name", "control", "invented"),
    [
        ("mc30", "mturk771", "LexAffin-412"),
        ("mturk771", "rel122", "LexAffin-412"),
        ("miniMSRS/cod", "mayoSRS", "ClinAffin-412"),
        ("mayoSRS", "umnsrs/rel", "ClinAffin-412"),
        ("geresid50/sim", "gtrd", "GeoAffin-412"),
        ("pap900/rel", "pt65", "LexAffin-412"),
        ("pt65", "pap900/sim", "LexAffin-412"),
        ("simlex999/pl", "multisimlex/pl", "LexAffin-412"),
        ("multisimlex/ru", "everyday-pairs", "LexAffin-412"),
        ("simlex999/de", "everyday-pairs", "LexAffin-412"),
    ],
)
def test_the_controls_never_change_or_users_would_pay_again(shared, name, control, invented):
    datasets = Datasets({}, Path())
    dataset = datasets.load(name)
    assert other_set(dataset, ItemSet.of(dataset), datasets, None).name == control
    assert invented_citation(dataset) == f"{invented} (Maren Tolvik, Dario Quenneville, {dataset.year})"
