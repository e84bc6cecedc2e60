"""The benchmarks that are known by name."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ..common.settings import Relation


@dataclass(frozen=True, kw_only=True)
class Entry:
    name: str
    work: str
    """The same for all the parts and translations of one benchmark."""
    language: str
    domain: str
    relation: Relation
    scale: tuple[float, float]
    pairs: int | None
    title: str
    authors: str
    year: int
    files: tuple[str, ...]

    @property
    def fetchable(self) -> bool:
        return bool(self.files)


@cache
def catalog() -> Mapping[str, Entry]:
    entries = tomllib.loads((Path(__file__).parent / "catalog.toml").read_text(encoding="utf-8"))
    return {name: Entry(name=name, **{**entry, "scale": tuple(entry["scale"])}) for name, entry in entries.items()}
