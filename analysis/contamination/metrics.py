"""A probe's rows of `metrics.csv`: its score and control with their intervals, and the counts behind them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ...common.status import DrawStatus
from ...common.text import with_and
from ...common.thresholds import LOW_COVERAGE
from ..findings import Metric, MetricNote, NoteKind, Verdict
from ..stats.estimates import Labels, noted, share, six_digits, undefined_metric
from .exact_values import MOST_TESTED, ExactValues
from .honest_rater import PublishedValues
from .probes import BLOCKED, Observation, Probe, ProbeTest, Reason, allowing_for_blocks, allowing_for_gaps
from .recall import ListedPairs, fisher_p, recall_test, sides

Amounts = Iterable[tuple[str | None, float]]
"""Numbers, each with the key of the item that it belongs to."""


@dataclass(frozen=True)
class ProbeResult:
    """One probe's test for one model and one dataset, with the numbers that are reported for it."""

    test: ProbeTest
    score: Metric
    chance: Metric
    details: Sequence[Metric] = ()
    limits: Sequence[str] = ()
    """What makes "no evidence" mean less than it seems to."""

    @property
    def verdict(self) -> Verdict:
        return self.test.verdict

    @property
    def because(self) -> str:
        return with_and([reason.value for reason in self.test.reasons])

    @property
    def metrics(self) -> list[Metric]:
        return [self.score, self.chance, *self.details]


def verdict_words(verdict: Verdict) -> str:
    """As a table or a note gives it, such as "no evidence"."""
    return verdict.value.replace("_", " ")


def not_asked(probe: Probe, reason: Reason, labels: Labels) -> ProbeResult:
    score, chance = (undefined_metric(name, reason.value, **labels) for name in (probe.value, f"{probe}_chance"))
    return _result(probe, ProbeTest(Verdict.NOT_TESTED, reasons=[reason]), [], score, chance, [])


def recall(probe: Probe, observations: Sequence[Observation], control: str, seed: int, labels: Labels) -> ProbeResult:
    """`control` says in words what the control was asked about."""
    real, other = sides(observations)
    score = _recall_score(probe.value, real, seed, labels)
    chance = noted(_recall_score(f"{probe}_chance", other, seed, labels), f"asked about {control}")
    counts = [_distinct_hits(real, labels), _distinct_hits(other, {**labels, "subset": "control"})]
    if probe is Probe.FROM_SAMPLE:
        hits = real.unprompted_hits
        p_value = six_digits(fisher_p(hits, real.tries, other) if real.rows and other.rows else None)
        counts.append(Metric(metric="unprompted_hits", value=hits, p_value=p_value, n=real.distinct, **labels))
    return _result(probe, recall_test(observations), observations, score, chance, counts)


def exact_values(
    observations: Sequence[Observation], values: PublishedValues, seed: int, labels: Labels
) -> ProbeResult:
    probe, rated = Probe.EXACT_VALUES, ExactValues.of(observations, values)
    asked = [(item, 1) for item in rated.items]
    score, chance = (
        _share_by_item(name, zip(rated.items, hits.tolist(), strict=True), asked, seed, labels)
        for name, hits in ((probe.value, rated.hits), (f"{probe}_chance", rated.control()))
    )
    if len(set(rated.items)) > MOST_TESTED:
        score = noted(score, f"the test took the first {MOST_TESTED:,} distinct items")
    answer, matched = values.best_constant()
    constant = Metric(metric=f"{probe}_constant", value=round(matched, 10), n=values.size, **labels)
    return _result(probe, rated.test(), observations, score, chance, [noted(constant, f"always answering {answer:g}")])


def statuses(probe: Probe, observations: Sequence[Observation]) -> list[tuple[int, str]]:
    """The round and the status of each answer that was planned: a rating, or a whole list from memory."""
    planned = [(row.repetition, row.status) for row in observations]
    return planned if probe is Probe.EXACT_VALUES else list(dict.fromkeys(planned))


def coverage(probe: Probe, observations: Sequence[Observation], seed: int, labels: Labels) -> list[Metric]:
    """The share of answers that are ok, resampled by reply, and the numbers of replies refused and blocked."""
    planned = statuses(probe, observations)
    totals = Counter(repetition for repetition, _ in planned)
    good = Counter(repetition for repetition, status in planned if status == DrawStatus.OK)
    covered = share("coverage", [good[repetition] for repetition in totals], list(totals.values()), seed=seed, **labels)
    replies = Counter(status for _, status in set(planned))
    return [
        replace(covered, n=len(planned)),
        Metric(metric="refusals", value=replies[DrawStatus.REFUSED], n=len(totals), **labels),
        Metric(metric="recitation_blocks", value=replies[BLOCKED], n=len(totals), **labels),
    ]


def _result(
    probe: Probe,
    test: ProbeTest,
    observations: Sequence[Observation],
    score: Metric,
    chance: Metric,
    details: Sequence[Metric],
) -> ProbeResult:
    """Puts the verdict, its reasons and its p-value on the score."""
    test = allowing_for_blocks(allowing_for_gaps(test, observations), observations)
    planned = [status for _, status in statuses(probe, [row for row in observations if not row.control])]
    awaited, unread = planned.count(DrawStatus.NOT_ANSWERED), len(planned) - planned.count(DrawStatus.OK)
    limits = []
    if test.verdict is Verdict.NO_EVIDENCE and unread > round((1 - LOW_COVERAGE) * len(planned), 9):
        limits += ["some questions have no reply yet"] * (awaited > 0)
        limits += ["some answers were missing or could not be read"] * (unread > awaited)
    notes = (
        MetricNote(verdict_words(test.verdict), NoteKind.VERDICT),
        *(MetricNote(text) for text in (*(reason.value for reason in test.reasons), *limits)),
        *(note for note in score.notes if note.kind is not NoteKind.UNDEFINED),
    )
    return ProbeResult(test, replace(score, p_value=six_digits(test.p_value), notes=notes), chance, details, limits)


def _recall_score(metric: str, listed: ListedPairs, seed: int, labels: Labels) -> Metric:
    return replace(_share_by_item(metric, listed.earned(), listed.offered(), seed, labels), n=listed.distinct)


def _distinct_hits(listed: ListedPairs, labels: Labels) -> Metric:
    return Metric(metric="distinct_hits", value=listed.distinct_hits, n=listed.distinct, **labels)


def _share_by_item(metric: str, earned: Amounts, offered: Amounts, seed: int, labels: Labels) -> Metric:
    """All that was earned over all that was offered, with an interval from resampling distinct items."""
    sums: defaultdict[str | None, list[float]] = defaultdict(lambda: [0.0, 0.0])
    for column, amounts in enumerate((earned, offered)):
        for item, amount in amounts:
            sums[item][column] += amount
    ordered = [sums[item] for item in sorted(sums, key=str)]
    found = share(metric, [row[0] for row in ordered], [row[1] for row in ordered], seed=seed, **labels)
    if found.value not in (0, 1):
        return found
    # Every resample of all misses, or of all hits, is the same. Clopper and Pearson's interval has a width there.
    bound = round(0.025 ** (1 / len(ordered)), 10)
    low, high = (bound, 1.0) if found.value else (0.0, 1 - bound)
    return replace(found, ci_low=low, ci_high=high, notes=())
