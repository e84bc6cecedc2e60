"""What an analysis finds, as plain data. The results folder and the report are made from this alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum


@dataclass(frozen=True, kw_only=True)
class Metric:
    """One row of `metrics.csv`, less the experiment's name. An undefined value is None, and `note` says why."""

    model: str = ""
    dataset: str = ""
    prompt: str = ""
    versus: str = ""
    subset: str = ""
    metric: str
    value: float | None
    ci_low: float | None = None
    ci_high: float | None = None
    p_value: float | None = None
    n: int | None = None
    note: str = ""


@dataclass(frozen=True)
class Caution:
    """A warning. The report sets it beside each number that it fits; an empty field fits all."""

    text: str
    model: str = ""
    dataset: str = ""
    prompt: str = ""
    everywhere: bool = False
    """Whether it also bears on the other experiments' numbers, as evidence of memorisation does."""
    mild: bool = False
    """A plain note and no warning, such as that the probes found nothing."""


class FindingKind(StrEnum):
    """The question that a finding answers."""

    BEST_MODEL = "best_model"
    BEST_PROMPT = "best_prompt"
    MEMORISATION = "memorisation"
    ROUND_TRIP = "round_trip"
    REPLACEMENT = "replacement"
    INCOMPLETE = "incomplete"


class Verdict(StrEnum):
    """A finding's answer, and with it how strong the claim is."""

    AHEAD = "ahead"
    TIED = "tied"
    NOT_COMPARABLE = "not_comparable"
    EVIDENCE = "evidence"
    NO_EVIDENCE = "no_evidence"
    INCONCLUSIVE = "inconclusive"
    NOT_TESTED = "not_tested"
    PASSES = "passes"
    FAILS = "fails"


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One claim that the results make: an entry of `findings.json`, less the experiment's name."""

    kind: FindingKind
    subject: str | None
    """The model, or the prompt, that the claim is about. None where none can be named."""
    dataset: str | None
    """None for all of the experiment's datasets."""
    verdict: Verdict | None
    text: str
    """The claim in one plain sentence. Each number in it is a row of `metrics.csv`."""


Cell = Metric | str | int | float | None


@dataclass(frozen=True)
class Block:
    title: str
    caption: str
    """What is shown and how to read it."""
    folded: bool = field(default=False, kw_only=True)
    """Detail that the reader opens on demand."""


@dataclass(frozen=True)
class Table(Block):
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]


@dataclass(frozen=True)
class Points:
    x: Sequence[float]
    y: Sequence[float]


@dataclass(frozen=True)
class Scatter(Block):
    x_label: str
    y_label: str
    panels: Mapping[str, Points]


@dataclass(frozen=True)
class Bins:
    edges: Sequence[float]
    counts: Mapping[str, Sequence[float]]
    """For each series, one count fewer than there are edges."""


@dataclass(frozen=True)
class Histogram(Block):
    x_label: str
    panels: Mapping[str, Bins]


@dataclass(frozen=True)
class HeatMap(Block):
    rows: Sequence[str]
    columns: Sequence[str]
    values: Sequence[Sequence[float | None]]
    limits: tuple[float, float]
    starred: Sequence[tuple[int, int]] = ()
    """Row and column of cells to mark; the caption says why."""


@dataclass(frozen=True)
class Case:
    summary: str
    prompt: str
    replies: Sequence[str]


@dataclass(frozen=True)
class Cases(Block):
    """Single observations that open down to the prompt and the raw replies."""

    cases: Sequence[Case]


@dataclass
class ExperimentResults:
    """The metrics, findings, tables and warnings of one experiment."""

    metrics: list[Metric] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    sentences: list[str] = field(default_factory=list)
    """The few things that a reader should take away. They open the report."""
    blocks: list[Block] = field(default_factory=list)
    """The first is the headline table, which is also printed at the end of a run."""
    cautions: list[Caution] = field(default_factory=list)
    method: str = ""
    """What was done, in sentences fit for a paper's methods section."""
