"""The items that were asked about, and each model's ratings of them as an array."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ...common.choices import Choices
from ...common.exchange import Wording
from ...common.items import Item, ItemType
from ...common.settings import ChoiceMethod, Method
from ...common.status import DrawStatus
from ...common.text import listed
from ...common.thresholds import LOW_COVERAGE
from ..findings import Scope
from ..stats.bootstrap import Array, Estimate, bootstrap, item_means, mean_of_defined
from ..stats.correlations import pearson_of_each
from ..stats.estimates import Labels, complete, correlate
from ..stats.pairing import pairs_of
from ..stats.shared_words import SharedWords


@dataclass(frozen=True, eq=False, kw_only=True)
class Sample:
    """The items of one dataset that an experiment asks about, with any scores that people gave them."""

    name: str
    language: str
    item_type: ItemType
    quality: str | None
    """What is rated: a relation such as "similarity", or a dimension such as "concreteness". None if nothing says."""
    scale: tuple[float, float] | None
    """The ends of the human scores' scale, if it has any."""
    items: pl.DataFrame
    """The columns of `Dataset.items`; `row`, the item's place there; and `origin_id`, its id in the origin."""
    origin: str = ""
    """The dataset that this one translates, or else its own name."""
    fixed_raters: bool = False
    """Whether each position in an item's `raters` is the same person for every item."""
    scored_by: str | None = None
    """The model that gave the scores, where they are not people's."""
    seed: int = 0
    """The seed of every resampling of these items."""
    is_part: bool = False
    """Whether the dataset has further items, which are not asked about."""

    @property
    def title(self) -> str:
        """What a finding calls these items, so that a number from a sample is not quoted as the whole dataset's."""
        items = self.item_type.plural if self.size > 1 else self.item_type.noun
        return f"a sample of {self.size:,} {items} from {self.name}" if self.is_part else self.name

    @property
    def score_column(self) -> str:
        """What the result files call its scores."""
        return "reference" if self.scored_by else "human"

    @cached_property
    def human(self) -> Array:
        """Each item's human score, or NaN."""
        return self.items["score"].to_numpy()

    @cached_property
    def words(self) -> SharedWords:
        """Which rows are the same item or share a word. Every interval and every test needs to know."""
        words = self.item_type.word_columns
        return SharedWords.of(self.items, words, self.item_type.columns[len(words) :], "score")

    @cached_property
    def scored(self) -> NDArray[np.intp]:
        """The positions of the items that have a human score."""
        return np.flatnonzero(np.isfinite(self.human))

    @property
    def size(self) -> int:
        """How many different items there are. One that stands on several rows counts once."""
        return self.words.count

    @cached_property
    def size_scored(self) -> int:
        """How many of them have a human score."""
        return self.words[self.scored].count

    @property
    def has_scores(self) -> bool:
        return len(self.scored) > 0

    @property
    def fully_scored(self) -> bool:
        return len(self.scored) == self.items.height

    @cached_property
    def parts_of_speech(self) -> dict[str, NDArray[np.bool_]]:
        """Which items belong to each part of speech, where there are several."""
        parts = self.items["pos"].drop_nulls().unique().sort()
        return {part: self.items["pos"].eq_missing(part).to_numpy() for part in parts} if len(parts) > 1 else {}

    @cached_property
    def first_rows(self) -> NDArray[np.integer]:
        """For each row, the position of the first that is spelled exactly like it."""
        return self.items.with_row_index("at").select(pl.first("at").over(self.item_type.columns))["at"].to_numpy()

    def once_each(self, wanted: NDArray[np.bool_]) -> NDArray[np.intp]:
        """The positions of the rows that are wanted, without those that are copies of an earlier one."""
        rows = np.flatnonzero(wanted)
        return rows if self.size == len(wanted) else rows[self.words[wanted].without_copies]

    @cached_property
    def spellings(self) -> pl.DataFrame:
        """The columns that make up an item: its words, and any contexts."""
        return self.items.select(self.item_type.columns)

    def rows(self) -> Iterator[Item]:
        return self.spellings.iter_rows()

    def item(self, position: int) -> Item:
        return self.spellings.row(position)

    def label(self, position: int) -> str:
        return self.item_type.label(self.item(position))


