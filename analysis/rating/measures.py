"""The table of everything that is measured for each model, dataset and prompt.

To add a metric, write a function that takes a RatingMatrix and yields Metric rows, and add a line to MEASURES. The rows
then reach `metrics.csv`, and those that `columns` names also reach the report and the paper's tables.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ..findings import Metric
from . import correlations, coverage, reliability
from .matrices import RatingMatrix


class DetailTable(NamedTuple):
    """A folded table of the report, with a row for each model, dataset and prompt."""

    title: str
    caption: str


@dataclass(frozen=True, eq=False)
class Measure:
    """One way to measure a model's ratings, and where the report shows it."""

    compute: Callable[[RatingMatrix], Iterable[Metric]]
    table: DetailTable | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    """The heading of each metric to show in that table. {} stands for the value of its subset, such as "verb"."""
    needs_people: bool = field(default=False, kw_only=True)
    """Whether to leave it out for a list that nobody has rated."""


WORD_ORDER = DetailTable(
    "Word order",
    "A pair's mean rating with its words swapped, less that in the dataset's order, in points of the prompt's scale. "
    "p has Holm's correction over this table.",
)
STEADINESS = DetailTable(
    "Repetitions and use of the scale",
    "ICC(1,1) is the agreement among repetitions. Scale use is 1 where all points are used equally often, and one over "
    "their number where a single one is. Probability mass is what the scale's tokens held.",
)
DRAWS = DetailTable(
    "By number of draws",
    "Spearman's correlation with people when each item's rating is the mean of that many draws. Where it levels off, "
    "more repetitions stop paying.",
)
PARTS_OF_SPEECH = DetailTable("By part of speech", "Spearman's correlation with people.")

_ORDER_COLUMNS = {
    "order_effect": "Change",
    "order_effect_size": "Size of change",
    "order_effect_size_chance": "Size from noise alone",
}

MEASURES = [
    Measure(correlations.correlations, needs_people=True),
    Measure(coverage.draw_counts),
    Measure(reliability.distribution),
    Measure(reliability.order_effects, WORD_ORDER, _ORDER_COLUMNS),
    Measure(correlations.with_words_swapped, WORD_ORDER, {"spearman": "Spearman, {}"}, needs_people=True),
    Measure(correlations.by_number_of_draws, DRAWS, {"spearman": "Mean of {}"}, needs_people=True),
    Measure(
        correlations.pearson_per_repetition,
        STEADINESS,
        {"pearson_per_repetition": "Pearson per repetition"},
        needs_people=True,
    ),
    Measure(reliability.icc, STEADINESS, {"icc": "ICC"}),
    Measure(reliability.scale_use, STEADINESS, {"scale_use": "Scale use"}),
    Measure(coverage.probability_mass, STEADINESS, {"probability_mass": "Probability mass"}),
    Measure(correlations.by_part_of_speech, PARTS_OF_SPEECH, {"spearman": "{}"}, needs_people=True),
]
