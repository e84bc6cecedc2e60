"""Looks up a round trip's metrics, so that tables and sentences show the very rows of `metrics.csv`."""

from collections.abc import Iterable

from ..findings import Metric
from .data import RoundTripData


class RoundTripNumbers:
    """The metrics of single models, by model, target, prompt, subset and name."""

    def __init__(self, metrics: Iterable[Metric]) -> None:
        self._rows = {(row.model, row.versus, row.prompt, row.subset, row.metric): row for row in metrics}

    def find(self, model: str, target: str, prompt: str, metric: str, subset: str = "") -> Metric | None:
        return self._rows.get((model, target, prompt, subset, metric))

    def get(self, data: RoundTripData, metric: str, prompt: str = "") -> Metric | None:
        """The row for that rating prompt, or else for the translation prompt."""
        found = (self.find(data.model, data.target, each, metric) for each in (prompt, data.translation_prompt))
        return next(filter(None, found), None)

    def value(self, data: RoundTripData, metric: str, prompt: str = "") -> float | None:
        return row.value if (row := self.get(data, metric, prompt)) else None
