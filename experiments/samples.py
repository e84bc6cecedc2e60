"""The pairs that an experiment asks about."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal

import polars as pl

from ..analysis.findings import Caution
from ..common.hashing import shuffled
from .prompts.library import RatingPrompt

_BETWEEN_EXAMPLE_WORDS = r"(?:[^\w\n.]{0,4}[,;/|–—-][^\w\n.]{0,4}|[^\w\n.]{1,4}(?:and|e|vs\.?|versus)[^\w\n.]{1,4})"


SampleBy = Literal["words", "id"]
"""What decides which items are in a sample: the values of a sweep file's `sample_by` key."""


def sample(items: pl.DataFrame, size: int | None, seed: int, by: Sequence[str] = ("word1", "word2")) -> pl.DataFrame:
    """Some of the rows, in the order given.

    The seed and the columns named in `by` alone decide which, and a larger sample holds a smaller one.
    """
    if size is None or size >= items.height:
        return items
    names = items.select(pl.concat_str(by, separator="\t")).to_series().to_list()
    return items[sorted(shuffled(range(items.height), seed, "sample", name=names.__getitem__)[:size])]


def examples_in_data(prompt: RatingPrompt, dataset: str, pairs: Iterable[tuple[str, str]]) -> list[Caution]:
    """A warning, if the prompt's own text or its example turns show a pair that is under test."""
    texts = [turn.content.casefold() for turn, _ in prompt.dialogue.turns]
    turns = [turn.content.casefold() for turn, _ in prompt.dialogue.turns[:-1] if turn.role == "user"]
    everything = "\n".join(texts)
    shown = []
    for word1, word2 in pairs:
        a, b = word1.casefold(), word2.casefold()
        if a == b or a not in everything or b not in everything:
            continue
        a, b = _whole(a), _whole(b)
        side_by_side = re.search(f"{a}{_BETWEEN_EXAMPLE_WORDS}{b}|{b}{_BETWEEN_EXAMPLE_WORDS}{a}", everything)
        in_a_turn = any(re.search(a, turn) and re.search(b, turn) for turn in turns)
        if side_by_side or (in_a_turn and not re.search(f"{a}|{b}", texts[-1])):
            shown.append(f"{word1}–{word2}")
    if not shown:
        return []
    listed = ", ".join(shown[:5]) + (f" and {len(shown) - 5} more" if len(shown) > 5 else "")
    text = f"The prompt “{prompt.name}” shows as examples pairs that {dataset} tests: {listed}."
    return [Caution(text, dataset=dataset, prompt=prompt.name)]


def _whole(word: str) -> str:
    return rf"(?<![a-zà-ÿ]){re.escape(word)}(?![a-zà-ÿ])"
