"""Cells as numbers, with a decimal point or a decimal comma."""

from typing import Literal

import polars as pl

from .vocabulary import MISSING

Mark = Literal[".", ","]


def is_missing(cells: pl.Series) -> pl.Series:
    return cells.str.to_lowercase().is_in(list(MISSING)).fill_null(True)


def with_mark(cells: pl.Series, mark: Mark) -> pl.Series:
    """Each cell as a number whose decimal mark is `mark`, or null. The other mark may group thousands."""
    simple = (cells if mark == "." else cells.str.replace_many([",", "."], [".", ","])).cast(pl.Float64, strict=False)
    if simple.is_finite().sum() == cells.count():
        return simple
    other = "," if mark == "." else "."
    shape = (
        rf"^[+-]?(([0-9]+|[1-9][0-9]{{0,2}}([{other} ][0-9]{{3}})+)([{mark}][0-9]*)?|[{mark}][0-9]+)([eE][+-]?[0-9]+)?$"
    )
    text = pl.first().str.normalize("NFKC").str.replace("−", "-", literal=True)
    plain = text.str.replace_many([other, " ", mark], ["", "", "."]).cast(pl.Float64, strict=False)
    return cells.to_frame().select(pl.when(text.str.contains(shape) & plain.is_finite()).then(plain)).to_series()


def to_numbers(cells: pl.Series) -> pl.Series:
    """A first look, which takes the point as the decimal mark wherever it can be."""
    point = with_mark(cells, ".")
    if not cells.str.contains(",", literal=True).any():
        return point
    comma = with_mark(cells, ",")
    return point.fill_null(comma) if point.count() > comma.count() else comma.fill_null(point)


def decimals(scores: pl.Series) -> int:
    """The most decimals that any score needs."""
    parts = scores.unique().cast(pl.String).str.extract_groups(r"(?:\.([0-9]*?)0*)?(?:e([+-]?[0-9]+))?$").struct
    places = parts[0].str.len_chars().fill_null(0).cast(pl.Int64) - parts[1].cast(pl.Int64).fill_null(0)
    return int(places.to_numpy().max(initial=0))
