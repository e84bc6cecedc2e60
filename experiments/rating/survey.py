"""A survey has every rater rate every item with every prompt. Rating, agreement and replacement are each a survey."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import numpy as np
import polars as pl
from pydantic import AfterValidator, Field, model_validator

from ...analysis.findings import Caution
from ...analysis.rating import age_bands
from ...analysis.rating.choices import CHOICES, ORDER_OF_CHOICES
from ...analysis.rating.matrices import Design, Sample, Series
from ...analysis.rating.survey import DRAWS, ORDER_OF_DRAWS, AskedSample, SurveyRecord
from ...common.advice import Setting, either
from ...common.errors import InputError, errors_within, suggest
from ...common.exchange import AnswerFormat, Request
from ...common.hashing import digest
from ...common.settings import APPEARANCES, Method
from ...gold import Dataset, Datasets
from ..base import MAX_REPETITIONS, Asking, Experiment, ExperimentSettings, Rater, Study, notes_on_files
from ..examples import ShownItems
from ..prompts.choices import for_choices
from ..prompts.library import Prompts, prompt_for
from ..prompts.rated_examples import require_points
from ..prompts.rating_prompt import RatingPrompt
from ..samples import SampledSettings, draw_sample, relation_for
from ..saved import SavedSeries
from ..spool import Spool
from ..tuning.keeping_out import TunedItems, check_asked_as_tuned
from .choices import ByChoice
from .dimensions import sample_for_each
from .lists import InLists, SampleLists
from .ways import AfterNeighbours, ByCosine, FromTable, OneByOne, SeriesLog, Way

MAX_PAIRS_PER_REQUEST = 1000
MAX_EXAMPLES = 1000
MAX_NEAREST_OF = 10_000
MAX_APPEARANCES = 100


def _distinct(names: list[str]) -> list[str]:
    if len(set(names)) < len(names):
        raise ValueError(f"{next(name for name in names if names.count(name) > 1)!r} is listed twice")
    return names


Names = Annotated[list[str], Field(min_length=1), AfterValidator(_distinct)]


class SurveySettings(SampledSettings):
    """The keys that every experiment which runs a survey takes."""

    datasets: Names
    prompts: Names | None = None
    """Default: `scale` for pairs, and otherwise the built-in prompt for each dataset's dimension."""
    pairs_per_request: int = Field(default=1, ge=1, le=MAX_PAIRS_PER_REQUEST)
    """How many items, of any type, to list in one request."""
    model_repetitions: dict[str, Annotated[int, Field(ge=1, le=MAX_REPETITIONS, strict=True)]] | None = None
    """For models that are to be asked more or less often than `repetitions`, how often."""
    examples: int | None = Field(default=None, ge=0, le=MAX_EXAMPLES, strict=True)
    """How many rated items to show the model with their human scores. They are not scored."""
    nearest_of: int | None = Field(default=None, ge=2, le=MAX_NEAREST_OF, strict=True)
    """Set so many rated items aside, and show each item the `examples` among them that are most like it."""
    allow_unknown: bool = False
    """Whether every prompt lets the model say that it does not know a word."""
    method: Method = "scale"
    """Whether a model rates each item, or chooses among four ("best-worst") or two ("pairwise")."""
    appearances: int | None = Field(default=None, ge=2, le=MAX_APPEARANCES, strict=True)
    """For those two methods, in how many questions each item stands. Default: 8."""

    @model_validator(mode="after")
    def _nearest_can_be_shown(self) -> Self:
        if not self.nearest_of:
            return self
        nearest_of, examples = Setting("nearest_of"), Setting("examples")
        if not 0 < (self.examples or 0) < self.nearest_of:
            raise ValueError(
                f"{nearest_of} needs a smaller number of {examples} to show, such as {Setting('examples', 6)}"
            )
        if self.pairs_per_request > 1 or getattr(self, "swap_order", False):
            others = either(keys="`pairs_per_request` and `swap_order`", flags="--per-request")
            raise ValueError(f"with {nearest_of}, each item has one question of its own. Do without {others}")
        return self

    @model_validator(mode="after")
    def _keys_suit_the_method(self) -> Self:
        if self.method == "scale":
            if self.appearances:
                raise ValueError('`appearances` is for method = "best-worst" or "pairwise". Add one, or remove it')
            return self
        if (self.repetitions or 1) > 1 or self.model_repetitions:
            raise ValueError(f"a {self.method} question is asked once. Raise `appearances` in place of repetitions")
        for key, plain in {"pairs_per_request": 1, "examples": 0, "swap_order": False, "allow_unknown": False}.items():
            if (getattr(self, key, None) or plain) != plain:
                raise ValueError(
                    f"{Setting(key)} is for ratings on a scale. Remove it, or set {Setting('method', 'scale')}"
                )
        return self


