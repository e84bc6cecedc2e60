"""Which columns hold the score and the raters' own scores, and the numbers themselves."""

from collections import defaultdict
from itertools import groupby

import numpy as np
import polars as pl

from . import vocabulary
from .grid import Column, Grid, listed
from .numbers import Mark, decimals, is_missing, with_mark

Scale = tuple[float, float]


def numeric_columns(grid: Grid, taken: list[Column]) -> list[Column]:
    """The columns that could hold ratings: not ids, row numbers or standard deviations."""
    numeric = [column for column in grid.columns if column.kind == "number" and column not in taken]
    found = [column for column in numeric if not _is_bookkeeping(column, numeric[0])]
    if not any(vocabulary.names_a_score(column.header) for column in found):
        # A column of scores that is blank or garbled must be reported, and not passed over for another.
        found += [column for column in grid.columns if column not in taken + numeric and _is_spoilt_score(column)]
    if found:
        return found
    if not numeric:
        raise grid.error("no column holds numbers. Each row needs two words and a score.")
    raise grid.error(
        f"no column of scores was found, only ids, row numbers or statistics: {listed(numeric)}. "
        f"If that is wrong, name it, such as columns = {{ score = {numeric[-1].option} }}."
    )


def _is_spoilt_score(column: Column) -> bool:
    digits_or_nothing = column.sample.str.contains(r"\d").any() or is_missing(column.sample).all()
    return vocabulary.names_a_score(column.header) and digits_or_nothing


def _is_bookkeeping(column: Column, first: Column) -> bool:
    if vocabulary.names_a_statistic(column.header) or vocabulary.names_an_id(column.header):
        return True
    if column is not first or column.position > 2 or vocabulary.names_a_score(column.header):
        return False
    steps = column.cells.str.strip_suffix(".").cast(pl.Int64, strict=False).diff().drop_nulls()
    counts = len(steps) == len(column.cells) - 1 > 0 and (steps == 1).all()
    rises = len(steps) >= 20 and (steps > 0).all()
    return (
        counts
        or rises
        or (column.position == 1 and not column.header and len(column.cells) == 1 and column.cells[0] in ("0", "1"))
    )


def numbered_series(columns: list[Column]) -> dict[str, list[Column]]:
    """Groups such as `rater 1`, `rater 2`, by their stem."""
    groups: defaultdict[str | None, list[Column]] = defaultdict(list)
    for column in columns:
        groups[vocabulary.series_stem(column.header)].append(column)
    return {stem: group for stem, group in groups.items() if stem is not None and len(group) > 1}


def find_score(
    grid: Grid, columns: list[Column], scale: Scale | None, relation: str | None
) -> tuple[Column | None, list[Column]]:
    """The score's column and the raters'. With no column for the score, it is the raters' mean."""
    averages = find_averages(columns)
    panels = [group for stem, group in numbered_series(columns).items() if vocabulary.stem_names_raters(stem)]
    raters = {column for group in [*panels, *averages.values()] for column in group}
    rivals = [column for column in columns if column not in raters]
    if not rivals and len(panels) == 1:
        grid.notes.append(f"Each score is the mean of {len(panels[0])} raters' columns.")
        return None, panels[0]
    rivals = [column for column in rivals if column.header or not column.is_sparse] or rivals or columns
    named = [column for column in rivals if vocabulary.names_a_score(column.header)]
    if named:
        left = [column for column in named if relation and vocabulary.names_relation(column.header, relation)] or named
        if all(set(column.numbers) == {0, 1} for column in left):  # More likely a flag than a rating.
            left = rivals
    else:
        left = [column for column in rivals if column in averages] or rivals
    if len(left) > 1 and scale:
        left = _on_scale(left, scale)
    if len(left) > 1:
        raise competing(grid, left)
    if others := [column for column in rivals if column is not left[0]]:
        grid.notes.append(f"The score is {left[0]}, not {listed(others)}; see `columns`.")
    return left[0], find_raters(left[0], columns, averages)


def find_raters(score: Column, columns: list[Column], averages: dict[Column, list[Column]]) -> list[Column]:
    """The columns that the score averages or, in a file with one score, those that are headed as raters."""
    if score in averages or averages:
        return averages.get(score, [])
    series = numbered_series([column for column in columns if column is not score])
    panels = [group for stem, group in series.items() if vocabulary.stem_names_raters(stem)]
    return panels[0] if len(panels) == 1 and len(panels[0]) == len(columns) - 1 else []


