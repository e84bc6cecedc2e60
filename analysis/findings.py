"""What an analysis finds, as plain data. The terminal, the report and the result files only show these values."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from typing import NamedTuple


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


METRIC_IDENTITY = ("experiment", "model", "dataset", "prompt", "versus", "subset", "metric")
"""The columns of `metrics.csv` that tell one number from every other."""


@dataclass(frozen=True, kw_only=True)
class Metric:
    """One row of `metrics.csv`, without the experiment's name."""

    model: str = ""
    dataset: str = ""
    prompt: str = ""
    versus: str = ""
    subset: str = ""
    metric: str
    value: int | float | None
    """None where it is undefined. A note then says why. A count is an int, and is shown without decimals."""
    ci_low: int | float | None = None
    ci_high: int | float | None = None
    p_value: float | None = None
    n: int | None = None
    notes: tuple[MetricNote, ...] = ()
    also_about: tuple[Scope, ...] = field(default=(), compare=False)
    """What else it was measured on, such as the other side of a comparison, of which `versus` is only the name."""
    averages: tuple[Scope, ...] = field(default=(), compare=False)
    """For a mean over several models, datasets or prompts: what went into it, so that their warnings reach it."""
    cautions: tuple["Caution", ...] = field(default=(), compare=False)
    """Where it is shown among another experiment's numbers, the warnings that its own has for it."""

    @property
    def scopes(self) -> tuple[Scope, ...]:
        """All that it was measured on. A warning about any of these stands beside it."""
        return Scope(self.model, self.dataset, self.prompt), *self.also_about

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

    @property
    def scope(self) -> Scope:
        return Scope(self.model, self.dataset, self.prompt)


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
    CHECK = "check"
    """Whether a model agrees with published norms well enough, beside what people reach, to rate a list."""
    CHOICE = "choice"
    """Which model and way of asking did best on some rated items, and how well it does on others."""
    LEARNING = "learning"
    """What a learned model gained over its best member."""
    VALIDITY = "validity"
    """How well the ratings predict an outside measure, and whose do so best."""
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
    WEAK = "weak"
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
    also_on: tuple[str, ...] = ()
    """Further datasets that all of it is about, such as a round trip's source."""
    shown_with: FindingKind | None = None
    """The kind of findings that the report sets it beside, if that is not its own."""
    partial: bool = False
    """Whether replies that it rests on are missing. The run sets this, so an experiment need not."""

    @property
    def sentence(self) -> str:
        """The claim as every output shows it."""
        return f"Partial result. {self.text}" if self.partial else self.text