def sampled_in(experiments: Iterable[ExperimentSettings]) -> list[str]:
    """The datasets of which any of these surveys takes a sample."""
    sampling = [one for one in experiments if isinstance(one, SurveySettings) and one.sample]
    return list(dict.fromkeys(name for one in sampling for name in one.datasets))


def dataset_for(name: str, settings: SurveySettings, datasets: Datasets, prompts: Prompts) -> Dataset:
    """The dataset as the survey asks about it: its items hold the columns that the prompts show."""
    return datasets.load(name, prompts.columns_in(settings.prompts or ()))


def prompts_for(dataset: Dataset, settings: SurveySettings, prompts: Prompts) -> list[RatingPrompt]:
    """Those with which the survey asks about this dataset, as yet without `examples`."""
    language = settings.prompt_language
    return [
        prompts.rating(
            name,
            item_type=dataset.item_type,
            relation=relation_for(dataset, settings),
            words_language=dataset.language,
            prompt_language=dataset.language if language == "dataset" else language,
            lists=settings.pairs_per_request > 1,
            name_language=settings.name_language,
            allow_unknown=settings.allow_unknown,
            headers=dataset.headers,
            by_choice=settings.method != "scale",
        )
        for name in settings.prompts or [prompt_for(dataset)]
    ]


def _require_no_protection(dataset: Dataset) -> None:
    for source in dataset.source.sheets if dataset.source else ():
        if source.workbook and (protected := source.workbook.protected):
            raise InputError(
                f"{protected} is protected, so the ratings cannot be added.",
                "Lift that under Review in Excel, or under Tools in LibreOffice. Or save the sheet as CSV.",
                place=str(source.path),
            )


