"""Notices when a prompt's examples give away items that are under test."""

import re
from collections.abc import Iterable

from ..analysis.findings import Caution
from ..common.items import Item
from ..common.phrases import some_of
from .prompts.rating_prompt import RatingPrompt

_BETWEEN_EXAMPLE_WORDS = r"(?:[^\w\n.]{0,4}[,;/|–—-][^\w\n.]{0,4}|[^\w\n.]{1,4}(?:and|e|vs\.?|versus)[^\w\n.]{1,4})"
_QUOTED = re.compile(r"[\"“«„]\s?([^\"“”«»„\n]{1,60}?)\s?[\"”»“]")


def examples_in_data(prompt: RatingPrompt, dataset: str, items: Iterable[Item]) -> list[Caution]:
    """A warning, if the prompt's own text or its example turns show an item that is under test."""
    texts = [turn.content.casefold() for turn, _ in prompt.dialogue.turns]
    examples = [turn.content.casefold() for turn, _ in prompt.dialogue.turns[:-1] if turn.role == "user"]
    everything, question = "\n".join(texts), texts[-1]
    # The instructions are made of words too. A single one is an example only in quotes, or in an example turn alone.
    single_words = {*_QUOTED.findall(everything), *re.findall(r"\w+", " ".join(examples))}
    single_words -= {*re.findall(r"\w+", _QUOTED.sub("", question))}

    def is_shown(*words: str) -> bool:
        if len(words) == 1:
            return words[0] in single_words
        if words[0] == words[1] or words[0] not in everything or words[1] not in everything:
            return False
        a, b = map(_whole_word, words)
        side_by_side = re.search(f"{a}{_BETWEEN_EXAMPLE_WORDS}{b}|{b}{_BETWEEN_EXAMPLE_WORDS}{a}", everything)
        in_an_example = any(re.search(a, turn) and re.search(b, turn) for turn in examples)
        return bool(side_by_side or (in_an_example and not re.search(f"{a}|{b}", question)))

    all_words = map(prompt.item_type.words, items)
    shown = list(dict.fromkeys("–".join(words) for words in all_words if is_shown(*map(str.casefold, words))))
    if not shown:
        return []
    plural = prompt.item_type.plural
    text = f"The prompt “{prompt.name}” shows as examples {plural} that {dataset} tests: {some_of(shown)}."
    # A few words among the thousands of a word list move no number.
    return [Caution(text, dataset=dataset, prompt=prompt.name, mild=len(prompt.item_type.word_columns) == 1)]


def _whole_word(word: str) -> str:
    return rf"(?<![a-zà-ÿ]){re.escape(word)}(?![a-zà-ÿ])"
