"""Finds the one translation in a model's answer, or says why that would be a guess."""

import re
import unicodedata
from typing import Literal, NamedTuple

from .spelling import GLOSS, Spelling, plain, trimmed

MAX_CHARACTERS = 2000
"""How much of an answer is looked at."""

Problem = Literal["no word", "several alternatives", "a sentence"]
"""Why an answer gives no translation. The values are written to the results."""

_LIST_MARK = re.compile(r"(?:\d{1,2}[.)、]|[-*•]\s)\s*(?=\D)")
_LABEL = re.compile(
    r"translat|answer|word for|tradu|übersetz|vertaling|tłumaczenie|перевод|翻[译譯訳]|[译譯]文|ترجم|תרגום"
    r"|käännös|tõlge|cyfieithiad|tafsiri|prijevod|översättning|oversættelse|tarjima|bản dịch|คำแปล|अनुवाद|번역",
    re.IGNORECASE,
)
_LEAD_IN = re.compile(r"(.*?)(:|\s(?:is|would be|translates to|translates as)\s)")
_QUOTED = re.compile(r"""["“„«「『]([^"“”„«»「」『』]+)["”“»」』]|\*\*([^*]+)\*\*|(?<!\w)'(\w[^"]*?)'(?!\w)""")
_ARROW = re.compile(r"[:=→—]|->|\s[-–]\s")
_APOLOGY = re.compile(
    r"\b(?:I|I'm|I am) (?:sorry|can't|cannot|don't|do not|not sure|unable)\b|^(?:很|非常)?抱歉.*[我请]"
    r"|(?i:\b(?:no (?:puedo|lo sé|conozco)|não (?:posso|sei|consigo|conheço)|je ne (?:peux|sais|connais)"
    r"|non (?:posso|lo so)"
    r"|ich (?:kann|weiß|kenne)|ik (?:kan|weet|ken)|nie (?:mogę|wiem|znam)|не (?:могу|знаю)|en (?:voi|tiedä)|ma ei)\b)"
    r"|[无無]法翻[译譯]|我不知道|翻訳できません|わかりません|لا (?:أستطيع|أعرف)|אני לא (?:יכול|יודע)"
)
_BETWEEN_ALTERNATIVES = r"[,;/|،؛、。]|[.!?]\s|\sor\s"
_WORD_FOR_OR = {
    "ar": r"\sأو\s",
    "de": r"\soder\s",
    "cy": r"\sneu\s",
    "es": r"\so\s",
    "et": r"\svõi\s",
    "fi": r"\stai\s",
    "fr": r"\sou\s",
    "he": r"\sאו\s",
    "it": r"\so\s",
    "ja": r"(?<=\w)(?:または|もしくは)(?=\w)",
    "nl": r"\sof\s",
    "pl": r"\s(?:lub|albo)\s",
    "pt": r"\sou\s",
    "ro": r"\ssau\s",
    "ru": r"\sили\s",
    "sw": r"\sau\s",
    "th": r"\sหรือ\s",
    **dict.fromkeys(("da", "sv"), r"\seller\s"),
    **dict.fromkeys(("yue", "zh"), r"(?<=\w)(?<!不可)或者?(?=[^者])|(?<=[\u4e00-\u9fff])\s(?=[\u4e00-\u9fff])"),
}


class FoundTranslation(NamedTuple):
    """The translation in an answer, or the reason why there is none."""

    word: str | None
    problem: Problem | None = None


def find_translation(answer: str, asked: str, spelling: Spelling, language_name: str) -> FoundTranslation:
    """`asked` is the word that was to be translated. `spelling` and `language_name` are for the answer's language."""
    lines = answer_lines(answer)
    if not lines:
        return FoundTranslation(None, "no word")
    if _APOLOGY.search(lines[0]):
        return FoundTranslation(None, "a sentence")
    line = _without_lead_in(_without_list_mark(lines[0]), asked, language_name)
    candidates = _candidates(line, asked, spelling)
    if all(
        spelling.key(candidate) == spelling.key(asked) or _is_latin(candidate) != spelling.latin
        for candidate in candidates
    ):
        # Brackets hold a remark, but in "gǒu (狗)" or "dog (perro)" they may hold the answer.
        candidates += [candidate for gloss in GLOSS.findall(line) for candidate in _candidates(gloss, asked, spelling)]
    if lines[1:] and _offers_another(*lines[:2]):
        candidates += _candidates(_without_list_mark(lines[1]), asked, spelling)
    candidates = [candidate for candidate in candidates if _is_latin(candidate) == spelling.latin] or candidates
    if any(_is_sentence(candidate, asked) for candidate in candidates):
        return FoundTranslation(None, "a sentence")
    if len({spelling.key(candidate) for candidate in candidates}) == 1:
        return FoundTranslation(spelling.normal(candidates[0]))
    return FoundTranslation(None, "several alternatives" if candidates else "no word")


def answer_lines(answer: str) -> list[str]:
    """The lines of an answer, starting with the first that says more than "Translation:"."""
    lines = [line.strip() for line in plain(answer[:MAX_CHARACTERS]).splitlines()]
    lines = [line for line in lines if trimmed(line) and not line.startswith("```")]
    while lines and lines[0].rstrip("* ").endswith(":"):
        del lines[0]
    return lines


def _without_list_mark(line: str) -> str:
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


def _candidates(line: str, asked: str, spelling: Spelling) -> list[str]:
    """Each stretch of the line that could be the translation."""
    between = re.compile("|".join(filter(None, (_BETWEEN_ALTERNATIVES, _WORD_FOR_OR.get(spelling.language)))))
    line = GLOSS.sub(" ", line)
    in_prose = trimmed(between.sub(" ", _QUOTED.sub(" ", line)))
    quoted = ["".join(groups) for groups in _QUOTED.findall(line)] if in_prose else []
    sides = [side for side in _ARROW.split(line) if trimmed(side)]
    chosen = _other_than(asked, quoted, spelling) or _other_than(asked, sides, spelling) or sides
    candidates = [candidate for text in chosen for candidate in between.split(text)]
    return [run for candidate in candidates for run in _split_by_script(candidate, spelling) if spelling.normal(run)]


def _other_than(asked: str, texts: list[str], spelling: Spelling) -> list[str]:
    return [text for text in texts if spelling.key(text) != spelling.key(asked)]


def _split_by_script(candidate: str, spelling: Spelling) -> list[str]:
    """Separates 狗 from its transcription gǒu. A word such as T恤 has no space in it, and stays whole."""
    if spelling.latin:
        return [candidate]
    return [" ".join(word for word in candidate.split() if _is_latin(word) == latin) for latin in (False, True)]


def _offers_another(first: str, second: str) -> bool:
    """Whether the second line is one more translation, and not a remark."""
    if _LIST_MARK.match(first):
        return bool(_LIST_MARK.match(second))
    return len(second.split()) <= 2 and not re.search(r"[:(\[。,]", second)


def _is_latin(text: str) -> bool:
    letters = [character for character in text if character.isalpha()]
    return bool(letters) and all(unicodedata.name(letter, "").startswith("LATIN") for letter in letters)


def _is_sentence(candidate: str, asked: str) -> bool:
    return _length_in_words(candidate) > max(5, _length_in_words(asked) + 3) or bool(
        re.search('["“”«»「」]', trimmed(candidate))
    )


def _length_in_words(text: str) -> float:
    """Where a script has no spaces, two characters count as one word."""
    return max(len(text.split()), sum(unicodedata.east_asian_width(character) == "W" for character in text) / 2)
