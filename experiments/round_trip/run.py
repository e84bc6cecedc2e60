"""One rater's part in a round trip: what it is asked for every target, and what came of it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from ...analysis.round_trip.data import RoundTripData
from ...common.exchange import AnswerFormat, Request
from ...gold import Dataset, language_name
from ..base import Rater
from ..prompts.library import RatingPrompt
from ..rating.judges import Judge, PromptedJudge, RecordedJudge, judge, reads_prompts
from ..spool import Spool
from . import frames
from .chain import RATED, TRANSLATED, Chain, Pair, RatingLog, TranslationLog
from .targets import TranslationTarget
from .translator import Direction
from .vectors import Vectors


@dataclass(frozen=True)
class Itinerary:
    """What is the same for every rater."""

    source: Dataset
    targets: Sequence[TranslationTarget]
    repetitions: int
    prompts: Mapping[str, Sequence[RatingPrompt]]
    """For each language of the words."""
    translation_prompt: str
    directions: Mapping[str, tuple[Direction, Direction]]
    """There and back, for each target language."""
    vectors: Vectors | None


class RoundTripRun:
    def __init__(self, rater: Rater, itinerary: Itinerary, scratch: Path) -> None:
        self._rater, self._plan = rater, itinerary
        self._rated = Spool(scratch / "rated", RATED)
        self._translated = Spool(scratch / "translated", TRANSLATED)
        home = itinerary.source.language
        if reads_prompts(rater):
            judges = {
                language: [PromptedJudge(rater, prompt, itinerary.repetitions) for prompt in prompts]
                for language, prompts in itinerary.prompts.items()
            }
        else:
            only = judge(rater, itinerary.prompts[home][0], 1)
            judges = {language: [only] for language in itinerary.prompts}
        self._first = {language: self._logs(some, language, "") for language, some in judges.items()}
        # A stream of their own, whether or not step 1 holds the same pair: which pairs it holds depends on the sample.
        returned = self._logs(judges[home], home, "back-translated")
        self._chains = {
            language: Chain(
                range(itinerary.repetitions),
                TranslationLog(rater.label, there, self._translated),
                TranslationLog(rater.label, back, self._translated),
                self._logs(judges[language], language, "translated"),
                returned,
                itinerary.vectors,
            )
            for language, (there, back) in itinerary.directions.items()
            if reads_prompts(rater)
        }

    def requests(self) -> Iterator[Request]:
        """Translations come first, since the most depends on them."""
        chains = [(self._chains[one.language], frames.with_gold(one)) for one in self._plan.targets if self._chains]
        for chain, pairs in chains:
            chain.expect(pairs)
        for chain, pairs in chains:
            yield from chain.requests(pairs)
        for log, pairs in self._step_one():
            for pair in pairs:
                yield from log.requests(pair)

    def tasks(self) -> Iterator[AnswerFormat]:
        for chain in self._chains.values():
            yield chain.there.direction.task
            yield from (log.judge.task for log in chain.translated_ratings if isinstance(log.judge, PromptedJudge))

    def planned_draws(self) -> int:
        """An estimate: steps that turn out to ask the same are asked once, and a failure ends its chain."""
        if self._rater.answer == "embedding":
            return len({word for _, pairs in self._step_one() for pair in pairs for word in pair})
        draws = sum(log.judge.repetitions * len(pairs) for log, pairs in self._step_one())
        for target in self._plan.targets if self._chains else ():
            chain, pairs = self._chains[target.language], frames.with_gold(target)
            words = {word for pair, _ in pairs for word in pair}
            gold_words = {word for _, gold in pairs for word in gold or ()}
            draws += (2 * len(words) + len(gold_words)) * len(chain.repetitions)
            draws += 2 * len(pairs) * sum(log.judge.repetitions for log in chain.translated_ratings)
        return draws

    def trips(self) -> Iterator[RoundTripData]:
        rated, translated = self._rated.scan().collect(), self._translated.scan().collect()
        for target in self._plan.targets:
            ratings = list(self._first_ratings(target, rated))
            translations = words = cosines = None
            if chain := self._chains.get(target.language):
                travelled = frames.travelled(target, chain)
                ratings += self._later_ratings(travelled, chain, rated)
                translations = frames.translations(target, chain, translated)
                words = frames.words(target, chain, translations)
                cosines = frames.cosines(travelled, chain.vectors) if chain.vectors else None
            yield RoundTripData(
                model=self._rater.label,
                source=self._plan.source.name,
                target=target.name,
                language=language_name(target.language),
                pairs=target.pairs,
                human_scales=[dataset.scale for dataset in (self._plan.source, target.dataset) if dataset],
                scales={log.judge.prompt_name: log.judge.scale for log in self._first[target.language]},
                ratings=pl.concat(ratings),
                translation_prompt=self._plan.translation_prompt,
                translations=translations,
                words=words,
                cosines=cosines,
            )

    def _logs(self, judges: Sequence[Judge], language: str, stream: str) -> list[RatingLog]:
        return [RatingLog(each, language, stream, self._rated) for each in judges]

    def _sides(self, target: TranslationTarget) -> Iterator[tuple[str, str, RatingLog]]:
        """Step 1's name for each side, the prefix of its columns, and who rates it."""
        yield from (("source", "", log) for log in self._first[self._plan.source.language])
        yield from (("target", "target_", log) for log in self._first[target.language] if target.dataset)

    def _step_one(self) -> list[tuple[RatingLog, list[Pair]]]:
        wanted: dict[RatingLog, dict[Pair, None]] = {}
        for target in () if self._rater.recorded else self._plan.targets:
            for _, prefix, log in self._sides(target):
                wanted.setdefault(log, {}).update(dict.fromkeys(frames.pairs_of(target.pairs, prefix)))
        return [(log, list(pairs)) for log, pairs in wanted.items()]

    def _first_ratings(self, target: TranslationTarget, rated: pl.DataFrame) -> Iterator[pl.DataFrame]:
        for step, prefix, log in self._sides(target):
            if isinstance(log.judge, RecordedJudge):
                found = frames.recorded_readings(target, prefix, log.judge)
            else:
                found = frames.readings(frames.repeated(target.pairs, log.judge.repetitions), prefix, log, rated)
            yield _named(found, step, log)

    def _later_ratings(self, travelled: pl.DataFrame, chain: Chain, rated: pl.DataFrame) -> Iterator[pl.DataFrame]:
        for log in chain.translated_ratings:
            yield _named(frames.readings(travelled, "translated_", log, rated), "translated", log)
        for log in chain.returned_ratings:
            yield _named(frames.readings(travelled, "returned_", log, rated), "back-translated", log)


def _named(readings: pl.DataFrame, step: str, log: RatingLog) -> pl.DataFrame:
    return readings.with_columns(step=pl.lit(step), prompt=pl.lit(log.judge.prompt_name))
