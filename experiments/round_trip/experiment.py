"""Rate a pair, translate its words, rate them, translate them back, and rate them again."""

from collections.abc import Iterable, Iterator

import polars as pl

from ...analysis.findings import Case, Cases, Caution, ExperimentResults
from ...analysis.round_trip.data import RoundTripData
from ...analysis.round_trip.findings import round_trip_findings
from ...analysis.round_trip.metrics import largest_disagreements, shifts_of
from ...common.errors import InputError
from ...common.exchange import AnswerFormat, Request
from ...common.hashing import canonical, digest
from ..base import Experiment, Rater, Study
from ..parsing.spelling import Spelling
from ..prompts.library import RatingPrompt
from ..rating.judges import reads_prompts
from ..rating.survey import RATINGS, notes_on_files
from ..samples import examples_in_data
from ..spool import Spool
from .frames import pairs_of
from .run import Itinerary, RoundTripRun
from .targets import EMBEDDING_MODEL, RoundTripSettings, targets_of
from .translator import Direction
from .vectors import Vectors

__all__ = ["RoundTrip", "RoundTripSettings"]

_SHOWN_REPLIES = 10
_WHERE = dict.fromkeys(("experiment", "model", "dataset", "target"), pl.String)
_RATINGS = (
    _WHERE
    | {"step": pl.String}
    | {name: RATINGS[name] for name in ("prompt", "pair_id", "word1", "word2", "human", "repetition")}
    | {name: RATINGS[name] for name in ("status", "rating", "mass", "reply")}
)
_TRANSLATIONS = (
    _WHERE
    | dict.fromkeys(("step", "prompt", "word", "asked"), pl.String)
    | {"repetition": RATINGS["repetition"]}
    | dict.fromkeys(("status", "translation", "problem", "reply"), pl.String)
)
_COSINES = (
    _WHERE
    | {name: RATINGS[name] for name in ("pair_id", "repetition")}
    | dict.fromkeys(
        ("with_gold", "with_model", "with_back", "within_source", "within_gold", "within_model"), pl.Float64
    )
)


