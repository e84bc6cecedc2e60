"""Decides which warnings and notes belong beside which numbers."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, count, product

from ..blocks import Cell
from ..experiment_results import ExperimentResults
from ..findings import Caution, CautionKind, Metric, NoteKind, Scope, notes_text

SYMBOLS = {CautionKind.MEMORISATION: "†", CautionKind.MISSING_DRAWS: "‡"}
"""The marks of the two gravest warnings, which are the same in the report, the paper and the terminal."""


@dataclass(frozen=True)
class Footnote:
    """A warning or a note under a table."""

    text: str
    warning: bool = False
    own: bool = False
    """Whether it is a metric's own note, which stays with its number."""
    kind: CautionKind = CautionKind.GENERAL
    scopes: Sequence[Scope] = field(default=(), compare=False)
    """What it is about, where it has no mark to show that."""

    @property
    def symbol(self) -> str:
        return SYMBOLS.get(self.kind, "") if self.warning else ""


LEGENDS = {
    SYMBOLS[kind]: Footnote(text, warning=True, kind=kind)
    for kind, text in {
        CautionKind.MEMORISATION: "The probes found evidence of memorisation that bears on this number.",
        CautionKind.MISSING_DRAWS: "Partial: some of the draws behind this number have no reply.",
    }.items()
}
"""What each of those marks means when it stands alone."""


def _as_footnote(caution: Caution) -> Footnote:
    return Footnote(caution.text, not caution.mild, kind=caution.kind)


class Cautions:
    """Finds the cautions that fit a number. It looks them up by name, as a large sweep has thousands of each."""

    def __init__(self, cautions: Iterable[Caution]) -> None:
        self._notes: dict[tuple[str, ...], list[Footnote]] = defaultdict(list)
        self._grave: dict[tuple[str, ...], list[Footnote]] = defaultdict(list)
        """Those that also mark every mean that the number goes into."""
        for caution in cautions:
            note = _as_footnote(caution)
            self._notes[caution.scope].append(note)
            if note.warning and caution.kind is not CautionKind.GENERAL:
                self._grave[caution.scope].append(note)
        self._names = {next(filter(None, scope), "") for scope in self._notes}
        """The first name of each caution. A number that has none of these needs no look-up, unless one is empty."""

    def fitting(self, metric: Metric) -> list[Footnote]:
        found = self._on_any_of(metric.scopes)
        for part in metric.averages if self._grave else ():
            found += [note for scope in product(*(("", name) for name in part)) for note in self._grave.get(scope, ())]
        found += map(_as_footnote, metric.cautions)
        return list(dict.fromkeys(found))

    def fitting_scope(self, scope: Scope) -> list[Footnote]:
        """Those that fit any number of that model, dataset and prompt."""
        return list(dict.fromkeys(self._on_any_of([scope])))

    def _on_any_of(self, scopes: Sequence[Scope]) -> list[Footnote]:
        if "" not in self._names and self._names.isdisjoint(chain(*scopes)):
            return []
        names = (dict.fromkeys(("", *each)) for each in zip(*scopes, strict=True))
        return [note for scope in product(*names) for note in self._notes.get(scope, ())]

    def symbols(self, *metrics: Metric) -> str:
        """The marks of the gravest warnings alone, for where footnotes would take too much room."""
        return "".join(sorted({note.symbol for metric in metrics for note in self.fitting(metric)}))


def legend(symbols: str) -> list[tuple[str, str]]:
    """Each of these symbols once, with what it means."""
    return [(symbol, note.text) for symbol, note in LEGENDS.items() if symbol in symbols]


def cautions_for(results: ExperimentResults, every: Iterable[ExperimentResults], of_run: Iterable[Caution]) -> Cautions:
    """The cautions that may mark one experiment's numbers.

    Draws that the run lacks mark nothing by themselves, since each experiment says which of its own are missing.
    """
    general = [each for each in of_run if each.kind is CautionKind.GENERAL]
    of_others = [each for other in every if other is not results for each in other.cautions]
    probed = [each for each in of_others if each.kind is CautionKind.MEMORISATION]
    own = [each for each in results.cautions if not (each.kind is CautionKind.MEMORISATION and each.mild)]
    return Cautions([*general, *probed, *own])


@dataclass(frozen=True)
class Footnotes:
    """All the footnotes of one table, and where their marks stand."""

    general: Sequence[Footnote]
    """Those that hold for every metric of the table, and so need no mark."""
    marked: Mapping[str, Footnote]
    """The others, by their marks. A mark is a symbol, a number, or both."""
    marks: Sequence[Sequence[Sequence[str]]]
    """For each row and column, the marks of its notes."""


def footnotes(rows: Sequence[Sequence[Cell]], cautions: Cautions) -> Footnotes:
    notes = [[_notes_of(cell, row, cautions) for cell in row] for row in rows]
    if not any(map(any, notes)):
        return Footnotes([], {}, [[()] * len(row) for row in rows])
    general = _shared(list(chain(*rows)), list(chain(*notes)))
    by_cell = [
        [[note for note in found if note not in general] for found in row] for row in map(_gathered, rows, notes)
    ]
    numbers = count(1)
    marks = {
        note: note.symbol + ("" if note in LEGENDS.values() else str(next(numbers)))
        for note in dict.fromkeys(note for row in by_cell for found in row for note in found)
    }
    order = {note: place for place, note in enumerate(marks)}
    placed = [[[marks[note] for note in sorted(found, key=order.__getitem__)] for found in row] for row in by_cell]
    return Footnotes(general, {mark: note for note, mark in marks.items()}, placed)


def _shared(cells: Sequence[Cell], notes: Sequence[Sequence[Footnote]]) -> list[Footnote]:
    """The notes that all of several metrics have."""
    of_metrics = [found for cell, found in zip(cells, notes, strict=True) if isinstance(cell, Metric)]
    if len(of_metrics) < 2:
        return []
    return [note for note in of_metrics[0] if all(note in found for found in of_metrics)]


def _gathered(row: Sequence[Cell], notes: Sequence[Sequence[Footnote]]) -> Sequence[Sequence[Footnote]]:
    """Moves a caution that holds for a whole row from its numbers to the name that starts it."""
    whole_row = [note for note in _shared(row, notes) if not note.own]
    if not (whole_row and isinstance(row[0], str) and row[0]):
        return notes
    return [whole_row, *([note for note in found if note not in whole_row] for found in notes[1:])]


def _notes_of(cell: Cell, row: Sequence[Cell], cautions: Cautions) -> list[Footnote]:
    if not isinstance(cell, Metric):
        return []
    notes = _condensed(fitting) if (fitting := cautions.fitting(cell)) else []
    own = [note for note in cell.notes if note.kind is not NoteKind.CORRECTION]
    if own and (text := notes_text(own)) and text not in row:
        if own[0].kind is NoteKind.UNDEFINED:
            text = text[0].upper() + text[1:]
        notes.append(Footnote(text, own=True))
    return notes


def _condensed(notes: Sequence[Footnote]) -> list[Footnote]:
    """A number bears each symbol once at most. All notes on missing replies say the same, so they share one.

    That the probes found nothing on one side of a comparison is not said beside their evidence on the other.
    """
    grave = {note.kind for note in notes if note.symbol}
    notes = [note for note in notes if note.warning or note.kind not in grave]
    symbols = [note.symbol for note in notes]
    merged = (
        LEGENDS[symbol] if symbol and (note.kind is CautionKind.MISSING_DRAWS or symbols.count(symbol) > 1) else note
        for note, symbol in zip(notes, symbols, strict=True)
    )
    return list(dict.fromkeys(merged))
