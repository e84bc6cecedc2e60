"""The record of a round trip: what each model did on the way to each target language and back, as frames."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self

import polars as pl

from ...common.exchange import Wording
from ...common.items import PAIR
from ...common.status import DrawStatus
from ..experiment_results import SentPrompt
from ..findings import Scope
from ..record import Record
from ..stats.bootstrap import Array, item_means
from ..stats.shared_words import SharedWords

RatingStep = Literal["source", "target", "translated", "back-translated"]

IS_OK = pl.col("status") == DrawStatus.OK.value
HAS_REPLY = pl.col("status") != DrawStatus.NOT_ANSWERED.value


@dataclass(frozen=True, eq=False)
class RoundTripData:
    """One model's ratings, translations and embeddings for one target.

    A gold translation is the one that the target dataset gives. A target with no dataset has none.
    """

    model: str
    source: str
    target: str
    """The dataset's name, or the language's tag where there is no dataset."""
    source_language: str
    """Its name in English."""
    target_language: str
    pairs: pl.DataFrame
    """`id`, `word1`, `word2`, `score` and `kept`. With gold translations, also `target_word1` and so on."""
    human_scales: Sequence[tuple[float, float] | None]
    """The scale of the source dataset, and that of any target dataset."""
    scales: Mapping[str, tuple[float, float] | None]
    """The scale of each rating prompt, by its name. A rater that reads no prompt has one, named ""."""
    ratings: pl.DataFrame
    """`prompt`, `step`, `id`, `status` and `rating`. Within a step, in the order of pairs and then of repetitions."""
    translation_prompt: str = ""
    translation_wordings: Sequence[Wording] = ()
    """That prompt for the way there, and for the way back."""
    translations: pl.DataFrame | None = None
    """A row for each planned draw: `step`, the source `word`, what was `asked`, `status`, `problem` and `reply`."""
    words: pl.DataFrame | None = None
    """A row for each pair, repetition and `position` in the pair.

    It holds the source `word`, its `translation` and what came `back`; and where there are gold translations, the
    `gold` one and what that came back as, `gold_back`. Each of these five has a `…_key` column, with the spelling in
    which it is compared. `copy_key` is the key that the translation would have if the word were left as it is, and
    `accepted` says whether the translation is a gold one for that word in any pair.
    """
    cosines: pl.DataFrame | None = None
    """A row for each pair and repetition.

    `with_gold`, `with_model` and `with_back` compare the source pair with a translated one. `within_source`,
    `within_gold` and `within_model` compare the two words of one pair.
    """
    has_other_sources: bool = False
    """Whether its round trip has several, so that a target alone does not name it."""
    lacks_replies: bool = False
    """Whether any question has no reply, as when a run is cut short. A step after a failed one is no question."""
    on_disk: Mapping[str, pl.LazyFrame] = field(default_factory=dict)
    """`ratings` and `translations` with the text of every reply, where these lack it to save memory."""

    @cached_property
    def shared_words(self) -> SharedWords:
        """Which pairs are the same in both languages, or share a source word."""
        gold = ["target_word1", "target_word2"] if self.has_gold else []
        return SharedWords.of(self.pairs, PAIR.columns, gold, "score")

    def awaits(self, step: str) -> bool:
        """Whether none of that step's translations has a reply yet."""
        return self.translations is not None and self.translations.filter(HAS_REPLY, step=step).is_empty()

    @property
    def has_gold(self) -> bool:
        return "target_score" in self.pairs.columns

    @property
    def human_scores(self) -> dict[RatingStep, Array]:
        """People's scores for the source pairs, and for any gold ones."""
        columns: dict[RatingStep, str] = {"source": "score", "target": "target_score"}
        return {side: self.pairs[name].to_numpy() for side, name in columns.items() if name in self.pairs.columns}

    @property
    def route(self) -> tuple[str, str]:
        return self.source, self.target

    def title(self, prompt: str = "") -> str:
        """The model and the target, and the source and the prompt if there is more than one."""
        where = " to ".join(self.route) if self.has_other_sources else self.target
        return ", ".join([self.model, where, *([prompt] if prompt and len(self.scales) > 1 else [])])

    def scope(self, prompt: str = "") -> Scope:
        """What the report's menus file it under. A target that is only a language goes under the source."""
        return Scope(self.model, self.target if self.has_gold else self.source, prompt)

    def pair_labels(self) -> list[str]:
        return [PAIR.label(pair) for pair in self.pairs.select("word1", "word2").rows()]

    def kept(self) -> Self:
        """The same without the pairs whose gold translations the coders turned down."""
        pairs = self.pairs.filter("kept")
        if len(pairs) == len(self.pairs):
            return self
        kept = pl.col("id").is_in(pairs["id"].implode())
        words = None if self.words is None else self.words.filter(kept)
        translations = self.translations
        if translations is not None and words is not None:
            from_kept_gold = pl.struct("word", gold="asked").is_in(words.select("word", "gold").to_struct().implode())
            translations = translations.filter(
                pl.col("word").is_in(words["word"].implode()), (pl.col("step") != "gold back") | from_kept_gold
            )
        cosines = None if self.cosines is None else self.cosines.filter(kept)
        ratings = self.ratings.filter(kept)
        return replace(self, pairs=pairs, ratings=ratings, translations=translations, words=words, cosines=cosines)

    def without_replies(self, on_disk: Mapping[str, pl.LazyFrame]) -> Self:
        """The same without the text of the replies. Those that gave no translation are kept."""
        failed = pl.when(~IS_OK).then("reply")
        translations = None if self.translations is None else self.translations.with_columns(failed)
        ratings = self.ratings.select("prompt", "step", "id", "status", "rating")
        return replace(self, ratings=ratings, translations=translations, on_disk=on_disk)

    def with_replies(self) -> Self:
        return replace(self, **{name: rows.collect() for name, rows in self.on_disk.items()})

    def by_pair(self, values: pl.Series) -> Array:
        """The values with a row for each pair and a column for each repetition, and NaN for null."""
        return values.cast(pl.Float64).to_numpy().reshape(len(self.pairs), -1)

    def rated(self, prompt: str, step: RatingStep) -> Array:
        return self.by_pair(self.ratings.filter(prompt=prompt, step=step)["rating"])

    def mean_ratings(self, prompt: str, step: RatingStep) -> Array:
        return item_means(self.rated(prompt, step))

    def word_matches(self) -> dict[str, pl.Expr]:
        """The two shares by which translators are compared, each as a test of a row of `words`.

        A copy always comes back, so it is no success, unless the gold translation is the same word.
        """
        translated = pl.col("translation_key") != pl.col("copy_key")
        if self.has_gold:
            translated |= pl.col("accepted")
        returned = pl.when(pl.col("back_key").is_not_null()).then(
            translated & (pl.col("back_key") == pl.col("word_key"))
        )
        as_gold = {"forward_match": pl.col("translation_key") == pl.col("gold_key")} if self.has_gold else {}
        return {"round_trip_match": returned} | as_gold


@dataclass(frozen=True, eq=False, kw_only=True)
class RoundTripFacts(Record):
    """All that the record of a `round-trip` experiment holds."""

    trips: Sequence[RoundTripData]
    """In the order of models, then of sources, and then of targets."""
    concepts: Mapping[str, Mapping[str, str]]
    """Where there are several sources: for each word of each, a name that it shares with its gold translations."""
    labels: Mapping[str, pl.DataFrame]
    """For each target that coders checked, a row for each pair and a column for each coder."""
    kept_labels: Sequence[int]
    sample_size: int | None
    repetitions: int
    prompts: Sequence[str]
    """The names of the rating prompts."""
    wordings: Mapping[str, Mapping[str, Wording]]
    """Those prompts for the words of the source and of each target, by its name and then by theirs."""
    sent_prompts: Sequence[SentPrompt]
    translation_examples: int
    prompt_language: str | None
    """Its name in English. None if each word was asked about in its own language."""
    has_built_in_prompts: bool
    embedding_model: str | None
