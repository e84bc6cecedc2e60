"""The first steps in reading a dataset or recorded ratings: from the file to the rows that hold items."""

from collections.abc import Iterable
from pathlib import Path

from ...common.items import ItemName
from ..settings import DatasetFile, RecordedFile
from . import results, vocabulary
from .errors import TableError
from .grid import Column, Grid, open_grid, select_rows
from .item_columns import ItemLayout, find_item_columns
from .shape import RowShape
from .summaries import without_summary_rows


def open_items(
    file: DatasetFile | RecordedFile, folder: Path, scores: Iterable[object], *, always_scored: bool
) -> tuple[Grid, ItemLayout]:
    """The rows of items, and the columns that hold them. `scores` are the columns of scores that the sweep names."""
    named = file.columns.of_items()
    shape = RowShape(1 if file.item == "word" or (file.item is None and "word" in named) else 2, always_scored)
    grid = open_grid(file, folder, shape, [*named.values(), *scores])
    if results.results_column(grid):
        grid = select_rows(results.unescaped(grid), file.where or {})
        return results.one_set_of_ratings(grid, file.item, several_datasets=isinstance(file, RecordedFile))
    grid = select_rows(grid, file.where or {})
    layout = find_item_columns(grid, file.item or "pair", named)
    if file.header is None and not (shape.always_scored or named):
        _note_a_doubtful_header(grid, layout.words(grid)[0])
    return without_summary_rows(grid, layout.words(grid)), layout


def _note_a_doubtful_header(grid: Grid, words: Column) -> None:
    """Without scores, only its spelling tells a header from the first word."""
    if grid.header_line and len(grid.columns) == 1:
        grid.notes.append(f"{words.header!r} was read as the header. If it is a word, set header = false.")
    elif grid.header_line is None and words.stands_out(0):
        grid.notes.append(f"{words.cells[0]!r} was read as the first word. If it is a header, set header = true.")


def guess_item(file: DatasetFile, folder: Path, *, by_header: bool = False) -> ItemName | None:
    """For a command that is given only a file: "word" if it reads as single words but not as pairs, else None.

    With `by_header`, a header must say so, since pairs whose separator was not found look like single words too.
    """
    if file.columns.word is not None:
        return "word"
    try:
        grid, layout = open_items(file.model_copy(update={"item": "word"}), folder, (), always_scored=False)
    except TableError:
        return None
    if results.results_column(grid) or any(vocabulary.names_the_word(column.header) for column in layout.words(grid)):
        return "word"
    return "word" if not by_header and sum(column.kind == "text" for column in grid.columns) <= 1 else None
