"""Datasets by name: the user's own first, then the catalog's."""

import json
import os
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path

import polars as pl

from ..common.errors import InputError, suggest
from .catalog import Entry, catalog
from .dataset import PAIRS, Dataset, Parallel
from .settings import DatasetFile
from .table import read_table

_CODES = {"en": "ENG", "zh": "CMN", "yue": "YUE", "es": "SPA", "fr": "FRA"}


class Datasets:
    def __init__(self, own: Mapping[str, DatasetFile], folder: Path, *, offline: bool = False) -> None:
        self._own, self._folder, self._offline = own, folder, offline
        self._loaded: dict[str, Dataset] = {}

    @property
    def catalog(self) -> Mapping[str, Entry]:
        return catalog()

    def load(self, name: str) -> Dataset:
        if name not in self._loaded:
            if name not in self._own and name not in self.catalog:
                raise InputError(f"no dataset is named {name!r}. {suggest(name, [*self._own, *self.catalog])}")
            self._loaded[name] = self._read(name) if name in self._own else self._fetch(self.catalog[name])
        return self._loaded[name]

    def align(self, source: Dataset, target: Dataset) -> pl.DataFrame:
        roots = {dataset.parallel.to if dataset.parallel else dataset.name for dataset in (source, target)}
        if len(roots) > 1:
            raise InputError(f"{source.name} and {target.name} are not parallel.")
        theirs = target.pairs.select("id", pl.col("word1", "word2", "score").name.prefix("target_"))
        return source.pairs.drop("raters").join(theirs, on="id", maintain_order="left")

    def _read(self, name: str) -> Dataset:
        file = self._own[name]
        path = self._folder / file.path
        rows = [row.cells for row in read_table(path).rows()]
        rows = rows if rows[0][2].replace(".", "").isdigit() else rows[1:]
        pairs = [(str(n), row[0], row[1], float(row[2]), None, None) for n, row in enumerate(rows, 1)]
        if not file.language or not file.scale:
            raise InputError(f"[datasets.{name}] needs `language` and `scale`.")
        return Dataset(
            name=name,
            language=file.language,
            scale=file.scale,
            relation=file.relation or "similarity",
            pairs=pl.DataFrame(pairs, PAIRS, orient="row"),
            sha256=sha256(path.read_bytes()).hexdigest(),
            title=file.title,
            authors=file.authors,
            year=file.year,
            parallel=Parallel(file.parallel_to, "row") if file.parallel_to else None,
        )

    def _fetch(self, entry: Entry) -> Dataset:
        paths = [Path(os.environ["LEXIPROBE_DATA_MIRROR"], file) for file in entry.files]
        if entry.work == "multisimlex":
            code = _CODES[entry.language].lower()
            words, scores = ([record for _, record in read_table(path).records("id")] for path in paths)
            pairs = [
                (w["id"], w[f"{code} 1"], w[f"{code} 2"], float(s[code]), w["pos"][:-1], None)
                for w, s in zip(words, scores, strict=True)
            ]
        else:
            pairs = [
                (str(n), r["term1"], r["term2"], r.get("value"), None, r.get("values"))
                for n, r in enumerate(json.loads(paths[0].read_bytes(), parse_int=float), 1)
            ]
        return Dataset(
            name=entry.name,
            language=entry.language,
            scale=entry.scale,
            relation=entry.relation,
            pairs=pl.DataFrame(pairs, PAIRS, orient="row"),
            sha256=sha256(paths[0].read_bytes()).hexdigest(),
            title=entry.title,
            authors=entry.authors,
            year=entry.year,
            domain=entry.domain,
            parallel=Parallel("multisimlex/en", "id") if entry.work == "multisimlex" else None,
        )
