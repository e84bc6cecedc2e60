"""Notices where a model, having answered, goes on to invent another question and to answer that one too."""

import re
from collections.abc import Sequence

from .numerals import LATIN

_LONGEST_TERM = 3
"""A value with more words than this is a context, which a question need not repeat."""
_QUOTED = r"""["'“„«「][^"'“”„«»「」\n]{1,40}+["'”“»」]"""
# A new speaker, or a line such as `Words: "cat" and "dog"`, with which our prompts end in every language.
_NEW_TURN = re.compile(
    r"\n[ #*]{0,6}+(?:(?:user|human|q|question|instruction|input|pergunta|вопрос|问题?|質問)\**+ ?[:\n]"
    r"|(?!definition|meaning|sense|example|reason|expla)"
    rf"[^\n:\d]{{1,20}}: ?{_QUOTED}(?:[^\n\d]{{1,10}}?{_QUOTED})?(?= *\n))[^\n]{{0,300}}"
)
_LIKE_A_QUESTION = re.compile(
    r"(?:\n|[.!] )[ #*]{0,6}+(?:(?:now,? )?(?:rate|avalie)\b"
    r"|(?:how \w+ (?:are|is|would)|how would you rate|(?:how|what) about|what is the|quão|qual)\b(?=[^\n?]{0,200}+\?)"
    r"|(?:next|another|new) (?:pair|word|question)|pair ?\d?\**+:)[^\n]{0,300}"
)
_LIKE_A_RATED_PAIR = re.compile(
    rf"\n[ (\[]{{0,3}}+(?:{_QUOTED}(?:,| and) ?{_QUOTED}"
    rf"|[{LATIN}]{{1,30}}+(?:,| and| -) [{LATIN}]{{1,30}}+: ?\d)[^\n]{{0,300}}"
)
_ANY_QUESTION = re.compile(r"\n[^\n?]{0,300}+\?")
# In a language that is not understood, a first sentence of one word may be the answer spelled out.
_OPENS_WITH_ONE_WORD = re.compile(
    r"[*\"']{0,4}+(?:[零〇一二三四五六七八九十]{1,2}[分点點]?|[^\s\d.:!,…<`#\u3000-\u9fff]{2,12}+)[.。!\n](?=\W*+[^\W\d])"
)


def before_the_next_turn(text: str, item: Sequence[str]) -> str:
    """The lower-case text, up to where it clearly starts a question about other words."""
    return text[: _first_about_other_words(_NEW_TURN, text, item)]


def where_it_may_run_on(text: str, item: Sequence[str], *, understood: bool) -> int:
    """The position from which the text may be about other words. It is the text's length if there is none."""
    position = _first_about_other_words(_LIKE_A_QUESTION, text, item)
    if item:
        position = min(position, _first_about_other_words(_LIKE_A_RATED_PAIR, text, item))
    if understood:
        return position
    if _OPENS_WITH_ONE_WORD.match(text) and not any(text.lstrip("*\"' ").startswith(word) for word in item):
        return 0
    return min(position, _first_about_other_words(_ANY_QUESTION, text, item))


def _first_about_other_words(pattern: re.Pattern[str], text: str, item: Sequence[str]) -> int:
    return next((found.start() for found in pattern.finditer(text) if not _is_about(found[0], item)), len(text))


def _is_about(line: str, item: Sequence[str]) -> bool:
    """Whether the line quotes nothing but the item or, if it has no quotes, holds all of the item's words."""
    if quoted := re.findall(_QUOTED, line):
        return all(each[1:-1].strip() in item for each in quoted)
    line_words = re.findall(rf"[{LATIN}]+", line)
    words = [value for value in item if len(value.split()) <= _LONGEST_TERM]
    return bool(words) and all(word in (line_words if word.isascii() and word.isalpha() else line) for word in words)
