"""What an analysis finds, as plain data. The terminal, the report and the result files only show these values."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from .charts import Score

Numbers: TypeAlias = "Sequence[float] | NDArray[np.floating]"
"""Many numbers, in which NaN stands for one that is missing."""


class NoteKind(Enum):
    """What a note says about its number."""

    REMARK = auto()
    """Anything that a reader should know. Tables show it as a footnote."""
    UNDEFINED = auto()
    """Why there is no value."""
    CORRECTION = auto()
    """How the p-value was corrected. Tables leave it out, because their captions say it once."""
    VERDICT = auto()
    """What a test found, such as "no evidence". It starts the `note` column of `metrics.csv`."""


@dataclass(frozen=True)
class MetricNote:
    """A few words about one number, with no capital and no full stop."""

    text: str
    kind: NoteKind = NoteKind.REMARK


class Scope(NamedTuple):
    """The model, dataset and prompt that a number was measured on."""

    model: str = ""
    dataset: str = ""
    prompt: str = ""


NO_SCOPE = Scope()


@dataclass(frozen=True, kw_only=True)
class Metric:
    """One row of `metrics.csv`, without the experiment's name."""

    model: str = ""
    dataset: str = ""
    prompt: str = ""
    versus: str = ""
    subset: str = ""
    metric: str
    value: float | None
    """None where it is undefined. A note then says why."""
    ci_low: float | None = None
    ci_high: float | None = None
    p_value: float | None = None
    n: int | None = None
    notes: tuple[MetricNote, ...] = ()
    averages: tuple[Scope, ...] = field(default=(), compare=False)
    """For a mean over several models, datasets or prompts: what went into it, so that their warnings reach it."""

    @property
    def note(self) -> str:
        """The notes on one line, as `metrics.csv` has them."""
        return notes_text(self.notes)


def notes_text(notes: Sequence[MetricNote]) -> str:
    """The notes on one line, as in "inconclusive: too few pairs; some replies were blocked"."""
    verdicts = [note.text for note in notes if note.kind is NoteKind.VERDICT]
    others = [
        f"undefined: {note.text}" if note.kind is NoteKind.UNDEFINED else note.text
        for note in notes
        if note.kind is not NoteKind.VERDICT
    ]
    return ": ".join(filter(None, [*verdicts, "; ".join(others)]))


class CautionKind(Enum):
    """What a caution is about, which decides how far it reaches."""

    GENERAL = auto()
    MISSING_DRAWS = auto()
    """Some draws have no reply. The findings that rest on them are marked as partial."""
    MEMORISATION = auto()
    """What the probes found. It also marks the numbers of every other experiment."""


@dataclass(frozen=True)
class Caution:
    """A warning, which the report sets beside each number of that model, dataset and prompt. An empty one fits all."""

    text: str
    model: str = ""
    dataset: str = ""
    prompt: str = ""
    kind: CautionKind = field(default=CautionKind.GENERAL, kw_only=True)
    mild: bool = field(default=False, kw_only=True)
    """True for a plain remark that is no cause for worry, such as that the probes found nothing."""


class FindingKind(StrEnum):
    """The question that a finding answers."""

    BEST_MODEL = "best_model"
    BEST_PROMPT = "best_prompt"
    AGREEMENT = "agreement"
    """How well raters agree with people, with each other or with themselves. It names no winner."""
    COMPARISON = "comparison"
    """Whether one run, or one experiment, follows people better than another on the same items."""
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
    """One claim that the results make: an entry of `findings.json`, without the experiment's name."""

    kind: FindingKind
    subject: str | None
    """The model, or the prompt, that the claim is about. None where none can be named."""
    dataset: str | None
    """None for all of the experiment's datasets."""
    verdict: Verdict | None
    text: str
    """The claim in one plain sentence. Each result in it is a row of `metrics.csv`."""
    tied: tuple[str, ...] = ()
    """The models or prompts that share the top place, where the verdict is `tied`."""
    credited: tuple[str, ...] = ()
    """Models that the claim speaks well of, where they are not its subject."""
    partial: bool = False
    """Whether replies that it rests on are missing. The run sets this, so an experiment need not."""

    @property
    def sentence(self) -> str:
        """The claim as every output shows it."""
        return f"Partial result. {self.text}" if self.partial else self.text


@dataclass(frozen=True)
class Money:
    """A table cell that holds an amount in US dollars, or None where the amount is unknown."""

    dollars: float | None


@dataclass(frozen=True)
class Share:
    """A table cell that holds a number from 0 to 1, which is shown as a percentage."""

    value: float


Cell = Metric | Money | Share | str | int | float | None


@dataclass(frozen=True)
class Block:
    """One table, figure or list of cases in the report."""

    title: str
    caption: str
    """What is shown and how to read it."""
    folded: bool = field(default=False, kw_only=True)
    """Whether it is detail that the reader opens on demand."""
    group: str = field(default="", kw_only=True)
    """Folded blocks that follow each other and have the same group are folded together, under this heading."""
    scope: Scope = field(default=NO_SCOPE, kw_only=True)
    """The model or dataset that all of it is about, if there is one. The report's menus go by this."""
    pooled: tuple[Literal["model", "dataset"], ...] = field(default=(), kw_only=True)
    """What its numbers are averaged over. The report hides it when the reader chooses a single one of those."""


