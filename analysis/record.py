"""The record of an experiment: what it asked, and what each reply was read as.

It is all that stands between asking and analysing. It holds only plain values and tables, so it can be stored, and
analysed again without the sweep, the datasets' files or the cache. Each kind of experiment has a subclass.
"""

import shutil
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import NamedTuple, Self

import msgspec
import polars as pl

from ..common.exchange import Source
from ..common.items import ItemType
from .experiment_results import Analysis
from .findings import Caution
from .learning.stored import LearnedModel

SOURCE_COLUMNS = dict.fromkeys(Source._fields, pl.String())
RATING_COLUMNS = {
    "status": pl.String(),
    "rating": pl.Float64(),
    "mass": pl.Float64(),
    "reply": pl.String(),
    "listed_tokens": pl.Int32(),
    **SOURCE_COLUMNS,
}
"""What one draw of a rating was read as."""

_VALUES_FILE = "record.msgpack"


@dataclass
class DrawCount:
    """How many draws one experiment asked of one model, and how many of them have no reply."""

    asked: int = 0
    unanswered: int = 0

    def __add__(self, other: "DrawCount") -> "DrawCount":
        return DrawCount(self.asked + other.asked, self.unanswered + other.unanswered)


class Ensemble(NamedTuple):
    """A name for the mean of several models' ratings. It is asked nothing itself."""

    label: str
    members: tuple[str, ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class UsedDataset:
    """What the analysis may know of a whole dataset, of which the experiment may have asked about only a part."""

    name: str
    language: str
    item_type: ItemType
    dimension: str | None
    items: pl.DataFrame
    """Each item's words and contexts, and its `score`."""
    scored_by: str | None
    """The model that gave the scores, where they are not people's."""
    authors: str | None
    year: int | None
    is_published: bool


@dataclass(frozen=True, eq=False, kw_only=True)
class Record(ABC):
    """What the records of all kinds of experiment hold. Tables that grow with the draws are lazy, and lie on disk."""

    name: str
    seed: int
    datasets: Sequence[UsedDataset]
    ensembles: Sequence[Ensemble]
    learned: Sequence[LearnedModel]
    draw_counts: Mapping[str, DrawCount]
    """By model."""
    cautions: Sequence[Caution]
    """About the input, and so known before any reply had come."""
    ranking_experiments: int
    """How many of the sweep's experiments may name a best model. They share the chance of naming one wrongly."""

    @property
    def made_of_others(self) -> list[Ensemble]:
        """The ensembles and the learned models. Whatever is wrong with a member bears on them too."""
        return [*self.ensembles, *(Ensemble(one.label, one.members) for one in self.learned)]

    @abstractmethod
    def analyse(self) -> Analysis: ...

    def save(self, folder: Path) -> None:
        """Writes each table, and each set of vectors, to a file in a new folder, and all else to one more file."""
        folder.mkdir(parents=True)
        numbers = count()

        def save_table(table: pl.DataFrame | pl.LazyFrame | Path) -> int:
            number = next(numbers)
            if isinstance(table, Path):
                shutil.copyfile(table, folder / f"{number}.bin")
            else:
                table.lazy().sink_parquet(folder / f"{number}.parquet")
            return number

        (folder / _VALUES_FILE).write_bytes(msgspec.msgpack.encode(self, enc_hook=save_table))

    @classmethod
    def load(cls, folder: Path) -> Self:
        def load_table(kind: type, number: int) -> pl.DataFrame | pl.LazyFrame | Path:
            if kind is Path:
                return folder / f"{number}.bin"
            table = pl.scan_parquet(folder / f"{number}.parquet", glob=False)
            return table if kind is pl.LazyFrame else table.collect()

        return msgspec.msgpack.decode((folder / _VALUES_FILE).read_bytes(), type=cls, dec_hook=load_table)