class Survey(Experiment):
    """The base of the experiments that ask for ratings. Each has its own `samples` and its own kind of record."""

    scores_items = True
    row_files = ("ratings",)
    adds_dimensions: ClassVar[bool] = False
    """Whether items may also be rated for dimensions that their human scores are not about."""

    def __init__(self, settings: SurveySettings, study: Study, swap_order: bool = False) -> None:
        """Datasets that are named twice, under two of their names, count once. Reversed scales are turned round."""
        self.study, self.keys = study, settings
        asked = [rater.label for rater in study.raters if rater.reads_prompts]
        for label in set(settings.model_repetitions or ()).difference(asked):
            raise InputError(
                f"this experiment asks no model {label!r}.", suggest(label, asked), place="model_repetitions"
            )
        as_published = dict.fromkeys(
            dataset_for(one, settings, study.datasets, study.prompts) for one in settings.datasets
        )
        self.datasets = [one.rising() for one in as_published]
        self.turned = frozenset(one.name for one in as_published if one.reversed)
        self.prompt_hashes: Mapping[str, str] = {}
        self.cautions = notes_on_files(self.datasets, study.raters)
        self.tuned = TunedItems(study.raters)
        self.shown = ShownItems(study.examples, settings.examples, settings.nearest_of)
        self._orders = (False, True) if swap_order else (False,)
        self.ways: dict[Sample, list[Way]] = {}
        for dataset, sample in self.samples():
            for way in self._ways_for(dataset, sample):
                self.ways.setdefault(way.sample, []).append(way)
        for dataset in self.datasets:
            _require_no_protection(dataset)
        self.scored_datasets = [sample.name for sample in self.ways]
        if any(way.series.design for ways in self.ways.values() for way in ways):
            self.row_files = ("ratings", "choices")

    @abstractmethod
    def samples(self) -> Iterable[tuple[Dataset, Sample]]:
        """The items to ask about, each with the dataset whose rows they are."""

    @abstractmethod
    def record(self, **survey_fields: Any) -> SurveyRecord:
        """Adds what is particular to this kind of survey."""

    def draw(self, dataset: Dataset, among: pl.DataFrame | None = None, size: int | None = None) -> Sample:
        """`size` takes the place of the experiment's own `sample`."""
        keys = self.keys.model_copy(update={"sample": size}) if size else self.keys
        study, left = self.study, self.tuned.rows_left(dataset, among)
        sample = draw_sample(dataset, keys, study.datasets, study.seed, left, beside=study.sampled)
        if left is among:
            return sample
        self.cautions.append(Caution(self.tuned.left_out[-1].sentence, dataset=dataset.name, mild=True))
        return replace(sample, is_part=True)

    def for_examples(self, dataset: Dataset) -> Dataset:
        """The part of the dataset from which `examples` may come."""
        return dataset

    def ways_of(self, rater: Rater) -> list[Way]:
        return [way for ways in self.ways.values() for way in ways if way.series.model == rater.label]

    def is_learned_from(self, rater: Rater) -> bool:
        """Whether a learned model needs that model's vectors."""
        return rater.answer == "embedding" and any(rater.label in one.members for one in self.study.learned)

    def tasks(self, rater: Rater) -> list[AnswerFormat]:
        return [way.task for way in self.ways_of(rater) if way.task]

    def planned_draws(self, rater: Rater) -> int:
        return sum(way.planned_draws() * len(way.series.orders) for way in self.ways_of(rater))

    def is_known_in_advance(self, rater: Rater) -> bool:
        return rater.reads_prompts and not any(way.has_follow_ups for way in self.ways_of(rater))

    def start(self, scratch: Path | None) -> Asking:
        return SurveyAsking(self, scratch)

    def _ways_for(self, dataset: Dataset, sample: Sample) -> Iterator[Way]:
        if len(self._orders) > 1 and not sample.item_type.symmetric:
            why = (
                "would be another item"
                if len(sample.item_type.word_columns) > 1
                else f"has no second {sample.item_type.unit}"
            )
            raise InputError(
                f"{sample.name} holds {sample.item_type.plural}, and a swapped {sample.item_type.noun} {why}.",
                "Remove `swap_order`, or move that dataset to an experiment of its own.",
                place="swap_order",
            )
        prompts, kept, on_examples = self.shown.settle(
            self._prompts(dataset, sample), self.for_examples(dataset), sample
        )
        design = None
        if prompts and (method := self.keys.method) != "scale":
            prompts = [for_choices(prompt, method, self.study.prompts.files) for prompt in prompts]
            compared = replace(sample, items=sample.items.filter(kept))
            design = self.study.designs.of(compared, method, self.keys.appearances or APPEARANCES)
        if sample.item_type.details and (len(self._orders) > 1 or any(prompt.takes_lists for prompt in prompts)):
            raise InputError(
                "a prompt shows columns of the list, so each item needs its own question, with its words in order.",
                "Take the columns out of the prompt, or ask for ratings on a scale, one item at a time"
                + either(keys=" and with no `swap_order`.", flags="."),
                place=f"dataset {sample.name}",
            )
        self.prompt_hashes = {**self.prompt_hashes, **{prompt.form: prompt.sha256 for prompt in prompts}}
        lists = SampleLists(sample, self.keys.pairs_per_request, kept)
        if not kept.all():
            sample = replace(sample, items=sample.items.filter(kept))
        samples, on_dimensions = sample_for_each(prompts, dataset, sample, may_add_dimensions=self.adds_dimensions)
        self.cautions += [*on_examples, *on_dimensions]
        if self.study.learned:  # It may have no member that rates.
            self.ways.setdefault(sample, [])
        for rater in self.study.raters:
            if rater.reads_prompts:
                yield from (self._prompted(rater, samples[prompt.name], prompt, design or lists) for prompt in prompts)
            elif rater.recorded:
                yield FromTable(rater.label, rater.recorded, sample, dataset)
            elif not self.is_learned_from(rater) or all(one.item_type.is_plain_pair for one in self.datasets):
                yield ByCosine(rater, sample)

    def _prompted(self, rater: Rater, sample: Sample, prompt: RatingPrompt, layout: Design | SampleLists) -> Way:
        """`layout` says which items stand together, where a request shows several."""
        if prompt.examples and rater.answer == "logprobs":
            require_points(prompt)
        self.cautions += check_asked_as_tuned(rater, prompt, sample.name)
        if isinstance(layout, Design):
            return ByChoice(rater, sample, prompt, layout)
        repetitions = (self.keys.model_repetitions or {}).get(rater.label, self.study.repetitions)
        if prompt.takes_lists:
            return InLists(rater, sample, prompt, layout, repetitions, self._orders)
        if prompt.nearest:
            return AfterNeighbours(rater, sample, prompt, repetitions, self.study.neighbours)
        return OneByOne(rater, sample, prompt, repetitions, self._orders)

    def _prompts(self, dataset: Dataset, sample: Sample) -> list[RatingPrompt]:
        """Prompts that the experiment names are checked even if no rater reads them."""
        is_read = any(rater.reads_prompts for rater in self.study.raters)
        with errors_within(f"dataset {sample.name}"):
            prompts = prompts_for(dataset, self.keys, self.study.prompts) if is_read or self.keys.prompts else []
        if not is_read:
            return []
        if self.keys.method == "scale" and any(
            age_bands.is_in_bands(one.name, one.language, one.scale) for one in prompts
        ):
            self.cautions.append(
                Caution(age_bands.WARNING, "", sample.name, age_bands.PROMPT, mild=sample.fully_scored)
            )
        return prompts


