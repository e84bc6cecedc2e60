"""Prepares each table and figure once, for both the report and the paper: names, footnotes, draws and shortens it."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count, groupby, islice

from ..findings import (
    Bars,
    Block,
    Cases,
    Caution,
    CautionKind,
    ExperimentResults,
    HeatMap,
    Histogram,
    Metric,
    MetricNote,
    Scatter,
    Table,
)
from ..summary import RunSummary
from .figures import STAR, draw, is_numbered
from .notes import Cautions, Footnote, Footnotes, footnotes

MAX_CELLS = 8000
MAX_PANELS = 24
MAX_PANELS_PER_EXPERIMENT = 96
MAX_HEAT_MAP_SIDE = 80
MAX_HEAT_MAPS_PER_EXPERIMENT = 10
MAX_CASES = 100


@dataclass(frozen=True)
class Exhibit:
    """A table, a figure or a list of cases, ready to be shown."""

    block: Block
    """The block, cut down to as much as is shown."""
    name: str
    """A name that is safe and unique as a file name, an anchor and a LaTeX label."""
    remark: str = ""
    """What was left out or merged, and where to find it."""
    data: Table | None = None
    """The whole table, for its CSV file."""
    notes: Footnotes | None = None
    svg: str = ""


@dataclass(frozen=True)
class Section:
    """One experiment's part of the report."""

    title: str
    name: str
    results: ExperimentResults
    exhibits: Sequence[Exhibit]
    warnings: Sequence[str]
    """The warnings of other experiments that bear on its numbers, and then its own."""

    @property
    def opening_warnings(self) -> list[str]:
        """The warnings that its findings do not already give, as they do those of memorisation and missing draws."""
        raised = {each.text for each in self.results.cautions if each.kind is not CautionKind.GENERAL}
        return [text for text in self.warnings if text not in raised]

    @property
    def unmarked_warnings(self) -> list[str]:
        """The warnings that the headline table does not already show."""
        notes = self.exhibits[0].notes if self.exhibits else None
        marked = {note.text for note in (*notes.general, *notes.numbered)} if notes else set()
        return [text for text in self.warnings if text not in marked]

    @property
    def groups(self) -> list[tuple[str, list[Exhibit]]]:
        """Each run of folded exhibits of one group, under the group's name. The others stand under ""."""

        def heading(exhibit: Exhibit) -> str:
            return exhibit.block.group if exhibit.block.folded else ""

        runs = [(title, list(run)) for title, run in groupby(self.exhibits, heading)]
        return [(title if len(run) > 1 else "", run) for title, run in runs]


def outline(summary: RunSummary, findings: Mapping[str, ExperimentResults]) -> list[Section]:
    taken: set[str] = set()
    sections = []
    for number, (title, found) in enumerate(findings.items(), 1):
        name = _file_name(f"{number} {title}"[:40], taken)
        own, memorised = _cautions_for(found, summary, findings.values())
        exhibits = [_warned(exhibit, memorised) for exhibit in _exhibits(name, found, Cautions(own), taken)]
        warnings = [*memorised, *(each.text for each in found.cautions if not each.mild)]
        sections.append(Section(title, name, found, exhibits, list(dict.fromkeys(warnings))))
    return sections


def _cautions_for(
    found: ExperimentResults, summary: RunSummary, every: Iterable[ExperimentResults]
) -> tuple[list[Caution], list[str]]:
    """The cautions that may mark an experiment's numbers, and the other experiments' warnings that do mark some.

    Draws that the run lacks mark nothing by themselves, since each experiment says which of its own are missing.
    """
    of_the_run = [each for each in summary.cautions if each.kind is CautionKind.GENERAL]
    of_others = [each for other in every if other is not found for each in other.cautions]
    probed = [each for each in of_others if each.kind is CautionKind.MEMORISATION]
    own = [each for each in found.cautions if not (each.kind is CautionKind.MEMORISATION and each.mild)]
    evidence = Cautions(each for each in probed if not each.mild)
    subjects = {(each.model, each.dataset, each.prompt, each.versus, each.averages): each for each in found.metrics}
    memorised = dict.fromkeys(note.text for metric in subjects.values() for note in evidence.fitting(metric))
    return [*of_the_run, *probed, *own], list(memorised)


