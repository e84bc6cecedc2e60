"""How a run went, as plain data: what the report and the manifest say beside the findings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .findings import Caution


@dataclass(frozen=True)
class ModelSummary:
    provider: str
    model: str
    revision: str | None
    answer: str
    params: Mapping[str, Any]
    served_models: Sequence[str]
    draws: int
    answered: int
    reasked: int
    """Draws whose reply replaced one that was unparseable or cut off."""
    input_tokens: int | None
    output_tokens: int | None
    cost_usd: float | None
    """Of the replies used, whoever paid and whenever. None where the price or the usage is unknown."""
    first_reply: str | None
    """An ISO date."""
    last_reply: str | None
    evaluated: bool = True
    """False for a model that is only an instrument, as the one that embeds a round trip's words is."""


@dataclass(frozen=True)
class DatasetSummary:
    title: str | None
    authors: str | None
    year: int | None
    language: str
    pairs: int
    sha256: str
    bibtex: str | None


@dataclass(frozen=True)
class RunSummary:
    name: str
    seed: int
    versions: Mapping[str, str]
    """Of lexiprobe, Python and the libraries behind the numbers."""
    models: Mapping[str, ModelSummary]
    datasets: Mapping[str, DatasetSummary]
    cautions: Sequence[Caution]
    """About the run as a whole, such as draws that are missing and why."""