class RoundTrip(Experiment):
    settings = RoundTripSettings

    def __init__(self, settings: RoundTripSettings, study: Study) -> None:
        self.study, self._settings = study, settings
        self._source = source = study.datasets.load(settings.source)
        self._targets = targets_of(settings, study.datasets, study.seed, study.folder)
        self.datasets = [source, *(target.dataset for target in self._targets if target.dataset)]
        languages = list(dict.fromkeys(target.language for target in self._targets))
        self._prompts = {language: self._rating_prompts(language) for language in (source.language, *languages)}
        dialogue = study.prompts.translation(settings.translation_prompt, settings.prompt_language)
        examples = settings.translation_examples
        self._directions = {
            language: (
                Direction(dialogue, source.language, language, settings.prompt_language, examples),
                Direction(dialogue, language, source.language, settings.prompt_language, examples),
            )
            for language in languages
        }
        if len(languages) > 1 and "target_language" not in dialogue.fields:
            raise InputError(
                f"prompts.{settings.translation_prompt}: with several targets, it needs {{target_language}}."
            )
        self.prompt_hashes = {prompt.form: prompt.sha256 for prompt in self._prompts[source.language]} | {
            f"{settings.translation_prompt}/{study.name}": digest(dialogue.sha256, canonical(examples)).hex()
        }
        self._embedding_model = EMBEDDING_MODEL if settings.embeddings is True else settings.embeddings or None
        vectors = None
        if self._embedding_model and any(map(reads_prompts, study.raters)):
            vectors = Vectors(study.embedder(self._embedding_model), study.scratch / "vectors")
        itinerary = Itinerary(
            source,
            self._targets,
            study.repetitions,
            self._prompts,
            settings.translation_prompt,
            self._directions,
            vectors,
        )
        self._journeys = {
            rater.label: RoundTripRun(rater, itinerary, study.scratch / str(number))
            for number, rater in enumerate(study.raters)
        }
        schemas = {"ratings": _RATINGS, "translations": _TRANSLATIONS} | ({"cosines": _COSINES} if vectors else {})
        self.observations = {name: Spool(study.scratch / name, schema) for name, schema in schemas.items()}

    def requests(self, rater: Rater) -> Iterator[Request]:
        return self._journeys[rater.label].requests()

    def tasks(self, rater: Rater) -> Iterable[AnswerFormat]:
        return self._journeys[rater.label].tasks()

    def planned_draws(self, rater: Rater) -> int:
        return self._journeys[rater.label].planned_draws()

    def analyse(self) -> ExperimentResults:
        trips, cases = [], []
        for journey in self._journeys.values():
            for trip in journey.trips():
                self._observe(trip)
                cases += self._cases(trip.kept())
                trips.append(trip.without_replies())
        labels = {target.name: target.labels for target in self._targets if target.labels is not None}
        findings = round_trip_findings(trips, labels, cases, self.study.seed)
        findings.cautions += dict.fromkeys(self._cautions())
        findings.method = " ".join(self._method())
        return findings

    def _rating_prompts(self, language: str) -> list[RatingPrompt]:
        return [
            self.study.prompts.rating(
                name,
                relation=self._settings.relation or self._source.relation,
                words_language=language,
                prompt_language=self._settings.prompt_language,
            )
            for name in dict.fromkeys(self._settings.prompts)
        ]

    def _observe(self, trip: RoundTripData) -> None:
        where = {"experiment": self.study.name, "model": trip.model, "dataset": trip.source, "target": trip.target}

        def write(name: str, rows: pl.DataFrame) -> None:
            named = rows.rename({"id": "pair_id"}, strict=False)
            self.observations[name].extend(named.with_columns(**{key: pl.lit(text) for key, text in where.items()}))

        sides = trip.human_scores.items()
        humans = pl.concat(trip.pairs.select("id", step=pl.lit(step), human=scores) for step, scores in sides)
        write("ratings", trip.ratings.join(humans, ["id", "step"], "left", maintain_order="left"))
        if trip.translations is not None:
            write("translations", trip.translations.with_columns(prompt=pl.lit(trip.translation_prompt)))
        if trip.cosines is not None:
            write("cosines", trip.cosines)

    def _cases(self, trip: RoundTripData) -> Iterator[Cases]:
        """The largest disagreements, down to what was asked and said."""
        if not trip.has_gold or trip.words is None:
            return
        languages = {"source": self._source.language, "target": self.study.datasets.load(trip.target).language}
        for number, name in enumerate(trip.scales):
            cases = []
            for place in largest_disagreements(*shifts_of(trip, name)):
                own = trip.ratings.filter(prompt=name, id=trip.pairs["id"][place])
                for step, language in languages.items():
                    draws = own.filter(step=step).head(_SHOWN_REPLIES)
                    word1, word2 = pairs_of(draws)[0]
                    messages = self._prompts[language][number].messages(word1=word1, word2=word2)
                    asked = "\n\n".join(f"[{role}]\n{content}" for role, content in messages)
                    said = [f"{reply or ''} ({status})".strip() for reply, status in draws["reply", "status"].rows()]
                    cases.append(Case(f"{word1} – {word2}", asked, said))
            if cases:
                caption = "Each of the largest disagreements, in the source language and then in the target."
                yield Cases(f"Prompts and replies: {trip.title(name)}", caption, cases, folded=True)

    def _cautions(self) -> Iterator[Caution]:
        yield from notes_on_files(self.datasets, self.study.raters)
        if not any(map(reads_prompts, self.study.raters)):
            return
        spelling = Spelling(self._source.language)
        examples = self._settings.translation_examples.get(self._source.language, ())
        for target in self._targets:
            for prompt in self._prompts[self._source.language]:
                yield from examples_in_data(prompt, self._source.name, pairs_of(target.pairs))
            words = {spelling.key(word) for pair in pairs_of(target.pairs) for word in pair}
            if shown := [word for word in examples if spelling.key(word) in words]:
                text = f"The translation examples give away words that are under test: {', '.join(shown)}."
                yield Caution(text, prompt=self._settings.translation_prompt)

    def _method(self) -> Iterator[str]:
        name, settings, repetitions = self.study.prompts.language_name, self._settings, self.study.repetitions
        targets = [
            f"{name(target.language)} ({target.name if target.dataset else 'no gold translations'}, "
            f"{len(target.pairs):,} pairs)"
            for target in self._targets
        ]
        yield f"Word pairs in {name(self._source.language)} ({self._source.name}) were taken to {', '.join(targets)}."
        yield f"Each model rated the source pairs{' and their gold translations' * bool(settings.target)}."
        if any(map(reads_prompts, self.study.raters)):
            shots = max(map(len, settings.translation_examples.values()), default=0)
            yield (
                "Each language model then translated every word alone, rated its translated pairs, translated them "
                "back and rated the result, with fresh draws where a pair recurred. "
                f"Ratings were asked with {' and '.join(map(repr, settings.prompts))}, and translations with "
                f"{settings.translation_prompt!r}{f' after {shots} example words' * bool(shots)}. "
                f"The chain was run {'once' if repetitions == 1 else f'{repetitions:,} times'}. Translations were "
                "normalised for Unicode form, case, punctuation and script; an answer that gave no single translation "
                "was counted and left out, with the steps that depended on it."
            )
            if self._embedding_model:
                yield f"Words, and pairs joined by a space, were embedded with {self._embedding_model}."
        if settings.labels:
            kept = [f"{one.pairs['kept'].sum():,} for {one.name}" for one in self._targets if one.labels is not None]
            yield (
                "Gold translations were labelled 1 (accurate), 2 (valid but polysemous) or 0 (wrong), and a pair was "
                f"kept where most of its coders gave {' or '.join(map(str, settings.keep))}: {', '.join(kept)}."
            )
        if settings.target:
            yield "Δ is the target score minus the source score, after z-scoring each rater in each language."
        yield "Intervals are 95%, from a seeded bootstrap over pairs, or over words for what is measured on words."
