"""All that one model did with one target of a round trip, as frames."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
import polars as pl

from ..stats.bootstrap import Array

RatingStep = Literal["source", "target", "translated", "back-translated"]


@dataclass(frozen=True, eq=False)
class RoundTripData:
    model: str
    source: str
    target: str
    language: str
    """The target's, by name."""
    pairs: pl.DataFrame
    """`id`, `word1`, `word2`, `score` and `kept`; with a gold target, also `target_word1` and so on."""
    human_scales: Sequence[tuple[float, float]]
    """The source's, and the gold target's."""
    scales: Mapping[str, tuple[float, float] | None]
    """For each rating prompt."""
    ratings: pl.DataFrame
    """`prompt`, `step`, `id`, `status` and `rating`. Within a step, in the order of pairs and then of repetitions."""
    translation_prompt: str = ""
    translations: pl.DataFrame | None = None
    """A row for each planned draw: `step`, the source `word`, what was `asked`, `status`, `problem` and `reply`."""
    words: pl.DataFrame | None = None
    """A row for each pair, repetition and `position`: `word`, `translation`, `back`, and with a gold target `gold` and
    `gold_back`; each again as it is compared, in `…_key`; `copy_key`, the word's key if it were left as it is; and
    whether the translation is `accepted` as one of the word's gold ones."""
    cosines: pl.DataFrame | None = None
    """A row for each pair and repetition: the joined source pair `with_gold`, `with_model` and `with_back`, and the
    two words of a pair with each other, `within_source`, `within_gold` and `within_model`."""

    @property
    def has_gold(self) -> bool:
        return "target_score" in self.pairs.columns

    @property
    def human_scores(self) -> dict[RatingStep, Array]:
        """For each side of step 1."""
        columns: dict[RatingStep, str] = {"source": "score", "target": "target_score"}
        return {side: self.pairs[name].to_numpy() for side, name in columns.items() if name in self.pairs.columns}

    def title(self, prompt: str = "") -> str:
        return ", ".join([self.model, self.target, *[prompt] * (bool(prompt) and len(self.scales) > 1)])

    def kept(self) -> Self:
        """Without the pairs that the coders turned down."""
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

    def without_replies(self) -> Self:
        """But for those of translations that failed."""
        failed = pl.when(pl.col("status") != "ok").then("reply")
        translations = None if self.translations is None else self.translations.with_columns(failed)
        ratings = self.ratings.select("prompt", "step", "id", "status", "rating")
        return replace(self, ratings=ratings, translations=translations)

    def by_pair(self, values: pl.Series) -> Array:
        """A row for each pair and a column for each repetition, with NaN for null."""
        return values.cast(pl.Float64).to_numpy().reshape(len(self.pairs), -1)

    def rated(self, prompt: str, step: RatingStep) -> Array:
        return self.by_pair(self.ratings.filter(prompt=prompt, step=step)["rating"])


def pair_means(values: Array) -> Array:
    """Over the repetitions that have a value. Rounded, so that equal means tie in whatever order they were summed."""
    present = (~np.isnan(values)).sum(axis=1)
    return np.round(np.nansum(values, axis=1) / np.where(present, present, np.nan), 12)