def _warned(exhibit: Exhibit, memorised: Sequence[str]) -> Exhibit:
    """A table of bare numbers has none that a warning could be tied to, so it gets them all, as general notes."""
    if not (isinstance(exhibit.block, Table) and exhibit.notes):
        return exhibit
    if any(isinstance(cell, Metric) and cell.metric for row in exhibit.block.rows for cell in row):
        return exhibit
    general = [*exhibit.notes.general, *(Footnote(text, warning=True) for text in memorised)]
    return replace(exhibit, notes=replace(exhibit.notes, general=general))


def _exhibits(section: str, found: ExperimentResults, cautions: Cautions, taken: set[str]) -> Iterator[Exhibit]:
    panels = _panel_limit(
        [len(block.panels) for block in found.blocks if isinstance(block, Scatter | Histogram | Bars)]
    )
    heat_maps = count(1)
    for block in found.blocks:
        name = _file_name(f"{section} {block.title}"[:100], taken)
        match block:
            case Table():
                yield _table(block, name, cautions)
            case Scatter() | Histogram() | Bars():
                yield _plot(block, name, panels)
            case HeatMap() if next(heat_maps) > MAX_HEAT_MAPS_PER_EXPERIMENT:
                yield _table(_values(block), name, Cautions([]))
            case HeatMap():
                yield _heat_map(block, name)
            case Cases():
                remark = _first(MAX_CASES, len(block.cases), "cases", "the Parquet files hold every observation")
                yield Exhibit(replace(block, cases=block.cases[:MAX_CASES]), name, remark)


def _table(table: Table, name: str, cautions: Cautions) -> Exhibit:
    if not table.columns:
        table = replace(table, columns=[""], rows=[])
    most = max(1, MAX_CELLS // len(table.columns))
    shown = replace(table, rows=table.rows[:most])
    remark = _first(most, len(table.rows), "rows", f"paper/tables/{name}.csv has them all")
    return Exhibit(shown, name, remark, table, footnotes(shown.rows, cautions))


def _panel_limit(wanted: Sequence[int]) -> int:
    """The most panels for one figure at which an experiment's figures together stay within their limit."""
    fitting = (
        limit
        for limit in range(MAX_PANELS, 1, -1)
        if sum(min(limit, panels) for panels in wanted) <= MAX_PANELS_PER_EXPERIMENT
    )
    return next(fitting, 1)


def _plot(block: Scatter | Histogram | Bars, name: str, most: int) -> Exhibit:
    if not block.panels:
        return Exhibit(block, name)
    shown = replace(block, panels=dict(islice(block.panels.items(), most)))
    drawing = draw(shown)
    left_out = _first(most, len(block.panels), "panels", "the Parquet files hold the observations behind them all")
    return Exhibit(shown, name, f"{drawing.remark} {left_out}".strip(), svg=drawing.svg)


def _heat_map(block: HeatMap, name: str) -> Exhibit:
    if not (block.rows and block.columns):
        return Exhibit(block, name)
    side = MAX_HEAT_MAP_SIDE
    values = [row[:side] for row in block.values[:side]]
    shown = replace(block, rows=block.rows[:side], columns=block.columns[:side], values=values)
    drawing = draw(shown)
    where = f"paper/figures/{name}.csv has them all"
    numbers = "" if is_numbered(shown) else f"Its values are too many to print: {where}."
    left_out = _first(side, len(block.rows), "rows", where), _first(side, len(block.columns), "columns", where)
    return Exhibit(
        shown, name, " ".join(filter(None, (drawing.remark, numbers, *left_out))), _values(block), svg=drawing.svg
    )


def _values(block: HeatMap) -> Table:
    starred = {(row, column) for row, column in block.starred}

    def cell(value: float | None, place: tuple[int, int]) -> Metric:
        return Metric(metric="", value=value, notes=(MetricNote(STAR),) if place in starred else ())

    rows = [
        [name, *(cell(value, (row, column)) for column, value in enumerate(values))]
        for row, (name, values) in enumerate(zip(block.rows, block.values, strict=True))
    ]
    return Table(block.title, block.caption, ["", *block.columns], rows, folded=block.folded, group=block.group)


def _first(shown: int, total: int, things: str, where: str) -> str:
    return f"Only the first {shown:,} of {total:,} {things} are shown: {where}." if total > shown else ""


def _file_name(title: str, taken: set[str]) -> str:
    stem = "-".join(re.findall("[a-z0-9]+", title.lower()))
    name, number = stem, 1
    while name in taken:
        number += 1
        name = f"{stem}-{number}"
    taken.add(name)
    return name