def plural_for(samples: Iterable[Sample]) -> str:
    """What a sentence calls the items of these samples, such as "pairs"."""
    plurals = {sample.item_type.plural for sample in samples}
    return listed(plurals) if len(plurals) == 1 else "items"


@dataclass(frozen=True, eq=False)
class Design:
    """The questions in which the items of one sample are compared."""

    method: ChoiceMethod
    appearances: int
    questions: pl.DataFrame
    """The `round` of each, and the positions of its items in the sample, as `option1`, `option2` and so on."""

    @property
    def options(self) -> NDArray[np.integer]:
        return self.questions.drop("round").to_numpy(order="c")

    def first_questions(self, sample: Sample) -> NDArray[np.intp]:
        """For each row of the sample, the number of the first question that shows its item."""
        options = self.options
        positions, first = np.unique(options, return_index=True)
        return first[np.searchsorted(positions, sample.first_rows)] // options.shape[1]


@dataclass(frozen=True, eq=False, kw_only=True)
class Series:
    """How one model was asked about one sample under one prompt."""

    model: str
    prompt: str = ""
    """Empty for a rater that reads no prompt: embeddings, or recorded ratings."""
    repetitions: int
    scale: tuple[float, float] | None
    step: float = 0
    prompt_language: str | None = None
    """Known only for a built-in prompt."""
    asked: str | None = None
    """The relation or dimension that the prompt asks about, where that is known."""
    has_language_note: bool = False
    """Whether a sentence was added to the prompt that names the words' language."""
    model_written: bool = False
    """Whether a language model wrote the prompt."""
    is_yes_no: bool = False
    allows_unknown: bool = False
    """Whether the model was told that it may say that it does not know a word."""
    orders: tuple[bool, ...] = (False,)
    """For each word order that is asked, whether it is the swapped one."""
    list_length: int = 0
    """The most items in one request, or 0 if items are not asked in lists."""
    method: Method = "scale"
    design: Design | None = None
    """The questions, where the model chose among items."""
    recorded: bool = False
    wording: Wording | None = None
    shown: pl.DataFrame | None = None
    """For each item, what filled the wording's fields when it was first asked about: a column for each field."""
    dollars_per_1000: float | None = None
    """What it costs to have 1,000 items rated this way, with all their repetitions. None where that is unknown."""


class FittedChoices(NamedTuple):
    """What a model's choices give besides the scores."""

    valid: Choices
    is_valid: NDArray[np.bool_]
    """For each question of the design."""
    groups: int
    """Into how many unconnected groups the valid choices put the items."""
    counts: NDArray[np.intp]
    """For each item, how many valid choices it stood in."""
    errors: Array
    halves: tuple[Array, Array]
    """The scores from the earlier half of the questions, and from the later half."""


class LearnedColumns(NamedTuple):
    """What a learned model gives each item besides its predicted score."""

    source: Sample
    """The sample whose human scores it learned from."""
    low: Array
    high: Array
    unlike: NDArray[np.bool_]
    """Whether the item is unlike all those that it learned from."""
    blended: Array | None
    """People's score and its own together. None unless single raters' scores are known."""


