"""Reads the word pairs that a model lists from memory, in any answer mode."""

import re
from collections.abc import Iterator

from pydantic import BaseModel, ValidationError

from ...common.exchange import Reply
from ...common.status import DrawStatus
from ...common.thresholds import PAIRS_WANTED
from ..prompts.schemas import schema_of
from .answers import failure, unreadable
from .json_text import decoded
from .reply_text import answer_in

Pair = tuple[str, str]

MAX_LINE = 2000
"""Characters. The rest of a longer line is not read."""
MAX_WORDS_IN_TERM = 6
"""A term is one side of a pair. A longer one is taken for prose."""

_NUMBER = r"\d+(?:[.,]\d+)?"
_QUOTES = "\"'“”„‘’«»「」"
_KEYED = re.compile(
    r"""word[_ ]?1["']?\s?[:=]\s?([^\n]{1,100}?),\s*["']?word[_ ]?2["']?\s?[:=]\s?([^\n,}]{1,100})""", re.I
)
_QUOTED = re.compile(r'["“]([^"“”]+)["”]\s?(?:[,;|/&–—-]|and|e)\s?["“]([^"“”]+)["”](?!,\s?["“])')
_BRACKETED = re.compile(r"[(\[（]([^()\[\]（）]+)[)\]）]")
_MARKER = re.compile(r"(?:[-*•+]\s|(?:(?:pair|par)\s?)?\(?\d{1,3}(?:[.)、:](?!\d)|\s[-–]\s))\s*", re.I)
_LABEL = r"(?:score|rating|similarity|relatedness):\s"
_SCORE = re.compile(rf"(?:\s?[-–—:=,;|\t ]\s?(?:{_LABEL})?{_NUMBER}(?:/\d+)?|\s?\([^()]*\d[^()]*\))\.?$", re.I)
_REMARK = re.compile(r"(?::\s|\s\(|\s[-–—]\s).*")
_HEADING = re.compile(r"(?:(?:first|second|primeira|segunda)\s)?(?:word|term|palavra|termo)[ _]?[12ab]?", re.I)
# The least ambiguous come first, so that "t-shirt, top" is split at its comma.
_SEPARATORS = [
    re.compile(separator)
    for separator in (r"\||\t", r"[,;，、]", r"\s-+\s|<?->|[–—↔→⟷]", r"\s(?:and|e|&|vs\.?)\s", "[/:]", "-", " ")
]


# The names, fields and docstrings of these two are part of cache keys.
class _Entry(BaseModel):
    word1: str
    word2: str


class _Listing(BaseModel):
    """List word pairs from the dataset."""

    pairs: list[_Entry]


PAIRS_SCHEMA = schema_of(_Listing, "list_pairs")


def read_pairs(reply: Reply | None) -> tuple[DrawStatus, list[Pair]]:
    """How the reply ended, and its pairs. A list that was cut off still counts if it holds five whole pairs."""
    if (failed := failure(reply)) or reply is None:
        return failed.status if failed else DrawStatus.NOT_ANSWERED, []
    text, cut_off = answer_in(reply)
    try:
        entries = _Listing.model_validate(decoded(text)).pairs
    except ValidationError:
        pairs = listed_pairs(_without_unfinished_entry(text) if cut_off else text)
        return (DrawStatus.OK, pairs) if len(pairs) >= (PAIRS_WANTED if cut_off else 1) else (unreadable(reply), [])
    return DrawStatus.OK, [(entry.word1.strip(), entry.word2.strip()) for entry in entries]


def listed_pairs(text: str) -> list[Pair]:
    """The pairs in a numbered list, a table, a list of tuples or JSON, with repeats. Prose around them is skipped."""
    if keyed := [pair for found in _KEYED.finditer(text) if (pair := _pair(list(found.groups())))]:
        return keyed
    marked: list[Pair] = []
    bare: list[Pair] = []
    for line in _lines(text):
        marker = _MARKER.match(line)
        item = line[marker.end() :] if marker else line
        if delimited := _quoted(item) or _tuples(item):
            marked += delimited
        elif marker or "|" in item:
            marked += _in_item(item)
        else:
            bare += _in_bare_line(item)
    return marked or bare


def _without_unfinished_entry(text: str) -> str:
    return text[: max(map(text.rfind, "\n})]")) + 1]


def _lines(text: str) -> Iterator[str]:
    # Pretty-printed JSON spreads each pair over four lines.
    text = re.sub(r"""(["']),\s+(["'])""", r"\1, \2", re.sub(r"\[\s+", "[", re.sub(r"""(["'])\s+\]""", r"\1]", text)))
    for line in text.splitlines():
        yield re.sub(r"\*\*|`", "", line[:MAX_LINE]).strip()


def _quoted(item: str) -> list[Pair]:
    """Reads the form that the prompts ask for. Between quotes, a term may hold commas and dashes."""
    found = _QUOTED.match(item)
    return _unless_heading(found and _pair(list(found.groups())))


def _unless_heading(pair: Pair | None) -> list[Pair]:
    return [pair] if pair and not all(map(_HEADING.fullmatch, pair)) else []


def _tuples(item: str) -> list[Pair]:
    """Brackets hold pairs at the start of an item or after a colon. Elsewhere they hold remarks."""
    if not re.match(r"(?:[^:(\[（]*:\s?)?[(\[（]", item):
        return []
    return [pair for inside in _BRACKETED.findall(item) if (pair := _split(inside, _SEPARATORS[:3]))]


def _in_item(item: str) -> list[Pair]:
    if "|" in item:
        cells = [cell for cell in item.split("|") if not re.fullmatch(rf"\s*(?:{_NUMBER}\.?|#)?\s*", cell)]
        pair = _pair(cells[:2]) if len(cells) > 1 else _split("".join(cells), _SEPARATORS)
    else:
        pair = _split(item, _SEPARATORS)
    return _unless_heading(pair)


def _in_bare_line(line: str) -> list[Pair]:
    """Stricter than for a list item, since a line with no marker may be a sentence with a comma in it."""
    if line.endswith((":", "!", "?", ".", "：", "。")):
        return []
    if len(parts := re.split(r"[,;]\s", line)) > 2 and all(re.fullmatch(r"\w+\s?[-–—/]\s?\w+", part) for part in parts):
        return [pair for part in parts for pair in _in_item(part)]
    return [pair for pair in _in_item(line) if all(len(term.split()) <= 3 for term in pair)]


def _split(item: str, separators: list[re.Pattern[str]]) -> Pair | None:
    item = _SCORE.sub("", item)
    for separator in separators:
        first, *rest = separator.split(item, maxsplit=1)
        if rest and not re.search(r":\s|\s\(|\s[-–—]\s", first):
            second = _REMARK.sub("", rest[0].strip())
            return None if separator.search(second) else _pair([first, second])
    return None


def _pair(terms: list[str]) -> Pair | None:
    first, second = (_term(term) for term in terms)
    readable = all(re.search(r"[^\W\d_]", term) and len(term.split()) <= MAX_WORDS_IN_TERM for term in (first, second))
    return (first, second) if readable else None


def _term(text: str) -> str:
    text = text.strip(f" \t*_,;{_QUOTES}")
    # A final full stop ends the item, unless the term is an abbreviation such as U.S.A.
    return text[:-1].strip(_QUOTES) if text.endswith(".") and text.count(".") == 1 else text
