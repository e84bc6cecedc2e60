"""Datasets by name: the user's own first, then the catalog's."""

from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path

import polars as pl

from ..common.errors import InputError
from ..common.hashing import digest
from .alignment import align
from .catalog.download import fetch
from .catalog.entries import CatalogEntry, catalog, find_entry
from .catalog.formats import read_entry
from .dataset import Dataset, Parallel
from .settings import DatasetFile
from .tables.numbers import decimals
from .tables.reader import read_pairs

_DESCRIPTION = {"language", "scale", "relation", "title", "authors", "year", "domain"}


def _with_sd(pairs: pl.DataFrame) -> pl.DataFrame:
    return pairs.select("id", "word1", "word2", "score", pl.lit(None, pl.Float64).alias("sd"), "pos", "raters")


class Datasets:
    """`own` are the sweep's tables, whose paths start at `folder`. `offline` forbids downloads over a network."""

    def __init__(self, own: Mapping[str, DatasetFile], folder: Path, *, offline: bool = False) -> None:
        self._own, self._folder, self._offline = own, folder, offline
        self._loaded: dict[str, Dataset] = {}

    @property
    def catalog(self) -> Mapping[str, CatalogEntry]:
        return catalog()

    def is_own(self, name: str) -> bool:
        return name in self._own

    def is_downloaded(self, name: str) -> bool:
        """Whether loading it needs no network."""
        entry = find_entry(name)
        return self.is_own(name) or bool(entry and entry.fetchable and all(file.is_local() for file in entry.files))

    def entry(self, name: str) -> CatalogEntry:
        if entry := find_entry(name):
            return entry
        if parts := [entry.name for entry in catalog().values() if entry.work == name]:
            raise InputError(f"the dataset {name!r} comes in parts. Name one: {', '.join(parts)}.")
        names = {known.lower(): known for known in [*catalog(), *self._own]}
        if nearest := get_close_matches(name.lower(), names, n=1):
            hint = f"Did you mean {names[nearest[0]]!r}?"
        else:
            hint = "`lexiprobe datasets list` shows the catalog, and a [datasets.NAME] table adds a file of your own."
        raise InputError(f"no dataset is named {name!r}. {hint}")

    def canonical_name(self, name: str) -> str:
        """The one name that all of a dataset's names share: "mc30" for "mc30/table1"."""
        return name if self.is_own(name) else self.entry(name).name

    def load(self, name: str) -> Dataset:
        name = self.canonical_name(name)
        if name not in self._loaded:
            self._loaded[name] = self._from_file(name) if self.is_own(name) else self._from_catalog(catalog()[name])
        return self._loaded[name]

    def align(self, source: Dataset, target: Dataset) -> pl.DataFrame:
        """id, word1, word2, score, pos, target_word1, target_word2 and target_score, for the pairs that both have."""
        return align(source, target, self._original)

    def _original(self, translation: Dataset, name: str) -> Dataset:
        if self.is_own(name) and not self.is_own(translation.name):
            raise InputError(f"[datasets.{name}] hides the catalog set that {translation.name} translates. Rename it.")
        return self.load(name)

    def _from_file(self, name: str) -> Dataset:
        file, entry = self._own[name], catalog().get(name)
        if entry:
            file = file.model_copy(update=entry.model_dump(include=_DESCRIPTION - file.model_fields_set))
        if file.language is None or file.scale is None:
            lacking = 'language = "en"' if file.language is None else "scale = [0, 10]"
            raise InputError(f"[datasets.{name}] lacks its {lacking.split()[0]}. Add a line such as {lacking}.")
        if file.parallel_by and not file.parallel_to:
            raise InputError(f"[datasets.{name}] has parallel_by but no parallel_to. Name the dataset it translates.")
        reading = read_pairs(file, file.resolve(self._folder))
        return Dataset(
            name=name,
            language=file.language,
            scale=file.scale,
            relation=file.relation or "similarity",
            items=_with_sd(reading.pairs),
            sha256=reading.sha256,
            decimals=decimals(reading.pairs["score"]),
            fixed_raters=reading.fixed_raters,
            has_ids=reading.has_ids,
            title=file.title,
            authors=file.authors,
            year=file.year,
            domain=file.domain or "general",
            bibtex=entry.bibtex if entry and file.title == entry.title else None,
            parallel=Parallel(file.parallel_to, file.parallel_by) if file.parallel_to else None,
            notes=reading.notes,
        )

    def _from_catalog(self, entry: CatalogEntry) -> Dataset:
        if not entry.fetchable:
            raise InputError(
                " ".join(filter(None, [f"{entry.name} cannot be downloaded.", entry.note, entry.how_to_get]))
            )
        pairs = read_entry(entry, [fetch(file, entry.name, offline=self._offline) for file in entry.files])
        hashes = [file.sha256 for file in entry.files]
        return Dataset(
            name=entry.name,
            **entry.model_dump(include=_DESCRIPTION),
            items=_with_sd(pairs),
            sha256=hashes[0] if len(hashes) == 1 else digest(*hashes).hex(),
            decimals=decimals(pairs["score"]),
            fixed_raters=entry.fixed_raters,
            has_ids=True,
            bibtex=entry.bibtex,
            parallel=Parallel(entry.parallel_to, "id") if entry.parallel_to else None,
            notes=(entry.note,) if entry.note else (),
        )
