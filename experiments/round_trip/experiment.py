"""The `round-trip` experiment: rate a pair, translate its words, rate them, translate back, and rate again."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import polars as pl

from ...analysis.findings import Caution
from ...analysis.round_trip.analyse import RoundTripRecord
from ...analysis.round_trip.data import RoundTripData
from ...common.errors import InputError, errors_within
from ...common.exchange import AnswerFormat, Request
from ...common.files import checksum_of
from ...common.hashing import canonical, digest
from ...gold import language_name
from ..base import Asking, Experiment, Rater, Study, notes_on_files
from ..examples import Examples, left_out
from ..parsing.spelling import Spelling
from ..prompts.rating_prompt import RatingPrompt
from ..spool import Spool
from ..tuning.keeping_out import TunedItems
from ..vectors import Vectors
from .frames import pairs_of
from .run import RoundTripPlan, RoundTripRun
from .targets import RoundTripSettings, TranslationTarget, among, ids_in_origin, label_sheets, targets_of
from .translator import Direction


class RoundTrip(Experiment):
    """Takes the pairs of one or more datasets to other languages and back, with every model."""

    settings = RoundTripSettings
    ranks_models = True

    def __init__(self, settings: RoundTripSettings, study: Study) -> None:
        self.study, self.keys = study, settings
        self._targets = targets_of(settings, study.datasets, study.seed, study.folder)
        self._sources = list({target.source.name: target.source for target in self._targets}.values())
        named = [*self._sources, *(target.dataset for target in self._targets if target.dataset)]
        self.datasets = list({dataset.name: dataset for dataset in named}.values())
        for dataset in self.datasets:
            TunedItems(study.raters).refuse_any_in(dataset)
        routes = list(dict.fromkeys(target.route for target in self._targets))
        languages = list(dict.fromkeys(language for route in routes for language in route))
        self._prompts = {language: self._rating_prompts(language) for language in languages}
        self._examples_left_out: list[Caution] = []
        if self._is_translated:
            self._targets = list(map(self._without_examples, self._targets))
        self._dialogues = {
            language: study.prompts.translation(settings.translation_prompt, self._prompt_language(language))
            for language in languages
        }
        if len(routes) > 1 and "target_language" not in self._dialogues[languages[0]].fields:
            raise InputError(
                "with several targets, it needs {target_language}.",
                "Write that field where the prompt names the language to translate into.",
                place=f"prompts.{settings.translation_prompt}",
            )
        directions = {way: self._direction(*way) for route in routes for way in (route, (route[1], route[0]))}
        self.prompt_hashes = self._hashes()
        if sheets := label_sheets(settings, study.folder):
            self.labels_hash = digest(*map(checksum_of, sheets)).hex()
        self.embedder = None
        if settings.embedding_model and self._is_translated:
            with errors_within("embeddings"):
                self.embedder = study.embedder(settings.embedding_model)
        self.row_files = ["ratings", "translations", *(["cosines"] if self.embedder else [])]
        self.plan = RoundTripPlan(
            self._targets, study.repetitions, self._prompts, settings.translation_prompt, directions
        )
        self.judges = {rater.label: self.plan.judges(rater) for rater in study.raters}
        self.cautions = list(dict.fromkeys(self._cautions()))

    def tasks(self, rater: Rater) -> Iterable[AnswerFormat]:
        return self.run_of(rater).answer_formats()

    def planned_draws(self, rater: Rater) -> int:
        return self.run_of(rater).planned_draws()

    def start(self, scratch: Path | None) -> Asking:
        return _RoundTripAsking(self, scratch)

    def run_of(self, rater: Rater, vectors: Vectors | None = None, scratch: Path | None = None) -> RoundTripRun:
        return RoundTripRun(rater, self.plan, self.judges[rater.label], vectors, scratch)

    def concepts(self) -> dict[str, dict[str, str]]:
        """The record's `concepts`. A word stands for what the earlier sources have in the first pair that holds it."""
        at_place: dict[tuple[str, int], str] = {}
        concepts: dict[str, dict[str, str]] = {}
        for source in self._sources if len(self._sources) > 1 else ():
            asked = pl.concat(target.pairs["id"] for target in self._targets if target.source is source)
            pairs = among(source.items.with_columns(ids_in_origin(source, self.study.datasets)), asked)
            own = concepts[source.name] = {}
            for id, *pair in pairs.select("origin_id", "word1", "word2").iter_rows():
                for position, word in enumerate(map(str, pair)):
                    own.setdefault(word, at_place.get((id, position), word))
                    at_place.setdefault((id, position), own[word])
        return concepts

    def labels_by_numbered_coders(self) -> pl.DataFrame:
        """One sheet with all the labels that it uses, and no coder's name."""
        coded = [(target, target.labels) for target in self._targets if target.labels is not None]
        coders = sorted({coder for _, labels in coded for coder in labels.columns})
        # Coders are sorted by name when a sheet is read, so 10 must not come before 2.
        headers = {coder: f"coder {number:0{len(str(len(coders)))}}" for number, coder in enumerate(coders, 1)}
        sheets = [
            target.pairs.select(pl.lit(target.name).alias("target"), "id", "^(target_)?word[12]$").hstack(
                labels.rename(headers, strict=False)
            )
            for target, labels in coded
        ]
        return pl.concat(sheets, how="diagonal")

    @property
    def has_built_in_prompts(self) -> bool:
        home = self._sources[0].language
        return any(prompt.model_written for prompt in (*self._prompts[home], self._dialogues[home]))

    @property
    def _is_translated(self) -> bool:
        return any(rater.reads_prompts for rater in self.study.raters)

    def _without_examples(self, target: TranslationTarget) -> TranslationTarget:
        """A pair goes if a rating prompt shows it in either language."""
        sides = {target.source.language: (target.source.name, "")}
        sides |= {target.language: (target.name, "target_")} if target.dataset else {}
        kept = pl.repeat(True, len(target.pairs), eager=True)
        for language, (name, prefix) in sides.items():
            items = target.pairs.select(word1=f"{prefix}word1", word2=f"{prefix}word2")
            for prompt in self._prompts[language]:
                if shown := Examples(prompt).among(items):
                    self._examples_left_out.append(left_out(prompt, name, items[shown].rows()))
                    kept.scatter(shown, False)
        labels = None if target.labels is None else target.labels.filter(kept)
        return replace(target, pairs=target.pairs.filter(kept), labels=labels)

    def _prompt_language(self, words_language: str) -> str:
        """With "dataset", each word is asked about in its own language, also when it is to be translated."""
        return words_language if self.keys.prompt_language == "dataset" else self.keys.prompt_language

    def _direction(self, source: str, target: str) -> Direction:
        examples = self.keys.translation_examples
        return Direction(self._dialogues[source], source, target, self._prompt_language(source), examples)

    def _hashes(self) -> dict[str, str]:
        hashes = {prompt.form: prompt.sha256 for prompts in self._prompts.values() for prompt in prompts}
        name, examples = self.keys.translation_prompt, canonical(self.keys.translation_examples)
        for language, dialogue in self._dialogues.items():
            suffix = f"/{language}" if self.keys.prompt_language == "dataset" else ""
            hashes[f"{name}/{self.study.name}{suffix}"] = digest(dialogue.sha256, examples).hex()
        return hashes

    def _rating_prompts(self, language: str) -> list[RatingPrompt]:
        return [
            self.study.prompts.rating(
                name,
                relation=self.keys.relation or self._sources[0].relation,
                words_language=language,
                prompt_language=self._prompt_language(language),
                name_language=self.keys.name_language,
            )
            for name in dict.fromkeys(self.keys.prompts)
        ]

    def _cautions(self) -> Iterator[Caution]:
        yield from notes_on_files(self.datasets, self.study.raters)
        yield from self._examples_left_out
        if not self._is_translated:
            return
        for target in self._targets:
            spelling = Spelling(target.source.language)
            examples = self.keys.translation_examples.get(target.source.language, ())
            words = {spelling.key(word) for pair in pairs_of(target.pairs) for word in pair}
            if shown := [word for word in examples if spelling.key(word) in words]:
                text = f"The translation examples give away words that are under test: {', '.join(shown)}."
                yield Caution(text, prompt=self.keys.translation_prompt)


