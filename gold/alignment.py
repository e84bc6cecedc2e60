"""Matches the items of datasets that translate one another."""

from collections.abc import Callable

import polars as pl

from ..common.errors import InputError
from .dataset import Dataset

LoadOriginal = Callable[[Dataset, str], Dataset]
"""Loads the named dataset, which the given one translates."""

# The scores of a set and its translation correlate at 0.6 or more. Over this many rows, shuffled ones stay near zero.
_ROWS_TO_TELL = 200
_LEAST_CORRELATION = 0.2


def align(source: Dataset, target: Dataset, load: LoadOriginal) -> pl.DataFrame:
    """The items that both have, in the source's order and under its ids. The two may both translate a third."""
    ours, theirs = _lineage(source, load), _lineage(target, load)
    common = next((name for name in ours if name in theirs), None)
    if common is None:
        raise InputError(
            f"{source.name} and {target.name} are not parallel, so their {source.item_type.plural} cannot be matched.",
            "Choose two sets that `lexiprobe datasets show` lists as parallel or, for a file of your own, set "
            "`parallel_to`.",
        )
    left = source.items.drop("sd", "raters").with_columns(key=_ids_in(common, ours))
    right = target.items.select(
        pl.col(*target.item_type.columns, "score").name.prefix("target_"), key=_ids_in(common, theirs)
    )
    return left.join(right, on="key", maintain_order="left").drop("key")


def origin(dataset: Dataset, load: LoadOriginal) -> tuple[str, pl.Series]:
    """The name of the dataset that this one goes back to, and each item's id there."""
    lineage = _lineage(dataset, load)
    names = list(lineage)
    # Files may name each other as their original. All of them must then settle on the same one.
    circle = lineage[names[-1]].parallel
    name = min(names[names.index(circle.to) :]) if circle and circle.to in names else names[-1]
    return name, _ids_in(name, lineage)


def _lineage(dataset: Dataset, load: LoadOriginal) -> dict[str, Dataset]:
    """A dataset, the one that it translates, and so on."""
    found = {dataset.name: dataset}
    while dataset.parallel and (dataset := load(dataset, dataset.parallel.to)).name not in found:
        found[dataset.name] = dataset
    return found


def _ids_in(ancestor: str, lineage: dict[str, Dataset]) -> pl.Series:
    """For each item of the lineage's first dataset, the id of that item in the ancestor."""
    child, *parents = lineage.values()
    ids = child.items["id"]
    for parent in parents:
        if child.name == ancestor:
            break
        ids = ids.replace_strict(child.items["id"], _parent_ids(child, parent), default=None, return_dtype=pl.String)
        child = parent
    return ids


def _parent_ids(child: Dataset, parent: Dataset) -> pl.Series:
    """For each of the child's items, its id in the parent. Refuses two datasets that are not really parallel."""
    both_have_ids = child.has_ids and parent.has_ids
    by = (child.parallel and child.parallel.by) or ("id" if both_have_ids else "row")
    ours, theirs = child.items["id"], parent.items["id"]

    def refusal(cause: str, cure: str) -> InputError:
        return InputError(f"{child.name} is not parallel to {parent.name} by {by}: {cause}.", cure)

    if child.item_type != parent.item_type:
        raise refusal(f"they hold {child.item_type.plural} and {parent.item_type.plural}", "Correct `parallel_to`.")
    if by == "id":
        if not both_have_ids:
            lacking = parent.name if child.has_ids else child.name
            raise refusal(f"{lacking} has no column of unique ids", "Name it, such as columns = { id = 1 }.")
        if not ours.is_in(theirs.implode()).any():
            raise refusal(f"they share no id, and start with {ours[0]!r} and {theirs[0]!r}", "Give them the same ids.")
        return ours
    cure = 'Put them in one order, or give both an id column and set parallel_by = "id".'
    if len(ours) != len(theirs):
        raise refusal(f"they have {len(ours):,} and {len(theirs):,} {child.item_type.plural}", cure)
    if both_have_ids and set(ours) == set(theirs) and (ours != theirs).any():
        raise refusal("they have the same ids in different orders", cure)
    scores = pl.DataFrame({"ours": child.rising().items["score"], "theirs": parent.rising().items["score"]})
    if child.dimension == parent.dimension and (scores := scores.drop_nulls()).height >= _ROWS_TO_TELL:
        correlation = scores.select(pl.corr("ours", "theirs")).item()
        if correlation < _LEAST_CORRELATION:
            raise refusal(f"their scores correlate at {correlation:.2f}, as shuffled rows would", cure)
    return theirs
