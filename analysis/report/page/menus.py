"""Works out which models and datasets each part of the report is about, so that it can follow the reader's choice."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from ...blocks import Block, Cell, HeatMap, Table
from ...findings import Finding, FindingKind, Metric, Scope
from ..overview import Subjects

_SEVERAL = -1
"""Stands for a mean over several models or datasets, which no single choice fits."""


class Topic(NamedTuple):
    """The numbers, in the two menus, of what something is about. With none for a menu, it fits every choice there."""

    models: frozenset[int] = frozenset()
    datasets: frozenset[int] = frozenset()

    def within(self, wider: "Topic") -> "Topic":
        """Takes from the wider topic whatever this one leaves open."""
        return Topic(self.models or wider.models, self.datasets or wider.datasets)

    def also_on(self, other: "Topic") -> "Topic":
        """Fits the other's datasets too."""
        return Topic(self.models, self.datasets and self.datasets | other.datasets)

    @property
    def attributes(self) -> str:
        return _attribute("model", self.models) + _attribute("dataset", self.datasets)


@lru_cache(4096)
def _attribute(noun: str, numbers: frozenset[int]) -> str:
    return f' data-{noun}="{" ".join(map(str, sorted(numbers)))}"' if numbers else ""


def joined(topics: Sequence[Topic]) -> Topic:
    """The topic that fits a choice if any of these does."""

    def union(sets: Sequence[frozenset[int]]) -> frozenset[int]:
        return frozenset().union(*sets) if all(sets) else frozenset()

    return Topic(union([topic.models for topic in topics]), union([topic.datasets for topic in topics]))


def crossed(rows: Sequence[Topic], columns: Sequence[Topic]) -> tuple[list[Topic], list[Topic]]:
    """The topics for a grid: a choice that has a row shows the whole row, and any other shows its column."""

    def for_one_menu(
        down: Sequence[frozenset[int]], across: Sequence[frozenset[int]]
    ) -> tuple[Sequence[frozenset[int]], Sequence[frozenset[int]]]:
        with_a_row, with_a_column = frozenset().union(*down), frozenset().union(*across)
        if not with_a_column:
            return down, across
        down = [(own | (with_a_column - with_a_row)) or frozenset([_SEVERAL]) for own in down]
        return down, [own and own | with_a_row for own in across]

    models = for_one_menu([each.models for each in rows], [each.models for each in columns])
    datasets = for_one_menu([each.datasets for each in rows], [each.datasets for each in columns])
    return [*map(Topic, models[0], datasets[0])], [*map(Topic, models[1], datasets[1])]


class ReportMenus:
    """The run's models and datasets, each with its number. A menu with a single entry is not shown, and is empty."""

    def __init__(self, subjects: Subjects) -> None:
        self.models, self.datasets = (
            {name: number for number, name in enumerate(names)} if len(names) > 1 else {} for names in subjects
        )
        self.of_names = lru_cache(4096)(self._of_names)

    def _of_names(self, *names: str | None) -> Topic:
        models = [self.models[name] for name in names if name in self.models]
        datasets = [self.datasets[name] for name in names if name in self.datasets]
        return Topic(frozenset(models), frozenset(datasets))

    def of_scopes(self, scopes: Iterable[Scope], *names: str) -> Topic:
        return self._of_names(*names, *{name for scope in scopes for name in scope[:2]})

    def of_block(self, block: Block) -> Topic:
        several = (frozenset([_SEVERAL] * (noun in block.pooled)) for noun in ("model", "dataset"))
        return self.of_names(block.scope.model, block.scope.dataset).within(Topic(*several))

    def of_metrics(self, metrics: Iterable[Metric], *names: str) -> Topic:
        """A mean is about one model or dataset only if all that went into it is."""
        metrics = list(metrics)
        named = self.of_scopes((scope for each in metrics for scope in each.scopes), *names)
        if not (averaged := [scope for each in metrics for scope in each.averages]):
            return named
        parts = self.of_scopes(averaged)
        return named.within(Topic(_pooled(parts.models), _pooled(parts.datasets)))

    def of_table(self, table: Table) -> tuple[list[Topic], list[Topic]]:
        """For its rows and its columns. In a menu for which it has columns, a row is only about what it names."""
        columns = [self.of_names(table.full_names.get(heading, heading)) for heading in table.columns]
        by_model, by_dataset = any(each.models for each in columns), any(each.datasets for each in columns)
        naming = [
            at for at in range(len(columns)) if self._mostly_names([row[at] for row in table.rows], table.full_names)
        ]
        rows = []
        for row in table.rows:
            names = [table.full_names.get(name := str(row[at]), name) for at in naming]
            named = self.of_names(*names)
            measured = self.of_metrics((cell for cell in row if isinstance(cell, Metric)), *names)
            rows.append(Topic((named if by_model else measured).models, (named if by_dataset else measured).datasets))
        return crossed(rows, columns)

    def of_heat_map(self, block: HeatMap) -> tuple[list[Topic], list[Topic]]:
        """For its rows and its columns."""
        rows = [self.of_scopes([scope]) for scope in block.row_scopes] or [*map(self.of_names, block.rows)]
        return crossed(rows, [self.of_names(block.full_names.get(name, name)) for name in block.columns])

    def of_finding(self, finding: Finding, experiment: Topic) -> Topic:
        """One that names no single model, or no dataset, is about all that its experiment has of them."""
        models = self.of_names(finding.subject).models or _pooled(self.of_names(*finding.credited).models)
        own = Topic(models, self.of_names(finding.dataset, *finding.also_on).datasets)
        if finding.kind is FindingKind.INCOMPLETE:
            return own
        return own.within(Topic(_pooled(experiment.models), _pooled(experiment.datasets)))

    def _mostly_names(self, cells: Sequence[Cell], full_names: Mapping[str, str]) -> bool:
        """Only such a column counts, since a word in a list may happen to be a model's name too."""
        texts = [full_names.get(cell, cell) for cell in cells if isinstance(cell, str) and cell]
        return 2 * sum(text in self.models or text in self.datasets for text in texts) >= len(texts) > 0


def _pooled(numbers: frozenset[int]) -> frozenset[int]:
    return numbers if len(numbers) < 2 else frozenset([_SEVERAL])
