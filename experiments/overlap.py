"""Carries evidence of memorisation from the dataset that was probed to others that are much the same."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import polars as pl

from ..analysis.findings import Caution, CautionKind
from ..gold import Dataset


def memorisation_elsewhere(cautions: Iterable[Caution], datasets: Sequence[Dataset]) -> Iterator[Caution]:
    """For each warning of memorisation, a copy for every other of these datasets that it bears on."""
    by_name = {dataset.name: dataset for dataset in datasets}
    for caution in cautions:
        if caution.kind is not CautionKind.MEMORISATION or caution.mild or caution.dataset not in by_name:
            continue
        probed = by_name[caution.dataset]
        for other in by_name.values():
            if other is not probed and (reason := _link_between(probed, other)):
                text = f"{caution.text} That bears on {other.name} too, because {reason}."
                yield replace(caution, text=text, dataset=other.name)


def _link_between(one: Dataset, other: Dataset) -> str | None:
    """Two word lists share words by nature, so that counts only if they were rated for the same thing."""
    if (one.item_type.columns, one.dimension) == (other.item_type.columns, other.dimension):
        ours, theirs = _keys(one), _keys(other)
        shared = ours.is_in(theirs.implode()).sum()
        if 2 * shared >= min(len(ours), len(theirs)) > 0:
            return f"the two share {shared:,} {other.item_type.plural}"
    if one.authors and (one.authors, one.year, one.language) == (other.authors, other.year, other.language):
        return "the two were published together"
    return None


def _keys(dataset: Dataset) -> pl.Series:
    return dataset.items.drop_nulls("score").select(dataset.item_type.key_column().unique()).to_series()
