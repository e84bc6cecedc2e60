"""Decides which warnings and notes belong beside which numbers."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, product, takewhile

from ..findings import Caution, CautionKind, Cell, Metric, NoteKind, notes_text


@dataclass(frozen=True)
class Footnote:
    """A warning or a note under a table."""

    text: str
    warning: bool = False
    own: bool = False
    """Whether it is a metric's own note, which stays with its number."""


class Cautions:
    """Finds the cautions that fit a number. It looks them up by name, as a large sweep has thousands of each."""

    def __init__(self, cautions: Iterable[Caution]) -> None:
        self._notes: dict[tuple[str, ...], list[Footnote]] = defaultdict(list)
        self._grave: dict[tuple[str, ...], list[Footnote]] = defaultdict(list)
        """Those that also mark every mean that the number goes into."""
        for caution in cautions:
            scope, note = (caution.model, caution.dataset, caution.prompt), Footnote(caution.text, not caution.mild)
            self._notes[scope].append(note)
            if note.warning and caution.kind is not CautionKind.GENERAL:
                self._grave[scope].append(note)

    def fitting(self, metric: Metric) -> list[Footnote]:
        """`versus` may name a model, a dataset or a prompt, and in an agreement matrix `model` may name a dataset."""
        models = dict.fromkeys(("", metric.model, metric.versus))
        datasets = dict.fromkeys(("", metric.dataset, metric.versus, "" if metric.dataset else metric.model))
        prompts = dict.fromkeys(("", metric.prompt, metric.versus))
        found = [note for scope in product(models, datasets, prompts) for note in self._notes.get(scope, ())]
        for part in metric.averages if self._grave else ():
            found += [note for scope in product(*(("", name) for name in part)) for note in self._grave.get(scope, ())]
        return list(dict.fromkeys(found))


@dataclass(frozen=True)
class Footnotes:
    """All the footnotes of one table, and where their marks stand."""

    general: Sequence[Footnote]
    """Those that hold for every metric of the table, and so need no mark."""
    numbered: Sequence[Footnote]
    marks: Sequence[Sequence[Sequence[int]]]
    """For each row and column, the numbers of its notes, counted from 1."""


def footnotes(rows: Sequence[Sequence[Cell]], cautions: Cautions) -> Footnotes:
    notes = [[_notes_of(cell, row, cautions) for cell in row] for row in rows]
    general = _shared(list(chain(*rows)), list(chain(*notes)))
    numbers: dict[Footnote, int] = {}
    marks = [
        [sorted(numbers.setdefault(note, len(numbers) + 1) for note in found if note not in general) for found in row]
        for row in map(_gathered, rows, notes)
    ]
    return Footnotes(general, list(numbers), marks)


def _shared(cells: Sequence[Cell], notes: Sequence[Sequence[Footnote]]) -> list[Footnote]:
    """The notes that all of several metrics have."""
    of_metrics = [found for cell, found in zip(cells, notes, strict=True) if isinstance(cell, Metric)]
    if len(of_metrics) < 2:
        return []
    return [note for note in of_metrics[0] if all(note in found for found in of_metrics)]


def _gathered(row: Sequence[Cell], notes: Sequence[Sequence[Footnote]]) -> Sequence[Sequence[Footnote]]:
    """Moves a caution that holds for a whole row from its numbers to the last of the names that start it."""
    names = len(list(takewhile(lambda cell: isinstance(cell, str), row)))
    whole_row = [note for note in _shared(row, notes) if not note.own]
    if not (names and whole_row):
        return notes
    rest = [[note for note in found if note not in whole_row] for found in notes[names:]]
    return [*notes[: names - 1], whole_row, *rest]


def _notes_of(cell: Cell, row: Sequence[Cell], cautions: Cautions) -> list[Footnote]:
    if not isinstance(cell, Metric):
        return []
    notes = cautions.fitting(cell)
    own = [note for note in cell.notes if note.kind is not NoteKind.CORRECTION]
    if (text := notes_text(own)) and text not in row:
        if own[0].kind is NoteKind.UNDEFINED:
            text = text[0].upper() + text[1:]
        notes.append(Footnote(text, own=True))
    return notes
