"""What became of the draws, and the caveats that follow from it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from ...common.thresholds import LOW_COVERAGE
from ..findings import Caution, Cell, Metric, Table
from ..stats.bootstrap import Array
from ..stats.estimates import Labels, complete, mean
from .matrices import RatingMatrix

LOW_MASS = 0.5
_FAILURES = ("unparseable", "out of scale", "refused", "cut off", "missing from a list", "not answered")


def coverage(ratings: Array, seed: int, labels: Labels) -> Metric:
    """Its `n` counts draws, but its interval resamples pairs."""
    return replace(mean("coverage", np.isfinite(ratings).mean(axis=1), seed=seed, **labels), n=ratings.size)


def draw_metrics(sheet: RatingMatrix, seed: int) -> list[Metric]:
    def count(metric: str, value: int, subset: str = "") -> Metric:
        return replace(Metric(metric=metric, value=value, n=sheet.ratings.size, **sheet.labels), subset=subset)

    rows = [coverage(sheet.ratings, seed, sheet.labels)]
    rows += [count("draws", sheet.statuses[each], f"status={each}") for each in _FAILURES if sheet.statuses[each]]
    if sheet.mass is not None:
        rows.append(mean("probability_mass", sheet.mass, seed=seed, **sheet.labels))
    if sheet.in_lists:
        rows.append(count("missing_pairs", sheet.statuses["missing from a list"]))
        rows.append(count("swapped_pairs", sheet.returned_swapped))
        rows.append(count("invented_pairs", sheet.invented))
    return rows


def cautions(sheet: RatingMatrix, pairs: str | None = None) -> list[Caution]:
    """`pairs` says what was rated, where the sample's name would not."""
    who = f"{sheet.rater} on {pairs or sheet.sample.name}"
    texts = []
    if sheet.statuses["ok"] < LOW_COVERAGE * sheet.ratings.size:
        why = ", ".join(f"{sheet.statuses[each]:,} {each}" for each in _FAILURES if sheet.statuses[each])
        texts.append(
            f"Only {sheet.statuses['ok']:,} of {sheet.ratings.size:,} draws of {who} gave a rating ({why}). "
            "The pairs that it did rate may be the easier ones."
        )
    if sheet.statuses["ok"] > 1 and np.nanmin(sheet.ratings) == np.nanmax(sheet.ratings):
        texts.append(f"Every rating of {who} is {np.nanmin(sheet.ratings):g}, so it has no correlation with anything.")
    if sheet.mass is not None and (mass := complete(sheet.mass)[0].mean()) < LOW_MASS:
        texts.append(
            f"The scale's tokens held only {mass:.0%} of the probability for {who}: the model would rather begin "
            'with something else. A prompt with a `reply_start`, such as "Rating: ", usually cures this.'
        )
    found = [Caution(text, sheet.model, sheet.sample.name, sheet.prompt) for text in texts]
    if sheet.asked not in (None, sheet.sample.relation):
        text = f"The prompt “{sheet.prompt}” asks about {sheet.asked}, but the task is {sheet.sample.relation}."
        found.append(Caution(text, dataset=sheet.sample.name, prompt=sheet.prompt))
    return found


def failures_table(sheets: Iterable[RatingMatrix]) -> list[Table]:
    """None where every draw went well."""
    flawed = [
        sheet
        for sheet in sheets
        if sheet.statuses["ok"] < sheet.ratings.size or sheet.returned_swapped or sheet.invented
    ]
    statuses = ["ok", *(each for each in _FAILURES if any(sheet.statuses[each] for sheet in flawed))]
    in_lists = any(sheet.in_lists for sheet in flawed)
    rows: list[Sequence[Cell]] = [
        [sheet.model, sheet.sample.name, sheet.prompt, *(sheet.statuses[each] for each in statuses)]
        + [sheet.returned_swapped, sheet.invented] * in_lists
        for sheet in flawed
    ]
    columns = ["Model", "Dataset", "Prompt", *map(str.capitalize, statuses), *["Swapped", "Invented"] * in_lists]
    caption = "Draws by status, wherever some gave no rating. Nothing was clamped or filled in."
    if in_lists:
        caption += " A swapped pair came back with its words reversed, and counts; an invented one was never asked."
    return [Table("Draws that gave no rating", caption, columns, rows, folded=True)] if rows else []
