"""The contamination probes of every model and dataset, as findings."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import polars as pl

from ..findings import Case, Cases, Caution, Cell, ExperimentResults, HeatMap, Metric, Table
from ..stats.estimates import Labels
from . import probes
from .probes import EXACT_VALUES, FROM_NAME, FROM_SAMPLE, MARGIN, OK, PROBES, SIGNIFICANCE, Observation, ProbeResult
from .shuffle import PublishedValues

OBSERVATIONS = pl.Schema(
    {
        **dict.fromkeys(("experiment", "model", "dataset", "probe"), pl.String()),
        "control": pl.Boolean(),
        **dict.fromkeys(("repetition", "position"), pl.Int32()),
        **dict.fromkeys(("status", "word1", "word2", "pair"), pl.String()),
        **dict.fromkeys(("shown", "hit"), pl.Boolean()),
        **dict.fromkeys(("published", "rating"), pl.Float64()),
        **dict.fromkeys(("question", "reply"), pl.String()),
    }
)

TITLES = {FROM_NAME: "Pairs from the name", FROM_SAMPLE: "Pairs from a sample", EXACT_VALUES: "Exact values"}
_SCORES = {
    FROM_NAME: "The share of real pairs among those that the model listed, given the set's name, authors and year.",
    FROM_SAMPLE: "The share of real, new pairs among those that the model listed, given pairs of the set.",
    EXACT_VALUES: "The share of ratings that equal the published value. On a coarse set it is high without any memory.",
}
_RULE = f"p < {SIGNIFICANCE}, uncorrected, and at least {MARGIN * 100:g} points above the control"
_MOST_NAMED = 8
_MOST_UNFOLDED = 13
"""Of models by datasets. Past this, a summary leads."""

Key = tuple[str, str, str]
"""A model, a dataset and a probe."""


@dataclass(frozen=True)
class Probed:
    name: str
    values: PublishedValues
    controls: Mapping[str, str]
    """For each recall probe that was asked, what its control was given, in words."""


class Overlap(NamedTuple):
    also_in: Mapping[tuple[str, str], Sequence[str]]
    """By dataset and pair, the other benchmarks that hold it."""
    unread: Sequence[str]


def analyse_probes(
    rows: pl.LazyFrame, models: Sequence[str], datasets: Sequence[Probed], overlap: Overlap, rounds: int, seed: int
) -> ExperimentResults:
    rows = rows.sort("control", "repetition", "position")
    observed: defaultdict[Key, list[Observation]] = defaultdict(list)
    for row in rows.select("model", "dataset", "probe", *Observation._fields).collect().iter_rows():
        observed[row[:3]].append(Observation(*row[3:]))
    outcomes: dict[Key, ProbeResult] = {}
    metrics: list[Metric] = []
    for model, dataset, probe in product(models, datasets, PROBES):
        key, labels = (model, dataset.name, probe), Labels(model=model, dataset=dataset.name, prompt=probe)
        outcomes[key] = _outcome(probe, dataset, observed[key], seed, labels)
        metrics += outcomes[key].metrics
        for control, side in _sides(observed[key]):
            metrics += probes.coverage(probe, side, seed, {**labels, "subset": "control" if control else ""})
    names = [dataset.name for dataset in datasets]
    cells = {(m, d): {probe: outcomes[m, d, probe] for probe in PROBES} for m, d in product(models, names)}
    blocks = [
        *([_by_model(models, names, outcomes)] if len(cells) > _MOST_UNFOLDED else []),
        _scores(cells),
        *(_heat_map(probe, models, names, outcomes) for probe in PROBES),
        _recited(rows, outcomes, overlap),
        _tests(outcomes),
        _replies(observed),
        _cases(rows, outcomes),
    ]
    cautions = [
        Caution(_summary(*where, found), *where, everywhere=True, mild=not _positive(found))
        for where, found in cells.items()
    ]
    return ExperimentResults(
        metrics, sentences=_sentences(cells, observed), blocks=blocks, cautions=cautions, method=_method(rounds)
    )


def _outcome(
    probe: str, dataset: Probed, observations: Sequence[Observation], seed: int, labels: Labels
) -> ProbeResult:
    if probe == EXACT_VALUES:
        return probes.exact_values(observations, dataset.values, seed, labels)
    if probe in dataset.controls:
        return probes.recall(probe, observations, dataset.controls[probe], seed, labels)
    return probes.not_asked(probe, "the dataset has no `title` to ask by", labels)


def _sides(observations: Sequence[Observation]) -> Iterator[tuple[bool, list[Observation]]]:
    for control in (False, True):
        if side := [row for row in observations if row.control == control]:
            yield control, side


def _positive(found: Mapping[str, ProbeResult]) -> str:
    return ", ".join(TITLES[probe].lower() for probe, outcome in found.items() if outcome.evidence)


def _summary(model: str, dataset: str, found: Mapping[str, ProbeResult]) -> str:
    """The lack of evidence is worded alike for every model and dataset, so that a table needs few footnotes."""
    if positive := _positive(found):
        return f"The contamination probes found evidence that {model} has memorised {dataset} ({positive})."
    if not any(outcome.tested for outcome in found.values()):
        return "The contamination probes found no evidence either way: none of them could be tested."
    weak = ", ".join(TITLES[probe].lower() for probe, outcome in found.items() if outcome.doubts)
    doubt = f" Some could not have found much ({weak})." if weak else ""
    return f"The contamination probes found no evidence that the model has memorised the dataset.{doubt}"


def _sentences(
    cells: Mapping[tuple[str, str], Mapping[str, ProbeResult]], observed: Mapping[Key, Sequence[Observation]]
) -> list[str]:
    outcomes = [outcome for found in cells.values() for outcome in found.values()]
    tests, positive = sum(outcome.tested for outcome in outcomes), sum(outcome.evidence for outcome in outcomes)
    flagged = [f"{m} on {d} ({_positive(found)})" for (m, d), found in cells.items() if _positive(found)]
    by_chance = "fewer than one" if tests * SIGNIFICANCE < 1 else f"at most about {tests * SIGNIFICANCE:.0f}"
    sentences = [
        f"There is evidence of memorisation for {_some(flagged)}."
        if flagged
        else "The probes found no evidence of memorisation, which is not proof that a set was never seen.",
        f"Of {tests} contamination tests, {positive or 'none'} gave evidence ({_RULE}); chance alone would give "
        f"{by_chance}.",
    ]
    if untested := len(outcomes) - tests:
        sentences[-1] += f" Another {untested} could not be made; the notes say why."
    blocked = (key for key, rows in observed.items() if any(probes.is_blocked(row) for row in rows))
    if where := sorted({f"{model} on {dataset}" for model, dataset, _ in blocked}):
        sentences.append(f"The provider blocked replies as recitation, itself a sign of memory, for {_some(where)}.")
    return sentences


def _some(items: Sequence[str]) -> str:
    more = f"; and {len(items) - _MOST_NAMED} more" if len(items) > _MOST_NAMED else ""
    return "; ".join(items[:_MOST_NAMED]) + more


def _scores(cells: Mapping[tuple[str, str], Mapping[str, ProbeResult]]) -> Table:
    rows = [
        [
            model,
            dataset,
            TITLES[probe],
            outcome.score,
            outcome.chance,
            outcome.verdict if outcome.tested else "not tested",
        ]
        for (model, dataset), found in sorted(cells.items(), key=lambda cell: not _positive(cell[1]))
        for probe, outcome in found.items()
    ]
    caption = (
        "Each score is a share, with its 95% interval. Its control is what the same model scores when asked about an "
        "invented set, when shown another set's pairs, or when the published values are shuffled within each tenth "
        f"of the scale. Evidence means {_RULE}; sets with any come first."
    )
    columns = ["Model", "Dataset", "Probe", "Score", "Control", "Finding"]
    return Table("Contamination probes", caption, columns, rows, folded=len(cells) > _MOST_UNFOLDED)


def _by_model(models: Sequence[str], datasets: Sequence[str], outcomes: Mapping[Key, ProbeResult]) -> Table:
    rows: list[list[Cell]] = []
    for model in models:
        flagged = ([name for name in datasets if outcomes[model, name, probe].evidence] for probe in PROBES)
        tests = sum(outcomes[model, name, probe].tested for name, probe in product(datasets, PROBES))
        rows.append([model, tests, *(", ".join(names) or "no evidence" for names in flagged)])
    caption = f"The datasets on which each probe gave evidence of memorisation: {_RULE}."
    return Table("Evidence by model", caption, ["Model", "Tests", *TITLES.values()], rows)


def _heat_map(
    probe: str, models: Sequence[str], datasets: Sequence[str], outcomes: Mapping[Key, ProbeResult]
) -> HeatMap:
    grid = [[outcomes[model, dataset, probe] for model in models] for dataset in datasets]
    starred = [(row, column) for row, line in enumerate(grid) for column, one in enumerate(line) if one.evidence]
    values = [[outcome.score.value for outcome in line] for line in grid]
    caption = f"{_SCORES[probe]} A star marks evidence of memorisation: {_RULE}."
    return HeatMap(TITLES[probe], caption, datasets, models, values, (0, 1), starred)


def _recited(rows: pl.LazyFrame, outcomes: Mapping[Key, ProbeResult], overlap: Overlap) -> Table:
    """Exact values are listed only where they are evidence: elsewhere they are mostly zeros that anyone would guess."""
    hits = rows.filter("hit").group_by("model", "dataset", "probe", "pair", maintain_order=True)
    counted = hits.agg(
        pl.first("word1", "word2", "published"), ((~pl.col("control")).sum()).alias("times"), pl.sum("control")
    )
    found: defaultdict[Key, list[list[Cell]]] = defaultdict(list)
    for model, dataset, probe, pair, word1, word2, published, times, in_control in counted.collect().iter_rows():
        if times and (probe != EXACT_VALUES or outcomes[model, dataset, probe].evidence):
            said = f"{word1} – {word2}" + ("" if published is None else f": {published:.9g}")
            also = (
                [None, None]
                if probe == EXACT_VALUES
                else [in_control, ", ".join(overlap.also_in.get((dataset, pair), ()))]
            )
            found[model, dataset, probe].append([model, dataset, TITLES[probe], said, times, *also])
    caption = (
        "Real pairs that a model listed, and exact values where they amount to evidence. A pair that also came up in "
        "the control, or that other benchmarks hold too, says little about this one."
    )
    if overlap.unread:
        caption += f" Sets that are not downloaded were not compared: {_some(overlap.unread)}."
    columns = ["Model", "Dataset", "Probe", "Recited", "Times", "Times in the control", "Also in"]
    listed = [row for key in _telling_first(outcomes) for row in found[key]]
    return Table("What each model recited", caption, columns, listed, folded=True)


def _telling_first(outcomes: Mapping[Key, ProbeResult]) -> list[Key]:
    return sorted(outcomes, key=lambda key: (not outcomes[key].evidence, key[2] == EXACT_VALUES))


def _tests(outcomes: Mapping[Key, ProbeResult]) -> Table:
    rows: defaultdict[tuple[str, str], list[Cell]] = defaultdict(list)
    for (model, dataset, probe), outcome in outcomes.items():
        if probe == EXACT_VALUES:
            rows[model, dataset] += [f"{row.value:.3f}, {row.note}" for row in outcome.details]
        else:
            rows[model, dataset] += [f"{row.value} of {row.n}" for row in outcome.details] or [None, None]
    caption = (
        "Real pairs among the distinct pairs returned, which Fisher's test compares; and the share of the whole "
        "set's values that the best constant answer matches."
    )
    columns = ["Model", "Dataset", "From the name", "Invented set", "From a sample", "Other set", "Best constant"]
    return Table("Behind the tests", caption, columns, [[*key, *cells] for key, cells in rows.items()], folded=True)


def _replies(observed: Mapping[Key, Sequence[Observation]]) -> Table:
    counts = {
        (model, dataset, TITLES[probe] + (", control" if control else "")): Counter(
            status for _, status in probes.statuses(probe, side)
        )
        for model, dataset, probe in sorted(observed, key=lambda key: (*key[:2], PROBES.index(key[2])))
        for control, side in _sides(observed[model, dataset, probe])
    }
    statuses = [OK, *sorted({status for count in counts.values() for status in count} - {OK})]
    caption = "Lists from memory, or single ratings for exact values, by status. Only those that are ok are scored."
    columns = ["Model", "Dataset", "Probe", *(status.capitalize() for status in statuses)]
    rows = [[*key, *(count[status] for status in statuses)] for key, count in counts.items()]
    return Table("How the answers ended", caption, columns, rows, folded=True)


def _cases(rows: pl.LazyFrame, outcomes: Mapping[Key, ProbeResult]) -> Cases:
    first = rows.filter(repetition=0, position=0).select("model", "dataset", "probe", "control", "question", "reply")
    found: defaultdict[Key, list[Case]] = defaultdict(list)
    for model, dataset, probe, control, question, reply in first.collect().iter_rows():
        summary = f"{model}, {dataset}: {TITLES[probe].lower()}{', control' if control else ''}"
        found[model, dataset, probe].append(Case(summary, question, [] if reply is None else [reply]))
    cases = [case for key in _telling_first(outcomes) for case in found[key]]
    return Cases("Questions and replies", "The first round of each probe and control.", cases, folded=True)


def _method(rounds: int) -> str:
    return (
        f"We probed each model for memory of each dataset in three ways, after dos Santos and Leal (2024), in {rounds} "
        f"round{'s' * (rounds > 1)} with fresh samples. It listed five pairs given the set's name, authors and year, "
        "and five more given ten of its pairs; we compared the share of real pairs with that for an invented set and "
        "for ten pairs of another set, by one-sided Fisher's exact tests over the distinct pairs returned. It rated "
        "ten pairs on the set's own scale; we compared the share of ratings equal to the published value with that "
        "expected when published values are shuffled within each tenth of the scale, by an exact permutation test "
        f"over each distinct pair's first rating. We call a result evidence of memorisation at {_RULE}. Intervals "
        "are 95%, from a bootstrap over pairs, or Clopper and Pearson's where a share is 0 or 1."
    )