@dataclass(frozen=True, eq=False, kw_only=True)
class RatingMatrix(Series):
    """The ratings of a series: a row for each item of the sample, and a column for each repetition."""

    sample: Sample
    members: tuple[str, ...] = ()
    """For an ensemble or a learned model, the models that it is made of."""
    learned: LearnedColumns | None = None
    choices: FittedChoices | None = None
    """Where there are any, an item's one rating is its fitted score, and a draw is a question."""
    grids: Mapping[bool, Array]
    """The ratings in each word order. They are NaN where the status is not ok."""
    mass: Array | None = None
    """For a `logprobs` model, the probability that the scale's tokens held for each item."""
    listed_tokens: set[int] = field(default_factory=set)
    """For such a model, the numbers of first tokens that its server listed."""
    unknown: NDArray[np.int32] | None = None
    """Where the prompt allows it, in how many draws the model said that it does not know each item."""
    lacks_replies: bool = False
    statuses: Counter[str] = field(default_factory=Counter)
    """This and the three below describe the draws in the dataset's own word order."""
    replied: NDArray[np.bool_] = field(default_factory=lambda: np.zeros(0, bool))
    """For each item, whether any of its draws has a reply."""
    returned_swapped: int = 0
    invented: int = 0

    @property
    def ratings(self) -> Array:
        return self.grids[False]

    @cached_property
    def means(self) -> Array:
        return item_means(self.ratings)

    @cached_property
    def spearman(self) -> Estimate:
        """The correlation of the mean ratings with the human scores."""
        return correlate("spearman", self.means, self.sample.human, self.sample.seed, self.sample.words)

    @cached_property
    def pearson(self) -> Estimate:
        return correlate("pearson", self.means, self.sample.human, self.sample.seed, self.sample.words)

    @cached_property
    def pearson_per_repetition(self) -> Estimate:
        """The mean of each repetition's own correlation. Items that it did not rate stay in the resampling."""
        columns, words = self.scored_rows()
        found = bootstrap(lambda *given: mean_of_defined(pearson_of_each(*given)), columns, self.sample.seed, words)
        return replace(found, n=self.spearman.n)

    def scored_rows(self) -> tuple[list[Array], SharedWords]:
        """The ratings and the human scores of the items that people rated, and their words."""
        scored = slice(None) if self.sample.fully_scored else self.sample.scored
        return [self.ratings[scored], self.sample.human[scored]], self.sample.words[scored]

    @cached_property
    def comparable_rows(self) -> NDArray[np.bool_]:
        """Which rows have both a rating and a human score."""
        return np.isfinite(self.means + self.sample.human)

    @cached_property
    def size_rated(self) -> int:
        """How many different items have a rating."""
        return self.sample.words[np.isfinite(self.means)].count

    @property
    def declines_many(self) -> bool:
        """Whether it gave no rating to many of the items. Those that still wait for a reply say nothing about it."""
        asked = self.sample.words[self.replied].count if self.lacks_replies else self.sample.size
        return self.size_rated < LOW_COVERAGE * asked

    @property
    def is_fitted_here(self) -> bool:
        """Whether it learned from this very sample's human scores, and so is on their scale already."""
        return self.learned is not None and self.learned.source is self.sample

    @property
    def in_lists(self) -> bool:
        return self.list_length > 0

    @property
    def sources(self) -> frozenset[str]:
        """The models that its ratings come from. Two matrices that share one agree for that reason alone."""
        return frozenset((self.model, *self.members))

    @property
    def draws_are_means(self) -> bool:
        """Whether one draw is already an average: from logprobs, of an ensemble, or over an item's several choices."""
        return self.mass is not None or bool(self.members or self.choices)

    @cached_property
    def varies(self) -> bool:
        """Whether its mean ratings put the items in any order at all."""
        (rated,) = complete(self.means)
        return len(rated) > 0 and bool(np.ptp(rated) > 0)

    @property
    def draws(self) -> int:
        return self.design.questions.height if self.design else self.ratings.size

    @property
    def answer(self) -> str:
        """What a sentence says that a valid draw gives."""
        return "a valid choice" if self.design else "a rating"

    @property
    def valid_draws(self) -> int:
        return self.statuses[DrawStatus.OK]

    @property
    def rater(self) -> str:
        """The model and its prompt, as a sentence names them."""
        return self.model + (f" with the prompt “{self.prompt}”" if self.prompt else "")

    @cached_property
    def scope(self) -> Scope:
        return Scope(self.model, self.sample.name, self.prompt)

    @property
    def title(self) -> str:
        return " · ".join(filter(None, self.scope))

    @property
    def labels(self) -> Labels:
        return {"model": self.model, "dataset": self.sample.name, "prompt": self.prompt}


