"""Chooses the items that an experiment asks about."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Literal

import polars as pl
from pydantic import Field

from ..analysis.findings import Caution
from ..analysis.rating.matrices import Sample
from ..common.errors import InputError
from ..common.hashing import shuffled
from ..common.items import PAIR
from ..common.settings import Relation
from ..common.text import some_of
from ..gold import Dataset, Datasets, known_dimension
from .base import ExperimentSettings

SampleBy = Literal["words", "id"]
"""What decides which items are in a sample: the values of a sweep file's `sample_by` key."""


class SampledSettings(ExperimentSettings):
    """The keys of an experiment that may ask about a sample of a dataset."""

    sample: int | None = Field(default=None, ge=1)
    """How many items to draw from each dataset. Default: all of them."""
    sample_by: SampleBy | None = None
    """What decides the sample. By default, datasets of the sweep that translate each other get the same items."""


def sample(
    items: pl.DataFrame, size: int | None, seed: int, by: Sequence[str | pl.Expr] = PAIR.columns
) -> pl.DataFrame:
    """Some of the rows, in the order given.

    The seed and the columns named in `by` alone decide which, and a larger sample holds a smaller one.
    """
    if size is None or size >= items.height:
        return items
    names = items.select(pl.concat_str(by, separator="\t")).to_series()
    return items[_rows_in_sample(tuple(names.to_list()), size, seed)]


@lru_cache(4)
def _rows_in_sample(names: tuple[str, ...], size: int, seed: int) -> list[int]:
    """A command may plan several times, and each time the whole dataset would be shuffled."""
    return sorted(shuffled(range(len(names)), seed, "sample", name=names.__getitem__, first=size))


def draw_sample(
    dataset: Dataset,
    settings: SampledSettings,
    datasets: Datasets,
    seed: int,
    among: pl.DataFrame | None = None,
    *,
    beside: Sequence[str] = (),
) -> Sample:
    """The sample that the settings ask for.

    `among` narrows the dataset to some of its `row`s, and adds columns. `beside` names all that the sweep samples.
    """
    origin, origin_ids = datasets.origin(dataset) if settings.sample_by == "id" else _origin(dataset, datasets)
    if origin_ids.has_nulls():
        # An item that the original lacks must not be taken for the one there that has the same id.
        origin_ids = origin_ids.fill_null("only " + dataset.items["id"])
    items = dataset.items.with_row_index("row").with_columns(origin_id=origin_ids)
    if among is not None:
        items = items[among["row"]].with_columns(among)
    by = ["origin_id"] if settings.sample_by == "id" else dataset.item_type.plain.columns
    if settings.sample and not settings.sample_by and origin != dataset.name:
        by = _shared_with_translations(dataset, origin, map(datasets.load, beside), datasets) or by
    return Sample(
        name=dataset.name,
        language=dataset.language,
        item_type=dataset.item_type,
        quality=relation_for(dataset, settings) or dimension_of(dataset),
        scale=dataset.scale,
        items=sample(items, settings.sample, seed, by),
        origin=origin,
        fixed_raters=dataset.fixed_raters,
        scored_by=dataset.scored_by,
        seed=seed,
        is_part=settings.sample is not None and settings.sample < items.height,
    )


def _origin(dataset: Dataset, datasets: Datasets) -> tuple[str, pl.Series]:
    try:
        return datasets.origin(dataset)
    except InputError:
        return dataset.name, dataset.items["id"]  # Rating needs no alignment, so a faulty one is no bar.


def _shared_with_translations(
    dataset: Dataset, origin: str, sampled: Iterable[Dataset], datasets: Datasets
) -> list[str | pl.Expr]:
    """What names an item in all the sampled datasets that go back to this origin. Nothing if there is only this one.

    The original's own words come first, so that its sample is the same with and without its translations.
    """
    others = {one.name: one for one in sampled if one.name != dataset.name and _origin(one, datasets)[0] == origin}
    if original := others.get(origin):
        words = original.items.select(pl.concat_str(original.item_type.columns, separator="\t")).to_series()
        return [pl.col("origin_id").replace(original.items["id"], words)]
    return ["origin_id"] if others else []


def relation_for(dataset: Dataset, settings: ExperimentSettings | None = None) -> Relation | None:
    """The relation to ask about, or None for items that are rated on a dimension."""
    if dataset.dimension or not dataset.item_type.symmetric:
        return None
    return (settings and settings.relation) or dataset.relation


def quality_of(dataset: Dataset) -> str | None:
    """What people rated the items for, if that is known."""
    return relation_for(dataset) or dimension_of(dataset)


def dimension_of(dataset: Dataset) -> str | None:
    """The dataset's dimension, by the name that prompts have for it."""
    return dataset.dimension and (known_dimension(dataset.dimension) or dataset.dimension)


def unlike_samples(samples: Sequence[Sample], settings: SampledSettings) -> Iterator[Caution]:
    """Warns where datasets translate each other, but their samples hold different items."""
    if settings.sample is None or settings.sample_by != "words":
        return
    for origin in dict.fromkeys(one.origin for one in samples):
        aligned = [one for one in samples if one.origin == origin]
        shared = len(set.intersection(*(set(one.items["origin_id"]) for one in aligned)))
        smallest = min(one.items.height for one in aligned)
        if shared < smallest and any(one.items.height == settings.sample for one in aligned):
            text = (
                f"{some_of([one.name for one in aligned])} translate each other, but their samples share only "
                f"{shared:,} of {smallest:,} {aligned[0].item_type.plural}, so their numbers are not like for like. "
                "Remove the experiment's `sample_by`."
            )
            yield from (Caution(text, dataset=one.name) for one in aligned)
