"""The benchmarks that are known by name."""

import re
import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, Literal
from unicodedata import normalize

from ...common.items import PAIR, ItemType
from ...common.phrases import with_and
from ...common.settings import Relation, Scale, Settings
from ..settings import Columns
from .download import PinnedFile


class CatalogEntry(Settings):
    name: str
    work: str
    """The same for all the parts and translations of one benchmark."""
    aliases: tuple[str, ...] = ()
    title: str
    authors: str
    year: int
    language: str
    domain: str
    relation: Relation
    scale: Scale
    pairs: int | None = None
    """None where the catalog has no file to count them in."""
    licence: str | None = None
    """None where the source states none."""
    homepage: str = ""
    doi: str | None = None
    bibtex: str
    note: str | None = None
    parallel_to: str | None = None
    """The set that it translates, pair for pair by id."""
    fixed_raters: bool = False

    files: tuple[PinnedFile, ...] = ()
    format: Literal["punuy", "multisimlex", "table"] = "punuy"
    columns: Columns = Columns()
    """For a table."""
    code: str = ""
    """What Multi-SimLex calls the language."""
    skip_raters: int = 0
    """How many values at the start of each list of raters are no ratings, such as a row number."""
    panels: bool = False
    """Lists of raters of different lengths come from different people."""
    rotated_rows: tuple[tuple[int, ...], ...] = ()
    """Rows out of order: each holds the pair that belongs in the next, and the last holds the first's."""
    pos_blocks: dict[str, int] | None = None
    """How many pairs each part of speech has, where they come one after another."""

    @property
    def item_type(self) -> ItemType:
        return PAIR

    @property
    def fetchable(self) -> bool:
        return bool(self.files)

    @property
    def how_to_get(self) -> str:
        key = f'"{self.name}"' if "/" in self.name else self.name
        return (
            f"Get it from {self.homepage} and name the file in the sweep, under [datasets.{key}], "
            'with a line such as path = "pairs.txt".'
        )


@cache
def catalog() -> Mapping[str, CatalogEntry]:
    sources = {key: PinnedFile(**source) for key, source in _read("sources.toml").items()}
    entries = {}
    for work, shared in _read("catalog.toml").items():
        for name, own in shared.pop("sets").items():
            fields = shared | own
            citation, authors = fields.pop("citation"), fields["authors"]
            entries[name] = CatalogEntry.model_validate(
                fields
                | {
                    "name": name,
                    "work": work,
                    "authors": with_and(authors),
                    "doi": citation.get("doi"),
                    "bibtex": _bibtex({"author": " and ".join(authors), "year": fields["year"]} | citation, authors[0]),
                    "files": [sources[key] for key in fields.get("files", ())],
                }
            )
    return entries


def find_entry(name: str) -> CatalogEntry | None:
    return catalog().get(name) or next((entry for entry in catalog().values() if name in entry.aliases), None)


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads((Path(__file__).parent / name).read_text(encoding="utf-8"))


def _bibtex(fields: dict[str, Any], first_author: str) -> str:
    kind = "article" if "journal" in fields else "inproceedings" if "booktitle" in fields else "misc"
    word = next(word for word in re.findall(r"\w+", fields["title"]) if len(word) > 3)
    plain = normalize("NFKD", f"{first_author.split()[-1]}{fields['year']}{word}").lower()
    fields = fields | {"title": f"{{{fields['title']}}}"}  # The inner braces keep its capitals.
    lines = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items())
    return f"@{kind}{{{re.sub('[^a-z0-9]', '', plain)},\n{lines}}}"