class MatrixFiller:
    """Makes a series' matrix from its draws, which come a few at a time since all of them need not fit in memory."""

    def __init__(self, series: Series, sample: Sample) -> None:
        self._series, self._sample = series, sample
        self._grids = {order: np.full((sample.items.height, series.repetitions), np.nan) for order in series.orders}
        self._replied = np.zeros(sample.items.height, bool)
        self._mass: Array | None = None
        self._unknown = np.zeros(sample.items.height, np.int32) if series.allows_unknown else None
        self._listed_tokens: set[int] = set()
        self._statuses: Counter[str] = Counter()
        self._returned_swapped = self._invented = 0
        self._lacks_replies = False

    def add(self, draws: pl.DataFrame, swapped: bool) -> None:
        """Keeps the numbers of some of a record's draws, which are all in one word order."""
        positions = draws["position"].to_numpy()
        self._grids[swapped][positions, draws["repetition"].to_numpy()] = draws["rating"].to_numpy()
        statuses = draws["status"]
        counts = Counter(statuses.to_list())
        self._lacks_replies |= DrawStatus.NOT_ANSWERED in counts and not self._series.recorded
        if swapped:
            return
        self._statuses.update(counts)
        self._returned_swapped += int(draws["returned_swapped"].sum())
        self._invented += int(draws["invented"].sum())
        self._listed_tokens |= set(draws["listed_tokens"].to_list()) - {None}
        if draws["mass"].count():
            if self._mass is None:
                self._mass = np.full(len(self._replied), np.nan)
            self._mass[positions] = draws["mass"].to_numpy()
        if self._unknown is not None:
            np.add.at(self._unknown, positions[(statuses == DrawStatus.UNKNOWN.value).to_numpy()], 1)
        if DrawStatus.NOT_ANSWERED in counts:
            positions = positions[(statuses != DrawStatus.NOT_ANSWERED.value).to_numpy()]
        self._replied[positions] = True

    def matrix(self) -> RatingMatrix:
        return RatingMatrix(
            **vars(self._series),
            sample=self._sample,
            grids=self._grids,
            mass=self._mass,
            unknown=self._unknown,
            listed_tokens=self._listed_tokens,
            lacks_replies=self._lacks_replies,
            statuses=self._statuses,
            replied=self._replied,
            returned_swapped=self._returned_swapped,
            invented=self._invented,
        )


def by_sample(matrices: Iterable[RatingMatrix]) -> dict[Sample, list[RatingMatrix]]:
    groups: dict[Sample, list[RatingMatrix]] = {}
    for matrix in matrices:
        groups.setdefault(matrix.sample, []).append(matrix)
    return groups


def prompts_of(matrices: Iterable[RatingMatrix]) -> list[str]:
    return list(dict.fromkeys(matrix.prompt for matrix in matrices if matrix.prompt))


def models_of(matrices: Iterable[RatingMatrix]) -> list[str]:
    return list(dict.fromkeys(matrix.model for matrix in matrices))


def are_rivals(a: RatingMatrix, b: RatingMatrix) -> bool:
    """Whether they are two models under the same prompt. A rater that reads none meets the others under each prompt."""
    return a.model != b.model and (a.prompt == b.prompt or not a.prompt or not b.prompt)


def rival_models(
    matrices: Sequence[RatingMatrix], with_one_of: Collection[str] = ()
) -> list[tuple[RatingMatrix, RatingMatrix]]:
    """Every two rivals on one sample, or those that hold one of some models.

    One that has a prompt comes first, so that their row can name the prompt.
    """
    pairs = pairs_of(matrices, {one for one in matrices if one.model in with_one_of})
    return [(b, a) if b.prompt and not a.prompt else (a, b) for a, b in pairs if are_rivals(a, b)]
