"""What an experiment is given, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal

from pydantic import Field

from ..analysis.findings import ExperimentResults
from ..common.exchange import AnswerFormat, AnswerMode, Request
from ..common.settings import Relation, Settings
from ..gold import Dataset, Datasets, RecordedRatings
from .prompts.library import Prompts
from .spool import Spool

MAX_REPETITIONS = 10_000


class ExperimentSettings(Settings):
    """The keys that every `[[experiments]]` table takes."""

    kind: Any
    """Each kind of experiment narrows this to its own name."""
    name: str | None = None
    """Its name in the results. Default: its kind."""
    models: list[str] | None = Field(default=None, min_length=1)
    """Default: all."""
    repetitions: int | None = Field(default=None, ge=1, le=MAX_REPETITIONS)
    """Default: the sweep's."""
    relation: Relation | None = None
    """Default: each dataset's own."""
    prompt_language: str = "en"
    """The language of built-in prompts, whatever that of the words."""


@dataclass(frozen=True)
class Rater:
    """What an experiment may know of a model."""

    label: str
    answer: AnswerMode | Literal["recorded"]
    require_single_tokens: Callable[[Sequence[str]], None]
    """Raises InputError unless each of these scale points is one token for this model."""
    recorded: RecordedRatings | None = None


@dataclass(frozen=True)
class Study:
    """The parts of a sweep that one experiment sees, with its defaults filled in."""

    name: str
    seed: int
    repetitions: int
    raters: Sequence[Rater]
    datasets: Datasets
    prompts: Prompts
    folder: Path
    """Where the sweep's relative paths start."""
    scratch: Path
    """An empty folder for this experiment's spools."""
    embedder: Callable[[str], str]
    """Adds a sentence-transformers model to the run, and gives the label to ask it by. For use in `__init__`."""
    ranking_experiments: int = 1
    """How many of the sweep's experiments may name a best model. They share the chance of naming one wrongly."""


class Experiment(ABC):
    """One pass through an experiment. `__init__` reads and checks all input, so that no mistake costs a request."""

    settings: ClassVar[type[ExperimentSettings]]
    """Its `[[experiments]]` table, which has a field `kind`."""
    ranks_models: ClassVar[bool] = False
    """Whether its findings may name a model as ahead."""

    study: Study
    observations: Mapping[str, Spool]
    """By the name of their Parquet file. Rows carry the experiment's name."""
    datasets: Sequence[Dataset]
    """Those it uses, for the manifest and the citations."""
    prompt_hashes: Mapping[str, str]
    """The sha256 of each prompt it uses, by name, for the manifest."""

    @abstractmethod
    def __init__(self, settings: ExperimentSettings, study: Study) -> None: ...

    @abstractmethod
    def requests(self, rater: Rater) -> Iterator[Request]:
        """The requests that wait for no reply, lazily, with those that share a prefix side by side."""

    def tasks(self, rater: Rater) -> Iterable[AnswerFormat]:
        """Those that a provider might be unable to do, such as any with a reply start, to be checked beforehand."""
        return ()

    @abstractmethod
    def planned_draws(self, rater: Rater) -> int:
        """How many draws that model will be asked for, later steps included."""

    @abstractmethod
    def analyse(self) -> ExperimentResults:
        """Called after every request's `then`. The order in which replies came must not matter."""
