"""Decides which differences between two spellings matter, language by language."""

import re
import unicodedata
from functools import cache, lru_cache

from langcodes import Language
from opencc import OpenCC

GLOSS = re.compile(r"[(\[]([^()\[\]]*)[)\]]")
"""A remark in brackets, such as the sense that a word is meant in."""

_INVISIBLE = "\u00ad\u061c\u200b\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2060\u2066\u2067\u2068\u2069\ufeff"
_PLAIN = str.maketrans("’‘׳‐־", "'''--", _INVISIBLE)
_ARABIC_VOWELS = "[\u0640\u064b-\u0652\u0670]"
_STRESS = "[\u0300\u0301]"
_OPTIONAL_MARKS = {
    "ar": _ARABIC_VOWELS,
    "fa": _ARABIC_VOWELS,
    "ur": _ARABIC_VOWELS,
    "he": "[\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7]",
    "be": _STRESS,
    "ru": _STRESS,
    "uk": _STRESS,
}
_DOTLESS_I = ("az", "tr")
_CAPITALISED_NOUNS = ("de", "lb")


def plain(text: str) -> str:
    """The text in one Unicode form, with one kind of apostrophe and of hyphen, and no invisible characters."""
    text = unicodedata.normalize("NFKC", text.translate(_PLAIN))
    # NFKC splits a Thai and a Lao vowel that writers of those languages never do.
    return text.replace("\u0e4d\u0e32", "\u0e33").replace("\u0ecd\u0eb2", "\u0eb3")


def trimmed(text: str) -> str:
    """The text without the brackets, quotes and punctuation around it. The apostrophe of po' or אינץ' stays."""
    inside = [index for index, character in enumerate(text) if unicodedata.category(character)[0] in "LN"]
    if not inside:
        return ""
    start, end = inside[0], inside[-1] + 1
    while end < len(text) and unicodedata.category(text[end])[0] == "M":
        end += 1
    if text[end : end + 1] == "'" and "'" not in text[:start]:
        end += 1
    return " ".join(text[start:end].split())


class Spelling:
    """Normalises and compares the words of one language."""

    def __init__(self, tag: str) -> None:
        likely = Language.get(tag).maximize()
        self.language = likely.language or ""
        self.latin = likely.script == "Latn"
        self._to_simplified = self.language == "zh" and likely.script == "Hans"
        self._folded = lru_cache(1 << 16)(self._fold)

    def normal(self, text: str) -> str:
        """The word without optional marks and needless capitals, as the next step of a round trip is given it."""
        word = plain(text)
        if marks := _OPTIONAL_MARKS.get(self.language):
            word = re.sub(marks, "", word)
        if self._to_simplified:
            word = _simplifier().convert(word)
        return trimmed(word if self.language in _CAPITALISED_NOUNS else self._lower(word))

    def key(self, word: str) -> str:
        """Text that is equal for two spellings of one word. It leaves out a gloss, as in "półka (skalna)"."""
        return self._folded(GLOSS.sub(" ", plain(word))) or self._folded(word)

    def spelled_as(self, reference: str, word: str) -> str:
        """The reference if it is the same word, and otherwise the word. So a capital never looks like a new word."""
        return reference if self._folded(word) == self._folded(reference) else word

    def _lower(self, word: str) -> str:
        return (word.replace("I", "ı").replace("İ", "i") if self.language in _DOTLESS_I else word).lower()

    def _fold(self, word: str) -> str:
        folded = unicodedata.normalize("NFC", self.normal(word).casefold()).rstrip("'")
        return folded.replace("ё", "е") if self.language == "ru" else folded


@cache
def _simplifier() -> OpenCC:
    return OpenCC("t2s")
