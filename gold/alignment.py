"""Matching the pairs of datasets that translate one another."""

from collections.abc import Callable

import polars as pl

from ..common.errors import InputError
from .dataset import Dataset

Original = Callable[[Dataset, str], Dataset]
"""Loads the named dataset, which the given one translates."""

# Languages agree on a translated set at 0.6 or more. Over this many rows, shuffled ones stay near zero.
_ROWS_TO_TELL = 200
_LEAST_CORRELATION = 0.2


def align(source: Dataset, target: Dataset, load: Original) -> pl.DataFrame:
    """The pairs that both have, in the source's order and under its ids. The two may translate a third."""
    ours, theirs = _lineage(source, load), _lineage(target, load)
    common = next((name for name in ours if name in theirs), None)
    if common is None:
        raise InputError(
            f"{source.name} and {target.name} are not parallel, so their pairs cannot be matched. Choose two sets "
            "that `lexiprobe datasets show` lists as parallel or, for a file of your own, set `parallel_to`."
        )
    left = source.pairs.drop("raters").with_columns(key=_ids_in(common, ours))
    right = target.pairs.select(pl.col("word1", "word2", "score").name.prefix("target_"), key=_ids_in(common, theirs))
    return left.join(right, on="key", maintain_order="left").drop("key")


def _lineage(dataset: Dataset, load: Original) -> dict[str, Dataset]:
    """A dataset, the one that it translates, and so on."""
    found = {dataset.name: dataset}
    while dataset.parallel and (dataset := load(dataset, dataset.parallel.to)).name not in found:
        found[dataset.name] = dataset
    return found


def _ids_in(ancestor: str, lineage: dict[str, Dataset]) -> pl.Series:
    """For each pair of the lineage's first dataset, the id of that pair in the ancestor."""
    child, *parents = lineage.values()
    ids = child.pairs["id"]
    for parent in parents:
        if child.name == ancestor:
            break
        ids = ids.replace_strict(child.pairs["id"], _parent_ids(child, parent), default=None, return_dtype=pl.String)
        child = parent
    return ids


def _parent_ids(child: Dataset, parent: Dataset) -> pl.Series:
    both_have_ids = child.has_ids and parent.has_ids
    by = (child.parallel and child.parallel.by) or ("id" if both_have_ids else "row")
    start = f"{child.name} is not parallel to {parent.name} by {by}"
    ours, theirs = child.pairs["id"], parent.pairs["id"]
    if by == "id":
        if not both_have_ids:
            lacking = parent.name if child.has_ids else child.name
            raise InputError(
                f"{start}: {lacking} has no column of unique ids. Name it, such as columns = {{ id = 1 }}."
            )
        if not ours.is_in(theirs.implode()).any():
            raise InputError(f"{start}: they share no id. Theirs start with {ours[0]!r} and {theirs[0]!r}.")
        return ours
    cure = 'Put them in one order, or give both an id column and set parallel_by = "id".'
    if len(ours) != len(theirs):
        raise InputError(f"{start}: they have {len(ours):,} and {len(theirs):,} pairs. {cure}")
    if both_have_ids and set(ours) == set(theirs) and (ours != theirs).any():
        raise InputError(f"{start}: they have the same ids in different orders. {cure}")
    if len(ours) >= _ROWS_TO_TELL:
        correlation = pl.select(pl.corr(child.pairs["score"], parent.pairs["score"])).item()
        if correlation < _LEAST_CORRELATION:
            raise InputError(f"{start}: their scores correlate at {correlation:.2f}, as shuffled rows would. {cure}")
    return theirs
