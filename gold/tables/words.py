"""Which columns hold the two words and their part of speech, and the words themselves."""

from collections.abc import Callable
from itertools import pairwise

import polars as pl

from ..settings import ColumnName, TableFile
from . import vocabulary
from .grid import Column, Grid, listed

_POS_SUFFIX = r"(?i)^(.+)[-_./#](" + "|".join(vocabulary.PARTS_OF_SPEECH) + ")$"
_CODE = r"^([A-Za-z_:#-]{0,8}[0-9][0-9_.:-]*|https?://\S+)$"
_MOST_LABELS = 12


def find_words(grid: Grid, first: ColumnName | None, second: ColumnName | None) -> tuple[Column, Column]:
    if first is not None and second is not None:
        return grid.column(first), grid.column(second)
    if first is not None or second is not None:
        raise grid.error("`columns` names only one of the words. Give both word1 and word2.")
    text = [column for column in grid.columns if column.kind == "text"]
    if named := _named_pair(grid, text):
        return named
    if len(text) < 2:
        found = f"Only {text[0]} holds text" if text else "No column holds text"
        raise grid.error(
            f"two columns of words were not found. {found}. Give each row two words and a score, or name the "
            'columns, such as columns = { word1 = 1, word2 = 2 }, or the separator, such as separator = ";".'
        )
    for test in (_is_pos, _is_code, lambda column: column.is_sparse, _is_prose, _is_label(text)):
        if len(rest := [column for column in text if not test(column)]) >= 2:
            text = rest
    neighbours = [(a, b) for a, b in pairwise(text) if b.position == a.position + 1]
    if len(text) > 2 and (len(neighbours) != 1 or not _share_words(*neighbours[0])):
        raise _competing(grid, text)
    one, two = neighbours[0] if len(text) > 2 else text
    if any(_is_pos(column) and (len(column.cells) > 3 or column.header) for column in (one, two)):
        raise grid.error(f"one of {listed([one, two])} holds parts of speech, so a column of words is missing.")
    return one, two


def _named_pair(grid: Grid, text: list[Column]) -> tuple[Column, Column] | None:
    """The columns headed `word 1` and `word 2`, or the like in any language."""
    headers = {column.position: column.header for column in grid.columns}
    pairs = [(stem, grid.column(a), grid.column(b)) for stem, a, b in vocabulary.paired_headers(headers)]
    pairs = [
        (stem, a, b)
        for stem, a, b in pairs
        if (a in text and b in text and not _is_pos(a))
        or (vocabulary.stem_names_words(stem) and (a in text or b in text))
    ]
    known = [pair for pair in pairs if vocabulary.stem_names_words(pair[0])]
    plain = [
        (stem, a, b)
        for stem, a, b in pairs
        if not vocabulary.stem_describes_words(stem) and (vocabulary.stem_names_words(stem) or not _is_code(a))
    ]
    found = plain or known
    if len(found) > 1:
        raise _competing(grid, [column for _, *columns in found for column in columns])
    return found[0][1:] if found else None


def _competing(grid: Grid, columns: list[Column]) -> Exception:
    return grid.error(
        f"{listed(columns)} could each hold words. Choose two, such as "
        f"columns = {{ word1 = {columns[0].option}, word2 = {columns[1].option} }}."
        + " If terms hold spaces, quote them or separate the cells with tabs."
        * (grid.table.separator == " ")
    )


def _mostly(flags: pl.Series) -> bool:
    return flags.sum() >= 0.9 * flags.count() > 0


def _is_pos(column: Column) -> bool:
    spellings = list(vocabulary.PARTS_OF_SPEECH)
    return vocabulary.names_pos(column.header) or _mostly(column.sample.str.to_lowercase().is_in(spellings))


def _is_code(column: Column) -> bool:
    return vocabulary.names_an_id(column.header) or _mostly(column.sample.str.contains(_CODE))


def _is_prose(column: Column) -> bool:
    return _mostly(column.sample.str.count_matches(" ") >= 6)


def _is_label(text: list[Column]) -> Callable[[Column], bool]:
    """A label, such as a kind of relation, takes a few values that are not among the words."""

    def test(column: Column) -> bool:
        few = column.sample.n_unique() <= min(_MOST_LABELS, max(1, len(column.sample) // 4))
        capitals = _mostly(column.sample.str.contains(r"^[A-Z][A-Z_/ -]+$"))
        return (few or capitals) and not any(_share_words(column, other) for other in text if other is not column)

    return test


def _share_words(one: Column, other: Column) -> bool:
    return not set(one.sample.drop_nulls()).isdisjoint(other.sample)


def read_words(grid: Grid, columns: tuple[Column, Column], file: TableFile) -> pl.DataFrame:
    """word1, word2, and the pos that their endings give."""
    for column in columns:
        if (blank := column.cells.is_null()).any():
            raise grid.error(
                f"{column} has no word. Fill it in or, if the line is not a pair, delete it or start it with #.",
                blank.arg_true()[0],
            )
        if grid.table.separator == " " and _mostly(column.sample.str.contains("[,;]$")):
            raise grid.error(f"{column.cells[0]!r} ends in a separator. Use one kind between all the cells.", 0)
        if (odd := column.cells.str.contains(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\x{fffd}]")).any():
            row = odd.arg_true()[0]
            raise grid.error(
                f"{column.cells[row][:60]!r} in {column} holds a line break or a character that is not text. "
                "Retype it, close its quote, or check `encoding`.",
                row,
            )
    words = pl.DataFrame({"word1": columns[0].cells, "word2": columns[1].cells})
    words = words.select(pl.all().str.replace_all(r"\s{2,}|\t", " "))
    if not _has_suffixes(grid, words, file):
        return words.with_columns(pos=pl.lit(None, pl.String))
    grid.notes.append(f"Endings such as that of {words[0, 0]!r} were read as parts of speech; see `pos_suffix`.")
    endings = [words[name].str.extract(_POS_SUFFIX, 2) for name in words.columns]
    return words.select(pl.all().str.replace(_POS_SUFFIX, "$1")).with_columns(pos=_shared_pos(endings))


def _has_suffixes(grid: Grid, words: pl.DataFrame, file: TableFile) -> bool:
    if file.pos_suffix:
        return file.pos_suffix == "strip"
    marked = pl.concat([words["word1"], words["word2"]]).str.contains(_POS_SUFFIX)
    if len(marked) > marked.sum() >= len(marked) / 2:
        raise grid.error(
            "most words, but not all, end in what looks like a part of speech, as sun-n does. "
            'Say what to do with the endings: pos_suffix = "strip" or pos_suffix = "keep".'
        )
    return marked.all()


def read_pos(grid: Grid, name: ColumnName | None, taken: list[Column]) -> pl.Series | None:
    text = [column for column in grid.columns if column.kind == "text" and column not in taken]
    columns = [grid.column(name)] if name is not None else [column for column in text if _is_pos(column)]
    if not columns:
        return None
    pos = _shared_pos([column.cells for column in columns])
    if unknown := pos.null_count():
        grid.notes.append(f"{unknown:,} pairs have no one part of speech among noun, verb, adjective and adverb.")
    return pos


def _shared_pos(columns: list[pl.Series]) -> pl.Series:
    """A pair has a part of speech only where its two words agree."""
    names = pl.DataFrame({str(n): cells for n, cells in enumerate(columns)}).select(
        pl.all().str.to_lowercase().replace_strict(vocabulary.PARTS_OF_SPEECH, default=None, return_dtype=pl.String)
    )
    return names.select(pl.when(pl.all_horizontal(pl.all().eq_missing(pl.first()))).then(pl.first())).to_series()
