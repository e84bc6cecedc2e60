"""Finds the one translation in a model's answer, or says why that would be a guess."""

import re
import unicodedata
from typing import Literal, NamedTuple

from .spelling import GLOSS, Spelling, plain, trimmed

MAX_CHARACTERS = 2000
"""Of an answer that are looked at."""

Problem = Literal["no word", "several alternatives", "a sentence"]

_LIST_MARK = re.compile(r"(?:\d{1,2}[.)、]|[-*•]\s)\s*(?=\D)")
_LABEL = re.compile(
    r"translat|answer|word for|tradu|übersetz|vertaling|tłumaczenie|перевод|翻[译譯訳]|[译譯]文|ترجم|תרגום",
    re.IGNORECASE,
)
_LEAD_IN = re.compile(r"(.*?)(:|\s(?:is|would be|translates to|translates as)\s)")
_QUOTED = re.compile(r"""["“„«「『]([^"“”„«»「」『』]+)["”“»」』]|\*\*([^*]+)\*\*|(?<!\w)'(\w[^"]*?)'(?!\w)""")
_ARROW = re.compile(r"[:=→—]|->|\s[-–]\s")
_APOLOGY = re.compile(
    r"\b(?:I|I'm|I am) (?:sorry|can't|cannot|don't|do not|not sure|unable)\b|^(?:很|非常)?抱歉.*[我请]"
)
_BETWEEN = r"[,;/|،؛、。]|[.!?]\s|\sor\s"
_OR = {
    "ar": r"\sأو\s",
    "de": r"\soder\s",
    "es": r"\so\s",
    "fr": r"\sou\s",
    "he": r"\sאו\s",
    "it": r"\so\s",
    "pl": r"\s(?:lub|albo)\s",
    "pt": r"\sou\s",
    "ru": r"\sили\s",
    **dict.fromkeys(("yue", "zh"), r"(?<=\w)(?<!不可)或者?(?=[^者])|(?<=[\u4e00-\u9fff])\s(?=[\u4e00-\u9fff])"),
}


class Found(NamedTuple):
    word: str | None
    problem: Problem | None = None


def find_translation(answer: str, asked: str, spelling: Spelling, language_name: str) -> Found:
    """`asked` is the word that was to be translated; `spelling` and the name are those of the answer's language."""
    lines = answer_lines(answer)
    if not lines:
        return Found(None, "no word")
    if _APOLOGY.search(lines[0]):
        return Found(None, "a sentence")
    line = _without_lead_in(_unlisted(lines[0]), asked, language_name)
    pieces = _pieces(line, asked, spelling)
    if all(spelling.key(piece) == spelling.key(asked) or _is_latin(piece) != spelling.latin for piece in pieces):
        # Brackets hold a remark, but in "gǒu (狗)" or "dog (perro)" they may hold the answer.
        pieces += [piece for gloss in GLOSS.findall(line) for piece in _pieces(gloss, asked, spelling)]
    if lines[1:] and _goes_on(*lines[:2]):
        pieces += _pieces(_unlisted(lines[1]), asked, spelling)
    pieces = [piece for piece in pieces if _is_latin(piece) == spelling.latin] or pieces
    if any(_is_sentence(piece, asked) for piece in pieces):
        return Found(None, "a sentence")
    if len({spelling.key(piece) for piece in pieces}) == 1:
        return Found(spelling.normal(pieces[0]))
    return Found(None, "several alternatives" if pieces else "no word")


def answer_lines(answer: str) -> list[str]:
    """From the first that says more than "Translation:"."""
    lines = [line.strip() for line in plain(answer[:MAX_CHARACTERS]).splitlines()]
    lines = [line for line in lines if trimmed(line) and not line.startswith("```")]
    while lines and lines[0].rstrip("* ").endswith(":"):
        del lines[0]
    return lines


def _unlisted(line: str) -> str:
    return line[mark.end() :] if (mark := _LIST_MARK.match(line)) else line


def _without_lead_in(line: str, asked: str, language_name: str) -> str:
    """What follows "Translation:", "dog:" or "The Spanish for dog is"."""
    while lead_in := _LEAD_IN.match(line):
        head = lead_in[1].casefold()
        names_language = language_name.split()[-1].casefold() in head
        if not (_LABEL.search(head) or names_language or (lead_in[2] == ":" and trimmed(head) == asked.casefold())):
            break
        line = line[lead_in.end() :].lstrip("* ") if head.count("**") % 2 else line[lead_in.end() :]
    return line


def _pieces(line: str, asked: str, spelling: Spelling) -> list[str]:
    """Each stretch of the line that could be the translation."""
    between = re.compile("|".join(filter(None, (_BETWEEN, _OR.get(spelling.language)))))
    line = GLOSS.sub(" ", line)
    in_prose = trimmed(between.sub(" ", _QUOTED.sub(" ", line)))
    quoted = ["".join(groups) for groups in _QUOTED.findall(line)] if in_prose else []
    sides = [side for side in _ARROW.split(line) if trimmed(side)]
    chosen = _not(asked, quoted, spelling) or _not(asked, sides, spelling) or sides
    pieces = [piece for text in chosen for piece in between.split(text)]
    return [run for piece in pieces for run in _scripts_apart(piece, spelling) if spelling.normal(run)]


def _not(asked: str, texts: list[str], spelling: Spelling) -> list[str]:
    return [text for text in texts if spelling.key(text) != spelling.key(asked)]


def _scripts_apart(piece: str, spelling: Spelling) -> list[str]:
    """Parts 狗 from gǒu. A word such as T恤 has no space, and stays whole."""
    if spelling.latin:
        return [piece]
    return [" ".join(word for word in piece.split() if _is_latin(word) == latin) for latin in (False, True)]


def _goes_on(first: str, second: str) -> bool:
    """Whether the second line is one more translation, and not a remark."""
    if _LIST_MARK.match(first):
        return bool(_LIST_MARK.match(second))
    return len(second.split()) <= 2 and not re.search(r"[:(\[。,]", second)


def _is_latin(text: str) -> bool:
    letters = [character for character in text if character.isalpha()]
    return bool(letters) and all(unicodedata.name(letter, "").startswith("LATIN") for letter in letters)


def _is_sentence(piece: str, asked: str) -> bool:
    return _length(piece) > max(5, _length(asked) + 3) or bool(re.search('["“”«»「」]', trimmed(piece)))


def _length(text: str) -> float:
    """In words, at two characters a word where no spaces are written."""
    return max(len(text.split()), sum(unicodedata.east_asian_width(character) == "W" for character in text) / 2)
