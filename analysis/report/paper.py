"""Writes what a paper needs: each table as LaTeX and CSV, each figure as SVG, the methods and the references."""

from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, PackageLoader

from ..cells import one_line
from ..findings import Table
from ..summary import RunSummary
from . import overview
from .latex import latex_figure, latex_table
from .notes import Cautions, footnotes
from .outline import Exhibit, Section
from .spreadsheet import table_rows, write_csv
from .tex import self_contained, tex


def write_paper(folder: Path, summary: RunSummary, sections: Sequence[Section]) -> None:
    exhibits = [*(exhibit for section in sections for exhibit in section.exhibits), *_about_the_run(summary)]
    tables = [exhibit for exhibit in exhibits if isinstance(exhibit.block, Table)]
    figures = [exhibit for exhibit in exhibits if exhibit.svg]
    (folder / "tables").mkdir(parents=True, exist_ok=True)
    (folder / "figures").mkdir(exist_ok=True)
    for exhibit in tables:
        _write_table(folder / "tables" / exhibit.name, exhibit)
    for exhibit in figures:
        _write_figure(folder / "figures" / exhibit.name, exhibit)
    paragraphs = overview.methods(summary, (section.results.method for section in sections))
    references = dict.fromkeys(each.bibtex.strip() for each in summary.datasets.values() if each.bibtex)
    _write(folder / "methods.txt", "\n\n".join(map(one_line, paragraphs)) + "\n")
    _write(folder / "methods.tex", self_contained("\n\n".join(map(tex, paragraphs)) + "\n"))
    _write(folder / "datasets.bib", "".join(f"{entry}\n\n" for entry in references))
    parts = ["methods", *(f"tables/{each.name}" for each in tables), *(f"figures/{each.name}" for each in figures)]
    templates = Environment(loader=PackageLoader(__package__ or ""), trim_blocks=True, keep_trailing_newline=True)
    preview = templates.get_template("preview.tex.jinja")
    _write(folder / "preview.tex", preview.render(parts=parts, references=references))


def _about_the_run(summary: RunSummary) -> list[Exhibit]:
    tables = {
        "models": overview.model_table(summary),
        "cost": overview.cost_table(summary),
        "datasets": overview.dataset_table(summary),
    }
    return [Exhibit(table, name, "", table, footnotes(table.rows, Cautions([]))) for name, table in tables.items()]


def _write_table(stem: Path, exhibit: Exhibit) -> None:
    assert isinstance(exhibit.block, Table) and exhibit.notes
    _write(stem.with_suffix(".tex"), latex_table(exhibit.block, exhibit.name, exhibit.notes, exhibit.remark))
    _write_data(stem, exhibit)


def _write_figure(stem: Path, exhibit: Exhibit) -> None:
    _write(stem.with_suffix(".svg"), exhibit.svg)
    _write(stem.with_suffix(".tex"), latex_figure(exhibit.block, exhibit.name, exhibit.remark))
    _write_data(stem, exhibit)


def _write_data(stem: Path, exhibit: Exhibit) -> None:
    if exhibit.data:
        # Excel reads UTF-8 only after a byte order mark.
        write_csv(stem.with_suffix(".csv"), table_rows(exhibit.data), encoding="utf-8-sig")


def _write(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8", newline="\n")
