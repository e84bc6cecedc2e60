"""Which warnings and notes belong beside which numbers."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product

from .cells import finite
from .findings import Caution, Cell, Metric


@dataclass(frozen=True)
class Note:
    text: str
    warning: bool


class Cautions:
    """Looked up by name, since a large sweep has thousands of both cautions and numbers."""

    def __init__(self, cautions: Iterable[Caution]) -> None:
        self._texts: dict[tuple[str, str, str], list[str]] = defaultdict(list)
        for caution in cautions:
            self._texts[caution.model, caution.dataset, caution.prompt].append(caution.text)

    def fitting(self, metric: Metric) -> list[str]:
        """`versus` may name a model, a dataset or a prompt, and in an agreement matrix `model` may name a dataset."""
        models = dict.fromkeys(("", metric.model, metric.versus))
        datasets = dict.fromkeys(("", metric.dataset, metric.versus, "" if metric.dataset else metric.model))
        prompts = dict.fromkeys(("", metric.prompt, metric.versus))
        return [text for key in product(models, datasets, prompts) for text in self._texts.get(key, ())]


@dataclass(frozen=True)
class Footnotes:
    general: Sequence[Note]
    """Those that hold for every metric of the table, and so need no mark."""
    numbered: Sequence[Note]
    marks: Sequence[Sequence[Sequence[int]]]
    """For each row and column, the numbers of its notes, counted from 1."""


def footnotes(rows: Sequence[Sequence[Cell]], cautions: Cautions) -> Footnotes:
    notes = [[_notes_of(cell, cautions) for cell in row] for row in rows]
    of_metrics = [
        found
        for row, row_notes in zip(rows, notes, strict=True)
        for cell, found in zip(row, row_notes, strict=True)
        if isinstance(cell, Metric)
    ]
    general = [note for note in of_metrics[0] if all(note in found for found in of_metrics)] if of_metrics else []
    numbers: dict[Note, int] = {}
    marks = [
        [sorted(numbers.setdefault(note, len(numbers) + 1) for note in found if note not in general) for found in row]
        for row in notes
    ]
    return Footnotes(general, list(numbers), marks)


def _notes_of(cell: Cell, cautions: Cautions) -> list[Note]:
    if not isinstance(cell, Metric):
        return []
    notes = [Note(text, warning=True) for text in dict.fromkeys(cautions.fitting(cell))]
    if cell.note:
        text = cell.note if finite(cell.value) is not None else f"Undefined: {cell.note}"
        notes.append(Note(text, warning=False))
    return notes
