"""Having every rater rate every pair with every prompt: what `rating` and `agreement` share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import polars as pl
from pydantic import AfterValidator, Field

from ...analysis.findings import Case, Caution
from ...analysis.rating.matrices import RatingMatrix, Sample, fill
from ...common.errors import InputError
from ...common.exchange import AnswerFormat, Message, Reply, Request
from ...common.hashing import shuffled
from ...common.status import DrawStatus
from ...gold import Dataset
from ..base import ExperimentSettings, Rater, Study
from ..parsing.answers import ParsedRating, RatingScale
from ..parsing.lists import Pair, list_task, read_list, show_pairs
from ..prompts.library import RatingPrompt
from ..samples import examples_in_data
from ..spool import Spool
from .judges import EmbeddingJudge, Judge, PromptedJudge, RecordedJudge, reads_prompts

RATINGS = pl.Schema(
    {
        "experiment": pl.String(),
        "model": pl.String(),
        "dataset": pl.String(),
        "prompt": pl.String(),
        "position": pl.Int32(),
        "pair_id": pl.String(),
        "word1": pl.String(),
        "word2": pl.String(),
        "human": pl.Float64(),
        "swapped": pl.Boolean(),
        "repetition": pl.Int32(),
        "status": pl.String(),
        "rating": pl.Float64(),
        "mass": pl.Float64(),
        "reply": pl.String(),
        "returned_swapped": pl.Boolean(),
        "invented": pl.Int32(),
    }
)
MAX_PAIRS_PER_REQUEST = 1000
_SHOWN_REPLIES = 10


def _distinct(names: list[str]) -> list[str]:
    if len(set(names)) < len(names):
        raise ValueError(f"{next(name for name in names if names.count(name) > 1)!r} is listed twice")
    return names


Names = Annotated[list[str], Field(min_length=1), AfterValidator(_distinct)]


class SurveySettings(ExperimentSettings):
    datasets: Names
    prompts: Names = Field(default_factory=lambda: ["scale"])
    sample: int | None = Field(default=None, ge=1)
    """How many pairs to draw. Default: every pair."""
    pairs_per_request: int = Field(default=1, ge=1, le=MAX_PAIRS_PER_REQUEST)


@dataclass(frozen=True)
class _Series:
    """One rater on one sample with one prompt."""

    sheet: RatingMatrix
    dataset: Dataset
    prompt: RatingPrompt | None
    judge: Judge | None
    """None where the pairs are asked in lists."""
    task: AnswerFormat | None = None


def notes_on_files(datasets: Sequence[Dataset], raters: Sequence[Rater]) -> list[Caution]:
    """How a file was read, or a known flaw of its source."""
    recorded = [(rater.label, note) for rater in raters if rater.recorded for note in rater.recorded.notes]
    return [
        *(Caution(note, dataset=dataset.name, mild=True) for dataset in datasets for note in dataset.notes),
        *(Caution(note, model=label, mild=True) for label, note in recorded),
    ]


class Survey:
    def __init__(
        self, settings: SurveySettings, study: Study, samples: Sequence[tuple[Dataset, Sample]], swap: bool = False
    ) -> None:
        """Each sample's pairs have a column `row`, their place in the dataset."""
        self._settings, self._study, self._swap = settings, study, swap
        self.spool = Spool(study.scratch / "ratings", RATINGS)
        self.prompt_hashes: dict[str, str] = {}
        self.cautions: list[Caution] = []
        self._series: list[_Series] = []
        embedders = {rater.label: EmbeddingJudge(rater.label) for rater in study.raters}
        for dataset, sample in samples:
            prompts = [self._prompt(name, sample) for name in settings.prompts]
            for rater in study.raters:
                if reads_prompts(rater):
                    self._series += [self._prompted(rater, dataset, sample, prompt) for prompt in prompts]
                    continue
                judge = RecordedJudge(rater.label, rater.recorded) if rater.recorded else embedders[rater.label]
                sheet = RatingMatrix(rater.label, sample, "", judge.repetitions, judge.scale)
                self._series.append(_Series(sheet, dataset, None, judge))

    def requests(self, rater: Rater) -> Iterator[Request]:
        for series in self._of(rater):
            for swapped in series.sheet.orders:
                if series.judge:
                    yield from self._one_by_one(series.sheet, series.judge, swapped)
                elif series.prompt and series.task:
                    yield from self._in_lists(series.sheet, series.prompt, series.task, swapped)

    def tasks(self, rater: Rater) -> list[AnswerFormat]:
        return [series.task for series in self._of(rater) if series.task]

    def planned_draws(self, rater: Rater) -> int:
        if rater.answer == "embedding":
            words = [series.sheet.sample.pairs[word] for series in self._of(rater) for word in ("word1", "word2")]
            return pl.concat(words).n_unique()
        return sum(self._questions(each) * each.sheet.repetitions * len(each.sheet.orders) for each in self._of(rater))

    def sheets(self) -> list[RatingMatrix]:
        """With every rating in. Call it once, when all replies have come."""
        for series in self._series:
            if isinstance(series.judge, RecordedJudge):
                self._copy_recorded(series, series.judge)
        sheets = [series.sheet for series in self._series]
        fill(sheets, self.spool.scan())
        return sheets

    def cases(self, chosen: Sequence[tuple[RatingMatrix, int, str]]) -> list[Case]:
        """For each sheet, position and summary: what the model was shown, and what it said."""
        prompts = {series.sheet: series.prompt for series in self._series}
        wanted = pl.col("position").is_in([position for _, position, _ in chosen]) & ~pl.col("swapped")
        rows = self.spool.scan().filter(wanted, pl.col("repetition") < _SHOWN_REPLIES).sort("repetition").collect()
        cases = []
        for sheet, position, summary in chosen:
            own = rows.filter(model=sheet.model, dataset=sheet.sample.name, prompt=sheet.prompt, position=position)
            messages = self._first_question(sheet, prompt, position) if (prompt := prompts[sheet]) else []
            shown = "\n\n".join(f"[{role}]\n{content}" for role, content in messages) or "(no prompt)"
            replies = [_shown(*row) for row in own.select("status", "rating", "mass", "reply").iter_rows()]
            cases.append(Case(summary, shown, replies))
        return cases

    def _of(self, rater: Rater) -> list[_Series]:
        return [series for series in self._series if series.sheet.model == rater.label and not rater.recorded]

    def _prompt(self, name: str, sample: Sample) -> RatingPrompt:
        language = self._settings.prompt_language
        prompt = self._study.prompts.rating(
            name,
            relation=sample.relation,
            words_language=sample.language,
            prompt_language=sample.language if language == "dataset" else language,
            lists=self._settings.pairs_per_request > 1,
        )
        if any(map(reads_prompts, self._study.raters)):
            self.prompt_hashes[prompt.form] = prompt.sha256
            self.cautions += examples_in_data(prompt, sample.name, sample.words())
        return prompt

    def _prompted(self, rater: Rater, dataset: Dataset, sample: Sample, prompt: RatingPrompt) -> _Series:
        if prompt.takes_lists and rater.answer == "logprobs":
            raise InputError(
                f"{rater.label} answers by logprobs, which rate one pair a request. Leave it out of this "
                'experiment\'s `models`, or give it answer = "text".'
            )
        judge = None if prompt.takes_lists else PromptedJudge(rater, prompt, self._study.repetitions)
        longest = min(self._settings.pairs_per_request, sample.pairs.height)
        sheet = RatingMatrix(
            rater.label,
            sample,
            prompt.name,
            judge.repetitions if judge else self._study.repetitions,
            prompt.scale,
            step=prompt.step,
            asked=prompt.relation,
            orders=(False, True) if self._swap else (False,),
            in_lists=prompt.takes_lists,
        )
        return _Series(sheet, dataset, prompt, judge, judge.task if judge else list_task(prompt, longest))

    def _questions(self, series: _Series) -> int:
        pairs = series.sheet.sample.pairs
        return (
            pairs.height if series.judge else -(-pairs.n_unique(["word1", "word2"]) // self._settings.pairs_per_request)
        )

    def _heads(self, sheet: RatingMatrix, swapped: bool) -> Iterator[tuple[object, ...]]:
        """The start of each pair's rows."""
        labels = self._study.name, sheet.model, sheet.sample.name, sheet.prompt
        for position, pair in enumerate(sheet.sample.pairs.select("id", "word1", "word2", "score").iter_rows()):
            yield (*labels, position, *pair, swapped)

    def _keep(self, head: tuple[object, ...], readings: Sequence[ParsedRating]) -> None:
        for repetition, reading in enumerate(readings):
            self.spool.append(*head, repetition, *reading, None, None)

    def _one_by_one(self, sheet: RatingMatrix, judge: Judge, swapped: bool) -> Iterator[Request]:
        for head, (word1, word2) in zip(self._heads(sheet, swapped), sheet.sample.words(swapped), strict=True):
            yield from judge.rate(word1, word2, partial(self._keep, head))

    def _copy_recorded(self, series: _Series, judge: RecordedJudge) -> None:
        ratings = judge.recorded.lookup_all(series.dataset.pairs.select("word1", "word2").iter_rows())
        for head, row in zip(self._heads(series.sheet, False), series.sheet.sample.pairs["row"], strict=True):
            self._keep(head, judge.read(ratings[row]))

    def _lists(self, sample: Sample, repetition: int, swapped: bool) -> Iterator[list[Pair]]:
        """Both word orders get the same lists. A pair that the dataset repeats is listed once."""
        order = shuffled(set(sample.words()), self._study.seed, "list", repetition, name="\t".join)
        for start in range(0, len(order), size := self._settings.pairs_per_request):
            yield [(b, a) if swapped else (a, b) for a, b in order[start : start + size]]

    def _in_lists(
        self, sheet: RatingMatrix, prompt: RatingPrompt, task: AnswerFormat, swapped: bool
    ) -> Iterator[Request]:
        scale = RatingScale(prompt.scale, prompt.step)
        heads: dict[Pair, list[tuple[object, ...]]] = {}
        for head, pair in zip(self._heads(sheet, swapped), sheet.sample.words(swapped), strict=True):
            heads.setdefault(pair, []).append(head)

        def keep(pairs: list[Pair], repetition: int, replies: Sequence[Reply | None]) -> None:
            readings, turned, invented = read_list(replies[0], pairs, scale)
            for pair, reading, returned_swapped in zip(pairs, readings, turned, strict=True):
                for head in heads[pair]:
                    self.spool.append(*head, repetition, *reading, returned_swapped, invented)
                    invented = 0

        def usable(pairs: list[Pair], reply: Reply) -> bool:
            return all(reading.status.usable for reading in read_list(reply, pairs, scale).readings)

        for repetition in range(sheet.repetitions):
            for pairs in self._lists(sheet.sample, repetition, swapped):
                messages, draws = prompt.messages(pairs=show_pairs(pairs)), range(repetition, repetition + 1)
                then = partial(keep, pairs, repetition)
                yield Request(sheet.model, task, messages, draws, then, usable=partial(usable, pairs))

    def _first_question(self, sheet: RatingMatrix, prompt: RatingPrompt, position: int) -> list[Message]:
        word1, word2 = sheet.sample.pairs.select("word1", "word2").row(position)
        if not prompt.takes_lists:
            return prompt.messages(word1=word1, word2=word2)
        pairs = next(pairs for pairs in self._lists(sheet.sample, 0, False) if (word1, word2) in pairs)
        return prompt.messages(pairs=show_pairs(pairs))


def _shown(status: str, rating: float | None, mass: float | None, reply: str | None) -> str:
    if status != DrawStatus.OK:
        return f"{reply or ''} ({status})".strip()
    if mass is not None:
        return f"{reply} (expected value {rating:.2f}, from {mass:.0%} of the probability)"
    return reply or f"{rating:.4g}"