def competing(grid: Grid, columns: list[Column]) -> Exception:
    return grid.error(
        f"{listed(columns)} could each be the score. Choose one, such as columns = {{ score = {columns[0].option} }}."
    )


def _on_scale(columns: list[Column], scale: Scale) -> list[Column]:
    """The one column that uses the declared scale while the others lie far outside it, or else all of them."""
    low, high = scale
    inside = [column for column in columns if column.numbers.is_between(low, high).sum() * 2 > column.numbers.count()]
    if len(inside) == 1 and np.ptp(inside[0].numbers.drop_nulls().to_numpy()) * 2 >= high - low:
        return inside
    return columns


def find_averages(columns: list[Column]) -> dict[Column, list[Column]]:
    """Each column that is the average of a group of others, with that group."""
    if len(columns) < 3:
        return {}
    values = {column: column.numbers.to_numpy() for column in columns}
    whole = [column for column in columns if not np.nansum(values[column] % 1)]
    runs = [[c for _, c in run] for _, run in groupby(enumerate(columns), lambda item: item[1].position - item[0])]
    groups = [*numbered_series(columns).values(), *runs, columns, whole, columns[2:], columns[:-2]]
    found: dict[Column, list[Column]] = {}
    for group in filter(None, groups):
        block = np.column_stack([values[column] for column in group])
        total, count = np.nansum(block, axis=1), (~np.isnan(block)).sum(axis=1)
        for column in columns:
            own, inside = values[column], column in group
            if column in found or len(group) - inside < 2:
                continue
            with np.errstate(all="ignore"):
                mean = (total - inside * own) / (count - inside)
            # A mean that was rescaled, or taken without outliers, still stands out among raters' whole numbers.
            loosely = group is whole and len(group) >= 4 and len(whole) == len(columns) - 1 and not inside
            if _is_rounded(own, mean, decimals(column.numbers.drop_nulls())) or (loosely and _follows(own, mean)):
                found[column] = [other for other in group if other is not column]
    return {column: group for column, group in found.items() if not any(other in found for other in group)}


def _is_rounded(score: np.ndarray, mean: np.ndarray, places: int) -> bool:
    close = np.abs(score - mean) <= 1.01 * 10.0 ** -min(max(places, 1), 4)
    return close.mean() >= 0.9


def _follows(score: np.ndarray, mean: np.ndarray) -> bool:
    known = ~np.isnan(score + mean)
    return (
        known.sum() >= 10
        and np.ptp(score[known]) * np.ptp(mean[known]) > 0
        and np.corrcoef(score[known], mean[known])[0, 1] >= 0.9
    )


def read_numbers(grid: Grid, column: Column, mark: Mark | None, scale: Scale | None) -> pl.Series:
    """A column as numbers, with null where a cell is blank or says NA."""
    numbers = with_mark(column.cells, mark) if mark else _with_either_mark(grid, column, scale)
    if (
        numbers.null_count() > column.cells.null_count()
        and (bad := numbers.is_null() & ~is_missing(column.cells)).any()
    ):
        row = bad.arg_true()[0]
        raise grid.error(
            f"{column.cells[row][:60]!r} in {column} is not a number. Correct it or, if it is part of a term, "
            "put the term in quotes.",
            row,
        )
    return numbers


def _with_either_mark(grid: Grid, column: Column, scale: Scale | None) -> pl.Series:
    """1,234 and 1.234 each have two readings. The other cells decide, or else the scale."""
    commas, points = (column.cells.str.contains(mark, literal=True).any() for mark in ",.")
    # A lone mark is taken to group thousands only on a scale that reaches them, or for a comma on no scale.
    thousands = max(map(abs, scale)) >= 1000 if scale else commas
    if not (commas and points) and not (thousands and (commas or grid.table.separator)):
        return with_mark(column.cells, "," if commas else ".")
    point, comma = with_mark(column.cells, "."), with_mark(column.cells, ",")
    doubtful = (point != comma).fill_null(False)
    if not doubtful.any():
        return point.fill_null(comma)
    readings = [one for one, other in ((point, comma), (comma, point)) if (one.is_not_null() & other.is_null()).any()]
    if len(readings) != 1 and scale:
        readings = [
            one.fill_null(other)
            for one, other in ((point, comma), (comma, point))
            if one.filter(doubtful).is_between(*scale).all()
        ]
    if len(readings) == 1:
        return readings[0]
    row = doubtful.arg_true()[0]
    raise grid.error(
        f"{column.cells[row]!r} in {column} could be {point[row]:g} or {comma[row]:g}. "
        'Name the decimal mark: decimal = "." or decimal = ",".',
        row,
    )