@dataclass(frozen=True)
class Table(Block):
    """Rows of names and numbers."""

    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    meanings: Mapping[str, str] = field(default_factory=dict, kw_only=True)
    """One plain sentence for a column, by its heading. A column of metrics otherwise gets that of `meanings.py`."""
    charted: str = field(default="", kw_only=True)
    """In a headline table, the heading of the column that opens the report as a picture. Default: the first metric."""


@dataclass(frozen=True)
class Points:
    """The points of one panel of a scatter plot."""

    x: Numbers
    y: Numbers
    labels: Sequence[str] = ()
    """The item behind each point, which the report names when the reader points at it."""
    scope: Scope = NO_SCOPE
    x_label: str = field(default="", kw_only=True)
    y_label: str = field(default="", kw_only=True)
    """These two replace the figure's own labels, for panels whose scales differ."""
    x_scale: tuple[float, float] | None = field(default=None, kw_only=True)
    y_scale: tuple[float, float] | None = field(default=None, kw_only=True)
    """An axis spans the whole of its scale, if it has one, so that panels can be compared."""


@dataclass(frozen=True)
class Scatter(Block):
    """Scatter plots side by side, each under its own title."""

    x_label: str
    y_label: str
    panels: Mapping[str, Points]


@dataclass(frozen=True)
class Bins:
    """The bars of one panel of a histogram."""

    edges: Sequence[float]
    counts: Mapping[str, Sequence[float]]
    """For each series, one count fewer than there are edges."""
    scope: Scope = NO_SCOPE
    x_label: str = field(default="", kw_only=True)
    """It replaces the figure's own label, for panels whose scales differ."""


@dataclass(frozen=True)
class Histogram(Block):
    """Histograms side by side, each under its own title."""

    x_label: str
    panels: Mapping[str, Bins]

    @cached_property
    def largest_share(self) -> float:
        """The most that one bar holds of its series, in any panel."""
        series = (counts for bins in self.panels.values() for counts in bins.counts.values())
        return max((max(counts) / total for counts in series if (total := sum(counts)) > 0), default=1)


@dataclass(frozen=True)
class BarRows:
    """The named rows of one panel of a bar chart."""

    names: Sequence[str]
    values: Mapping[str, Sequence[float]]
    """For each series, one value for each row."""
    scope: Scope = NO_SCOPE


@dataclass(frozen=True)
class Bars(Block):
    """Charts of horizontal bars side by side, each under its own title."""

    x_label: str
    panels: Mapping[str, BarRows]

    @cached_property
    def values(self) -> set[float]:
        """Those of all the panels."""
        return {value for rows in self.panels.values() for values in rows.values.values() for value in values}


@dataclass(frozen=True)
class HeatMap(Block):
    """A grid of values, each shown by a colour between the two limits."""

    rows: Sequence[str]
    columns: Sequence[str]
    values: Sequence[Sequence[float | None]]
    limits: tuple[float, float]
    starred: Sequence[tuple[int, int]] = ()
    """The row and column of each cell to mark. The caption says why."""
    row_scopes: Sequence[Scope] = field(default=(), kw_only=True)
    """What each row is about, where its name is more than a model's or a dataset's."""


@dataclass(frozen=True)
class Case:
    """One observation, with the prompt that was sent and the replies that came."""

    summary: str
    prompt: str
    replies: Sequence[str]
    scope: Scope = field(default=NO_SCOPE, kw_only=True)
    total_replies: int = field(default=0, kw_only=True)
    """How many replies there are in all, where `replies` holds only the first few."""


@dataclass(frozen=True)
class Cases(Block):
    """A list of single observations, each of which opens to its prompt and replies."""

    cases: Sequence[Case]


@dataclass(frozen=True)
class SentPrompt:
    """One prompt, exactly as it was sent for one item."""

    name: str
    example_of: str
    """What it was asking about, such as "cup – mug on mc30"."""
    text: str


@dataclass(frozen=True)
class ItemRatings:
    """How the items of one dataset were rated, for the report's word search."""

    dataset: str
    labels: Iterable[str]
    ratings: Mapping[Scope, Numbers]
    """A value for each item, by model and prompt. The human scores stand under NO_SCOPE."""
    scales: Mapping[Scope, str]
    """The scale of each of those in a few words, such as "1 to 5"."""


@dataclass
class ExperimentResults:
    """The metrics, findings, tables and warnings of one experiment."""

    metrics: list[Metric] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    """The most important first. They open the report."""
    blocks: list[Block] = field(default_factory=list)
    """The first is the headline table, which is also printed at the end of a run."""
    cautions: list[Caution] = field(default_factory=list)
    method: str = ""
    """What was done, in sentences fit for a paper's methods section. It makes no claim about what was found."""
    picture: Block | None = None
    """The figure that opens the report. Without one, the report draws a column of the headline table."""
    main_scores: "list[Score]" = field(default_factory=list)
    """Each model's score on each dataset and over all of them, for the main table of a paper."""
    prompts: list[SentPrompt] = field(default_factory=list)
    items: list[ItemRatings] = field(default_factory=list)

    def extend(self, more: "ExperimentResults") -> None:
        """Adds further results after its own. It keeps its own picture, if it has one."""
        self.metrics += more.metrics
        self.findings += more.findings
        self.blocks += more.blocks
        self.cautions += more.cautions
        self.picture = self.picture or more.picture
        self.main_scores += more.main_scores
        self.prompts += more.prompts
        self.items += more.items
