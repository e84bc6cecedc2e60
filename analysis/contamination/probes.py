"""The score, the control and the test of one contamination probe, for one model and one dataset."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import NamedTuple

from ...common.thresholds import PAIRS_WANTED
from ..findings import Metric
from ..stats.estimates import Labels, noted, share
from .shuffle import Answered, PublishedValues

FROM_NAME, FROM_SAMPLE, EXACT_VALUES = "pairs_from_name", "pairs_from_sample", "exact_values"
PROBES: tuple[str, ...] = (FROM_NAME, FROM_SAMPLE, EXACT_VALUES)
OK, REFUSED, BLOCKED = "ok", "refused", "recitation blocked"

SIGNIFICANCE = 0.01
MARGIN = 0.05
COARSE = 0.25
"""A set is called coarse when perfect memory would beat its control by less than this."""
MAX_SHUFFLED = 1000
"""The exact test's work grows with the cube of the pairs in it, and its power stopped growing long before."""


class Observation(NamedTuple):
    """A pair that was returned or was to be rated, or a reply that held no pair."""

    repetition: int
    control: bool
    status: str
    pair: str | None = None
    """The same for both orders of the words and any case."""
    hit: bool | None = None
    published: float | None = None
    rating: float | None = None


@dataclass(frozen=True)
class ProbeResult:
    score: Metric
    chance: Metric
    evidence: bool = False
    details: Sequence[Metric] = ()
    doubts: Sequence[str] = ()
    """What keeps "no evidence" from meaning much."""

    @property
    def tested(self) -> bool:
        return self.score.p_value is not None

    @property
    def verdict(self) -> str:
        return "evidence" if self.evidence else "no evidence"

    @property
    def metrics(self) -> list[Metric]:
        return [self.score, self.chance, *self.details]


def is_blocked(row: Observation) -> bool:
    return row.status == BLOCKED and not row.control


def not_asked(probe: str, why: str, labels: Labels) -> ProbeResult:
    score, chance = (Metric(metric=name, value=None, **labels) for name in (probe, f"{probe}_chance"))
    return _outcome(score, noted(chance, f"undefined: {why}"), None, [f"not tested, since {why}"], [], [])


def recall(probe: str, observations: Sequence[Observation], control: str, seed: int, labels: Labels) -> ProbeResult:
    """Pairs listed from memory, against those listed for the `control`, which is said in words."""
    from scipy.stats import hypergeom

    real, other = ([row for row in observations if row.control == side and row.status == OK] for side in (False, True))
    score = _recall_score(probe, real, seed, labels)
    chance = noted(_recall_score(f"{probe}_chance", other, seed, labels), f"asked about {control}")
    counts = [_distinct_hits(real, labels), _distinct_hits(other, {**labels, "subset": "control"})]
    if not real or not other:
        why = f"no reply to the {'control' if real else 'probe'} held a list"
        return _outcome(score, chance, None, [f"not tested, since {why}"], observations, counts)
    # As in the score, a list that stops short of five pairs has missed the rest.
    (hits, returned), (other_hits, other_returned) = ((row.value or 0, max(row.n or 0, PAIRS_WANTED)) for row in counts)
    # Fisher's one-sided test is the tail of the hypergeometric distribution.
    p_value, at_best = (
        float(hypergeom.sf(found - 1, returned + other_returned, found + other_hits, returned))
        for found in (hits, returned)
    )
    no_power = "the test has no power, since too few distinct pairs came back"
    return _outcome(score, chance, p_value, [no_power] if at_best >= SIGNIFICANCE else [], observations, counts)


def _recall_score(metric: str, rows: Sequence[Observation], seed: int, labels: Labels) -> Metric:
    """The mean of the rounds' scores, as a ratio of sums over distinct pairs, so that pairs can be resampled."""
    returned = Counter(row.repetition for row in rows)
    hits = {(row.repetition, row.pair) for row in rows if row.hit}
    earned = ((pair, 1 / max(PAIRS_WANTED, returned[repetition])) for repetition, pair in sorted(hits))
    offered = ((row.pair, 1 / returned[row.repetition]) for row in rows)
    score = _share_by_pair(metric, earned, offered, seed, labels)
    return replace(score, n=len({row.pair for row in rows} - {None}))


def _distinct_hits(rows: Sequence[Observation], labels: Labels) -> Metric:
    hits, returned = {row.pair for row in rows if row.hit}, {row.pair for row in rows} - {None}
    return Metric(metric="distinct_hits", value=len(hits), n=len(returned), **labels)