class SurveyAsking(Asking):
    """Keeps every draw on disk, so that memory does not grow with the survey."""

    def __init__(self, survey: Survey, scratch: Path | None) -> None:
        super().__init__()
        self._survey = survey
        self._numbers = {way: number for number, way in enumerate(chain.from_iterable(survey.ways.values()))}
        self._draws = Spool(scratch, DRAWS, ORDER_OF_DRAWS)
        self._choices = Spool(scratch and scratch / "choices", CHOICES, ORDER_OF_CHOICES)
        self._is_new: dict[Way, list[bool]] = {}

    def requests(self, rater: Rater) -> Iterator[Request]:
        return chain.from_iterable(requests for _, requests in self.requests_by_prompt(rater))

    def requests_by_prompt(self, rater: Rater) -> Iterator[tuple[str, Iterator[Request]]]:
        """Each series of questions, with the name of its prompt."""
        for way in self._survey.ways_of(rater):
            for swapped in way.series.orders:
                log = SeriesLog(self._draws, self._numbers[way], swapped, self._choices)
                log = replace(log, is_new=self._is_new[way]) if way in self._is_new else log
                yield way.series.prompt, self._counters[way, swapped].counting(way.requests(log))

    def record(self, **own_fields: Any) -> SurveyRecord:
        survey, size = self._survey, self._survey.keys.sample
        raters = {rater.label: rater for rater in survey.study.raters}
        for way, number in self._numbers.items():
            if way.series.recorded:  # No dispatcher has come for these.
                way.requests(SeriesLog(self._draws, number, False, self._choices))
        return survey.record(
            **own_fields,
            **self._common_fields(survey),
            samples=[
                AskedSample(sample, [self._series(way, raters[way.series.model]) for way in ways])
                for sample, ways in survey.ways.items()
            ],
            draws=self._draws.in_order(),
            choices=self._choices.in_order(),
            sample_size=size if size and any(one.items.height > size for one in survey.datasets) else None,
            sample_by=survey.keys.sample_by,
            examples=survey.shown.added,
            examples_left_out=survey.shown.left_out,
            tuned_on=survey.tuned.left_out,
            turned=survey.turned,
        )

    def save(self, draws: Path) -> list[SavedSeries] | None:
        if (series := self._as_saved()) is None:
            return None
        self._draws.scan().sink_parquet(draws, compression="lz4")
        return list(series.values())

    def resume(self, saved: Sequence[SavedSeries], draws: Path) -> bool:
        if (series := self._as_saved()) is None or len(series) != len(saved):
            return False
        moves = [pl.DataFrame(schema=dict.fromkeys(("series", "position", "place"), pl.Int32))]
        for (way, now), before in zip(series.items(), saved, strict=True):
            if (places := before.places_in(now)) is None:
                return False
            self._counters |= {(way, order): one for order, one in zip(way.series.orders, before.counters, strict=True)}
            self._is_new[way] = (np.bincount(places, minlength=way.sample.items.height) == 0).tolist()
            move = pl.DataFrame({"series": self._numbers[way], "position": np.arange(len(places)), "place": places})
            moves.append(move.cast(pl.Int32))
        moved = pl.scan_parquet(draws, glob=False).join(pl.concat(moves).lazy(), on=["series", "position"])
        for rows in moved.with_columns(position="place").collect_batches():
            self._draws.extend(rows, in_order=False)
        return True

    def _as_saved(self) -> dict[Way, SavedSeries] | None:
        """None if any item's questions may depend on the other items. Recorded ratings are simply read again."""
        ways = [way for way in self._numbers if not way.series.recorded]
        if any(type(way) is not OneByOne for way in ways):
            return None
        items = {sample: sample.spellings.hash_rows().to_numpy().tobytes() for sample in self._survey.ways}
        return {
            way: SavedSeries(
                digest(self._numbers[way], way.series, way.task, way.sample.item_type),
                items[way.sample],
                [self._counters[way, order] for order in way.series.orders],
            )
            for way in ways
        }

    def _series(self, way: Way, rater: Rater) -> Series:
        """The swapped draws are only a check, and so are no part of the price."""
        dollars = rater.cost(self._counters[way, False].tokens())
        per_1000 = None if dollars is None else 1000 * dollars / way.sample.items.height
        return replace(way.series, shown=way.shown(), dollars_per_1000=per_1000)
