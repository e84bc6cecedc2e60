"""`lexiprobe datasets`: list the catalog, download from it, and look at a set or a file."""

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from ...common.errors import InputError
from ..wording import printable

if TYPE_CHECKING:
    import polars as pl

    from ...gold import CatalogEntry

app = typer.Typer(no_args_is_help=True, help="Find, download and look at human-rated word pairs.")

Language = Annotated[str | None, typer.Option(metavar="TAG", help="Only this language, such as en or zh.")]
Relation = Annotated[Literal["similarity", "relatedness"] | None, typer.Option(help="Only this relation.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Column = Annotated[str | None, typer.Option(metavar="COLUMN", help="A header, or a position from 1.")]

_PAIRS_SHOWN = 10
_BINS = 10
_BAR_WIDTH = 40


@app.command("list")
def list_sets(language: Language = None, relation: Relation = None, as_json: AsJson = False) -> None:
    """List the benchmarks that are known by name. Downloads nothing.

    Example: lexiprobe datasets list --language pt --relation similarity
    """
    from .output import print_table

    entries = _choose(language, relation)
    if as_json:
        typer.echo(json.dumps([_describe(entry) for entry in entries]))
    elif entries:
        print_table(
            ["name", "language", "relation", "pairs", "scale", "title"],
            [
                [e.name, e.language, e.relation, f"{e.pairs:,}" if e.pairs else "-", _span(e.scale), e.title]
                for e in entries
            ],
        )
        if not all(entry.fetchable for entry in entries):
            typer.echo("A set with no count cannot be downloaded: `lexiprobe datasets show NAME` says where to get it.")
    else:
        typer.echo("No set in the catalog matches.")


@app.command()
def fetch(
    names: Annotated[list[str] | None, typer.Argument(metavar="[NAME]...", help="Default: every set.")] = None,
    language: Language = None,
    relation: Relation = None,
) -> None:
    """Download sets and check them, so that they work without a network.

    Example: lexiprobe datasets fetch simlex999 multisimlex/zh
    """
    from ...gold import Datasets, downloads_folder

    if names and (language or relation):
        raise InputError("give either names or --language and --relation, not both.")
    datasets = Datasets({}, Path())
    entries = [datasets.entry(name) for name in names or ()] or [e for e in _choose(language, relation) if e.fetchable]
    if not entries:
        raise InputError("no set that can be downloaded matches. See `lexiprobe datasets list`.")
    for entry in entries:
        typer.echo(f"{entry.name}: {datasets.load(entry.name).pairs.height:,} pairs")
    typer.echo(f"Checked and kept in {downloads_folder()}")


@app.command()
def show(
    name: Annotated[str, typer.Argument(metavar="NAME_OR_FILE", help="A set in the catalog, or a file of your own.")],
    language: Annotated[str | None, typer.Option(metavar="TAG", help="The file's language.")] = None,
    scale: Annotated[
        tuple[float, float] | None, typer.Option(metavar="MIN MAX", help="The file's scale, to check its scores by.")
    ] = None,
    relation: Annotated[Literal["similarity", "relatedness"] | None, typer.Option(help="What the file rates.")] = None,
    word1: Column = None,
    word2: Column = None,
    score: Column = None,
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="Which sheet of a workbook.")] = None,
    encoding: Annotated[str | None, typer.Option(metavar="NAME", help="For text that is not Unicode.")] = None,
    separator: Annotated[str | None, typer.Option(metavar="CHAR", help="One of , ; : | \\t or a space.")] = None,
    decimal: Annotated[Literal[".", ","] | None, typer.Option(help="The decimal mark.")] = None,
    pos_suffix: Annotated[Literal["strip", "keep"] | None, typer.Option(help="For words such as sun-n.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show a set's citation and scores, or how a file of your own is read.

    The options for a file are those of its [datasets.NAME] table.

    Example: lexiprobe datasets show pairs.csv --scale 0 10
    """
    from ...gold import find_entry

    columns = {"word1": word1, "word2": word2, "score": score}
    options = {
        "language": language,
        "scale": scale,
        "relation": relation,
        "columns": {key: int(c) if c.isdecimal() else c for key, c in columns.items() if c is not None} or None,
        "sheet": sheet,
        "encoding": encoding,
        "separator": "\t" if separator == "\\t" else separator,
        "decimal": decimal,
        "pos_suffix": pos_suffix,
    }
    options = {key: value for key, value in options.items() if value is not None}
    is_file = not find_entry(name) and ("." in name or (Path(name).exists() and not Path(name).is_dir()))
    facts, pairs = _read_file(name, options) if is_file else _read_entry(name, options)
    if as_json:
        facts.pop("read_as", None)
        rows = pairs.select("word1", "word2", "score").write_json()
        typer.echo(f'{json.dumps(facts, ensure_ascii=False)[:-1]}, "pairs": {rows}}}'.encode(errors="replace"))
    else:
        _print_facts(facts, pairs)
        _print_scores(pairs, facts["scale"])


def _choose(language: str | None, relation: str | None) -> "list[CatalogEntry]":
    from ...gold import Datasets, language_tag

    try:
        tag = language_tag(language).partition("-")[0] if language is not None else None
    except ValueError as error:
        raise InputError(f"--language: {error}") from None
    entries = Datasets({}, Path()).catalog.values()
    return [entry for entry in entries if tag in (None, entry.language) and relation in (None, entry.relation)]


def _describe(entry: "CatalogEntry") -> dict[str, Any]:
    fields = "name language pairs relation scale domain title authors year licence homepage doi bibtex parallel_to"
    return {field: getattr(entry, field) for field in fields.split()} | {
        "fetchable": entry.fetchable,
        "files": [{"url": file.url, "sha256": file.sha256} for file in entry.files],
        "notes": [note for note in (entry.note, None if entry.fetchable else entry.how_to_get) if note],
    }


def _read_entry(name: str, options: dict[str, Any]) -> "tuple[dict[str, Any], pl.DataFrame]":
    from ...gold import Datasets

    datasets = Datasets({}, Path())
    entry = datasets.entry(name)
    if other := [key for key, value in options.items() if value != getattr(entry, key, None)]:
        raise InputError(
            f"{name} is in the catalog, which gives its {other[0]}. That option is for a file of your own."
        )
    facts = _describe(entry)
    del facts["pairs"]
    original = entry.parallel_to or entry.name
    family = [e.name for e in datasets.catalog.values() if original in (e.name, e.parallel_to) and e is not entry]
    return facts | {"parallel": family}, datasets.load(name).pairs


def _read_file(name: str, options: dict[str, Any]) -> "tuple[dict[str, Any], pl.DataFrame]":
    from pydantic import ValidationError

    from ...gold import DatasetFile, read_pairs

    try:
        file = DatasetFile.model_validate({"path": name} | options)
    except ValidationError as error:
        first = error.errors()[0]
        option = first["loc"][1 if first["loc"][0] == "columns" else 0]
        raise InputError(f"--{option}: {first['msg'].removeprefix('Value error, ')}") from None
    try:
        reading = read_pairs(file, file.resolve(Path()))
    except InputError as error:
        keys = re.findall(r"\b(word1|word2|score|sheet|encoding|separator|decimal|pos_suffix) = ", str(error))
        flags = ", ".join(f"--{key.replace('_', '-')}" for key in dict.fromkeys(keys))
        raise InputError(f"{error} On this command line, that is {flags}." if flags else str(error)) from None
    facts = {"language": file.language, "relation": file.relation, "scale": file.scale}
    return facts | {"read_as": reading.layout, "notes": list(reading.notes)}, reading.pairs


def _print_facts(facts: dict[str, Any], pairs: "pl.DataFrame") -> None:
    from ...gold import language_name

    raters = pairs["raters"].list.drop_nulls().list.len().drop_nulls()
    pos = pairs["pos"].drop_nulls().value_counts(sort=True).sort("count", "pos", descending=[True, False])
    lines = {
        "title": facts.get("title") and f"{facts['title']} ({facts['authors']}, {facts['year']})",
        "read as": facts.get("read_as"),
        "language": facts["language"] and f"{language_name(facts['language'])} ({facts['language']})",
        "relation": facts["relation"],
        "domain": facts.get("domain"),
        "scale": _span(facts["scale"]) if facts["scale"] else "not given, so the scores were not checked",
        "pairs": f"{pairs.height:,}" + "".join(f"; {count:,} {name}" for name, count in pos.iter_rows()),
        "scores": f"{pairs['score'].min():g} to {pairs['score'].max():g}, mean {pairs['score'].mean():.4f}",
        "raters": len(raters) and " to ".join(dict.fromkeys([f"{raters.min()}", f"{raters.max()}"])) + " a pair",
        "parallel": ", ".join(facts.get("parallel", ())),
        "licence": "licence" in facts and (facts["licence"] or "none stated"),
        "homepage": facts.get("homepage"),
    }
    for label, text in [*lines.items(), *(("note", note) for note in facts["notes"])]:
        if text:
            typer.echo(printable(f"{label:10}{text}"))
    typer.echo(f"\n{facts['bibtex']}\n" if "bibtex" in facts else "")


def _print_scores(pairs: "pl.DataFrame", scale: tuple[float, float] | None) -> None:
    import numpy as np

    from .output import print_table

    first = pairs.head(_PAIRS_SHOWN).select("id", "word1", "word2", "score").iter_rows()
    print_table(["id", "word1", "word2", "score"], [[*cells, f"{score:g}"] for *cells, score in first])
    counts, edges = np.histogram(pairs["score"].to_numpy(), _BINS, scale)
    bars = ["#" * int(np.ceil(_BAR_WIDTH * count / counts.max())) for count in counts]
    print_table(["score", "pairs", ""], [[_span(edges[n : n + 2]), f"{counts[n]:,}", bars[n]] for n in range(_BINS)])


def _span(ends: Any) -> str:
    return f"{ends[0]:.4g} to {ends[1]:.4g}"
