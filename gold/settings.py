"""The tables of a sweep file that point at files of word pairs."""

import codecs
import os
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, StrictInt

from ..common.settings import Relation, Scale, Settings
from .languages import language_tag


def _known_encoding(name: str) -> str:
    try:
        b"a".decode(name, "ignore")
    except (LookupError, UnicodeError):
        raise ValueError(f"{name!r} is not a text encoding. Examples: cp1252, cp1251, gb18030") from None
    return codecs.lookup(name).name


ColumnName = Annotated[StrictInt, Field(ge=1)] | str
"""A column's header, or its position counted from 1."""
Encoding = Annotated[str, AfterValidator(_known_encoding)]
Language = Annotated[str, AfterValidator(language_tag)]


class TableFile(Settings):
    """A table on disk. All but `path` are for what the file leaves ambiguous."""

    path: str = Field(min_length=1)
    sheet: str | None = None
    """Which sheet of a workbook."""
    encoding: Encoding | None = None
    """For text that is not Unicode, such as "cp1252"."""
    separator: Literal[",", ";", "\t", " ", "|", ":"] | None = None
    """A space stands for any run of spaces and tabs."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where 1,234 could be read either way."""
    pos_suffix: Literal["strip", "keep"] | None = None
    """What to do with endings such as the -n of sun-n."""

    def resolve(self, folder: Path) -> Path:
        return folder / os.path.expanduser(self.path)  # noqa: PTH111 (Path's own raises on Excel's "~$" files)


class Columns(Settings):
    word1: ColumnName | None = None
    word2: ColumnName | None = None
    score: ColumnName | None = None
    id: ColumnName | None = None
    pos: ColumnName | None = None
    raters: list[ColumnName] | None = None
    """Each rater's column. Without `score`, a pair's score is their mean."""
    rater: ColumnName | None = None
    """Where each rater's score has a row of its own, the column that says whose it is."""


class DatasetFile(TableFile):
    """A `[datasets.NAME]` table. One named after a catalog set takes what it leaves out from the catalog."""

    language: Language | None = None
    scale: Scale | None = None
    relation: Relation | None = None
    """Default: similarity."""
    columns: Columns = Columns()
    title: str | None = None
    authors: str | None = None
    year: int | None = None
    domain: str | None = None
    """Default: general."""
    parallel_to: str | None = None
    """The dataset that this one translates."""
    parallel_by: Literal["row", "id"] | None = None
    """How its pairs are matched with that dataset's. Default: by id where both have ids, else by row."""


class RecordedColumns(Settings):
    word1: ColumnName | None = None
    word2: ColumnName | None = None
    score: ColumnName | Annotated[list[ColumnName], Field(min_length=1)] | None = None
    """One column, or one for each repetition."""
    repetition: ColumnName | None = None
    """Where each repetition has a row of its own, the column that says which it is."""


class RecordedFile(TableFile):
    """A `[models.NAME]` table for ratings that were made elsewhere."""

    provider: Literal["recorded"]
    columns: RecordedColumns = RecordedColumns()
    scale: Scale | None = None