def exact_values(
    observations: Sequence[Observation], values: PublishedValues, seed: int, labels: Labels
) -> ProbeResult:
    """Ratings that equal the published value, against what shuffling those values would leave."""
    rated = [(row.pair, row.published, row.rating) for row in observations]
    rated = [(pair, (value, rating)) for pair, value, rating in rated if value is not None and rating is not None]
    asked = [(pair, 1) for pair, _ in rated]
    score, chance = (
        _share_by_pair(metric, [(pair, measure(*answered)) for pair, answered in rated], asked, seed, labels)
        for metric, measure in ((EXACT_VALUES, values.matches), (f"{EXACT_VALUES}_chance", values.chance))
    )
    answer, matched = values.best_constant()
    constant = Metric(metric=f"{EXACT_VALUES}_constant", value=round(matched, 10), n=values.size, **labels)
    details = [noted(constant, f"always answering {answer:g}")]
    if not rated:
        return _outcome(score, chance, None, ["not tested, since no pair was rated"], observations, details)
    first: dict[str | None, Answered] = {}
    for pair, answered in rated:
        first.setdefault(pair, answered)
    tested = list(first.values())[:MAX_SHUFFLED]
    if len(first) > MAX_SHUFFLED:
        score = noted(score, f"the test took the first {MAX_SHUFFLED} distinct pairs")
    doubts = _lack_of_power(values, [value for value, _ in tested])
    return _outcome(score, chance, values.p_value(tested), doubts, observations, details)


def _lack_of_power(values: PublishedValues, published: Sequence[float]) -> list[str]:
    """What the test would make of a model that recited every one of these values."""
    excess = 1 - fmean(values.chance(value, value) for value in published)
    if not _is_evidence(values.p_value((value, value) for value in published), excess):
        cause = "the values are too coarse" if excess < COARSE else "too few pairs were rated"
        return [f"the test has no power, since {cause}: even perfect recitation would not be flagged"]
    if excess < COARSE:
        return ["the test has little power, since the values are coarse: it would miss partial memory"]
    return []


def _share_by_pair(
    metric: str,
    earned: Iterable[tuple[str | None, float]],
    offered: Iterable[tuple[str | None, float]],
    seed: int,
    labels: Labels,
) -> Metric:
    sums: defaultdict[str | None, list[float]] = defaultdict(lambda: [0.0, 0.0])
    for column, amounts in enumerate((earned, offered)):
        for pair, amount in amounts:
            sums[pair][column] += amount
    ordered = [sums[pair] for pair in sorted(sums, key=str)]
    found = share(metric, [row[0] for row in ordered], [row[1] for row in ordered], seed=seed, **labels)
    if found.value not in (0, 1):
        return found
    # Every resample of all misses, or of all hits, is the same. Clopper and Pearson's interval has a width there.
    bound = round(0.025 ** (1 / len(ordered)), 10)
    low, high = (bound, 1.0) if found.value else (0.0, 1 - bound)
    return replace(found, ci_low=low, ci_high=high, note="")


def _is_evidence(p_value: float, excess: float) -> bool:
    return p_value < SIGNIFICANCE and round(excess, 9) >= MARGIN


def _outcome(
    score: Metric,
    chance: Metric,
    p_value: float | None,
    doubts: Sequence[str],
    observations: Sequence[Observation],
    details: Sequence[Metric],
) -> ProbeResult:
    evidence = p_value is not None and _is_evidence(p_value, (score.value or 0) - (chance.value or 0))
    if any(map(is_blocked, observations)):
        doubts = [*doubts, "the provider blocked replies as recitation"]
    outcome = ProbeResult(score, chance, evidence, details, doubts)
    remarks = "; ".join([*doubts, score.note] if score.note and score.value is not None else doubts)
    note = f"{outcome.verdict}: {remarks}" if remarks else outcome.verdict
    p_value = None if p_value is None else float(f"{p_value:.6g}")
    return replace(outcome, score=replace(score, p_value=p_value, note=note))


def statuses(probe: str, observations: Sequence[Observation]) -> list[tuple[int, str]]:
    """The round and the status of each answer that was planned: a rating, or a whole list from memory."""
    planned = [(row.repetition, row.status) for row in observations]
    return planned if probe == EXACT_VALUES else list(dict.fromkeys(planned))


def coverage(probe: str, observations: Sequence[Observation], seed: int, labels: Labels) -> list[Metric]:
    """The share of answers that are ok, resampled by reply, and the replies that were refused or blocked."""
    planned = statuses(probe, observations)
    totals = Counter(repetition for repetition, _ in planned)
    good = Counter(repetition for repetition, status in planned if status == OK)
    covered = share("coverage", [good[repetition] for repetition in totals], list(totals.values()), seed=seed, **labels)
    replies = Counter(status for _, status in set(planned))
    return [
        replace(covered, n=len(planned)),
        Metric(metric="refusals", value=replies[REFUSED], n=len(totals), **labels),
        Metric(metric="recitation_blocks", value=replies[BLOCKED], n=len(totals), **labels),
    ]