class _RoundTripAsking(Asking):
    """Has a run for each model. They share the embeddings."""

    def __init__(self, experiment: RoundTrip, scratch: Path | None) -> None:
        super().__init__()
        self._experiment, self._scratch = experiment, scratch
        vectors = Vectors(experiment.embedder, scratch and scratch / "vectors") if experiment.embedder else None
        self._runs = {
            rater.label: experiment.run_of(rater, vectors, scratch and scratch / str(number))
            for number, rater in enumerate(experiment.study.raters)
        }

    def requests(self, rater: Rater) -> Iterator[Request]:
        return self._counters[rater.label].counting(self._runs[rater.label].requests())

    def record(self) -> RoundTripRecord:
        experiment, plan, keys = self._experiment, self._experiment.plan, self._experiment.keys
        trips, sent = [], {}
        for run in self._runs.values():
            for data in run.gathered():
                sent = {prompt.name: prompt for prompt in run.sent_prompts(data)} | sent
                trips.append(self._with_replies_on_disk(data, len(trips)))
        return RoundTripRecord(
            **self._common_fields(experiment),
            trips=trips,
            labels={target.name: target.labels for target in plan.targets if target.labels is not None},
            concepts=experiment.concepts(),
            kept_labels=keys.keep,
            sample_size=keys.sample,
            repetitions=plan.repetitions,
            prompts=keys.prompts,
            wordings={
                side.name: {prompt.name: prompt.wording for prompt in plan.prompts[side.language]}
                for target in plan.targets
                for side in (target.source, target)
            },
            sent_prompts=[sent[name] for name in sorted(sent)],
            translation_examples=max(map(len, keys.translation_examples.values()), default=0),
            prompt_language=None if keys.prompt_language == "dataset" else language_name(keys.prompt_language),
            has_built_in_prompts=experiment.has_built_in_prompts,
            embedding_model=keys.embedding_model,
        )

    def _with_replies_on_disk(self, data: RoundTripData, number: int) -> RoundTripData:
        on_disk = {}
        for name, rows in {"ratings": data.ratings, "translations": data.translations}.items():
            if rows is not None:
                spool = Spool(self._scratch and self._scratch / f"{name}-{number}", rows.schema)
                spool.extend(rows)
                on_disk[name] = spool.scan()
        return data.without_replies(on_disk)
