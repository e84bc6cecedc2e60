"""Many pairs in one request. Answers are matched to pairs by their words, never by position."""

import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from pydantic import Field, create_model

from ...common.exchange import AnswerFormat, Reply, Schema
from ...common.status import DrawStatus
from ..prompts.library import RatingPrompt
from ..prompts.schemas import schema_of
from .answers import ParsedRating, RatingScale, decoded, failure, said, unreadable

Pair = tuple[str, str]

_QUOTES = str.maketrans("“”„‘’`«»，；：（）|\t", '"""\'\'\'"",;:(),,')
_OBJECT = re.compile(r"\{[^{}]*+\}")
_NEXT_TUPLE = re.compile(r"(?<=[\d)\]])\s{0,4}[,;]\s{0,4}(?=[(\[])")
_BULLET = re.compile(r"^\W*+(?:\d{1,3}[.)]\s)?")
_SEPARATOR = re.compile(r"\"(?:\s?,\s?| and | e | [-–—/] )\"|'\s?,\s?'|[,;]| [-–—/&] | and | e | vs\.? |[-–—/]")
_RATING = re.compile(r"(?:[\s:=,(]|(?<=[\"')\]]))(-?(?:\d++(?:\.\d++|,\d\d?(?!\d))?|\.\d++)(?:/\d++)?)")
_AROUND_A_WORD = " \"'*()[]{},;:=.-–—→>"
_LONGEST_LINE = 1000
_MOST_SPLITS = 8


class ListReading(NamedTuple):
    readings: list[ParsedRating]
    """One for each pair asked, in their order."""
    swapped: list[bool]
    """Whether that pair came back with its words the other way round. Its rating counts all the same."""
    invented: int
    """How many answers were about pairs that were not asked."""


class _Answer(NamedTuple):
    pair: Pair | None
    """Folded. None for a pair that was not asked."""
    rating: Any
    raw: str


def show_pairs(pairs: Sequence[Pair]) -> str:
    """What fills {pairs}: a line for each, such as "cup", "mug"."""
    return "\n".join(", ".join(json.dumps(word, ensure_ascii=False) for word in pair) for pair in pairs)


def list_schema(scale: RatingScale) -> Schema:
    rating = (scale.annotation, Field(description=scale.description))
    entry = create_model("entry", word1=(str, ...), word2=(str, ...), rating=rating)
    entries: Any = list[entry]  # pyright: ignore[reportInvalidTypeForm]
    return schema_of(create_model("rate_pairs", __doc__="Give the rating of each word pair.", ratings=(entries, ...)))


def list_tokens(pairs: int) -> int:
    return 256 + 48 * pairs


def list_task(prompt: RatingPrompt, pairs: int) -> AnswerFormat:
    schema = list_schema(RatingScale(prompt.scale, prompt.step))
    return AnswerFormat(list_tokens(pairs), schema, reply_start=prompt.dialogue.reply_start)


def read_list(reply: Reply | None, pairs: Sequence[Pair], scale: RatingScale) -> ListReading:
    """A `tool`, `json` or `text` answer. A pair that is given two different ratings is unparseable."""
    if (failed := failure(reply)) or reply is None:
        return ListReading([failed or ParsedRating(DrawStatus.NOT_ANSWERED)] * len(pairs), [False] * len(pairs), 0)
    asked = [(_folded(word1), _folded(word2)) for word1, word2 in pairs]
    known = {*asked, *((word2, word1) for word1, word2 in asked)}
    text = said(reply)
    answers = list(_from_json(text, known)) or list(_from_lines(text, known, cut_off=reply.finish == "length"))
    given: dict[Pair | None, list[ParsedRating]] = {}
    for answer in answers:
        given.setdefault(answer.pair, []).append(scale.read_value(answer.rating, answer.raw))
    is_a_list = bool(answers) or decoded(text) in ([], {"ratings": []})
    absent = ParsedRating(
        DrawStatus.MISSING if is_a_list and reply.finish != "length" else unreadable(reply), raw=text[:_LONGEST_LINE]
    )
    listed = set(asked)
    swapped = [pair not in given and pair[::-1] in given and pair[::-1] not in listed for pair in asked]
    found = [given.get((b, a) if turned else (a, b)) for (a, b), turned in zip(asked, swapped, strict=True)]
    return ListReading([_agreed(each) if each else absent for each in found], swapped, len(given.get(None, ())))


def _agreed(readings: Sequence[ParsedRating]) -> ParsedRating:
    if len({(reading.status, reading.rating) for reading in readings}) == 1:
        return readings[0]
    return ParsedRating(DrawStatus.UNPARSEABLE, raw="\n".join(reading.raw or "" for reading in readings))


def _folded(word: str) -> str:
    word = unicodedata.normalize("NFKC", word).translate(_QUOTES).casefold()
    return " ".join(word.strip(_AROUND_A_WORD).split()) or word.strip()


def _from_json(text: str, known: set[Pair]) -> Iterator[_Answer]:
    """A reply that was cut off still yields the entries that it finished."""
    whole = decoded(text) if "{" in text else None
    entries = whole.get("ratings") if isinstance(whole, dict) else whole
    if not isinstance(entries, list):
        entries = map(decoded, _OBJECT.findall(text))
    for entry in entries:
        if isinstance(entry, dict) and isinstance(entry.get("word1"), str) and isinstance(entry.get("word2"), str):
            pair = _folded(entry["word1"]), _folded(entry["word2"])
            rating = entry.get("rating", entry.get("score"))
            yield _Answer(pair if pair in known else None, rating, json.dumps(entry, ensure_ascii=False))


def _from_lines(text: str, known: set[Pair], cut_off: bool) -> Iterator[_Answer]:
    lines = _NEXT_TUPLE.sub("\n", text).split("\n")
    for line in lines[:-1] if cut_off else lines:
        if answer := _from_line(line.strip(), known):
            yield answer


def _from_line(line: str, known: set[Pair]) -> _Answer | None:
    """Two words and then a rating. Words may hold digits and commas, so each way to split the line is tried."""
    plain = line[:_LONGEST_LINE].translate(_QUOTES)
    invented = None
    for rating, _ in zip(_RATING.finditer(plain), range(_MOST_SPLITS), strict=False):
        head, rest = plain[: rating.start(1)], plain[rating.start(1) :]
        for words in dict.fromkeys((head, _BULLET.sub("", head))):
            for separator, _ in zip(_SEPARATOR.finditer(words), range(_MOST_SPLITS), strict=False):
                pair = _folded(words[: separator.start()]), _folded(words[separator.end() :])
                if pair in known:
                    return _Answer(pair, rest, line)
                if all(0 < len(word.split()) <= 3 for word in pair) and not re.search(r"\w", plain[rating.end() :]):
                    invented = _Answer(None, rest, line)
    return invented
